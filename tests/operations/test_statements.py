import asyncio
import threading
from dataclasses import FrozenInstanceError, replace

import pytest

from hiclaw.domain.errors import Conflict
from hiclaw.domain.records import Meter, Task
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx
from hiclaw.settings import Settings


def test_a_list_of_any_length_finds_exactly_its_records(books):
    meters = [Meter(f"m{number:03}", tokens=number) for number in range(80)]

    def check(tx):
        for meter in meters:
            tx.add(meter)
        for length in (0, 1, 2, 8, 9, 16, 17, 63, 64, 65, 80):
            scopes = tuple(meter.scope for meter in meters[:length])
            assert tx.find(Meter, scope=scopes, order="scope") == meters[:length]
            assert tx.count(Meter, scope=scopes, tokens=(1, 8, 70)) == sum(
                number < length for number in (1, 8, 70)
            )
        assert tx.remove(Meter, scope=()) == 0
        assert tx.remove(Meter, scope=scopes[:9]) == 9

    books.run(check)


def test_records_from_the_ledger_are_frozen_and_equal_those_made_by_hand(books):
    books.create("Worker", "ada")
    task = books.task(books.new_task("ada"))
    changed = books.run(Tx.change, task, checks=["true"], private=True)
    assert changed == replace(task, checks=["true"], private=True) == books.task(task.id)
    for record in (task, changed):
        assert type(record) is Task
        with pytest.raises(FrozenInstanceError):
            record.title = "Another"


async def test_neighbours_run_as_one_list_and_a_bad_entry_fails_alone(tmp_path):
    ledger, lists, held = Ledger(Settings(data_dir=tmp_path)), [], threading.Event()

    def store(tx, numbers):
        lists.append(numbers)
        tx.put([Meter(f"m{number}", tokens=number) for number in numbers], "tokens")
        if 4 in numbers:
            raise Conflict("no")
        return [-number for number in numbers]

    busy = threading.Event()
    ledger.write(lambda _: (busy.set(), held.wait()))
    busy.wait()
    writes = [ledger.write_along(store, number) for number in (1, 2)]
    writes.append(ledger.write(Tx.count, Meter))
    writes += [ledger.write_along(store, number) for number in (3, 4, 5)]
    await asyncio.sleep(0)
    held.set()
    *before, refusal, last = await asyncio.gather(*writes, return_exceptions=True)
    assert (before, type(refusal), last) == ([-1, -2, 2, -3], Conflict, -5)
    assert lists == [[1, 2], [3, 4, 5], [3], [4], [5]]
    kept = await ledger.read(Tx.find, Meter, order="scope")
    assert [meter.tokens for meter in kept] == [1, 2, 3, 5]
    await ledger.close()


async def test_a_look_up_is_shared_only_by_those_who_asked_before_it_began(tmp_path):
    ledger, asked = Ledger(Settings(data_dir=tmp_path)), []

    def count(tx, scope):
        asked.append(scope)
        return tx.count(Meter, scope=scope)

    leaves, *stay = [asyncio.create_task(ledger.peek_along(count, scope)) for scope in "aaab"]
    await asyncio.sleep(0)
    leaves.cancel()
    assert (await asyncio.gather(*stay), sorted(asked)) == ([0, 0, 0], ["a", "b"])
    await ledger.write(Tx.add, Meter("a"))
    assert await ledger.peek_along(count, "a") == 1
    await ledger.close()
