"""Requests for hosts, their answers and the rules that those leave."""

import pytest

from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.egress import RuleName, RuleRequest, Target
from hiclaw.domain.errors import Conflict, Forbidden, Invalid, NeedsApproval, NotFound, TooFast
from hiclaw.domain.gateway_records import EgressRule
from hiclaw.domain.records import Account, Approval
from hiclaw.domain.requests import ProjectRequest
from hiclaw.operations.authority import approvals
from hiclaw.operations.network import egress, egress_requests, egress_rules
from hiclaw.operations.staff import resources
from hiclaw.operations.work import dispatch, hand_in, projects, steering, transitions

SITE = Target.parse("a.test")


@pytest.fixture(autouse=True)
def staff(books):
    for name in ("ann", "bob", "cy"):
        books.create("Worker", name)
    books.create("Human", "pat", displayName="Pat", permissionLevel=1)


def working(books, name, **task):
    books.new_task(name, **task)
    return books.claim(name)[1]


def ask(books, actor, target=SITE):
    return books.run(egress_requests.ask, actor, None, target)


def standing(books, actor):
    return books.run(egress_rules.standing, actor, SITE)


def decide(books, approval, note="", *, approved=True, by="admin"):
    return books.run(approvals.decide, books.actor(by), approval.id, approved, note)


def allow(books, by, **rule):
    return books.run(egress.allow, by, RuleRequest.parse({"host": "a.test"} | rule))


def test_an_approval_is_for_its_task_and_goes_with_it(books):
    ann, bob = working(books, "ann"), working(books, "bob")
    approval = ask(books, ann)
    assert ask(books, ann) == approval
    decide(books, approval)
    assert (standing(books, ann), standing(books, bob)) == ("public", "unknown")
    books.run(steering.cancel, books.admin, ann.task, "")
    assert standing(books, ann) == "unknown"
    assert books.run(egress.listing, books.admin) == []
    books.run(egress_rules.sweep)
    assert books.find(EgressRule) == []


def test_an_answer_for_a_project_settles_its_other_requests(books):
    tasks = [{"title": name, "spec": "Do it.", "assignee": name} for name in ("ann", "bob")]
    plan = ProjectRequest.parse({"title": "P", "tasks": tasks})
    project = books.run(projects.create, books.admin, plan)
    if project.state == "planning":
        books.run(projects.confirm, books.admin, project.id)
    actors = [books.claim("ann")[1], books.claim("bob")[1], working(books, "cy")]
    first, _, outside = (ask(books, actor) for actor in actors)
    with pytest.raises(Invalid, match="does not come from a project"):
        decide(books, outside, "project")
    decide(books, first, "project")
    assert [standing(books, actor) for actor in actors] == ["public", "public", "unknown"]
    assert books.find(Approval, state="pending") == [outside]


def test_only_the_admin_decides_for_everyone(books):
    pat = books.actor("pat")
    ann, bob = working(books, "ann", by=pat), working(books, "bob")
    approval = ask(books, ann)
    with pytest.raises(Forbidden, match="Only the admin"):
        decide(books, approval, "always", by="pat")
    decide(books, approval, by="pat")
    for rule in ({}, {"task": bob.task}, {"agent": "ann"}, {"task": ann.task, "private": True}):
        with pytest.raises(Forbidden):
            allow(books, pat, **rule)
    for agent in (ann, books.actor("manager", person="admin")):
        with pytest.raises(Forbidden):
            allow(books, agent, task=ann.task)
    allow(books, books.admin, task=bob.task)
    assert [rule["scope"] for rule in books.run(egress.listing, pat)] == [f"task:{ann.task}"]


def test_bad_rules_are_explained(books):
    done = books.new_task("ann")
    books.work("ann")
    for rule, error, words in (
        ({"host": "https://a.test/"}, Invalid, "is not a host"),
        ({"host": "*.test"}, Invalid, "public domain"),
        ({"host": "10.0.0.1"}, Invalid, "--private"),
        ({"host": "*.a.test", "private": True}, Invalid, "exact name"),
        ({"task": done, "agent": "ann"}, Invalid, "only one"),
        ({"task": ""}, NotFound, "no task"),
        ({"task": done}, Conflict, "has ended"),
    ):
        with pytest.raises(error, match=words):
            allow(books, books.admin, **rule)


def test_a_denial_is_remembered_until_revoked(books):
    ann = working(books, "ann")
    decide(books, ask(books, ann), "always", approved=False)
    assert (ask(books, ann), standing(books, ann)) == (None, "denied")
    books.run(egress.revoke, books.admin, RuleName(host="a.test", task=ann.task))
    assert ask(books, ann).state == "pending"


def test_a_program_cannot_flood_a_person(books):
    ann = working(books, "ann")
    for number in range(egress_requests.MAX_PENDING_HOSTS):
        ask(books, ann, Target(f"h{number}.test", 443))
    with pytest.raises(TooFast):
        ask(books, ann)


def test_a_caller_without_a_task_or_an_account_has_rules_of_its_own(books):
    server = Actor(Account("mcp-git", "mcp-git", "consumer"), books.admin.account)
    decide(books, ask(books, server))
    assert (standing(books, server), standing(books, working(books, "ann"))) == (
        "public",
        "unknown",
    )
    ask(books, server, Target("b.test", 443))
    books.run(egress_rules.forget, "mcp-git")
    assert books.find(EgressRule) == books.find(Approval, state="pending") == []


def test_a_deleted_worker_leaves_no_rule(books):
    allow(books, books.admin, agent="ann")
    books.run(resources.delete, books.admin, "Worker", "ann")
    assert books.find(EgressRule) == []


def test_an_answer_frees_a_stuck_worker_but_lifts_no_other_approval(books):
    ann, bob = working(books, "ann"), working(books, "bob")
    first, _ = ask(books, ann), ask(books, bob)
    books.run(transitions.block, SERVER, books.task(ann.task), "stuck", "It ended its turn.")
    books.run(approvals.request, bob, NeedsApproval(approvals.TOOL_CALL, {}, "run it"))
    decide(books, first, "always")
    assert (books.task(ann.task).state, books.task(bob.task).state) == ("queued", "blocked")


@pytest.mark.parametrize("approved", [True, False])
def test_checks_run_again_once_if_the_answer_came_while_they_failed(books, approved):
    ann = working(books, "ann", checks=["false"])
    ask(books, ann, Target("unrelated.test", 443))
    books.run(hand_in.submit, ann, ann.task, "Done.")
    (check,) = books.run(dispatch.claim_check, "test", ann.task)
    assert not books.run(egress_requests.hold_checks, check)
    decide(books, ask(books, ann), approved=approved)
    assert books.run(egress_requests.hold_checks, check) == approved
    if approved:
        (check,) = books.run(dispatch.claim_check, "test", ann.task)
        assert not books.run(egress_requests.hold_checks, check)
    assert books.task(ann.task).attempts == 1


def test_a_denied_offer_blocks_nothing(books):
    for _ in range(2):
        books.run(egress_requests.offer_indexes, ["a.test"])
    (offer,) = books.find(Approval)
    decide(books, offer, approved=False)
    assert books.find(EgressRule) == []
