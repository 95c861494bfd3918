"""Projects: a room, and a plan of tasks that a person confirms."""

from dataclasses import replace

import sqlalchemy as sa

from hiclaw.domain import access, keys, text
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import Conflict, Forbidden, NotFound
from hiclaw.domain.lifecycle import MOVING, UNFINISHED
from hiclaw.domain.records import MANAGER, Account, Json, Project, Room, Task
from hiclaw.domain.requests import ProjectRequest
from hiclaw.domain.words import Words, phrase, term
from hiclaw.ledger.transaction import Tx, under
from hiclaw.operations import directory
from hiclaw.operations.messaging import messages, rooms
from hiclaw.operations.overview.task_search import TASKS, Filter
from hiclaw.operations.repos import registry
from hiclaw.operations.upkeep import switches
from hiclaw.operations.work import plan_edits, planning, task_views, tasks, transitions

_PROGRESS = (
    sa.select(TASKS.c.project, sa.func.count().filter(TASKS.c.state == "done"), sa.func.count())
    .where(TASKS.c.project.in_(sa.bindparam("ids", expanding=True)), TASKS.c.state != "cancelled")
    # Not `parent IS NULL`, for which SQLite would walk every task that has no parent.
    .where(sa.func.coalesce(TASKS.c.parent, "") == "")
    .group_by(TASKS.c.project)
)


def create(tx: Tx, actor: Actor, request: ProjectRequest) -> Project:
    if actor.task:
        raise Conflict(phrase("Within a task, delegate subtasks instead of starting a project."))
    person = directory.person_for(tx, actor)
    project = tx.add(
        Project(
            tasks.new_id(tx, "proj"),
            request.title,
            actor.name,
            person.name,
            actor.room or person.room,
            tx.now,
            origin=actor.conversation,
            team=actor.account.team,
            repo=registry.named(tx, actor, request.repo).name if request.repo else None,
            private=tasks.is_private(tx, actor),
        )
    )
    room_id = rooms.project_room(project.id)
    host = actor.name if actor.account.is_agent else MANAGER
    members = [host, *_audience(project, rooms.people(tx))]
    title = f"Project: {project.title}"
    rooms.ensure(tx, Room(room_id, title, f"hiclaw-{room_id}", "project", members, host))
    tx.log(actor, "project.created", project.id, title=project.title)
    planning.set_tasks(tx, actor, project, request.tasks)
    outline = planning.outline(tx, project)
    if switches.is_on(tx, "yolo"):
        started = phrase(
            "YOLO mode confirmed the plan of {project}: {title}\n\n{outline}",
            project=project.id,
            title=project.title,
            outline=outline,
        )
        for room in (project.report_room, room_id):
            messages.notice(tx, room, started)
        return _activate(tx, SERVER, project)
    how = phrase(
        "Write `confirm` or `/approve {project}` to start, or `/deny {project}`.",
        project=project.id,
    )
    proposal = phrase(
        "Plan for {project}: {title}\n\n{outline}\n\n{how}",
        project=project.id,
        title=project.title,
        outline=outline,
        how=how,
    )
    messages.notice(
        tx, project.report_room, proposal, to=person.name, asks=project.id, news="waiting"
    )
    messages.notice(tx, room_id, proposal, asks=project.id, priority=messages.NORMAL)
    return tx.one(Project, id=project.id)


def _audience(project: Project, people: list[Account]) -> list[str]:
    """Its person, the admin and, unless it is private, whoever may see all of its work."""
    return [
        person.name
        for person in people
        if person.role == "admin"
        or person.name == project.person
        or (not project.private and access.covers(person, "", project.team))
    ]


def update_rooms(tx: Tx, people: list[Account] | None = None) -> None:
    """Let these people, or everyone, in and out of the projects' rooms, as their rights say."""
    people = people or rooms.people(tx)
    for project, room in _with_rooms(tx):
        audience = _audience(project, people)
        outsiders = {person.name for person in people} - set(audience)
        if outsiders.intersection(room.members):
            outsiders -= {task.reviewer for task in directory.plan_tasks(tx, project)}
        if (members := {*room.members, *audience} - outsiders) != set(room.members):
            rooms.ensure(tx, replace(room, members=list(members)))


def _with_rooms(tx: Tx) -> list[tuple[Project, Room]]:
    """Newest first."""
    found = {room.id: room for room in tx.find(Room, id=under(rooms.project_room("")))}
    return [
        (project, found[rooms.project_room(project.id)])
        for project in tx.find(Project, order="-created_at")
    ]


def confirm(tx: Tx, actor: Actor, project_id: str) -> Project:
    if not actor.account.is_person:
        raise Forbidden(phrase("Only a person can confirm a plan."))
    return _activate(tx, actor, _in_state(owned(tx, actor, project_id), "planning"))


def _activate(tx: Tx, actor: Actor, project: Project) -> Project:
    verb = "resumed" if project.confirmed_at else "confirmed"
    project = tx.change(project, state="active", confirmed_at=project.confirmed_at or tx.now)
    _record(tx, actor, project, verb)
    for task in tx.find(Task, project=project.id, state=("waiting", "blocked"), order="-seq"):
        task = tx.one(Task, id=task.id)
        if task.state == "waiting":
            transitions.release(tx, actor, task)
        elif (task.reason, task.detail) == ("paused", transitions.PROJECT_PAUSED):
            transitions.unblock(tx, actor, task)
    transitions.finish_project(tx, project.id)
    return tx.one(Project, id=project.id)


def pause(tx: Tx, actor: Actor, project_id: str) -> Project:
    project = tx.change(_in_state(owned(tx, actor, project_id), "active"), state="paused")
    for task in tx.find(Task, project=project.id, state=MOVING):
        transitions.block(tx, actor, task, "paused", transitions.PROJECT_PAUSED, quiet=True)
    _record(tx, actor, project, "paused")
    return project


def resume(tx: Tx, actor: Actor, project_id: str) -> Project:
    return _activate(tx, actor, _in_state(owned(tx, actor, project_id), "paused"))


def cancel(tx: Tx, actor: Actor, project_id: str) -> Project:
    project = _in_state(owned(tx, actor, project_id), "planning", "active", "paused")
    project = tx.change(project, state="cancelled")
    _cancel_unfinished(tx, actor, project, phrase("Its project was cancelled."))
    _record(tx, actor, project, "cancelled")
    return project


def complete(tx: Tx, actor: Actor, project_id: str) -> Project:
    """Close a project with what is done. One with no task left completes by itself."""
    project = _in_state(owned(tx, actor, project_id), "active", "paused")
    if task := tx.first(Task, project=project.id, state=MOVING):
        raise Conflict(
            phrase(
                "{task} is still {state}. Wait for it, or cancel it.",
                task=task.id,
                state=term(task.state),
            )
        )
    tx.change(project, state="active")
    _record(tx, actor, project, "closed")
    _cancel_unfinished(tx, actor, project, phrase("Its project was closed."))
    transitions.finish_project(tx, project.id)
    return tx.one(Project, id=project.id)


def _cancel_unfinished(tx: Tx, actor: Actor, project: Project, why: str) -> None:
    unfinished = tx.find(Task, project=project.id, parent=None, state=UNFINISHED)
    planning.cancel_all(tx, actor, unfinished, why)


def visible(tx: Tx, actor: Actor, project_id: str) -> Project:
    project = tx.first(Project, id=project_id)
    if project is None or not _sees(tx, actor, project):
        raise NotFound(phrase("There is no project {project_id}.", project_id=repr(project_id)))
    return project


def owned(tx: Tx, actor: Actor, project_id: str) -> Project:
    project = visible(tx, actor, project_id)
    if not access.owns_project(actor, project):
        raise Forbidden(
            phrase(
                "Only {person} or the admin can change {project}.",
                person=project.person,
                project=project.id,
            )
        )
    return project


def listing(tx: Tx, actor: Actor) -> list[Json]:
    seen = [found for found, room in _with_rooms(tx) if access.sees_project(actor, found, room)]
    return _views(tx, seen)


def get(tx: Tx, actor: Actor, project_id: str) -> Json:
    project = visible(tx, actor, project_id)
    planned = task_views.listing(tx, actor, Filter(project=project.id), 10_000)["tasks"]
    return _views(tx, [project])[0] | {"tasks": planned[::-1], "changeLog": project.change_log}


def _views(tx: Tx, found: list[Project]) -> list[Json]:
    rows = tx.connection.execute(_PROGRESS, {"ids": tuple(project.id for project in found)})
    progress = {project: (done, total) for project, done, total in rows}
    return [_view(project, *progress.get(project.id, (0, 0))) for project in found]


def _view(project: Project, done: int, total: int) -> Json:
    return {
        "id": project.id,
        "title": project.title,
        "status": project.state,
        "person": project.person,
        "team": project.team,
        "repo": project.repo,
        "room": rooms.project_room(project.id),
        "plan": f"{keys.project_folder(project.id)}plan.md",
        "doneTasks": done,
        "totalTasks": total,
        "createdAt": text.timestamp(project.created_at),
        "confirmedAt": text.timestamp(project.confirmed_at),
    }


def edit_plan(tx: Tx, actor: Actor, project_id: str, content: bytes) -> None:
    """Apply a person's edit of plan.md as changes to the project."""
    if not actor.account.is_person:
        raise Forbidden(phrase("Only a person can edit plan.md."))
    project = _in_state(owned(tx, actor, project_id), "planning", "active", "paused")
    plan_edits.apply(tx, actor, project, content)


def _sees(tx: Tx, actor: Actor, project: Project) -> bool:
    return access.sees_project(actor, project, tx.one(Room, id=rooms.project_room(project.id)))


def _in_state(project: Project, *states: str) -> Project:
    if project.state not in states:
        raise Conflict(
            phrase(
                "{project} is {state}, not {states}.",
                project=project.id,
                state=term(project.state),
                states=" or ".join(states),
            )
        )
    return project


def _record(tx: Tx, actor: Actor, project: Project, what: str) -> None:
    tx.log(actor, f"project.{what}", project.id)
    tasks.note_plan_change(tx, actor, project.id, f"{what} the project")
    messages.notice(tx, rooms.project_room(project.id), _said(actor.name, what, project.id))


def _said(name: str, what: str, project: str) -> Words:
    return {
        "confirmed": phrase("{name} confirmed {project}.", name=name, project=project),
        "paused": phrase("{name} paused {project}.", name=name, project=project),
        "resumed": phrase("{name} resumed {project}.", name=name, project=project),
        "cancelled": phrase("{name} cancelled {project}.", name=name, project=project),
        "closed": phrase("{name} closed {project}.", name=name, project=project),
    }[what]
