"""Changing the course of a task."""

from hiclaw.domain import access, documents, guards, keys, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Forbidden, NeedsApproval
from hiclaw.domain.lifecycle import DEFAULT_ATTEMPTS, OPEN, UNFINISHED
from hiclaw.domain.records import Account, Dependency, Json, Room, Task
from hiclaw.domain.requests import Amendment
from hiclaw.domain.words import joined, phrase, term
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.messaging import messages
from hiclaw.operations.repos import registry
from hiclaw.operations.spending import spend
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.work import hand_in, readiness, reports, tasks, transitions


def cancel(tx: Tx, actor: Actor, task_id: str, why: str = "") -> Task:
    task = directory.steerable_task(tx, actor, task_id)
    return transitions.cancel(
        tx, actor, task.id, phrase("By {name}. {why}", name=actor.name, why=why).strip()
    )


def pause(tx: Tx, actor: Actor, task_id: str, *, quiet: bool = False) -> Task:
    """Its subtasks pause with it."""
    task = _open_task(tx, actor, task_id)
    if task.reason == "paused":
        return task
    task = transitions.block(
        tx, actor, task, "paused", phrase("Stopped by {name}.", name=actor.name), quiet=quiet
    )
    for subtask in tx.find(Task, parent=task.id, state=OPEN):
        if subtask.reason in (None, "provider", "budget"):
            transitions.block(
                tx, actor, subtask, "paused", phrase("Its parent is paused."), quiet=True
            )
    return task


def resume(tx: Tx, actor: Actor, task_id: str, advice: str = "") -> Task:
    task = directory.steerable_task(tx, actor, task_id)
    if task.state != "blocked":
        raise Conflict(
            phrase(
                "{task} is {state}; only a blocked task can be resumed.",
                task=task.id,
                state=term(task.state),
            )
        )
    if actor.account.is_agent and task.reason == "approval":
        raise Forbidden(phrase("{task} waits for a person's approval.", task=task.id))
    _require_assignee(tx, task)
    if task.reason == "dependency":
        for needed, state in readiness.unmet(tx, task):
            if state not in OPEN:
                tx.remove(Dependency, task=task.id, needs=needed)
    _hand_back(tx, actor, task, advice)
    if not advice and task.reason in ("question", "stuck"):
        tell(tx, actor, task, "Carry on as you think best.", in_room=False)
    for subtask in tx.find(Task, parent=task.id, state="blocked", reason="paused", order="seq"):
        transitions.unblock(tx, actor, subtask)
    return transitions.unblock(tx, actor, tx.one(Task, id=task.id))


def retry(tx: Tx, actor: Actor, task_id: str, advice: str = "") -> Task:
    task = directory.steerable_task(tx, actor, task_id)
    if task.state != "failed":
        raise Conflict(
            phrase(
                "{task} is {state}; only a failed task can be retried.",
                task=task.id,
                state=term(task.state),
            )
        )
    _require_assignee(tx, task)
    _hand_back(tx, actor, task, advice)
    task = transitions.restart(tx, actor, _with_new_attempts(tx, actor, task))
    _free_dependants(tx, actor, task)
    return task


def _hand_back(tx: Tx, actor: Actor, task: Task, advice: str) -> None:
    """Between agents this is a hand-off, which a room must show even if it has no words."""
    if advice:
        tell(tx, actor, task, advice)
    elif actor.account.is_agent:
        body = phrase("{name} hands {task} back.", name=actor.name, task=reports.label(task))
        messages.notice(
            tx, task.work_room, body, to=task.assignee, task=task.id, priority=messages.NORMAL
        )


def accept(tx: Tx, actor: Actor, task_id: str, note: str = "") -> Task:
    task = hand_in.override(tx, actor, task_id, note)
    _free_dependants(tx, actor, task)
    return task


def message(tx: Tx, actor: Actor, task_id: str, body: str, *, in_room: bool = True) -> Task:
    """Steer an open task, answer its question, or follow up on its result."""
    task = directory.steerable_task(tx, actor, task_id)
    task = tasks.latest_revision(tx, task)
    if task.state == "done":
        if not task.parent:
            directory.assignee(tx, actor, task.assignee)
        return tasks.rework(tx, actor, task, body)
    if task.state == "cancelled":
        raise Conflict(phrase("{task} was cancelled.", task=task.id))
    tell(tx, actor, task, body, in_room=in_room)
    if task.state == "failed":
        return retry(tx, actor, task.id)
    if task.reason in ("question", "stuck") or task.state in ("checking", "review"):
        _require_assignee(tx, task)
        if task.resume_state != "checking":
            return transitions.restart(tx, actor, task)
        return transitions.unblock(tx, actor, task)
    if task.state == "waiting" and task.briefed and readiness.is_ready(tx, task):
        return transitions.move(tx, actor, task, "queued")
    return task


def tell(tx: Tx, actor: Actor, task: Task, body: str, *, in_room: bool = True) -> None:
    """Add words to a task's conversation, and show them where its work happens."""
    assignee = directory.account(tx, task.assignee)
    if actor.account.is_person:
        access.require_heard(assignee, actor.account)
    if in_room and actor.name in tx.one(Room, id=task.work_room).members:
        said = f"@{task.assignee} [{task.id}] {body}"
        messages.post(tx, actor, task.work_room, said, mentions=[task.assignee], task=task.id)
    elif in_room:
        passed = (
            phrase("{name} writes about [{task}]:", name=actor.name, task=task.id)
            + f"\n\n{text.quote(body)}"
        )
        messages.notice(tx, task.work_room, passed, to=task.assignee, task=task.id)
    tx.log(actor, "task.told", task.id, task=task.id, text=text.clipped(body, 4000))
    _count_round(tx, actor, task)
    conversation = conversations.for_task(tx, task)
    conversations.deliver(tx, conversation, f"[{actor.name}] {body}", task.person, from_person=True)


def amend(tx: Tx, actor: Actor, task_id: str, amendment: Amendment) -> Task:
    task = directory.steerable_task(tx, actor, task_id)
    if task.state not in UNFINISHED:
        raise Conflict(
            phrase(
                "{task} is {state}, so it can no longer be changed.",
                task=task.id,
                state=term(task.state),
            )
        )
    changes = amendment.model_dump(exclude_unset=True, exclude={"budget", "inputs"})
    if "checks" in changes:
        changes["checks"] = registry.checks_set_by(tx, actor, task.repo, changes["checks"])
    changes = {name: value for name, value in changes.items() if getattr(task, name) != value}
    binding = changes.keys() - {"priority", "title"} | ({"inputs"} if amendment.inputs else set())
    if binding and actor.account.is_agent and actor.name != task.requester:
        raise Forbidden(
            phrase("Only its requester or a person can change what {task} asks for.", task=task.id)
        )
    tx.log(actor, "task.amended", task.id, task=task.id, changes=_abridged(amendment))
    if changes:
        task = tx.change(task, updated_at=tx.now, **changes)
        tx.signal("files", keys.task_folder(task.id))
        tasks.note_plan_change(tx, actor, task.project, f"changed {task.id}: {', '.join(changes)}")
    tasks.put_inputs(tx, actor, task, amendment.inputs or {})
    if binding:
        task = _restate(tx, actor, task, sorted(binding))
    if amendment.budget:
        task = _set_budget(tx, actor, task, amendment)
    return task


def _abridged(amendment: Amendment) -> Json:
    """For the log. The task holds the whole text, and its folder the inputs."""
    shown = amendment.given() | ({"inputs": list(amendment.inputs)} if amendment.inputs else {})
    shown |= {
        name: text.clipped(str(shown[name]), 4000) for name in shown.keys() & {"spec", "setup"}
    }
    if amendment.checks:
        shown["checks"] = [text.clipped(check, 400) for check in amendment.checks]
    return shown


def _restate(tx: Tx, actor: Actor, task: Task, fields: list[str]) -> Task:
    changed = phrase(
        "{name} changed the {fields} of {task}.",
        name=actor.name,
        fields=joined(" and ", map(term, fields)),
        task=reports.label(task),
    )
    messages.notice(tx, task.work_room, changed, to=task.assignee, task=task.id)
    if task.briefed:
        now = f"[server] {changed} It now reads:\n\n{documents.spec_markdown(task)}"
        conversation = conversations.for_task(tx, task)
        conversations.deliver(tx, conversation, now, task.person, from_person=True)
    if task.state in ("checking", "review"):
        return transitions.restart(tx, actor, task)
    return transitions.void_hand_in(tx, task)


def _set_budget(tx: Tx, actor: Actor, task: Task, amendment: Amendment) -> Task:
    assert amendment.budget
    if actor.lacks_approval:
        arguments = {"id": task.id, "amendment": amendment.given()}
        raise NeedsApproval(
            "amend_task", arguments, phrase("change the budget of {task}", task=reports.label(task))
        )
    if actor.person.role == "person" and actor.person.name != task.person:
        raise Forbidden(
            phrase(
                "Only {person} or the admin can change the budget of {task}.",
                person=task.person,
                task=task.id,
            )
        )
    spend.set_limits(tx, spend.meter_of(tx, task.id), amendment.budget)
    for blocked in tx.find(Task, state="blocked", reason="budget"):
        if task.id in blocked.lineage:
            transitions.unblock(tx, actor, blocked)
    return tx.one(Task, id=task.id)


def reassign(tx: Tx, actor: Actor, task_id: str, name: str) -> Task:
    task = directory.steerable_task(tx, actor, task_id)
    return _hand_over(tx, actor, task, directory.assignee(tx, actor, name))


def take_over(tx: Tx, actor: Actor, task_id: str) -> Task:
    """The person puts files in the task's folder and submits, to the same checks."""
    if not actor.account.is_person:
        raise Forbidden(phrase("Only a person can take over a task."))
    task = directory.steerable_task(tx, actor, task_id)
    if task.reviewer == actor.name:
        task = tx.change(task, reviewer=None)
    return _hand_over(tx, actor, task, actor.account)


def _hand_over(tx: Tx, actor: Actor, task: Task, assignee: Account) -> Task:
    if task.state not in UNFINISHED:
        raise Conflict(
            phrase(
                "{task} is {state}, so it cannot change hands.",
                task=task.id,
                state=term(task.state),
            )
        )
    if task.state == "failed":
        task = _with_new_attempts(tx, actor, task)
    _count_round(tx, actor, task)
    task = hand_in.give_to(tx, actor, task, assignee)
    _free_dependants(tx, actor, task)
    return task


def hand_back(tx: Tx, actor: Actor, name: str) -> None:
    """Return a deleted account's tasks to those who asked for them."""
    for task in tx.find(Task, assignee=name, state=OPEN, order="seq"):
        detail = phrase("Its assignee {name} was deleted. Reassign or cancel it.", name=name)
        transitions.block(tx, access.SERVER, tx.one(Task, id=task.id), "stuck", detail)
    for task in tx.find(Task, reviewer=name, state=UNFINISHED):
        task = tx.change(task, reviewer=task.person)
        if task.state == "review":
            hand_in.request_review(tx, task)


def _with_new_attempts(tx: Tx, actor: Actor, task: Task) -> Task:
    _count_round(tx, actor, task)
    return tx.change(task, max_attempts=task.attempts + DEFAULT_ATTEMPTS)


def _count_round(tx: Tx, actor: Actor, task: Task) -> None:
    """Agents may send a task round only so often before a person has a say."""
    if actor.account.is_person:
        hops = 1
    elif task.parent:
        hops = task.hops + 1
        if hops > guards.MAX_DELEGATION_ROUNDS:
            raise Conflict(
                phrase(
                    "{task} has gone round {hops} times. Cancel it, or use ask.",
                    task=task.id,
                    hops=task.hops,
                )
            )
    else:
        hops = actor.hops + 1
    tx.change(task, hops=hops)


def _free_dependants(tx: Tx, actor: Actor, task: Task) -> None:
    for dependant in readiness.dependants(tx, task):
        if dependant.reason != "dependency":
            continue
        if all(state in OPEN for _, state in readiness.unmet(tx, dependant)):
            transitions.unblock(tx, actor, dependant)


def _open_task(tx: Tx, actor: Actor, task_id: str) -> Task:
    task = directory.steerable_task(tx, actor, task_id)
    if task.state not in OPEN:
        raise Conflict(phrase("{task} is {state} already.", task=task.id, state=term(task.state)))
    return task


def _require_assignee(tx: Tx, task: Task) -> None:
    if not tx.first(Account, name=task.assignee):
        raise Conflict(
            phrase(
                "{assignee} no longer exists. Reassign or cancel {task}.",
                assignee=task.assignee,
                task=task.id,
            )
        )
