"""The writes that wait for the ledger's thread. Those that a person waits for go first."""

import queue
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from hiclaw.ledger.batches import Write

MAX_BATCH = 64
# Of the other writes, in a batch with a person's: few enough to be quick, and never none.
ALONGSIDE = 16
_goes_first = ContextVar("goes_first", default=False)


@contextmanager
def going_first(first: bool = True) -> Iterator[None]:
    """Also for the tasks that the block starts. Writes keep their order within each lane."""
    token = _goes_first.set(first)
    try:
        yield
    finally:
        _goes_first.reset(token)


class Impatient(Write):
    """It does not wait for room on the disk."""

    __slots__ = ()


class WriteQueue:
    """Its length is bounded by those who wait for it: open requests, turns and checks."""

    def __init__(self) -> None:
        self._arriving: queue.SimpleQueue[tuple[bool, Write] | None] = queue.SimpleQueue()
        self._first, self._rest = deque[Write](), deque[Write]()
        self._is_open = True

    def put(self, write: Write) -> None:
        self._arriving.put((_goes_first.get(), write))

    def close(self) -> None:
        self._arriving.put(None)

    def batches(self) -> Iterator[list[Write]]:
        """Blocks for the next. It ends when it is closed and all were given out."""
        while True:
            self._line_up(wait=not (self._first or self._rest))
            batch = _take(self._first, MAX_BATCH - ALONGSIDE)
            batch += _take(self._rest, ALONGSIDE if batch else MAX_BATCH)
            if not batch:
                return
            yield batch

    def take_impatient(self) -> list[Write]:
        self._line_up(wait=False)
        taken: list[Write] = []
        for lane in (self._first, self._rest):
            for write in _take(lane, len(lane)):
                (taken if isinstance(write, Impatient) else lane).append(write)
        return taken

    def _line_up(self, wait: bool) -> None:
        while self._is_open and (wait or not self._arriving.empty()):
            if arrived := self._arriving.get():
                (self._first if arrived[0] else self._rest).append(arrived[1])
            else:
                self._is_open = False
            wait = False


def _take(lane: deque[Write], most: int) -> list[Write]:
    return [lane.popleft() for _ in range(min(len(lane), most))]
