import pytest
import yaml

from hiclaw.domain.errors import Conflict, Forbidden, Invalid, NeedsApproval, TooLarge
from hiclaw.domain.records import Account, Approval, Conversation, Project, Schedule, Task
from hiclaw.domain.requests import Amendment, Replan, ScheduleRequest, TaskRequest
from hiclaw.operations.authority import approvals
from hiclaw.operations.messaging import chat
from hiclaw.operations.staff import resources
from hiclaw.operations.transcripts import holders
from hiclaw.operations.upkeep import system
from hiclaw.operations.work import dispatch, planning, schedules, steering, tasks
from tests.operations.test_projects import Plan, hire, step

WORK = {"title": "Digest", "spec": "Sum up.", "assignee": "ann", "setup": "make prepare"}
COSTLY = WORK | {"budget": {"tokens": 10**9}}
CALL = {"tool": "bash", "arguments": {"command": "make deploy"}}


def nightly(task=WORK):
    return ScheduleRequest.parse({"name": "nightly", "cron": "@daily", "task": task})


def ask(books, operation, *args, person="admin"):
    """The Manager tries something, and the need for approval is filed as its adapters do."""
    manager = books.actor("manager", person=person, room=books.actor(person).account.room)
    with pytest.raises(NeedsApproval) as need:
        books.run(operation, manager, *args)
    return books.run(approvals.request, manager, need.value)


def ask_to_call(books, actor):
    need = NeedsApproval(approvals.TOOL_CALL, CALL, "call bash", admin_only=False)
    return books.run(approvals.request, actor, need)


def decide(books, approval, approved=True, by="admin"):
    return books.run(approvals.decide, books.actor(by), approval.id, approved)["outcome"]


def replan(tx, actor, project_id, steps):
    planning.replan(tx, actor, tx.one(Project, id=project_id), Replan.parse({"tasks": steps}))


@pytest.fixture
def books(books):
    hire(books)
    for name in ("pat", "eve"):
        books.create("Human", name, displayName=name, permissionLevel=1)
    return books


def test_it_is_asked_once_and_works_once(books):
    approval = ask(books, tasks.create, TaskRequest.parse(COSTLY))
    assert ask(books, tasks.create, TaskRequest.parse(COSTLY)).id == approval.id
    assert not books.find(Task)
    books.run(chat.say, books.admin, "manager", "/approve")
    with pytest.raises(Conflict, match="used already"):
        decide(books, approval)
    assert [task.setup for task in books.find(Task)] == ["make prepare"]


def test_a_denied_request_changes_nothing(books):
    approval = ask(books, resources.delete, "Worker", "ann")
    books.run(chat.say, books.admin, "manager", f"/deny {approval.id} we need her")
    with pytest.raises(Conflict, match="denied already"):
        decide(books, approval)
    assert books.find(Account, name="ann")


def test_the_room_is_shown_all_that_is_bound(books):
    long = WORK | {"spec": "word " * 2000 + "end", "checks": [f"test {n}" for n in range(20)]}
    amendment = Amendment.parse({"priority": 9, "budget": {"usd": 50}})
    plan = Plan(books)
    for operation, *args in [
        (schedules.create, nightly(long)),
        (tasks.create, TaskRequest.parse(COSTLY)),
        (steering.amend, books.new_task("ann"), amendment),
        (replan, plan.id, [step("other", "bob", checks=["make test"])]),
    ]:
        approval = ask(books, operation, *args)
        assert yaml.safe_load(books.said("manager")[-1].split("```")[1]) == approval.arguments
    assert f"{plan['verify'].id} verify" in approval.summary


def test_nothing_is_hidden_by_invisible_characters_or_by_length(books):
    approval = ask(books, schedules.create, nightly(WORK | {"setup": "echo \u202eok"}))
    assert "echo \\u202eok" in approval.summary
    with pytest.raises(TooLarge):
        ask(books, schedules.create, nightly(WORK | {"spec": "long " * 10_000}))


def test_only_the_entitled_can_answer(books):
    routine = ask(books, schedules.create, nightly(), person="pat")
    costly = ask(books, tasks.create, TaskRequest.parse(COSTLY), person="pat")
    for approval, name in [
        (routine, "eve"),
        (routine, "manager"),
        (routine, "ann"),
        (costly, "pat"),
    ]:
        with pytest.raises(Forbidden, match="can answer"):
            decide(books, approval, by=name)
    assert books.run(approvals.pending, books.actor("pat")) == [routine]
    assert f"/approve {costly.id}" in books.said("manager")[-1]
    decide(books, routine, by="pat")
    assert [found.person for found in books.find(Schedule)] == ["pat"]


def test_a_person_cannot_approve_their_own_larger_budget_by_way_of_a_schedule(books):
    approval = ask(books, schedules.create, nightly(COSTLY), person="pat")
    with pytest.raises(Forbidden):
        decide(books, approval, by="pat")


def test_it_is_carried_out_with_the_rights_that_are_left(books):
    approval = ask(books, schedules.create, nightly(), person="pat")
    books.run(resources.update, books.admin, "Human", "pat", {"permissionLevel": 3})
    assert "could not be carried out" in decide(books, approval)
    assert not books.find(Schedule)


def test_a_replan_is_checked_before_asking_and_binds_the_plan_that_it_replaces(books):
    plan = Plan(books)
    with pytest.raises(Invalid, match="for each other"):
        ask(books, replan, plan.id, [step("a", "ann", "a")])
    outdated = ask(books, replan, plan.id, [step("one", "ann")])
    approval = ask(books, replan, plan.id, [step("two", "bob")])
    assert plan.states == ["queued", "waiting", "waiting", "waiting"]
    decide(books, approval)
    assert "has changed since" in decide(books, outdated)
    assert plan.states == [*["cancelled"] * 4, "queued"]


def test_yolo_settles_routine_requests_with_a_notice(books):
    books.run(system.set_yolo, books.admin, True)
    assert ask(books, schedules.create, nightly()).state == "used"
    assert books.find(Schedule, name="nightly")
    assert "YOLO mode let manager save the schedule nightly" in books.said("manager")[-1]


def test_yolo_never_approves_people_budgets_or_wider_access(books):
    books.run(system.set_yolo, books.admin, True)
    for operation, *args in [
        (resources.create, "Human", {"name": "max", "displayName": "Max", "permissionLevel": 3}),
        (resources.update, "Human", "pat", {"permissionLevel": 2}),
        (resources.delete, "Human", "pat"),
        (resources.update, "Worker", "ann", {"toolRules": {"bash": "allow"}}),
        (resources.update, "Worker", "ann", {"channelPolicy": {"dmAllowExtra": ["bob"]}}),
        (tasks.create, TaskRequest.parse(COSTLY)),
        (schedules.create, nightly(COSTLY)),
        (steering.amend, books.new_task("ann"), Amendment.parse({"budget": {"usd": 9}})),
    ]:
        assert ask(books, operation, *args).state == "pending"
    assert ask_to_call(books, books.claim("ann")[1]).state == "pending"
    with pytest.raises(Invalid, match="only a person can set this budget"):
        ask(books, replan, Plan(books, confirm=False).id, [COSTLY])


def test_a_tool_grant_is_for_one_exact_call_in_one_conversation(books):
    task = books.new_task("ann")
    books.new_task("bob")
    (_, ann), (_, bob) = books.claim("ann"), books.claim("bob")
    approval = ask_to_call(books, ann)
    assert books.task(task).reason == "approval"
    assert not books.run(approvals.use_tool_grant, ann, CALL)
    decide(books, approval)
    assert books.task(task).state == "queued"
    tries = [
        (ann, CALL | {"arguments": {"command": "make"}}),
        (bob, CALL),
        (ann, CALL),
        (ann, CALL),
    ]
    assert [books.run(approvals.use_tool_grant, *it) for it in tries] == [False, False, True, False]


def test_cancelling_a_task_withdraws_its_approval(books):
    task = books.new_task("ann")
    ask_to_call(books, books.claim("ann")[1])
    books.run(steering.cancel, books.admin, task)
    assert [found.state for found in books.find(Approval)] == ["withdrawn"]


def test_a_review_waits_for_the_answer_and_then_goes_on(books):
    task = books.new_task("ann", reviewer="bob")
    books.work("ann")
    approval = ask_to_call(books, books.claim("bob")[1])
    assert not books.find(Conversation, in_turn=True)
    decide(books, approval)
    (lease,) = books.run(dispatch.claim_turns, "test", "bob", True)
    assert books.run(approvals.use_tool_grant, books.run(holders.held, lease)[0], CALL)
    assert books.task(task).reviewer == "bob"
