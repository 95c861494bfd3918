import pytest

from hiclaw.domain import guards
from hiclaw.domain.errors import Conflict, Forbidden, LeaseLost
from hiclaw.domain.records import Event, Task
from hiclaw.domain.requests import Amendment
from hiclaw.operations import audit
from hiclaw.operations.storage import file_access, files
from hiclaw.operations.transcripts import turns
from hiclaw.operations.work import dispatch, hand_in, leases, steering, task_views
from hiclaw.operations.work.hand_in import Verdict


@pytest.fixture(autouse=True)
def workers(books):
    books.create("Worker", "ada")
    books.create("Worker", "bob")


def waits_for(books, task_id):
    return books.run(task_views.waits_for, books.task(task_id))


def test_a_worker_runs_one_task_at_a_time_by_priority(books):
    first, second, third = (books.new_task("ada") for _ in range(3))
    books.run(steering.amend, books.admin, third, Amendment(priority=5))
    lease, actor = books.claim("ada")
    assert lease.task == third
    assert books.run(dispatch.claim_turns, "test", "ada", True) == []
    assert waits_for(books, first) == "ada to finish another task"
    books.run(hand_in.submit, actor, third, "")
    assert [books.work("ada").id for _ in range(2)] == [first, second]


def test_a_failed_dependency_blocks_until_it_is_retried(books):
    before = books.new_task("ada", checks=["c"], maxAttempts=1)
    after = books.new_task("bob", dependsOn=[before])
    books.work("ada", passes=False)
    assert books.task(after).reason == "dependency"
    books.run(steering.retry, books.admin, before)
    assert books.task(after).state == "waiting"
    books.work("ada")
    assert books.task(after).state == "queued"


def test_amending_during_a_check_voids_that_check(books):
    task_id = books.new_task("ada", checks=["old"], maxAttempts=1)
    _, actor = books.claim("ada")
    books.run(hand_in.submit, actor, task_id, "")
    (check,) = books.run(dispatch.claim_check, "test", task_id)
    books.run(steering.amend, books.admin, task_id, Amendment(checks=["new"]))
    with pytest.raises(LeaseLost):
        books.run(hand_in.record_verdict, check, Verdict(True))
    assert books.work("ada").state == "done"


def test_a_worker_cannot_change_or_accept_its_own_task(books):
    task_id = books.new_task("ada", checks=["c"], reviewer="bob")
    _, actor = books.claim("ada")
    with pytest.raises(Forbidden):
        books.run(steering.amend, actor, task_id, Amendment(checks=[]))
    books.run(hand_in.submit, actor, task_id, "")
    with pytest.raises(Forbidden):
        books.run(steering.accept, actor, task_id)
    (check,) = books.run(dispatch.claim_check, "test", task_id)
    books.run(hand_in.record_verdict, check, Verdict(True))
    with pytest.raises(Forbidden):
        books.run(hand_in.review, actor, task_id, True, "")


def test_a_person_who_takes_over_hands_in_to_the_same_checks(books):
    task_id = books.new_task("ada", checks=["c"])
    lease, _ = books.claim("ada")
    books.run(steering.take_over, books.admin, task_id)
    with pytest.raises(LeaseLost):
        books.run(turns.begin_step, lease, 0)
    assert waits_for(books, task_id) == "admin to hand it in"
    body = books.bodies.put(b"mine")
    books.run(file_access.store, books.admin, f"shared/tasks/{task_id}/a.txt", body)
    for passes, state in ((False, "queued"), (True, "done")):
        books.run(hand_in.submit, books.admin, task_id, "by hand")
        (check,) = books.run(dispatch.claim_check, "test", task_id)
        books.run(hand_in.record_verdict, check, Verdict(passes))
        assert books.task(task_id).state == state
    assert [file["hash"] for file in books.task(task_id).files] == [body.hash]


def test_an_override_is_recorded_as_one(books):
    task_id = books.new_task("ada", checks=["c"], maxAttempts=1)
    books.work("ada", passes=False)
    assert books.run(steering.accept, books.admin, task_id, "Good enough.").verified == "override"
    assert "override. By admin. Good enough." in books.said("manager")[-1]


def test_a_fault_of_ours_costs_no_attempt(books):
    task_id = books.new_task("ada", checks=["c"], maxAttempts=1)
    books.run(hand_in.submit, books.claim("ada")[1], task_id, "")
    books.run(hand_in.record_fault, *books.run(dispatch.claim_check, "test", task_id), "no disk")
    books.run(steering.resume, books.admin, task_id)
    books.run(
        hand_in.record_verdict, *books.run(dispatch.claim_check, "test", task_id), Verdict(True)
    )
    assert (books.task(task_id).state, books.task(task_id).attempts) == ("done", 1)


def test_rework_gates_the_dependants(books):
    before = books.new_task("ada")
    after = books.new_task("bob", dependsOn=[before])
    books.work("ada", writes={"a.txt": "one"})
    books.claim("bob")
    revision = books.run(steering.message, books.admin, before, "Again.")
    assert waits_for(books, after) == revision.id
    assert [file["path"] for file in books.work("ada").files] == ["a.txt"]
    assert books.task(after).state == "queued"


def test_a_lease_lasts_only_while_it_is_renewed(books):
    task_id = books.new_task("ada")
    lease, _ = books.claim("ada")
    for _ in range(60):  # a silent build of twenty minutes
        books.now += 20
        books.run(leases.renew, {lease.token}, "test")
        books.run(dispatch.put_back_expired)
    assert books.task(task_id).state == "running"
    books.now += leases.LEASE_SECONDS + 1
    books.run(dispatch.put_back_expired)
    assert (books.task(task_id).state, books.task(task_id).attempts) == ("queued", 0)
    with pytest.raises(LeaseLost):
        books.run(turns.begin_step, lease, 0)


def test_delegation_has_a_fan_out_limit(books, monkeypatch):
    monkeypatch.setattr(guards, "MAX_SUBTASKS", 50)
    books.create("Team", "team", leader={"name": "lead"}, workers=[{"name": "cy"}])
    books.new_task("team")
    _, leader = books.claim("lead")
    for _ in range(50):
        books.new_task("cy", by=leader)
    with pytest.raises(Conflict, match="at most 50 subtasks"):
        books.new_task("cy", by=leader)


def test_the_audit_log_says_for_whom_an_agent_acted(books):
    books.create("Human", "pat", displayName="Pat", permissionLevel=1)
    task_id = books.new_task("ada", by=books.actor("manager", person="pat", room="dm-pat"))
    (created,) = books.find(Event, type="task.created")
    assert (created.actor, created.person, created.task) == ("manager", "pat", task_id)
    with pytest.raises(Forbidden):
        books.run(audit.search, books.actor("pat"), 10, None, {})
    assert books.find(Task)[0].private


def test_only_the_requester_replaces_a_tasks_inputs(books):
    books.create("Worker", "ann")
    task_id = books.new_task("ann", inputs={"expected.txt": "old"})
    change = Amendment(inputs={"expected.txt": "new"})
    with pytest.raises(Forbidden):
        books.run(steering.amend, books.actor("manager", person="admin"), task_id, change)
    books.run(steering.amend, books.admin, task_id, change)
    assert books.run(files.text_of, f"shared/tasks/{task_id}/base/expected.txt", 99) == "new"
    assert "changed the inputs" in books.said("worker-ann")[-1]
