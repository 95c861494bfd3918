"""From `submit` to `done`: freezing the files, checking them and reviewing them."""

from dataclasses import dataclass, replace

from hiclaw.domain import access, documents, keys, text
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import Conflict, Forbidden
from hiclaw.domain.lifecycle import OPEN
from hiclaw.domain.records import Account, Conversation, Lease, Pending, Room, Task
from hiclaw.domain.words import counted, joined, phrase, term
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.messaging import messages, rooms
from hiclaw.operations.overview import attempts
from hiclaw.operations.repos import branches, integration, registry
from hiclaw.operations.storage import files
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.work import gathering, leases, reports, tasks, transitions


@dataclass(frozen=True, slots=True)
class Verdict:
    passed: bool
    output: str = ""


def submit(tx: Tx, actor: Actor, task_id: str, summary: str) -> Task:
    task = directory.task(tx, actor, task_id)
    if task.assignee != actor.name:
        raise Forbidden(
            phrase(
                "{task} is assigned to {assignee}. Take it over first.",
                task=task.id,
                assignee=task.assignee,
            )
        )
    if actor.account.is_person and task.state == "queued":
        task = transitions.move(tx, actor, task, "running")
    if task.state != "running":
        raise Conflict(
            phrase(
                "{task} is {state}, so nothing can be handed in now.",
                task=task.id,
                state=term(task.state),
            )
        )
    _require_all_read(tx, actor, task)
    if subtask := tx.first(Task, parent=task.id, state=OPEN):
        raise Conflict(
            phrase(
                "Subtask {subtask} is still {state}. Wait for it or cancel it.",
                subtask=subtask.id,
                state=term(subtask.state),
            )
        )
    summary = "\n\n".join([summary, *gathering.gather(tx, task)])
    frozen = files.freeze(tx, task)
    task = transitions.move(
        tx, actor, task, "checking", summary=summary, files=frozen, attempts=task.attempts + 1
    )
    return attempts.record(tx, task)


def ask(tx: Tx, actor: Actor, task_id: str, question: str) -> None:
    task = directory.task(tx, actor, task_id)
    _require_all_read(tx, actor, task)
    transitions.block(tx, actor, task, "question", question)


def _require_all_read(tx: Tx, actor: Actor, task: Task) -> None:
    conversation = conversations.task_conversation_id(task)
    if actor.account.is_agent and tx.has(Pending, conversation=conversation, from_person=True):
        raise Conflict(phrase("A new message came meanwhile. Read it and do what it asks first."))


def missing_deliverables(task: Task) -> list[str]:
    """A deliverable is a file, or a folder with a file in it."""
    paths = {file["path"] for file in task.files}
    return [
        wanted
        for wanted in task.deliverables
        if wanted not in paths and not any(path.startswith(f"{wanted}/") for path in paths)
    ]


def record_verdict(tx: Tx, lease: Lease, verdict: Verdict) -> None:
    leases.require(tx, lease)
    task = tx.ensure(tx.one(Task, id=lease.task), check_output=verdict.output)
    tx.log(
        SERVER, "task.checked", task.id, task=task.id, passed=verdict.passed, output=verdict.output
    )
    if not verdict.passed:
        _send_back(
            tx,
            SERVER,
            task,
            phrase("The checks failed.\n\n{output}", output=text.block(verdict.output)),
        )
    elif task.reviewer:
        request_review(tx, transitions.move(tx, SERVER, task, "review"))
    else:
        integration.accept(tx, SERVER, task, "", "checked" if task.checks else "unchecked")


def record_fault(tx: Tx, lease: Lease, problem: str) -> None:
    """The checks could not be run at all, which costs the Worker no attempt."""
    leases.require(tx, lease)
    detail = phrase("The server could not run the checks: {problem}", problem=problem)
    transitions.block(tx, SERVER, tx.one(Task, id=lease.task), "stuck", detail)


def _send_back(
    tx: Tx, actor: Actor, task: Task, why: str, new_assignee: Account | None = None
) -> None:
    left = task.max_attempts - task.attempts
    feedback = f"[server] Attempt {task.attempts} was not accepted. {why}"
    if left > 0:
        returned = phrase(
            "{task} goes back, with {count} left.",
            task=reports.label(task),
            count=counted(left, "attempt"),
        )
        messages.notice(
            tx,
            task.work_room,
            phrase("{returned} {why}", returned=returned, why=why),
            to=task.assignee,
            task=task.id,
            priority=messages.NORMAL,
        )
        task = transitions.move(tx, actor, task, "queued")
        if new_assignee:
            task = give_to(tx, actor, task, new_assignee)
    else:
        detail = phrase(
            "Attempt {attempts} of {max_attempts} was not accepted. {why}",
            attempts=task.attempts,
            max_attempts=task.max_attempts,
            why=why,
        )
        task = transitions.move(tx, actor, task, "failed", detail)
    conversations.deliver(tx, conversations.for_task(tx, task), feedback, task.person, wakes=False)


def give_to(tx: Tx, actor: Actor, task: Task, assignee: Account) -> Task:
    """Change hands, keeping the files. The caller has authorised it."""
    if assignee.name == task.reviewer:
        raise Conflict(
            phrase(
                "{assignee} reviews {task}, and cannot review its own work.",
                assignee=assignee.name,
                task=task.id,
            )
        )
    registry.require_user(tx, task.repo, assignee)
    changes: dict[str, object] = {"assignee": assignee.name, "asked_of": assignee.name}
    if assignee.is_agent:
        person = directory.account(tx, task.person)
        room = tasks.work_room(tx, assignee, person, task.requester, task.private)
        changes |= {"team": assignee.team, "work_room": room, "briefed": False}
        if task.project and not task.parent:
            rooms.admit(tx, tx.one(Room, id=rooms.project_room(task.project)), [assignee.name])
    tx.log(actor, "task.reassigned", task.id, task=task.id, assignee=assignee.name)
    if assignee.name != task.assignee:
        moved = phrase(
            "{task} goes from {assignee} to {other_assignee}.",
            task=reports.label(task),
            assignee=task.assignee,
            other_assignee=assignee.name,
        )
        to = assignee.name if assignee.is_person and assignee.name != actor.name else None
        messages.notice(tx, task.work_room, moved, to=to, task=task.id, news="waiting")
        tasks.note_plan_change(tx, actor, task.project, moved)
    conversation = conversations.for_task(tx, task)
    conversations.end_turn(tx, conversation, "The task changed hands.")
    # What people said is in the new brief.
    tx.remove(Pending, conversation=conversation.id, from_person=True)
    unread = tx.find(Pending, conversation=conversation.id, order="seq")
    task = transitions.restart(tx, actor, task, **changes)
    for pending in unread:
        tx.change(pending, conversation=conversations.for_task(tx, task).id)
    if assignee.is_agent:
        reports.announce(tx, actor, task)
    return task


def request_review(tx: Tx, task: Task) -> None:
    reviewer = directory.account(tx, task.reviewer or task.person)
    heading = phrase(
        "Review {task} by {assignee}.", task=reports.label(task), assignee=task.assignee
    )
    summary = text.quote(text.clipped(task.summary, reports.MAX_QUOTED_CHARS))
    if not reviewer.is_agent:
        in_room = reviewer.name in tx.one(Room, id=task.report_room).members
        room = task.report_room if in_room else reviewer.room
        how = phrase("Answer `/approve {task}`, or `/deny {task} <what to change>`.", task=task.id)
        messages.notice(
            tx,
            room,
            joined("\n\n", [heading, summary, how]),
            to=reviewer.name,
            task=task.id,
            asks=task.id,
            news="waiting",
        )
        reports.attach_files(tx, task, room)
        return
    person = directory.account(tx, task.person)
    room = tasks.work_room(tx, reviewer, person, task.requester, task.private)
    if reviewer.role == "manager":
        room = task.report_room
    messages.notice(tx, room, heading, to=reviewer.name, task=task.id, priority=messages.NORMAL)
    conversation = tx.add(
        Conversation(
            transitions.review_conversation_id(task),
            reviewer.name,
            "review",
            room,
            task.person,
            task.id,
        )
    )
    paths = ", ".join(file["path"] for file in keys.presentable(task.files)[:100]) or "none"
    request = (
        f"[server] {heading} Judge whether it does what was asked, then call review.\n\n"
        f"{documents.spec_markdown(task)}\nIts author says:\n{summary}\n\n"
        f"Files in {keys.task_folder(task.id)}: {paths}{branches.review_note(tx, task)}"
    )
    conversations.deliver(tx, conversation, request, task.person)


def review(tx: Tx, actor: Actor, task_id: str, approved: bool, notes: str) -> Task:
    """The named reviewer decides; the person whom the task is for, or the admin, may too."""
    task = directory.task(tx, actor, task_id)
    if task.state != "review":
        raise Conflict(
            phrase("{task} is {state}, not in review.", task=task.id, state=term(task.state))
        )
    if actor.name not in (task.reviewer, task.person) and not access.is_admin(actor):
        raise Forbidden(
            phrase("{task} is for {reviewer} to review.", task=task.id, reviewer=task.reviewer)
        )
    if approved:
        detail = phrase(
            "Approved by {name}. {notes}", name=actor.name, notes=text.one_line(notes)
        ).strip()
        return integration.accept(tx, actor, task, detail, "reviewed")
    tx.log(actor, "task.changes_requested", task.id, task=task.id, note=text.clipped(notes, 4000))
    why = phrase(
        "{name} asks for changes:\n\n{notes}",
        name=actor.name,
        notes=text.quote(notes or "No details were given."),
    )
    _send_back(tx, actor, task, why, _successor(tx, task))
    return tx.one(Task, id=task.id)


def request_revision(tx: Tx, actor: Actor, task_id: str, notes: str) -> Task:
    """Send the task that this one reviews back for rework, and wait for the result."""
    task = directory.task(tx, actor, task_id)
    if not task.return_to or task.assignee != actor.name or task.state != "running":
        raise Conflict(
            phrase("{task} is not a running task of yours that reviews another.", task=task.id)
        )
    task = tx.change(task, attempts=task.attempts + 1)
    if task.attempts >= task.max_attempts:
        detail = phrase(
            "It has asked for {attempts} revisions. The last: {notes}",
            attempts=task.attempts,
            notes=text.one_line(notes),
        )
        return transitions.block(tx, actor, task, "stuck", detail)
    target = tx.one(Task, id=task.return_to)
    successor = _successor(tx, task) or _successor(tx, target)
    notes = f"{actor.name} asks for a revision:\n\n{notes}"
    # The plan gave this right, so the request does not need the Worker's own.
    planned = replace(actor, task=None, conversation=None)
    return tasks.rework(tx, planned, target, notes, successor.name if successor else None)


def _successor(tx: Tx, task: Task) -> Account | None:
    if task.reassign_to in (None, task.assignee, task.reviewer):
        return None
    return tx.first(Account, name=task.reassign_to)


def override(tx: Tx, actor: Actor, task_id: str, note: str) -> Task:
    """A person accepts a hand-in that did not pass, or is still being judged."""
    task = directory.task(tx, actor, task_id)
    if not access.is_admin(actor) and actor.name != task.person:
        raise Forbidden(
            phrase(
                "Only {person} or the admin can accept {task} as it is.",
                person=task.person,
                task=task.id,
            )
        )
    detail = phrase("By {name}. {note}", name=actor.name, note=note).strip()
    return integration.accept(tx, actor, task, detail, "override")
