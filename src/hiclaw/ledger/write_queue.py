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


class WriteQueue:
    """Its length is bounded by those who wait for it: open requests, turns and checks."""

    def __init__(self) -> None:
        self._arriving: queue.SimpleQueue[tuple[bool, Write] | None] = queue.SimpleQueue()

    def put(self, write: Write) -> None:
        self._arriving.put((_goes_first.get(), write))

    def close(self) -> None:
        self._arriving.put(None)

    def batches(self) -> Iterator[list[Write]]:
        """Blocks for the next. It ends when it is closed and all were given out."""
        first, rest = deque[Write](), deque[Write]()
        is_open = True
        while True:
            while is_open and not ((first or rest) and self._arriving.empty()):
                if arrived := self._arriving.get():
                    (first if arrived[0] else rest).append(arrived[1])
                else:
                    is_open = False
            batch = _take(first, MAX_BATCH - ALONGSIDE)
            batch += _take(rest, ALONGSIDE if batch else MAX_BATCH)
            if not batch:
                return
            yield batch


def _take(lane: deque[Write], most: int) -> list[Write]:
    return [lane.popleft() for _ in range(min(len(lane), most))]
