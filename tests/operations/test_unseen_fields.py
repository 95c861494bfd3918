"""Fields of a spec that may hold a secret: agents neither see them nor lose them."""

import pytest

from hiclaw.agents.tools.looking_up import LookUp, look_up
from hiclaw.domain.records import Resource
from hiclaw.operations.authority import approvals
from hiclaw.operations.staff import resource_views, resources
from tests.operations.test_approvals import ask, decide

SECRETS = {"env": {"TOKEN": "s3cret"}, "channels": {"dingtalk": {"client_secret": "s3cret"}}}
SEEN = {"package": "https://packages.example/a.zip", "mcpServers": [{"name": "shop"}]}
ADDRESSES = {
    "package": SEEN["package"] + "?signature=s3cret",
    "mcpServers": [{"name": "shop", "url": "https://shop.example/s3cret/mcp"}],
}


@pytest.fixture(autouse=True)
def team(books):
    lead, ann = ({"name": name, **SECRETS} for name in ("lead", "ann"))
    books.create("Team", "web", leader=lead, workers=[ann])


def spec_of(books, worker):
    return books.find(Resource, kind="Worker", name=worker)[0].spec


def test_the_manager_is_shown_none(books):
    manager = books.actor("manager", person="admin")
    for kind, name in (("Team", "web"), ("Worker", "ann")):
        shown = books.run(look_up.run, manager, LookUp(what=f"{kind.lower()}s", name=name))
        assert "ann" in shown and "s3cret" not in shown
        assert "s3cret" not in str(books.run(resource_views.manifests, manager, kind, name))
        assert "s3cret" in str(books.run(resource_views.manifests, books.admin, kind, name))


@pytest.mark.parametrize(
    "change", [{"workers": [{"name": "ann"}, {"name": "bob"}]}, {"leader": {"soul": "Be bob."}}]
)
def test_the_managers_change_to_a_team_keeps_them_and_shows_none(books, change):
    approval = ask(books, resources.update, "Team", "web", change)
    shown = str([approvals.view(approval), books.said("manager")])
    assert "bob" in shown and "s3cret" not in shown
    decide(books, approval)
    assert all(spec_of(books, name).items() >= SECRETS.items() for name in ("lead", "ann"))


def test_what_the_manager_sets_there_is_shown_for_approval(books):
    change = {"workers": [{"name": "ann", "env": {"MODE": "loud"}}]}
    approval = ask(books, resources.update, "Team", "web", change)
    assert "loud" in approval.summary and "s3cret" not in approval.summary
    decide(books, approval)
    assert spec_of(books, "ann") == SECRETS | {"env": {"MODE": "loud"}}


def test_the_admin_removes_them_by_leaving_them_out(books):
    books.run(resources.update, books.admin, "Team", "web", {"workers": [{"name": "ann"}]})
    assert spec_of(books, "ann") == {}


@pytest.mark.parametrize(("heir", "has"), [("new", {}), ("bob", {"env": {"OWN": "0wn"}})])
def test_another_leader_neither_gets_nor_shows_the_last_ones(books, heir, has):
    workers = [{"name": "bob", "env": {"OWN": "0wn"}}]
    books.run(resources.update, books.admin, "Team", "web", {"workers": workers})
    change = {"leader": {"name": heir}, "workers": [{"name": "cat"}]}
    approval = ask(books, resources.update, "Team", "web", change)
    assert "s3cret" not in str([approvals.view(approval), books.said("manager")])
    decide(books, approval)
    assert spec_of(books, heir) == has


def test_an_approval_names_each_entry_that_a_new_map_drops(books):
    books.create("Worker", "sol", toolRules={"bash": "deny"}, **SECRETS)
    change = {"env": {"MODE": "loud"}, "toolRules": {"edit": "ask"}}
    approval = ask(books, resources.update, "Worker", "sol", change)
    assert approval.summary.endswith("This clears `env.TOKEN`, `toolRules.bash`.")
    decide(books, approval)
    assert spec_of(books, "sol") == SECRETS | change


def test_an_address_is_shown_without_its_secret_and_kept_whole(books):
    books.create("Worker", "solo", **ADDRESSES)
    books.create("Team", "ops", leader={"name": "op"}, workers=[{"name": "cy", **ADDRESSES}])
    manager = books.actor("manager", person="admin")
    for kind, name, change in (
        ("Worker", "solo", {"soul": "Be bob."}),
        ("Team", "ops", {"workers": [{"name": "cy", **SEEN}, {"name": "bob"}]}),
    ):
        shown = books.run(look_up.run, manager, LookUp(what=f"{kind.lower()}s", name=name))
        assert SEEN["package"] in shown and "s3cret" not in shown
        decide(books, approval := ask(books, resources.update, kind, name, change))
        assert "s3cret" not in str([approvals.view(approval), books.said("manager")])
    assert spec_of(books, "solo")["soul"] == "Be bob." and spec_of(books, "bob") is not None
    assert all(spec_of(books, name).items() >= ADDRESSES.items() for name in ("solo", "cy"))
