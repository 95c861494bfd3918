"""Moving a task to another state, with everything that follows from the move."""

from typing import Any, get_args

import sqlalchemy as sa

from hiclaw.domain import guards, keys, lifecycle
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import Conflict
from hiclaw.domain.lifecycle import (
    COORDINATOR_REASONS,
    MOVING,
    OPEN,
    UNFINISHED,
    Reason,
    State,
    Verified,
)
from hiclaw.domain.records import Account, Conversation, Dependency, Pending, Project, Task
from hiclaw.domain.words import joined, phrase, plain, recipe_of, term
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.materials import shares
from hiclaw.operations.messaging import messages
from hiclaw.operations.repos import branches
from hiclaw.operations.repos import results as repo_results
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.work import leases, reports

MAX_PASSED_ON = 10  # questions of subtasks, in one report
PROJECT_PAUSED = phrase("Its project is paused.")
_OTHERS_REASONS = tuple(reason for reason in get_args(Reason) if reason not in COORDINATOR_REASONS)
_tasks, _edges = TABLES[Task], TABLES[Dependency]
_UNMET = (
    sa.select(_tasks.c.id, _tasks.c.state)
    .join(_edges, _edges.c.needs == _tasks.c.id)
    .where(_edges.c.task == sa.bindparam("task"), _tasks.c.state != "done")
)
# The newest dependency tends to end last, so the search seldom passes over those that are done.
_NEEDED_STATE = sa.select(_tasks.c.state).where(_tasks.c.id == _edges.c.needs).scalar_subquery()
_ANY_UNMET = (
    sa.select(_edges.c.needs)
    .where(_edges.c.task == sa.bindparam("task"), sa.literal_column("'done'") != _NEEDED_STATE)
    .order_by(_edges.c.needs.desc())
    .limit(sa.literal_column("1"))
)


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
    tx.log(actor, f"task.{state}", task.id, task=task.id, reason=reason, detail=detail)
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
        if not _project_runs(tx, task):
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
    ready = is_ready(tx, task) and not (
        task.resume_state == "waiting" and has_moving_subtasks(tx, task) and not _is_owed(tx, task)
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
    waits_for = unmet(tx, task)
    if ended := [
        phrase("{task} is {state}", task=other, state=term(state))
        for other, state in waits_for
        if state not in OPEN
    ]:
        return block(
            tx, actor, task, "dependency", phrase("Its dependency {ended}.", ended=ended[0])
        )
    if waits_for or not _project_runs(tx, task) or has_moving_subtasks(tx, task):
        return task
    return task if shares.is_awaited(tx, task) else move(tx, actor, task, "queued")


def unmet(tx: Tx, task: Task) -> list[tuple[str, State]]:
    return [(other, state) for other, state in tx.rows(_UNMET, {"task": task.id})]


def is_ready(tx: Tx, task: Task) -> bool:
    return (
        not shares.is_awaited(tx, task) and not _has_unmet(tx, task.id) and _project_runs(tx, task)
    )


def _has_unmet(tx: Tx, task_id: str) -> bool:
    return bool(tx.rows(_ANY_UNMET, {"task": task_id}))


def dependants(tx: Tx, task: Task) -> list[Task]:
    return [tx.one(Task, id=edge.task) for edge in tx.find(Dependency, needs=task.id)]


def has_moving_subtasks(tx: Tx, task: Task) -> bool:
    """Whether any subtask can get further without a decision by the one who delegated it."""
    if not (subtask := tx.first(Task, parent=task.id, state=OPEN)):
        return False
    if subtask.state in MOVING or tx.first(Task, parent=task.id, state=MOVING):
        return True
    if not tx.first(Task, parent=task.id, state="blocked"):
        return True
    # Those that wait may be waiting for one that needs the decision.
    return bool(tx.first(Task, parent=task.id, state="blocked", reason=_OTHERS_REASONS))


def review_conversation_id(task: Task) -> str:
    return f"review/{task.id}/{task.attempts}"


def _is_owed(tx: Tx, task: Task) -> bool:
    conversation = conversations.task_conversation_id(task)
    return tx.first(Pending, conversation=conversation, wakes=True) is not None


def _project_runs(tx: Tx, task: Task) -> bool:
    return not task.project or tx.one(Project, id=task.project).state in ("active", "completed")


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
        if task.state == "done" and _has_unmet(tx, edge.task):
            continue
        if dependant := tx.first(Task, id=edge.task, state="waiting"):
            release(tx, SERVER, dependant)
    if task.state == "done":
        _report_done(tx, task)
    else:
        _report_halt(tx, actor, task)
    if task.project and not task.parent:
        finish_project(tx, task.project)


def cancel(tx: Tx, actor: Actor, task_id: str, why: str) -> Task:
    return move(tx, actor, tx.one(Task, id=task_id), "cancelled", why)


def _report_done(tx: Tx, task: Task) -> None:
    report = reports.completed(task)
    to = task.requester if task.parent else task.person
    messages.notice(
        tx, task.report_room, report, to=to, task=task.id, priority=messages.NORMAL, news="done"
    )
    if task.work_room != task.report_room:
        done = phrase(
            "{task} is done ({verified}).", task=reports.label(task), verified=term(task.verified)
        )
        messages.notice(tx, task.work_room, done, task=task.id, priority=messages.NORMAL)
    if not task.parent:
        reports.attach_files(tx, task, task.report_room)
    note = branches.result_note(tx, task) if task.repo else ""
    _tell_coordinator(tx, task, f"{report}{note}", decision=False)


def _report_halt(tx: Tx, actor: Actor, task: Task) -> None:
    report = reports.halted(task)
    if task.parent and task.state != "failed" and task.reason not in ("question", "stuck"):
        # Nobody but a person can help, and they watch the room where they asked.
        root = tx.one(Task, id=task.ancestors[0])
        silent = task.reason == "dependency" or root.state == "cancelled"
        audience = task.report_room if silent else root.report_room
    else:
        audience = task.report_room
    body = phrase("{report}\n\n{advice}", report=report, advice=reports.advice(task)).strip()
    # One cause can bring thousands of these, and replies to people must not wait behind them.
    in_bulk = task.state == "cancelled" or task.reason in ("dependency", "provider", "budget")
    for room_id in dict.fromkeys([task.work_room, audience]):
        asks = room_id == audience and actor.name != task.person and task.state != "cancelled"
        to = task.requester if task.parent and audience == task.report_room else task.person
        messages.notice(
            tx,
            room_id,
            body,
            to=to if asks else None,
            task=task.id,
            priority=messages.NORMAL if in_bulk else messages.URGENT,
            news="failed" if task.state == "failed" else "waiting",
        )
    decision = task.state == "failed" or task.reason in ("question", "stuck")
    if task.reason in ("provider", "budget", "stuck"):
        undecided = tx.find(
            Task, parent=task.id, state="blocked", reason=("question", "stuck"), limit=MAX_PASSED_ON
        )
        report = joined("\n\n", [report, *map(reports.halted, undecided)])
        decision |= bool(undecided)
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
            and not tx.first(Task, origin=task.origin, state=(*MOVING, "waiting"), project=None)
        )
        tell_origin(tx, task.origin, task.person, report, task.hops, wakes=decision or closing)


def tell_origin(tx: Tx, origin: str, person: str, report: str, hops: int, *, wakes: bool) -> None:
    conversation = tx.one(Conversation, id=origin)
    if not tx.first(Account, name=conversation.agent):
        return
    if wakes and hops >= guards.MAX_DELEGATION_ROUNDS:
        wakes = False
        body = phrase(
            "{agent} has gone {hops} rounds without a person. Write to go on.",
            agent=conversation.agent,
            hops=hops,
        )
        messages.notice(tx, conversation.room, body, to=person, news="waiting")
    conversations.deliver(tx, conversation, f"[server] {report}", person, wakes=wakes, hops=hops)


def _tell_leader(tx: Tx, parent: Task, report: str, decision: bool) -> None:
    if parent.state in ("done", "cancelled"):
        return
    wakes = decision or not has_moving_subtasks(tx, parent)
    conversation = conversations.for_task(tx, parent)
    conversations.deliver(tx, conversation, f"[server] {report}", parent.person, wakes=wakes)
    if not wakes:
        return
    leader = tx.first(Account, name=parent.assignee)
    able = leader is not None and leader.state != "Stopped" and not leader.obstacle
    all_ended = not tx.first(Task, parent=parent.id, state=UNFINISHED)
    if parent.state == "waiting" and is_ready(tx, parent):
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
    if project.state != "active" or tx.first(Task, project=project.id, state=UNFINISHED):
        return
    tx.change(project, state="completed")
    tx.log(SERVER, "project.completed", project.id)
    repo_results.finish_project(tx, project.id)
    done = tx.find(Task, project=project.id, parent=None, state="done", order="seq")
    revised = {task.revises for task in done}
    results = [task for task in done if task.id not in revised]
    lines = [
        phrase("- {task} ({verified})", task=reports.label(task), verified=term(task.verified))
        for task in results[:50]
    ]
    report = joined(
        "\n",
        [
            phrase(
                "[Project Completed] {project}: {title}", project=project.id, title=project.title
            ),
            "",
            *lines,
        ],
    )
    messages.notice(tx, project.report_room, report, to=project.person, news="done")
    for task in results:
        if not any(other.state == "done" for other in dependants(tx, task)):
            reports.attach_files(tx, task, project.report_room)
    if project.origin:
        hops = max((task.hops for task in done), default=0)
        tell_origin(tx, project.origin, project.person, report, hops, wakes=True)
