"""The ledger: one writer thread with group commit, and readers beside it.

Writes run in the order they were submitted, except that people's go first. Those that queued up
during one commit share the next, each under its own savepoint. A write's result and signals reach
the event loop only once it is on disk. A write still commits if its task was cancelled.

While PostgreSQL is away, reads and writes wait for it, and on a full disk writes wait for room.
One that was cut off runs again, so an operation must do nothing outside the ledger that it could
not do twice.
"""

import asyncio
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from contextvars import Context, ContextVar, copy_context
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
import structlog

from hiclaw.files import space
from hiclaw.ledger import joining
from hiclaw.ledger.batches import Write
from hiclaw.ledger.engines import open_engine
from hiclaw.ledger.local import Local
from hiclaw.ledger.migrate import migrate
from hiclaw.ledger.peers import Peers
from hiclaw.ledger.presence import Presence
from hiclaw.ledger.signals import Signal, Signals
from hiclaw.ledger.transaction import Tx
from hiclaw.ledger.write_queue import Impatient, WriteQueue
from hiclaw.settings import Settings

if TYPE_CHECKING:
    from hiclaw.ledger.shared import Shared

P = ParamSpec("P")
T = TypeVar("T")
E = TypeVar("E")
ROOM_RETRY_SECONDS = 0.5
log = structlog.get_logger()
# False while a request is served, whose caller would rather hear that the disk is full.
waits_for_room = ContextVar("waits_for_room", default=True)


class Ledger:
    def __init__(self, settings: Settings, clock: Callable[[], float] = time.time) -> None:
        self.settings = settings
        self.clock = clock
        self.server = f"{secrets.randbits(60) | 1 << 60:x}"
        self.signals = Signals()
        self.presence = Presence(self.signals)
        self.peers = Peers(self)
        self._database: Local | Shared
        joining.require_same_database(settings)
        with ExitStack() as opened:
            engine = open_engine(settings)
            opened.callback(engine.dispose)
            migrate(engine, settings)
            self.bodies = joining.open_folder(engine, settings)
            if settings.shares_ledger:
                from hiclaw.ledger import listener, shared

                ear = listener.Listener(settings, self.server, self.signals, self.presence)
                opened.callback(ear.close)
                self._database = shared.Shared(engine, self._tx, self.server)
            else:
                self._database = Local(engine, self._tx)
            opened.callback(self._database.close)
            self._opened = opened.pop_all()
        self._loop = asyncio.get_running_loop()
        self._writes = WriteQueue()
        self._gathered: list[tuple[Context, Write]] = []
        self._impatient = threading.Event()
        self._peeks: dict[object, asyncio.Task[Any]] = {}
        self._writer = threading.Thread(target=self._write_batches, name="ledger", daemon=True)
        self._writer.start()

    def write(
        self, operation: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Queue the operation at once; await the result to know that it is durable."""
        future: asyncio.Future[T] = self._loop.create_future()
        self._hand_over()
        kind = Write if waits_for_room.get() else Impatient
        self._writes.put(kind(lambda tx: operation(tx, *args, **kwargs), future))
        return future

    def write_along(
        self, operation: Callable[[Tx, list[E]], list[T]], entry: E
    ) -> asyncio.Future[T]:
        """Like `write`, for an operation that answers each of a list of entries in turn.

        Entries gather while the event loop runs the tasks that are ready. Neighbours in a commit
        go to the operation as one list, and if that raises, each goes alone. They always wait for
        room.
        """
        future: asyncio.Future[T] = self._loop.create_future()
        if not self._gathered:
            self._loop.call_soon(self._hand_over)
        write = Write(lambda tx: operation(tx, [entry])[0], future, operation, entry)
        self._gathered.append((copy_context(), write))
        return future

    async def read(
        self, query: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run the query against one consistent snapshot."""
        return await self._database.read(lambda tx: query(tx, *args, **kwargs))

    async def peek(
        self, query: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """A cheaper `read` for a few look-ups by key, which may each see a later commit."""
        return await self._database.peek(lambda tx: query(tx, *args, **kwargs))

    async def peek_along(self, query: Callable[[Tx, E], T], key: E) -> T:
        """One `peek` for all the tasks that ask for this key before it starts."""

        async def look() -> T:
            del self._peeks[query, key]
            return await self.peek(query, key)

        if (query, key) not in self._peeks:
            self._peeks[query, key] = asyncio.create_task(look())
        found: T = await asyncio.shield(self._peeks[query, key])
        return found

    def stop_waiting(self) -> None:
        """From now on an outage fails reads and writes, so that the server can stop."""
        self._impatient.set()
        self._database.stop_waiting()

    async def close(self) -> None:
        self.stop_waiting()
        self._hand_over()
        self._writes.close()
        await asyncio.to_thread(self._writer.join)
        self._opened.close()

    def _tx(self, connection: sa.Connection) -> Tx:
        return Tx(connection, self.settings, self.bodies, self.clock(), self.server)

    def _hand_over(self) -> None:
        for context, write in self._gathered:
            context.run(self._writes.put, write)  # in its own lane
        self._gathered.clear()

    def _write_batches(self) -> None:
        for batch in self._writes.batches():
            if held := self._commit(batch):
                log.error("the disk is full; work waits until there is room")
            while held:
                self._impatient.wait(ROOM_RETRY_SECONDS)
                held = self._commit(held)
                if held and (requests := self._writes.take_impatient()):
                    self._commit(requests)

    def _commit(self, batch: list[Write]) -> list[Write]:
        """Returns the writes that wait for room."""
        signals = self._database.commit(batch)
        ended, held = [], []
        for write in batch:
            if write.error and space.is_full(write.error):
                write.error = space.DiskFull()
                if not (isinstance(write, Impatient) or self._impatient.is_set()):
                    held.append(write)
                    continue
            ended.append(write)
        self._loop.call_soon_threadsafe(self._announce, ended, signals)
        return held

    def _announce(self, batch: list[Write], signals: list[Signal]) -> None:
        for write in batch:
            if write.future.cancelled():
                continue
            if write.error:
                write.future.set_exception(write.error)
            else:
                write.future.set_result(write.result)
        self.signals.deliver(*dict.fromkeys(signals))
