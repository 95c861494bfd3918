"""When an agent sets a halted task going again, its room is told, with or without advice."""

import pytest

from hiclaw.operations.work import hand_in, steering


def ask(books, task):
    books.run(hand_in.ask, books.claim("ada")[1], task, "Which one?")


def pause(books, task):
    books.run(steering.pause, books.admin, task)


def fail(books, task):
    books.work("ada", passes=False)


@pytest.mark.parametrize("advice", ["", "Take the first."])
@pytest.mark.parametrize(
    ("halt", "go_on"), [(ask, steering.resume), (pause, steering.resume), (fail, steering.retry)]
)
def test_the_room_is_told_once(books, halt, go_on, advice):
    books.create("Worker", "ada")
    manager = books.actor("manager", person="admin")
    task = books.new_task("ada", by=manager, checks=["false"], maxAttempts=1)
    halt(books, task)
    before = len(books.said("worker-ada"))
    assert books.run(go_on, manager, task, advice).state == "queued"
    (said,) = books.said("worker-ada")[before:]
    assert task in said
    assert (advice or "manager hands") in said
