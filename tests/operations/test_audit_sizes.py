"""The log is kept long and streamed to browsers, so large input is not copied into it."""

from hiclaw.domain.records import Event
from hiclaw.domain.requests import Amendment
from hiclaw.operations.authority import approvals
from hiclaw.operations.staff import resources
from hiclaw.operations.work import steering
from tests.operations.test_approvals import ask

LONG = "word " * 20_000


def test_amendments_and_notes_are_logged_in_short(books):
    books.create("Worker", "ann")
    amendment = Amendment(spec=LONG, setup=LONG, checks=[LONG], inputs={"a.csv": LONG}, priority=3)
    books.run(steering.amend, books.admin, books.new_task("ann"), amendment)
    approval = ask(books, resources.delete, "Worker", "ann")
    books.run(approvals.decide, books.admin, approval.id, False, LONG)
    changes = books.find(Event, type="task.amended")[0].data["changes"]
    assert (changes["inputs"], changes["priority"]) == (["a.csv"], 3)
    assert max(len(str(event.data)) for event in books.find(Event)) < 10_000
