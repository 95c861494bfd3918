import asyncio
import threading

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from hiclaw.domain.errors import Conflict
from hiclaw.domain.records import Delivery, Setting
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.joining import TERMS
from hiclaw.ledger.migrate import is_of_records
from hiclaw.ledger.schema import metadata
from hiclaw.ledger.transaction import Tx
from hiclaw.settings import Settings


def test_the_migrations_build_the_schema_that_the_records_describe(books):
    context = MigrationContext.configure(books.connection, opts={"include_name": is_of_records})
    assert compare_metadata(context, metadata) == []


def test_a_guarded_write_refuses_a_stale_record(books):
    books.create("Worker", "ada")
    stale = books.task(books.new_task("ada"))
    books.claim("ada")
    with pytest.raises(Conflict):
        books.run(Tx.change, stale, guard=("state",), state="cancelled")


async def test_a_failed_write_leaves_no_trace_and_spares_the_rest_of_its_batch(tmp_path):
    ledger = Ledger(Settings(data_dir=tmp_path))
    signalled = []

    def store(tx, number):
        tx.add(Setting(str(number), {}))
        tx.signal("work", str(number))
        if number % 3 == 0:
            raise Conflict("no")

    with ledger.signals.listening(lambda signal: signalled.append(signal.key), "work"):
        results = await asyncio.gather(
            *(ledger.write(store, n) for n in range(200)), return_exceptions=True
        )
    kept = [str(number) for number in range(200) if number % 3]
    assert [isinstance(result, Conflict) for result in results] == [n % 3 == 0 for n in range(200)]
    assert signalled == kept
    assert {setting.name for setting in await ledger.read(Tx.find, Setting)} - {TERMS} == set(kept)
    await ledger.close()


def test_no_migration_lets_a_row_number_be_used_again(books):
    """The homeserver would take a delivery for the earlier one of that number, and drop it."""
    books.run(lambda tx: tx.remove(Delivery))
    first, second = (Delivery("manager", "members", 0) for _ in range(2))
    books.run(lambda tx: (tx.add(first), tx.remove(Delivery), tx.add(second)))
    assert second.seq > first.seq


async def test_a_statement_that_cannot_be_built_spares_the_rest_of_its_batch(tmp_path):
    ledger, held = Ledger(Settings(data_dir=tmp_path)), threading.Event()
    unbuildable = sa.select(sa.bindparam("never_given"))
    writes = [
        ledger.write(lambda tx: held.wait()),
        ledger.write(Tx.add, Setting("before", {})),
        ledger.write(lambda tx: tx.connection.execute(unbuildable)),
        ledger.write(Tx.add, Setting("later", {})),
    ]
    held.set()
    results = await asyncio.gather(*writes, return_exceptions=True)
    stored = {setting.name for setting in await ledger.read(Tx.find, Setting)} - {TERMS}
    await ledger.close()
    assert [isinstance(result, Exception) for result in results] == [False, False, True, False]
    assert stored == {"before", "later"}
