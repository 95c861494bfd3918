"""On PostgreSQL a change waits to be sent. It must fare as one on SQLite does."""

import asyncio
from contextlib import suppress

import pytest

from hiclaw.domain.errors import Conflict
from hiclaw.domain.records import Setting
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx, under
from hiclaw.settings import Settings

GONE = Setting("gone", {})


def stored(tx):
    return [setting.name for setting in tx.find(Setting, name=under("x"), order="name")]


def add_and_miss(tx, name):
    tx.add(Setting(name, {}))
    tx.change(GONE, value={"a": 1})


def test_a_change_that_misses_undoes_its_own_attempt_and_no_more(books):
    def write(tx):
        tx.add(Setting("x before", {}))
        for rehearsal in (False, True):
            with pytest.raises(Conflict), tx.attempt(rehearsal=rehearsal):
                add_and_miss(tx, "x within")
        tx.add(Setting("x later", {}))

    books.run(write)
    assert books.run(stored) == ["x before", "x later"]


def test_a_later_attempt_cannot_hide_a_change_that_missed(books):
    def write(tx):
        add_and_miss(tx, "x")
        with suppress(Conflict), tx.attempt():
            tx.add(Setting("x later", {}))

    for operation in (write, lambda tx: add_and_miss(tx, "x")):
        with pytest.raises(Conflict):
            books.run(operation)
        assert books.run(stored) == []


def test_many_records_are_put_at_once_and_the_last_of_a_key_wins(books):
    books.run(Tx.put, [Setting(f"x{n % 290}", {"n": n}) for n in range(300)], "value")
    found = books.find(Setting, name=under("x"))
    assert sorted(setting.value["n"] for setting in found) == list(range(10, 300))


async def test_a_last_change_that_misses_stops_its_commit(tmp_path):
    ledger = Ledger(Settings(data_dir=tmp_path))
    with pytest.raises(Conflict):
        await ledger.write(add_and_miss, "x alone")
    writes = [ledger.write(Tx.add, Setting("x1", {})), ledger.write(add_and_miss, "x2")]
    writes.append(ledger.write(Tx.add, Setting("x3", {})))
    results = await asyncio.gather(*writes, return_exceptions=True)
    assert [type(result) for result in results] == [Setting, Conflict, Setting]
    assert await ledger.read(stored) == ["x1", "x3"]
    await ledger.close()
