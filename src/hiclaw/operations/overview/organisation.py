"""Who is doing what, and changing single fields of a resource."""

import sqlalchemy as sa

from hiclaw.domain import access, keys
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict
from hiclaw.domain.lifecycle import State
from hiclaw.domain.manifests import Document
from hiclaw.domain.records import Account, Json, Kind, Lease, Resource, Task
from hiclaw.domain.specs import SPECS, inline_members
from hiclaw.ledger.transaction import IS_SET, Tx
from hiclaw.operations.overview import task_search
from hiclaw.operations.overview.task_search import TASKS, Filter
from hiclaw.operations.sandboxing import machine_status
from hiclaw.operations.spending import models
from hiclaw.operations.staff import resource_views, resources

# An agent is shown with the first of these that it holds.
_IN_HAND: tuple[State, ...] = ("running", "checking", "blocked", "review", "waiting", "queued")


def chart(tx: Tx, actor: Actor, name: str = "", team: str = "") -> Json:
    """The agents, Teams and people that the caller may see, or only one agent or Team."""
    only: Json = {"name": name} if name else {"team": team} if team else {}
    accounts = tx.find(Account, order="name", **only)
    busy = {lease.agent for lease in tx.find(Lease, agent=IS_SET)}
    held, default_model = _held(tx, actor, Filter(_IN_HAND, name, team)), models.default_model(tx)
    agents = [
        {
            "name": agent.name,
            "role": agent.role,
            "team": agent.team,
            "about": agent.about,
            "phase": resource_views.phase_of(agent),
            "obstacle": agent.obstacle,
            "busy": agent.name in busy,
            "model": agent.model_override or agent.model or default_model,
            "room": agent.room,
            "home": keys.home(agent),
            "assignable": not access.why_unassignable(actor, agent),
            **held.get(agent.name, {"task": None, "open": 0}),
        }
        for agent in accounts
        if agent.is_agent and access.sees_agent(actor, agent)
    ]
    teams = [
        {"name": each.name, "description": each.spec.get("description", "")}
        for each in tx.find(Resource, kind="Team", order="name")
        if all(access.covers(viewer, "", each.name) for viewer in actor.both)
    ]
    people = [
        {"name": person.name, "displayName": person.display_name, "role": person.role}
        for person in accounts
        if person.is_person and (access.governs(actor) or person.name == actor.person.name)
    ]
    return {"agents": agents, "teams": teams, "people": people}


def _held(tx: Tx, actor: Actor, wanted: Filter) -> dict[str, Json]:
    """By assignee: the task that it is busiest with, and how many it has open."""
    where = task_search.conditions(tx, actor, wanted)
    groups = sa.select(TASKS.c.assignee, TASKS.c.state, sa.func.min(TASKS.c.seq), sa.func.count())
    rows = tx.connection.execute(groups.where(*where).group_by(TASKS.c.assignee, TASKS.c.state))
    first: dict[str, int] = {}
    counts: dict[str, int] = {}
    for assignee, _, seq, count in sorted(rows, key=lambda row: _IN_HAND.index(row[1])):
        first.setdefault(assignee, seq)
        counts[assignee] = counts.get(assignee, 0) + count
    return {
        task.assignee: {
            "task": {name: getattr(task, name) for name in ("id", "title", "state", "reason")},
            "open": counts[task.assignee],
        }
        for task in tx.find(Task, seq=tuple(first.values()))
    }


def machines(tx: Tx, actor: Actor) -> list[Json]:
    access.require_admin(actor, "list remote machines")
    return [
        {"worker": worker.name, **status["machine"]}
        for worker in tx.find(Resource, kind="Worker", order="name")
        if (status := machine_status.status(tx, worker.name, worker.spec))
    ]


def edit(
    tx: Tx, actor: Actor, kind: Kind, name: str, changes: Json, generation: int | None = None
) -> resources.Outcome:
    """Each field given replaces the stored one, and null removes it. A Team follows its member."""
    access.require_admin(actor, f"edit a {kind} field by field")
    current = resources.existing(tx, kind, name)
    if generation not in (None, current.generation):
        raise Conflict(f"{name} has changed since you read it. Open it again.")
    spec = SPECS[kind].parse(current.spec | changes).given()
    if kind == "Team":
        # Leaving a Team deletes nobody: the member becomes a Worker of its own.
        for member in tx.find(Resource, owner=name):
            if member.name not in inline_members(spec):
                tx.change(member, owner=None)
    return resources.put(tx, actor, Document(kind, name, spec))
