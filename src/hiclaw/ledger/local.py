"""Transactions on SQLite, which one server has to itself."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, cast

import sqlalchemy as sa

from hiclaw.ledger.batches import Write, fail_all, run_all
from hiclaw.ledger.engines import BEGIN_READ, BEGIN_WRITE, begin_read
from hiclaw.ledger.signals import Signal
from hiclaw.ledger.transaction import Tx

T = TypeVar("T")
READERS = 3


class Local:
    def __init__(self, engine: sa.Engine, new_tx: Callable[[sa.Connection], Tx]) -> None:
        self._engine, self._tx = engine, new_tx
        self._readers = ThreadPoolExecutor(READERS, "ledger-read")
        self._writing, self._at_hand = engine.connect(), engine.connect()
        # Unless SQLAlchemy believes in a transaction, it answers an error with a rollback.
        self._writing.begin()

    def commit(self, batch: list[Write]) -> list[Signal]:
        tx, driver = self._tx(self._writing), _driver(self._writing)
        try:
            driver.execute(BEGIN_WRITE["sqlite"])
            run_all(tx, batch, _ruins_all)
            driver.execute("COMMIT")
        except Exception as error:
            driver.rollback()
            fail_all(batch, error)
            return []
        return tx.signals

    async def read(self, query: Callable[[Tx], T]) -> T:
        def run() -> T:
            with self._engine.connect() as connection:
                begin_read(connection)
                return query(self._tx(connection))

        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    async def peek(self, query: Callable[[Tx], T]) -> T:
        driver = _driver(self._at_hand)
        driver.execute(BEGIN_READ["sqlite"])
        try:
            return query(self._tx(self._at_hand))
        finally:
            driver.rollback()

    def stop_waiting(self) -> None:
        """A file is never away."""

    def close(self) -> None:
        self._readers.shutdown()
        self._writing.close()
        self._at_hand.close()


def _driver(connection: sa.Connection) -> sqlite3.Connection:
    """SQLAlchemy takes longer to begin and end a transaction than SQLite takes for a small one."""
    return cast(sqlite3.Connection, connection.connection.dbapi_connection)


def _ruins_all(error: Exception) -> bool:
    """Such as a full disk, after which SQLite may have undone the whole batch."""
    return isinstance(error, sa.exc.OperationalError | sqlite3.OperationalError)
