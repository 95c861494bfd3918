"""Asking for work."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from hiclaw.domain import access, guards, keys, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Invalid, NeedsApproval, NotFound, choices
from hiclaw.domain.lifecycle import OPEN
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import (
    SYSTEM,
    Account,
    Conversation,
    Dependency,
    Entry,
    Project,
    Room,
    Task,
)
from hiclaw.domain.repos import NO_REPO
from hiclaw.domain.requests import TaskRequest
from hiclaw.domain.words import phrase, term
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.materials import shares, uploads
from hiclaw.operations.messaging import attachments, rooms
from hiclaw.operations.repos import registry
from hiclaw.operations.spending import spend
from hiclaw.operations.storage import files
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.work import readiness, reports, transitions

MAX_CHANGES_LISTED = 20
_gathered_changes = ContextVar[list[str] | None]("gathered_changes", default=None)


def new_id(tx: Tx, prefix: str) -> str:
    return f"{prefix}-{datetime.fromtimestamp(tx.now, UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def put_inputs(tx: Tx, actor: Actor, task: Task, inputs: dict[str, str]) -> None:
    for path, content in inputs.items():
        key = keys.task_folder(task.id) + keys.INPUTS + path.removeprefix(keys.INPUTS)
        body, is_script = tx.bodies.put(content.encode()), content.startswith("#!")
        files.write(tx, actor.name, Change(keys.checked(key), 0, body.hash, body.size, is_script))


@contextmanager
def editing_plan(tx: Tx, actor: Actor, project_id: str) -> Iterator[None]:
    """One edit of many tasks must not bury plan.md, nor rewrite its log for each of them."""
    token = _gathered_changes.set(changes := list[str]())
    try:
        yield
    finally:
        _gathered_changes.reset(token)
    if unlisted := changes[MAX_CHANGES_LISTED:]:
        changes[MAX_CHANGES_LISTED:] = [f"made {len(unlisted)} more changes to tasks"]
    for change in changes:
        note_plan_change(tx, actor, project_id, change)


def note_plan_change(tx: Tx, actor: Actor, project_id: str | None, change: str) -> None:
    if (gathered := _gathered_changes.get()) is not None:
        gathered.append(change)
    elif project_id:
        project = tx.one(Project, id=project_id)
        entry = f"{text.timestamp(tx.now)} {actor.name}: {text.one_line(change)}"
        tx.change(project, change_log=[*project.change_log, entry])
        tx.signal("files", keys.project_folder(project_id))


def create(tx: Tx, actor: Actor, request: TaskRequest, **fields: Any) -> Task:
    """`fields` place the task in a project or a schedule, or tie it to the one it revises."""
    task = _record(tx, actor, request, directory.assignee(tx, actor, request.assignee), fields)
    reports.announce(tx, actor, task)
    return transitions.release(tx, actor, task)


def _record(
    tx: Tx, actor: Actor, request: TaskRequest, assignee: Account, fields: dict[str, Any]
) -> Task:
    _require_affordable(tx, actor, request)
    fields = _placement(tx, actor, fields) | fields
    request, repo = registry.applied(tx, actor, request, assignee, fields)
    needs = [_dependency(tx, actor, name, fields) for name in dict.fromkeys(request.depends_on)]
    task_id = new_id(tx, "task")
    while tx.has(Task, id=task_id):
        task_id = new_id(tx, "task")
    person = directory.account(tx, fields["person"])
    task = tx.add(
        Task(
            id=task_id,
            title=request.title,
            spec=request.spec,
            assignee=assignee.name,
            asked_of=directory.bare_name(request.assignee),
            team=assignee.team,
            work_room=work_room(tx, assignee, person, fields["requester"], fields["private"]),
            created_at=tx.now,
            updated_at=tx.now,
            priority=request.priority,
            hops=actor.hops + 1,
            repo=repo,
            setup=request.setup,
            checks=request.checks,
            deliverables=request.deliverables,
            reviewer=reviewer(tx, actor, request.reviewer, assignee),
            max_attempts=request.max_attempts,
            **fields,
        )
    )
    for needed in needs:
        tx.add(Dependency(task.id, needed))
    put_inputs(tx, actor, task, request.inputs)
    attachments.copy_inputs(tx, actor, task, request.files)
    uploads.place(tx, actor, task, request.uploads)
    shares.want(tx, actor, task, request.shares)
    spend.open_meter(tx, task, request.budget)
    tx.log(actor, "task.created", task.id, task=task.id, title=task.title, assignee=task.assignee)
    return task


def _placement(tx: Tx, actor: Actor, given: dict[str, Any]) -> dict[str, Any]:
    """Whom the task is for, where its results go and whose part it is."""
    person = directory.person_for(tx, actor)
    place = {"requester": actor.name, "person": person.name}
    if actor.task and "parent" not in given:
        parent = tx.one(Task, id=actor.task)
        if len(parent.lineage) >= guards.MAX_DEPTH:
            raise Conflict(
                phrase(
                    "Delegation goes at most {max_depth} levels deep.", max_depth=guards.MAX_DEPTH
                )
            )
        if tx.count(Task, parent=parent.id) >= guards.MAX_SUBTASKS:
            raise Conflict(
                phrase(
                    "A task has at most {max_subtasks} subtasks.", max_subtasks=guards.MAX_SUBTASKS
                )
            )
        shared = parent.team and not parent.private
        return place | {
            "parent": parent.id,
            "ancestors": parent.lineage,
            "project": parent.project,
            "private": parent.private,
            "report_room": rooms.team_room(parent.team or "") if shared else parent.work_room,
        }
    if actor.conversation and not given:
        asked = tx.count(Task, origin=actor.conversation, state=OPEN, project=None)
        if asked >= guards.MAX_OPEN_PER_CONVERSATION:
            raise Conflict(
                phrase(
                    "{asked} tasks from this room are open, which is the most allowed.", asked=asked
                )
            )
    return place | {
        "origin": actor.conversation,
        "private": is_private(tx, actor),
        "report_room": actor.room or person.room,
    }


def is_private(tx: Tx, actor: Actor) -> bool:
    """The admin's room with the Manager is the front desk; any other person's is private."""
    if actor.person.role != "person" or not actor.room:
        return False
    if tx.first(Project, id=rooms.project_id_of(actor.room), private=True):
        return True
    return actor.room == actor.person.room or tx.one(Room, id=actor.room).kind == "private"


def work_room(tx: Tx, assignee: Account, person: Account, requester: str, private: bool) -> str:
    if private and person.role == "person":
        return rooms.ensure_private_room(tx, person, assignee, requester).id
    return person.room if private else assignee.room


def reviewer(tx: Tx, actor: Actor, name: str, assignee: Account) -> str | None:
    if not name:
        return None
    found = directory.lookup(tx, name)
    if found is None or found.role == "consumer":
        valid = [who.name for who in tx.find(Account) if who.is_person or who.is_agent]
        raise Invalid(
            phrase(
                "There is no reviewer named {name}. Valid names: {choices}.",
                name=repr(name),
                choices=choices(name, valid),
            )
        )
    if found.name == assignee.name:
        raise Invalid(phrase("{found} cannot review its own work.", found=found.name))
    if found.is_agent and found.name != actor.name:
        for asker in actor.both:
            access.require_heard(found, asker)
    return found.name


def _dependency(tx: Tx, actor: Actor, task_id: str, fields: dict[str, Any]) -> str:
    try:
        needed = directory.task(tx, actor, task_id)
    except NotFound:
        raise Invalid(
            phrase("dependsOn: there is no task {task_id}.", task_id=repr(task_id))
        ) from None
    if fields.get("parent") and needed.state != "done" and needed.parent != fields["parent"]:
        raise Invalid(
            phrase(
                "dependsOn: a subtask can wait only for other subtasks, not for {task_id}.",
                task_id=task_id,
            )
        )
    return needed.id


def _require_affordable(tx: Tx, actor: Actor, request: TaskRequest) -> None:
    beyond = spend.beyond_default(tx, request.budget)
    if beyond and actor.lacks_approval and not actor.task:
        summary = phrase(
            "start the task “{title}” with a budget of {beyond}", title=request.title, beyond=beyond
        )
        raise NeedsApproval("create_task", request.given(), summary)


def latest_revision(tx: Tx, task: Task) -> Task:
    while later := tx.first(Task, revises=task.id, state=(*OPEN, "done"), order="-seq"):
        task = later
    return task


def rework(tx: Tx, actor: Actor, done: Task, notes: str, assignee: str | None = None) -> Task:
    """A new task with the files and context of a done one. Its open dependants wait for it."""
    if done.state != "done":
        raise Conflict(
            phrase(
                "{done} is {state}; only a done task can be reworked.",
                done=done.id,
                state=term(done.state),
            )
        )
    done = latest_revision(tx, done)
    if done.state != "done":
        raise Conflict(phrase("That is already being reworked in {done}.", done=done.id))
    name = assignee or done.assignee
    agent = tx.first(Account, name=name)
    if agent is None or not agent.is_agent:
        raise Conflict(phrase("{name} is not an agent here. Name another assignee.", name=name))
    request = TaskRequest.model_construct(
        title=done.title,
        spec=f"{notes}\n\n## This follows up on {done.id}, which asked\n\n{done.spec}"[:100_000],
        assignee=name,
        repo=done.repo or NO_REPO,
        setup=done.setup,
        checks=done.checks,
        deliverables=done.deliverables,
        priority=done.priority,
    )
    task = _record(tx, actor, request, agent, _inherited(tx, actor, done))
    task = tx.change(task, reviewer=done.reviewer if done.reviewer != name else None)
    limits = spend.meter_of(tx, done.id if task.parent else done.lineage[0])
    tx.change(
        spend.meter_of(tx, task.id), token_limit=limits.token_limit, money_limit=limits.money_limit
    )
    folder = keys.task_folder(task.id)
    files.copy_into(tx, SYSTEM, folder, done.files + files.freeze(tx, done, inputs=True))
    for needed in directory.needs_of(tx, done.id):
        tx.add(Dependency(task.id, needed))
    if name == done.assignee:
        _carry_context(tx, done, task)
    reports.announce(tx, actor, task)
    note_plan_change(tx, actor, task.project, f"{task.id} revises {done.id}")
    _gate_dependants(tx, actor, done, task)
    return transitions.release(tx, actor, task)


def _inherited(tx: Tx, actor: Actor, done: Task) -> dict[str, Any]:
    fields = {name: getattr(done, name) for name in ("project", "phase", "private", "reassign_to")}
    fields |= {"revises": done.id, "origin": None}
    if done.project:
        project = tx.one(Project, id=done.project)
        if project.state == "cancelled":
            fields["project"] = None
        elif project.state == "completed" and not done.parent:
            tx.change(project, state="active")
    parent = tx.one(Task, id=done.parent) if done.parent else None
    stage = parent and (parent.resume_state or parent.state)
    in_open_parent = stage in ("waiting", "queued", "running")
    if actor.task and not in_open_parent:
        # A Leader that follows up on an old subtask makes it part of its present task.
        return {"revises": done.id, "phase": done.phase}
    if in_open_parent:
        fields |= {"parent": done.parent, "ancestors": done.ancestors}
    elif done.parent:
        fields["project"] = None
    if in_open_parent or not actor.account.is_person or done.private:
        kept = ("requester", "person", "report_room", "origin")
        fields |= {name: getattr(done, name) for name in kept}
    return fields


def _carry_context(tx: Tx, done: Task, task: Task) -> None:
    conversation = conversations.for_task(tx, task)
    earlier = tx.first(Conversation, id=conversations.task_conversation_id(done))
    if earlier is None:
        return
    tx.change(conversation, skills=earlier.skills)
    for entry in conversations.entries(tx, earlier.id, earlier.start):
        # Memories are told anew, as the follow-up may be for another person.
        if entry.content.get("kind") != "background":
            tx.add(Entry(conversation.id, entry.content))


def _gate_dependants(tx: Tx, actor: Actor, done: Task, revision: Task) -> None:
    for dependant in readiness.dependants(tx, done):
        if dependant.state in ("done", "cancelled"):
            continue
        tx.remove(Dependency, task=dependant.id, needs=done.id)
        tx.add(Dependency(dependant.id, revision.id))
        if dependant.return_to == done.id:
            dependant = tx.change(dependant, return_to=revision.id)
        if dependant.briefed:
            note = f"[server] {done.id} was reworked. Its new files are in ../{revision.id}/."
            conversation = conversations.for_task(tx, dependant)
            conversations.deliver(tx, conversation, note, dependant.person, wakes=False)
        if dependant.state == "blocked":
            transitions.void_hand_in(tx, dependant)
        elif dependant.state not in ("waiting", "failed"):
            transitions.restart(tx, actor, dependant)
