"""The tool with which coordinators give out work."""

import pytest

from hiclaw.agents.tools import coordinating
from hiclaw.domain.errors import Invalid
from hiclaw.domain.records import Room, Task
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.transcripts import conversations


@pytest.fixture
def delegate(books):
    books.create("Worker", "ann")
    chat = books.run(conversations.for_room, books.run(Tx.one, Room, id="manager"), "manager")
    manager = books.actor("manager", person="admin", room="manager", conversation=chat.id)

    def run(title, to="ann", **more):
        arguments = coordinating.Delegate(to=to, title=title, spec="Do it.", **more)
        books.run(coordinating.delegate.run, manager, arguments)
        return books.find(Task, order="-seq")[0].id

    return run


@pytest.mark.parametrize("title", ["Collect", "task-list page"])
def test_a_title_means_the_open_task_that_has_it(books, delegate, title):
    delegate(title)
    books.work("ann")
    second = delegate(title)
    assert books.run(directory.needs_of, delegate("Sum up", depends_on=[title])) == [second]


def test_a_title_that_two_open_tasks_have_is_refused_with_their_ids(delegate):
    both = delegate("Research"), delegate("Research")
    with pytest.raises(Invalid) as refusal:
        delegate("Sum up", depends_on=["Research"])
    assert all(task_id in str(refusal.value) for task_id in both)


def test_an_old_result_does_not_stand_in_for_a_task_that_was_refused(books, delegate):
    last_weeks = delegate("Collect")
    books.work("ann")
    with pytest.raises(Invalid, match=last_weeks):
        delegate("Sum up", depends_on=["Collect"])
    assert books.run(directory.needs_of, delegate("Sum", depends_on=[last_weeks])) == [last_weeks]


def test_closing_words_do_not_hide_that_a_worker_cannot_start(books, delegate):
    books.create("Worker", "bob", state="Stopped")
    before = books.said("manager")
    delegate("Build", closing_words="Ann is on it.")
    assert books.said("manager") == before
    delegate("Test", to="bob", closing_words="Bob is on it.")
    assert books.said("manager") == [*before, "bob will read this later: its state is Stopped."]
