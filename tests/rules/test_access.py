"""Who takes messages and work from whom."""

from dataclasses import replace

import pytest

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.records import Account

CAST = {
    name: Account(name, name, role, **fields)
    for name, role, fields in [
        ("admin", "admin", {}),
        ("manager", "manager", {}),
        ("solo", "worker", {}),
        ("lead", "leader", {"team": "web"}),
        ("dev", "worker", {"team": "web"}),
        ("qa", "worker", {"team": "web"}),
        ("rival", "leader", {"team": "ops"}),
        ("one", "person", {"level": 1}),
        ("two", "person", {"level": 2, "teams": ["web"]}),
        ("three", "person", {"level": 3, "workers": ["solo"]}),
        ("gone", "consumer", {}),
    ]
}


def heard_by(agent, direct=False):
    others = (sender for sender in CAST.values() if sender.name != agent.name)
    return {sender.name for sender in others if not access.why_refused(agent, sender, direct)}


@pytest.mark.parametrize(
    ("agent", "senders"),
    [
        ("manager", "admin one solo lead rival"),
        ("solo", "admin one three manager"),
        ("lead", "admin one two manager dev qa"),
        ("dev", "admin one two lead qa"),
    ],
)
def test_the_default_allow_lists(agent, senders):
    assert heard_by(CAST[agent]) == set(senders.split())


def test_every_person_can_write_to_the_manager_directly():
    assert heard_by(CAST["manager"], direct=True) >= {"admin", "one", "two", "three"}


def test_peer_mentions_can_be_switched_off():
    dev = replace(CAST["dev"], peer_mentions=False)
    assert heard_by(dev) == {"admin", "one", "two", "lead"}
    assert access.why_refused(dev, CAST["qa"]) == "Team web has peerMentions off"


def test_deny_wins_and_each_channel_has_its_own_lists():
    policy = {"groupAllowExtra": ["three", "solo"], "groupDenyExtra": ["solo", "one", "qa"]}
    lead = replace(CAST["lead"], policy=policy | {"dmDenyExtra": ["two"]})
    assert heard_by(lead) == {"admin", "two", "three", "manager", "dev"}
    assert heard_by(lead, direct=True) & {"one", "two", "three"} == {"one"}


@pytest.mark.parametrize(
    ("actor", "person", "assignees"),
    [
        ("admin", "admin", "solo lead dev qa rival"),
        ("two", "two", "lead dev qa"),
        ("manager", "admin", "solo lead rival"),
        ("manager", "two", "lead"),
        ("manager", "three", "solo"),
        ("lead", "two", "dev qa"),
        ("lead", "three", ""),
        ("dev", "admin", ""),
    ],
)
def test_work_needs_the_rights_of_both_agent_and_person(actor, person, assignees):
    acting = Actor(CAST[actor], CAST[person])
    allowed = {name for name, agent in CAST.items() if not access.why_unassignable(acting, agent)}
    assert allowed == set(assignees.split())
