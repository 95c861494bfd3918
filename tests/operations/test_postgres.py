"""A short run on a real PostgreSQL. `scripts/test postgres` has the rest."""

import asyncio

from hiclaw.domain.records import Event, Setting
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx, under
from hiclaw.operations.upkeep import switches
from tests.support.books import Books
from tests.support.postgres import Postgres


async def test_a_task_is_done_and_two_ledgers_write_in_turn_across_a_crash(tmp_path):
    def count(tx):
        before = tx.first(Setting, name="count")
        switches.store(tx, "count", {"n": before.value["n"] + 1 if before else 1})

    with Postgres() as postgres:
        url = postgres.url(postgres.new_database())
        with Books(tmp_path, database_url=url) as books:
            books.create("Worker", "ada")
            books.new_task("ada")
            assert books.work("ada", writes={"a.txt": "A"}).state == "done"
            assert books.find(Event, type="no\0such") == []
            for name in ("k/a", "k/B", "k-a", "k0", "K/c", "k/好"):
                books.run(switches.store, name, {})
            found = books.find(Setting, name=under("k/"), order="name")
            assert [setting.name for setting in found] == ["k/B", "k/a", "k/好"]
        ledgers = [Ledger(books.settings), Ledger(books.settings)]
        writes = [ledger.write(count) for _ in range(100) for ledger in ledgers]
        postgres.crash()
        postgres.start()
        await asyncio.gather(*writes)
        assert (await ledgers[0].read(Tx.one, Setting, name="count")).value == {"n": 200}
        for ledger in ledgers:
            await ledger.close()
