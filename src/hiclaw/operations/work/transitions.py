"""Moving a task to another state, with everything that follows from the move."""

from typing import Any

from hiclaw.domain import keys, lifecycle, text
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import Conflict
from hiclaw.domain.lifecycle import (
    MOVING,
    OPEN,
    UNFINISHED,
    Reason,
    State,
    Verified,
)
from hiclaw.domain.records import Account, Conversation, Dependency, Project, Task
from hiclaw.domain.words import phrase, plain, recipe_of, term
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.materials import shares
from hiclaw.operations.messaging import messages
from hiclaw.operations.repos import results as repo_results
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.work import leases, outcomes, readiness

PROJECT_PAUSED = phrase("Its project is paused.")


def move(
    tx: Tx,
    actor: Actor,
    task: Task,
    state: State,
    detail: str = "",
    *,
    reason: Reason | None = None,
    verified: Verified | None = None,
    keep_turn: bool = False,
    **changes: Any,
) -> Task:
    """The one guarded write. With `keep_turn`, the next claim carries on mid-step."""
    if not lifecycle.allows(task.state, state, verified):
        raise Conflict(
            phrase(
                "{task} is {state}, so it cannot become {other_state}.",
                task=task.id,
                state=term(task.state),
                other_state=term(state),
            )
        )
    if task.state == "failed" and state in OPEN:
        _require_unfinished_parent(tx, task)
    changes = {"resume_state": None, "retry_at": None, "budget_scope": ""} | changes
    moved = tx.change(
        task,
        guard=("state",),
        state=state,
        reason=reason,
        detail=plain(detail),
        wording=recipe_of(detail),
        verified=verified,
        updated_at=tx.now,
        finished_at=None if state in OPEN else tx.now,
        **changes,
    )
    logged = text.clipped(detail, 4000)
    tx.log(actor, f"task.{state}", task.id, task=task.id, reason=reason, detail=logged)
    tx.signal("files", keys.task_folder(task.id))
    if task.project:
        tx.signal("files", keys.project_folder(task.project))
    if keep_turn:
        leases.revoke(tx, task=task.id)
    elif task.state in MOVING:
        _halt(tx, task, f"The task became {state}; a running command's changes were not saved.")
    if task.reason == "approval" or state not in OPEN:
        conversations.withdraw_approvals(tx, task=task.id)
    if state == "queued":
        tx.signal("work", moved.assignee)
    elif state == "checking":
        tx.signal("check", task.id)
    elif state not in OPEN:
        _after_end(tx, actor, moved)
    return moved


def block(
    tx: Tx,
    actor: Actor,
    task: Task,
    reason: Reason,
    detail: str,
    *,
    quiet: bool = False,
    retry_at: float | None = None,
    budget_scope: str = "",
) -> Task:
    resume_state = task.resume_state or lifecycle.resumes_at(task.state)
    task = move(
        tx,
        actor,
        task,
        "blocked",
        detail,
        reason=reason,
        resume_state=resume_state,
        retry_at=retry_at,
        budget_scope=budget_scope,
    )
    if retry_at:
        tx.signal("timer")
    if not quiet:
        _report_halt(tx, actor, task)
    return task


def unblock(tx: Tx, actor: Actor, task: Task) -> Task:
    if task.resume_state in ("checking", "review"):
        if not readiness.project_runs(tx, task):
            return block(tx, actor, task, "paused", PROJECT_PAUSED, quiet=True)
        task = move(tx, actor, task, task.resume_state)
        if task.state == "review":
            for review in tx.find(Conversation, task=task.id, id=review_conversation_id(task)):
                conversations.wake(tx, review)
        return task
    return restart(tx, actor, task)


def restart(tx: Tx, actor: Actor, task: Task, **changes: Any) -> Task:
    """Send a task back to the queue, or to wait if it cannot start yet."""
    task = void_hand_in(tx, task)
    ready = readiness.is_ready(tx, task) and not (
        task.resume_state == "waiting"
        and readiness.has_moving_subtasks(tx, task)
        and not readiness.is_owed(tx, task)
    )
    if not ready and task.state in ("checking", "review"):
        task = move(tx, actor, task, "queued")
    state: State = "queued" if ready else "waiting"
    if task.state == state:
        tx.signal("work", changes.get("assignee", task.assignee))
        task = tx.change(task, updated_at=tx.now, **changes)
    else:
        task = move(tx, actor, task, state, **changes)
    return task if ready else release(tx, actor, task)


def void_hand_in(tx: Tx, task: Task) -> Task:
    """A hand-in that events overtook before it was judged costs no attempt."""
    if (task.resume_state or task.state) not in ("checking", "review"):
        return task
    resume_state = "queued" if task.resume_state else None
    return tx.change(task, max_attempts=task.max_attempts + 1, resume_state=resume_state)


def release(tx: Tx, actor: Actor, task: Task) -> Task:
    """Queue a waiting task if it can start, or block it if it never could."""
    waits_for = readiness.unmet(tx, task)
    if ended := [
        phrase("{task} is {state}", task=other, state=term(state))
        for other, state in waits_for
        if state not in OPEN
    ]:
        return block(
            tx, actor, task, "dependency", phrase("Its dependency {ended}.", ended=ended[0])
        )
    if waits_for or not readiness.project_runs(tx, task) or readiness.has_moving_subtasks(tx, task):
        return task
    return task if shares.is_awaited(tx, task) else move(tx, actor, task, "queued")


def review_conversation_id(task: Task) -> str:
    return f"review/{task.id}/{task.attempts}"


def _require_unfinished_parent(tx: Tx, task: Task) -> None:
    """Otherwise it would spend on a result that nothing takes up."""
    parent = tx.one(Task, id=task.parent) if task.parent else None
    if parent and parent.state in ("checking", "review", "done", "cancelled"):
        raise Conflict(
            phrase(
                "{task} is part of {parent}, which is {state}, so it cannot start again.",
                task=task.id,
                parent=parent.id,
                state=term(parent.state),
            )
        )


def _halt(tx: Tx, task: Task, why: str) -> None:
    if task.state == "checking":
        leases.revoke(tx, task=task.id)
        return
    for conversation in tx.find(Conversation, task=task.id):
        if conversation.in_turn or conversation.due:
            conversations.end_turn(tx, conversation, why)


def _after_end(tx: Tx, actor: Actor, task: Task) -> None:
    if task.state != "failed":
        why = phrase("Its parent task was cancelled.")
        if task.state == "done":
            why = phrase("Its parent task is done.")
        for subtask in tx.find(Task, parent=task.id, state=OPEN, order="-seq"):
            cancel(tx, actor, subtask.id, why)
    for edge in tx.find(Dependency, needs=task.id):
        if task.state == "done" and readiness.has_unmet(tx, edge.task):
            continue
        if dependant := tx.first(Task, id=edge.task, state="waiting"):
            release(tx, SERVER, dependant)
    if task.state == "done":
        _tell_coordinator(tx, task, outcomes.report_done(tx, task), decision=False)
    else:
        _report_halt(tx, actor, task)
    if task.project and not task.parent:
        finish_project(tx, task.project)


def cancel(tx: Tx, actor: Actor, task_id: str, why: str) -> Task:
    return move(tx, actor, tx.one(Task, id=task_id), "cancelled", why)


def _report_halt(tx: Tx, actor: Actor, task: Task) -> None:
    report, decision = outcomes.report_halt(tx, actor, task)
    if actor.name != task.requester or task.parent:
        _tell_coordinator(tx, task, report, decision=decision)


def _tell_coordinator(tx: Tx, task: Task, report: str, *, decision: bool) -> None:
    """Its model is woken only for a decision, or when there is nothing left to wait for."""
    if task.parent:
        _tell_leader(tx, tx.one(Task, id=task.parent), report, decision)
    elif task.origin:
        closing = (
            task.state == "done"
            and not task.project
            and not tx.has(Task, origin=task.origin, state=(*MOVING, "waiting"), project=None)
        )
        outcomes.tell_origin(
            tx, task.origin, task.person, report, task.hops, wakes=decision or closing
        )


def _tell_leader(tx: Tx, parent: Task, report: str, decision: bool) -> None:
    if parent.state in ("done", "cancelled"):
        return
    wakes = decision or not readiness.has_moving_subtasks(tx, parent)
    conversation = conversations.for_task(tx, parent)
    conversations.deliver(tx, conversation, f"[server] {report}", parent.person, wakes=wakes)
    if not wakes:
        return
    leader = tx.first(Account, name=parent.assignee)
    able = leader is not None and leader.state != "Stopped" and not leader.obstacle
    all_ended = not tx.has(Task, parent=parent.id, state=UNFINISHED)
    if parent.state == "waiting" and readiness.is_ready(tx, parent):
        parent = move(tx, SERVER, parent, "queued")
    elif parent.reason == "stuck" and able and all_ended:
        parent = restart(tx, SERVER, parent)
    if decision and (not able or parent.state in ("blocked", "failed")):
        escalated = phrase(
            "{assignee} cannot decide on this part of {parent} now. {report}",
            assignee=parent.assignee,
            parent=parent.id,
            report=report,
        )
        messages.notice(
            tx, parent.report_room, escalated, to=parent.person, task=parent.id, news="waiting"
        )
        _tell_coordinator(tx, parent, escalated, decision=True)


def finish_project(tx: Tx, project_id: str) -> None:
    """Complete a project that has nothing left to do, and deliver its last results."""
    project = tx.one(Project, id=project_id)
    if project.state != "active" or tx.has(Task, project=project.id, state=UNFINISHED):
        return
    tx.change(project, state="completed")
    tx.log(SERVER, "project.completed", project.id)
    repo_results.finish_project(tx, project.id)
    outcomes.report_project(tx, project)
