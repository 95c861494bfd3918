"""A name that is used again inherits no rights."""

from hiclaw.domain import access
from hiclaw.domain.records import Meter
from hiclaw.domain.requests import Budget
from hiclaw.operations.authority import credentials
from hiclaw.operations.spending import budget_rules
from hiclaw.operations.spending.spend import Usage
from hiclaw.operations.staff import resources
from tests.operations.test_usage import use


def test_a_new_team_does_not_see_the_last_ones_tasks(books):
    books.create("Worker", "stays")
    team = {"leader": {"name": "lead"}, "workerMembers": [{"name": "stays"}]}
    books.create("Team", "web", **team)
    gone, kept = books.new_task("web"), books.new_task("stays")
    books.run(resources.delete, books.admin, "Team", "web")
    books.create("Team", "web", **team)
    books.create("Human", "pat", displayName="Pat", permissionLevel=2, accessibleTeams=["web"])
    new = books.new_task("web")
    books.run(resources.update, books.admin, "Team", "web", {"description": "Changed."})
    for viewer in (books.actor("lead", person="admin"), books.actor("pat")):
        seen = [access.sees_task(viewer, books.task(task)) for task in (gone, kept, new)]
        assert seen == [False, True, True]


def test_a_raised_budget_goes_with_its_holder(books):
    def hire():
        books.create("Team", "web", leader={"name": "lead"})
        books.create("Human", "pat", displayName="Pat", permissionLevel=1)
        books.run(credentials.issue_gateway_key, books.admin, "script")
        use(books, books.actor("lead", person="pat"), "gpt", Usage(0, 0, 0))

    hire()
    before = books.run(budget_rules.listed, books.admin)
    for scope in ("agent:lead", "agent:script", "team:web", "person:pat"):
        books.run(budget_rules.set_rule, books.admin, scope, Budget(usd=5000))
    for kind, name in (("Team", "web"), ("Human", "pat")):
        books.run(resources.delete, books.admin, kind, name)
    books.run(credentials.revoke_gateway_key, books.admin, "script")
    hire()
    assert books.run(budget_rules.listed, books.admin) == before
    assert not any(meter.money_limit for meter in books.find(Meter))
