"""What a resource's status says is missing or has no effect."""

import pkgutil
from importlib import import_module

import pytest

from hiclaw.agents import tools
from hiclaw.agents.tools.tool import Tool
from hiclaw.domain import specs
from hiclaw.operations.staff import resource_views, resources

LEADER = {"leader": {"name": "lead"}}
HUMAN = {"displayName": "X", "permissionLevel": 2}


def status(books, kind, name):
    return books.run(resource_views.get, books.admin, kind, name)


@pytest.mark.parametrize(
    ("kind", "spec", "note"),
    [
        ("Worker", {"runtime": "hermes"}, "runtime hermes is not installed; run `hiclaw runtime"),
        ("Worker", {"mcpServers": ["search"]}, "mcpServers: search is not registered"),
        ("Worker", {"env": {"HOME": "/"}}, "env.HOME has no effect"),
        ("Worker", {"toolRules": {"bassh": "deny"}}, "no such tool (nearest: bash)"),
        (
            "Worker",
            {"channelPolicy": {"dmDenyExtra": ["@admin:far.example"]}},
            "another homeserver",
        ),
        ("Team", {"leader": {"name": "lead", "env": {"A": "1"}}}, "lead: env has no effect"),
        (
            "Team",
            LEADER | {"admin": {"name": "admin", "matrixUserId": "@a:b"}},
            "another homeserver",
        ),
        ("Manager", {"config": {"heartbeatInterval": "1h"}}, "config has no effect"),
        ("Human", HUMAN | {"permissionLevel": 3, "accessibleTeams": ["a"]}, "no effect at level 3"),
    ],
)
def test_a_field_without_effect_is_reported(books, kind, spec, note):
    assert note in "; ".join(books.create(kind, "x", **spec).notes)
    assert note in status(books, kind, "x")["message"]


@pytest.mark.parametrize(
    ("kind", "spec", "late_kind", "late_spec"),
    [
        ("Human", HUMAN | {"accessibleTeams": ["late"]}, "Team", LEADER),
        ("Human", HUMAN | {"accessibleWorkers": ["late"]}, "Worker", {}),
        ("Team", {"workerMembers": [{"name": "late", "role": "team_leader"}]}, "Worker", {}),
        ("Team", LEADER | {"humanMembers": [{"name": "late"}]}, "Human", HUMAN),
        ("Worker", {"channelPolicy": {"groupAllowExtra": ["late"]}}, "Human", HUMAN),
    ],
)
def test_what_is_missing_shows_until_it_exists(books, kind, spec, late_kind, late_spec):
    books.create(kind, "x", **spec)
    assert "late does not exist yet" in status(books, kind, "x")["message"]
    books.create(late_kind, "late", **late_spec)
    assert status(books, kind, "x")["message"] == ""


def test_a_notify_channel_must_name_a_room(books):
    change = {"config": {"notifyChannel": "team-web"}}
    books.run(resources.update, books.admin, "Manager", "default", change)
    assert "the room team-web does not exist" in status(books, "Manager", "default")["message"]
    books.create("Team", "web", **LEADER)
    assert status(books, "Manager", "default")["message"] == ""


def test_a_teams_phase_follows_its_members(books):
    books.create("Team", "web", workerMembers=[{"name": "a", "role": "team_leader"}, {"name": "b"}])
    for name, phase in (("a", "Pending"), ("b", "Degraded"), ("c", "Active")):
        assert status(books, "Team", "web")["phase"] == phase
        books.create("Worker", name)


def test_a_user_of_another_homeserver_is_not_our_namesake(books):
    books.create("Human", "pat", **HUMAN)
    books.create("Team", "web", **LEADER, admin={"name": "x", "matrixUserId": "@pat:far.example"})
    assert books.actor("pat").account.teams == []


def test_tool_rules_know_every_tool():
    found = pkgutil.iter_modules(tools.__path__, f"{tools.__name__}.")
    members = (value for module in found for value in vars(import_module(module.name)).values())
    assert {value.name for value in members if isinstance(value, Tool)} == set(specs.TOOLS)
