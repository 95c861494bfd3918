"""Taking in an upstream installation. It only adds, and nothing that it adds starts by itself."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Invalid, Refusal
from hiclaw.domain.imports import Batch, OldFile, OldProject, OldResource, OldTask
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import (
    MANAGER,
    Account,
    Dependency,
    File,
    Json,
    Project,
    Resource,
    Room,
    Schedule,
    Task,
)
from hiclaw.domain.requests import ScheduleRequest
from hiclaw.domain.specs import SPECS
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.messaging import rooms
from hiclaw.operations.spending import spend
from hiclaw.operations.staff import resource_notes, resources
from hiclaw.operations.storage import files
from hiclaw.operations.work import projects, schedules

_PRESENT: Json = {"action": "present"}


def require_importer(actor: Actor) -> None:
    access.require_admin(actor, "import an installation")


def take(tx: Tx, actor: Actor, batch: Batch, sizes: Mapping[str, int | None]) -> list[Json]:
    """For each item: `created`, `present`, or `refused` with the reason among its notes."""
    require_importer(actor)
    items: list[tuple[str, str, Callable[[], Json]]] = [
        *(("file", f.key, partial(_file, tx, actor, f, sizes[f.hash])) for f in batch.files),
        *((r.kind, r.name, partial(_resource, tx, actor, r)) for r in batch.resources),
        *(("project", p.id, partial(_project, tx, actor, p)) for p in batch.projects),
        *(("task", t.id, partial(_task, tx, actor, t)) for t in batch.tasks),
        *(("schedule", s.name, partial(_schedule, tx, actor, s)) for s in batch.schedules),
    ]
    outcomes = []
    with tx.attempt(rehearsal=batch.dry_run):
        for kind, name, add in items:
            try:
                with tx.attempt():
                    outcome = add()
            except Refusal as refusal:
                outcome = {"action": "refused", "notes": [str(refusal)]}
            outcomes.append({"kind": kind, "name": name, "action": "created"} | outcome)
        for outcome in outcomes:  # only now, since they name one another
            if outcome["action"] == "created" and (
                made := tx.first(Resource, kind=outcome["kind"], name=outcome["name"])
            ):
                outcome["notes"] = resource_notes.of(tx, made)
        if batch.dry_run:
            outcomes = [{k: v for k, v in each.items() if k != "password"} for each in outcomes]
        elif batch.projects:
            projects.update_rooms(tx)
    return outcomes


def _file(tx: Tx, actor: Actor, old: OldFile, size: int | None) -> Json:
    """A file that was changed or deleted since an earlier import stays so."""
    if tx.first(File, key=old.key, hash=old.hash):
        return _PRESENT
    if files.latest(tx, old.key):
        raise Conflict("HiClaw has another version of it, which stays.")
    if size is None:
        raise Invalid("Its body has not been sent.")
    files.write(tx, actor.name, Change(old.key, 0, old.hash, size, old.executable))
    return {}


def _resource(tx: Tx, actor: Actor, old: OldResource) -> Json:
    if current := tx.first(Resource, kind=old.kind, name=old.name):
        given = SPECS[old.kind].parse(old.spec).given()
        other = ", ".join(field for field in given if given[field] != current.spec.get(field))
        return _PRESENT | ({"notes": [f"it exists, and keeps its own {other}"]} if other else {})
    password = resources.create(tx, actor, old.kind, old.spec | {"name": old.name}).password
    return {"password": password} if password else {}


def _project(tx: Tx, actor: Actor, old: OldProject) -> Json:
    if tx.first(Project, id=old.id):
        return _PRESENT
    leader = tx.first(Account, team=old.team, role="leader") if old.team else None
    created_at = old.created_at or tx.now
    project = Project(old.id, old.title, actor.name, actor.name, actor.account.room, created_at)
    confirmed_at = None if old.state == "planning" else old.confirmed_at or created_at
    team = leader.team if leader else None
    tx.add(replace(project, state=old.state, team=team, confirmed_at=confirmed_at))
    room, host = rooms.project_room(old.id), leader.name if leader else MANAGER
    members = [host, actor.name]
    rooms.ensure(
        tx, Room(room, f"Project: {old.title}", f"hiclaw-{room}", "project", members, host)
    )
    tx.log(actor, "project.imported", old.id, title=old.title)
    return {}


def _task(tx: Tx, actor: Actor, old: OldTask) -> Json:
    if tx.first(Task, id=old.id):
        return _PRESENT
    agent = tx.first(Account, name=old.assignee) or tx.first(Account, handle=old.assignee)
    if agent and not agent.is_agent:
        raise Invalid(f"Its assignee {old.assignee} is a person here.")
    project = tx.first(Project, id=old.project) if old.project else None
    created_at = old.created_at or tx.now
    task = Task(
        id=old.id,
        title=old.title,
        spec=old.spec,
        assignee=agent.name if agent else old.assignee,
        asked_of=old.assignee,
        team=agent.team if agent else None,
        requester=actor.name,
        person=actor.name,
        report_room=rooms.project_room(project.id) if project else actor.account.room,
        work_room=(agent or actor.account).room,
        created_at=created_at,
        updated_at=tx.now,
        project=project.id if project else None,
        phase=old.phase,
        summary=old.summary,
    )
    if old.state != "open":
        ended = old.finished_at or created_at
        task = replace(task, state=old.state, finished_at=ended, updated_at=ended)
        if old.state == "done":
            task = replace(task, verified="unchecked", files=files.freeze(tx, task))
    elif not (agent and project and project.state in ("planning", "paused")):
        detail = "Imported. It starts when a person resumes it."
        task = replace(task, state="blocked", reason="paused", detail=detail, resume_state="queued")
    for needed in tx.find(Task, id=tuple(old.depends_on)) if old.depends_on else ():
        tx.add(Dependency(task.id, needed.id))
    spend.open_meter(tx, tx.add(task), None)
    if project and agent:
        rooms.admit(tx, tx.one(Room, id=task.report_room), [agent.name])
    tx.log(actor, "task.imported", task.id, task=task.id, title=task.title, state=task.state)
    return {}


def _schedule(tx: Tx, actor: Actor, request: ScheduleRequest) -> Json:
    if tx.first(Schedule, name=request.name):
        return _PRESENT
    schedules.create(tx, actor, request.model_copy(update={"enabled": False}))
    return {}
