from dataclasses import FrozenInstanceError, replace

import pytest

from hiclaw.domain.records import Meter, Task
from hiclaw.ledger.transaction import Tx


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
