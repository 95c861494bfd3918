"""A schedule runs with its person's rights, and lends them to no agent."""

import pytest

from hiclaw.domain.errors import Forbidden, NotFound
from hiclaw.domain.records import Schedule
from hiclaw.domain.requests import ScheduleChange
from hiclaw.operations.storage import files
from hiclaw.operations.work import schedules
from tests.operations.test_approvals import WORK, ask, decide, nightly
from tests.operations.test_repo_rights import add


def test_a_worker_schedules_no_copy_of_what_it_cannot_read(books):
    for name in ("ann", "bob"):
        books.create("Worker", name)
    books.run(files.write_text, "bob", "agents/bob/notes.md", "Mine.")
    ann = books.actor("ann", person="admin", room="worker-ann")
    for more in ({"files": ["agents/bob/notes.md"]}, {"dependsOn": [books.new_task("bob")]}):
        with pytest.raises((Forbidden, NotFound)):
            books.run(schedules.create, ann, nightly(WORK | more))


def test_only_a_person_waives_a_repositorys_checks(books):
    def checks():
        return books.find(Schedule)[0].request["checks"]

    books.create("Worker", "ann")
    add(books)
    decide(books, ask(books, schedules.create, nightly(WORK | {"repo": "Shop", "checks": ["x"]})))
    assert checks() == ["t", "x"]
    books.run(schedules.change, books.admin, "nightly", ScheduleChange(task={"checks": []}))
    decide(books, ask(books, schedules.change, "nightly", ScheduleChange(task={"title": "New"})))
    assert checks() == []
