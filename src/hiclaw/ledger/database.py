"""The ledger: one writer thread with group commit, and readers beside it.

Writes run in the order they were submitted. Those that queued up during one commit share the
next, each under its own savepoint. A write's result and signals reach the event loop only once it
is on disk. A write still commits if the task that awaited it was cancelled.
"""

import asyncio
import queue
import sqlite3
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import orjson
import sqlalchemy as sa

from hiclaw.files.opening import open_store
from hiclaw.ledger.migrate import migrate
from hiclaw.ledger.signals import Signal, Signals
from hiclaw.ledger.transaction import Tx
from hiclaw.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")
MAX_BATCH = 64
READERS = 3


@dataclass(slots=True)
class _Write:
    run: Callable[[Tx], Any]
    future: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


class Ledger:
    def __init__(self, settings: Settings, clock: Callable[[], float] = time.time) -> None:
        self.settings = settings
        self.clock = clock
        self.bodies = open_store(settings)
        self.signals = Signals()
        self._engine = open_engine(settings.data_dir / "ledger.db")
        migrate(self._engine)
        self._loop = asyncio.get_running_loop()
        self._writes: queue.SimpleQueue[_Write | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write_batches, name="ledger", daemon=True)
        self._writer.start()
        self._readers = ThreadPoolExecutor(READERS, "ledger-read")
        self._at_hand = self._engine.connect()

    def write(
        self, operation: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Queue the operation at once; await the result to know that it is durable."""
        future: asyncio.Future[T] = self._loop.create_future()
        self._writes.put(_Write(lambda tx: operation(tx, *args, **kwargs), future))
        return future

    async def read(
        self, query: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run the query against one consistent snapshot."""

        def run() -> T:
            with self._engine.connect() as connection:
                connection.exec_driver_sql("BEGIN")
                return query(self._tx(connection), *args, **kwargs)

        return await self._loop.run_in_executor(self._readers, run)

    def peek(
        self, query: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Like `read`, on the event loop: a few look-ups by key cost less than a thread's help."""
        driver = self._at_hand.connection
        driver.cursor().execute("BEGIN")
        try:
            return query(self._tx(self._at_hand), *args, **kwargs)
        finally:
            driver.rollback()

    async def close(self) -> None:
        self._writes.put(None)
        await asyncio.to_thread(self._writer.join)
        self._readers.shutdown()
        self._at_hand.close()
        self._engine.dispose()

    def _tx(self, connection: sa.Connection) -> Tx:
        return Tx(connection, self.settings, self.bodies, self.clock())

    def _write_batches(self) -> None:
        with self._engine.connect() as connection:
            closing = False
            while not closing:
                taken = [self._writes.get()]
                while len(taken) < MAX_BATCH and not self._writes.empty():
                    taken.append(self._writes.get())
                closing = None in taken
                batch = [write for write in taken if write]
                signals = self._commit(connection, batch)
                self._loop.call_soon_threadsafe(self._announce, batch, signals)

    def _commit(self, connection: sa.Connection, batch: list[_Write]) -> list[Signal]:
        tx = self._tx(connection)
        shared = len(batch) > 1
        try:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            for write in batch:
                try:
                    with tx.attempt() if shared else nullcontext():
                        write.result = write.run(tx)
                except (sa.exc.OperationalError, sqlite3.OperationalError):
                    raise  # such as a full disk, after which SQLite may have undone the whole batch
                except Exception as error:
                    if not shared:
                        raise
                    write.error = error
            connection.commit()
        except Exception as error:
            connection.rollback()
            for write in batch:
                write.error = error
            return []
        return tx.signals

    def _announce(self, batch: list[_Write], signals: list[Signal]) -> None:
        for write in batch:
            if write.future.cancelled():
                continue
            if write.error:
                write.future.set_exception(write.error)
            else:
                write.future.set_result(write.result)
        for signal in dict.fromkeys(signals):
            self.signals.publish(signal)


def open_engine(path: Path) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        json_serializer=lambda value: orjson.dumps(value).decode(),
        json_deserializer=orjson.loads,
        hide_parameters=True,
        connect_args={"isolation_level": None, "timeout": 30, "cached_statements": 512},
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA synchronous=FULL")

    return engine
