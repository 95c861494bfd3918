"""An approval is for things as they were when a person was asked."""

import pytest

from hiclaw.agents.tools.administering import Host, Limits, ServiceChange
from hiclaw.agents.tools.administering import allow_host as host
from hiclaw.agents.tools.administering import manage_service as service
from hiclaw.agents.tools.administering import set_budget as budget
from hiclaw.domain.gateway_records import Service
from hiclaw.domain.records import Account, Approval, Schedule
from hiclaw.domain.requests import ScheduleChange
from hiclaw.operations.staff import resources
from hiclaw.operations.work import schedules
from tests.operations import test_publishing_rights as publishing
from tests.operations.test_approvals import ask, decide, nightly

OUTDATED = "has changed since this was asked"


def test_nothing_is_done_to_a_namesake(books):
    books.create("Worker", "ann")
    asked = [
        ask(books, resources.update, "Worker", "ann", {"soul": "Be brief."}),
        ask(books, host.run, Host(host="example.org", agent="ann")),
        ask(books, budget.run, Limits(scope="agent:ann", usd=500)),
        ask(books, resources.delete, "Worker", "ann"),
    ]
    books.run(resources.delete, books.admin, "Worker", "ann")
    asked.append(ask(books, resources.create, "Worker", {"name": "ann", "env": {"A": "b"}}))
    books.now += 60
    books.create("Worker", "ann")
    assert [f"ann {OUTDATED}" in decide(books, approval) for approval in asked] == [True] * 5


def test_deleting_a_team_takes_no_member_that_was_not_named(books):
    books.create("Team", "web", leader={"name": "lead"})
    first = ask(books, resources.delete, "Team", "web")
    books.run(resources.update, books.admin, "Team", "web", {"workers": [{"name": "bob"}]})
    assert OUTDATED in decide(books, first)
    assert books.find(Account, name="bob")


def test_asking_again_replaces_an_outdated_request(books):
    books.create("Team", "web", leader={"name": "lead"})
    first = ask(books, resources.delete, "Team", "web")
    books.run(resources.update, books.admin, "Team", "web", {"workers": [{"name": "bob"}]})
    second = ask(books, resources.delete, "Team", "web")
    assert "bob" in second.summary and books.find(Approval, id=first.id, state="withdrawn")
    assert "has been carried out" in decide(books, second)


def test_a_later_edit_of_a_schedule_is_not_undone_but_a_run_is_no_edit(books):
    books.create("Worker", "ann")
    books.run(schedules.create, books.admin, nightly())
    hourly = ask(books, schedules.change, "nightly", ScheduleChange(cron="@hourly"))
    deletion = ask(books, schedules.delete, "nightly")
    books.run(schedules.change, books.admin, "nightly", ScheduleChange(task={"spec": "Mine."}))
    assert OUTDATED in decide(books, hourly) and OUTDATED in decide(books, deletion)
    assert books.find(Schedule)[0].request["spec"] == "Mine."
    deletion = ask(books, schedules.delete, "nightly")
    books.now += 86400
    books.run(schedules.fire_due)
    assert "has been carried out" in decide(books, deletion)


@pytest.mark.parametrize("action", ["public", "remove"])
def test_a_service_that_was_replaced_is_not_opened_or_removed(books, action):
    books.create("Worker", "ada", expose=[{"port": 8000}])
    ada = books.actor("ada", person="admin", room="worker-ada")
    publishing.write(books, "agents/ada/site/index.html", "harmless")
    publishing.publish(books, ada, folder="site")
    asked = [
        ask(books, service.run, ServiceChange(name=publishing.NAME, action=action)),
        publishing.ask(books, ada, folder="site", public=True),
    ]
    publishing.write(books, "agents/ada/site/index.html", "confidential")
    publishing.publish(books, ada, folder="site")
    assert all(OUTDATED in decide(books, approval) for approval in asked)
    assert publishing.served(books) == {"index.html": "confidential"}
    assert not books.find(Service)[0].config["public"]
