"""Transactions on PostgreSQL, which wait out an outage.

Each commit that changed anything leaves a row in `commits`. That tells its own server whether a
commit whose answer was lost took effect, and carries its signals to the other servers.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar, cast

import orjson
import sqlalchemy as sa
from psycopg.sql import quote

from hiclaw.domain.errors import DatabaseUnavailable
from hiclaw.ledger.batches import Write, fail_all, run_all
from hiclaw.ledger.engines import BEGIN_READ, BEGIN_WRITE
from hiclaw.ledger.postgres import Driver, is_outage
from hiclaw.ledger.signals import Signal
from hiclaw.ledger.transaction import Tx

T = TypeVar("T")
READERS = 3
RETRY_SECONDS = 0.25
# A server that freezes inside a write holds up the others for this long.
LONGEST_SILENCE_IN_WRITE = "30s"
# Of a transaction that keeps losing its connection while the database is up.
TRIES = 5
COMMITS_KEPT = 100_000
PRUNE_EVERY = 1000
COMMITTED = "hiclaw_committed"


class Line:
    """One thread's connection, opened again after it breaks."""

    def __init__(self, engine: sa.Engine, setup: str = "") -> None:
        self._engine, self._setup = engine, setup
        self._connection: sa.Connection | None = None

    def open(self) -> tuple[sa.Connection, Driver]:
        is_new = self._connection is None
        connection = self._connection = self._connection or self._engine.connect()
        driver = cast(Driver, connection.connection.driver_connection)
        if is_new:
            connection.begin()  # sends nothing, but stops SQLAlchemy from rolling back on an error
            if self._setup:
                driver.execute(self._setup)
        return connection, driver

    def drop(self) -> None:
        if connection := self._connection:
            self._connection = None
            connection.invalidate()
            connection.close()

    def undo(self) -> None:
        try:
            if self._connection:
                self.open()[1].rollback()
        except Exception:
            self.drop()


@dataclass(frozen=True, slots=True)
class _Doubt:
    """A commit that was sent and not answered."""

    since: int  # the last commit before it
    signals: list[Signal]


class Shared:
    def __init__(
        self, engine: sa.Engine, new_tx: Callable[[sa.Connection], Tx], server: str
    ) -> None:
        self._engine, self._tx, self._server = engine, new_tx, server
        self._writing = Line(
            engine, f"SET idle_in_transaction_session_timeout = '{LONGEST_SILENCE_IN_WRITE}'"
        )
        self._readers = ThreadPoolExecutor(READERS, "ledger-read")
        self._reading: dict[int, Line] = {}
        self._number = 0
        self._impatient = threading.Event()

    def commit(self, batch: list[Write]) -> list[Signal]:
        self._number += 1
        doubt, tries, first = None, 0, True
        while True:
            try:
                connection, driver = self._writing.open()
                # Once the lock is ours, an earlier try has ended one way or the other.
                since = _begin(driver)
                if doubt and self._took_effect(driver, doubt):
                    self._writing.undo()
                    return doubt.signals
                doubt, tries = None, tries + 1
                if tries > TRIES:
                    raise DatabaseUnavailable
                tx = self._tx(connection)
                run_all(tx, batch, is_outage)
                driver.express.check_rows()
                doubt = _Doubt(since, tx.signals)
                driver.express.end(*self._receipt(driver, tx.signals, since), "COMMIT")
                return tx.signals
            except Exception as error:
                if not is_outage(error):
                    self._writing.undo()
                    fail_all(batch, error)
                    return []
                self._writing.drop()
                # The first failure may be only that of a connection from before a restart.
                if not first and self._impatient.wait(RETRY_SECONDS):
                    fail_all(batch, DatabaseUnavailable(in_doubt=doubt is not None))
                    return []
                first = False

    def _receipt(self, driver: Driver, signals: list[Signal], since: int) -> Iterator[str]:
        """A transaction that changed and signalled nothing writes nothing."""
        told = orjson.dumps([tuple(signal) for signal in dict.fromkeys(signals)]).decode()
        values = f"'{self._server}', {self._number}, {quote(told, driver)}"
        sql = f"INSERT INTO commits (server, number, signals) SELECT {values}"
        if signals:
            yield sql
            yield f"NOTIFY {COMMITTED}, '{self._server}'"
        else:
            yield f"{sql} WHERE pg_current_xact_id_if_assigned() IS NOT NULL"
        if self._number % PRUNE_EVERY == 0:
            yield f"DELETE FROM commits WHERE seq < {since - COMMITS_KEPT}"

    def _took_effect(self, driver: Driver, doubt: _Doubt) -> bool:
        found = "SELECT 1 FROM commits WHERE seq > %s AND server = %s AND number = %s"
        if driver.execute(found, [doubt.since, self._server, self._number]).fetchone():
            return True
        if was_pruned_after(driver, doubt.since):
            raise DatabaseUnavailable(in_doubt=True)
        return False

    async def read(self, query: Callable[[Tx], T], snapshot: bool = True) -> T:
        loop = asyncio.get_running_loop()
        while True:
            try:
                return await loop.run_in_executor(self._readers, self._read, query, snapshot)
            except Exception as error:
                if not is_outage(error):
                    raise
            if self._impatient.is_set():
                raise DatabaseUnavailable
            await asyncio.sleep(RETRY_SECONDS)

    async def peek(self, query: Callable[[Tx], T]) -> T:
        return await self.read(query, snapshot=False)

    def _read(self, query: Callable[[Tx], T], snapshot: bool) -> T:
        line = self._reading.setdefault(threading.get_ident(), Line(self._engine))
        try:
            connection, driver = line.open()
            if not snapshot:
                return query(self._tx(connection))
            driver.express.execute(BEGIN_READ["postgresql"])
            try:
                return query(self._tx(connection))
            finally:
                line.undo()
        except Exception as error:
            if is_outage(error):
                line.drop()
            raise

    def stop_waiting(self) -> None:
        self._impatient.set()

    def close(self) -> None:
        self._readers.shutdown()
        for line in (self._writing, *self._reading.values()):
            line.drop()


def _begin(driver: Driver) -> int:
    for statement in BEGIN_WRITE["postgresql"].split("; "):
        driver.express.execute(statement)
    driver.express.execute("SELECT coalesce(max(seq), 0) FROM commits", ())
    return int(driver.express.fetchall()[0][0])


def was_pruned_after(driver: Driver, seq: int) -> bool:
    first, last = driver.execute("SELECT min(seq), max(seq) FROM commits").fetchall()[0]
    return first is not None and first > seq + 1 and last - COMMITS_KEPT > seq
