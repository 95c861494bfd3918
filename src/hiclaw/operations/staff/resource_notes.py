"""What a resource refers to that is not there, and which of its fields have no effect."""

from collections.abc import Iterator
from difflib import get_close_matches

from hiclaw.domain import blueprints, file_grants, specs
from hiclaw.domain.records import DEFAULT_MANAGER, Account, Json, Kind, Resource
from hiclaw.domain.specs import TeamSpec
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.library import packages, remote_skills, skills
from hiclaw.operations.mcp import mcp_grants
from hiclaw.operations.network import services
from hiclaw.operations.runtimes import status as runtime_status
from hiclaw.operations.sandboxing import machine_status
from hiclaw.operations.spending import models

_LISTS: dict[str, Kind] = {"accessibleTeams": "Team", "accessibleWorkers": "Worker"}
_IGNORED_AT_LEVEL = {1: ("accessibleTeams", "accessibleWorkers"), 2: (), 3: ("accessibleTeams",)}
_METADATA = {"namespace": "a server has one set of names", "labels": "they label Kubernetes Pods"}


def of(tx: Tx, resource: Resource, stock: skills.Stock | None = None) -> list[str]:
    notes = {
        "Worker": _worker(tx, resource, stock),
        "Manager": _manager(tx, resource),
        "Team": _team(tx, resource, stock),
        "Human": _human(tx, resource),
    }
    return [
        *notes[resource.kind],
        *(
            f"metadata.{field} has no effect: {why}"
            for field, why in _METADATA.items()
            if resource.metadata.get(field) and (field, tx.settings.sandbox) != ("labels", "pods")
        ),
    ]


def _worker(tx: Tx, worker: Resource, stock: skills.Stock | None) -> Iterator[str]:
    leads = "env" in worker.spec and tx.one(Account, name=worker.name).role == "leader"
    yield from runtime_status.notes_on(tx, packages.completed_spec(tx, worker))
    yield from machine_status.notes_on(tx, worker.name, worker.spec)
    yield from _agent(tx, worker.spec, coordinates=leads)
    yield from _policy(tx, worker.spec)
    yield from mcp_grants.notes_on(tx, worker.name, worker.spec)
    yield from skills.notes_on(tx, worker, stock)
    for part in (remote_skills, packages):
        yield from part.notes_on(tx, worker)
    yield from services.notes_on(worker.spec)


def _manager(tx: Tx, manager: Resource) -> Iterator[str]:
    yield from runtime_status.notes_on(tx, packages.completed_spec(tx, manager))
    yield from _agent(tx, manager.spec, coordinates=True)
    yield from mcp_grants.notes_on(
        tx, directory.account_name("Manager", manager.name), manager.spec
    )
    for part in (skills, packages):
        yield from part.notes_on(tx, manager)
    config = manager.spec.get("config", {})
    if config and manager.name != DEFAULT_MANAGER:
        yield "config has no effect: the patrol follows the default Manager's"
    elif (channel := config.get("notifyChannel")) and not directory.notify_room(tx, channel):
        yield f"config.notifyChannel: the room {channel} does not exist yet"


def _agent(tx: Tx, spec: Json, coordinates: bool) -> Iterator[str]:
    yield from blueprints.notes_on(spec, tx.settings.sandbox)
    yield from specs.notes_on(spec)
    yield from file_grants.notes_on(spec)
    yield from models.notes_on(tx, spec)
    if coordinates and spec.get("env"):
        yield "env has no effect: Managers and Leaders have no sandbox"
    for tool in spec.get("toolRules", ()):
        if "/" not in tool and tool not in (*specs.TOOLS, specs.PERMISSION):
            nearest = get_close_matches(tool.lower(), specs.TOOLS, 1, cutoff=0)[0]
            yield f"toolRules.{tool} has no effect: there is no such tool (nearest: {nearest})"


def _team(tx: Tx, team: Resource, stock: skills.Stock | None) -> Iterator[str]:
    spec = TeamSpec.model_validate(team.spec)
    for name in sorted(specs.inline_members(team.spec)):
        member = tx.one(Resource, kind="Worker", name=name)
        yield from (f"{name}: {note}" for note in _worker(tx, member, stock))
    yield from _missing(tx, "Worker", [member.name for member in spec.worker_members])
    for named in spec.people:
        if directory.local_name(named.matrix_user_id, directory.matrix_domain(tx)) is None:
            yield _foreign("matrixUserId", named.matrix_user_id)
        if not directory.team_person(tx, named):
            yield f"Human {named.name} does not exist yet"
    yield from _policy(tx, team.spec)


def _human(tx: Tx, human: Resource) -> Iterator[str]:
    level = human.spec["permissionLevel"]
    for field, kind in _LISTS.items():
        if field not in _IGNORED_AT_LEVEL[level]:
            yield from _missing(tx, kind, human.spec.get(field, []))
        elif human.spec.get(field):
            yield f"{field} has no effect at level {level}"
    yield from specs.notes_on(human.spec)


def _policy(tx: Tx, spec: Json) -> Iterator[str]:
    for field, entries in spec.get("channelPolicy", {}).items():
        for entry in entries:
            name = directory.local_name(entry, directory.matrix_domain(tx))
            if name is None:
                yield _foreign(f"channelPolicy.{field}", entry)
            elif not directory.lookup(tx, name):
                yield f"channelPolicy.{field}: {entry} does not exist yet"


def _missing(tx: Tx, kind: Kind, names: list[str]) -> Iterator[str]:
    for name in names:
        if not tx.first(Resource, kind=kind, name=name):
            yield f"{kind} {name} does not exist yet"


def _foreign(field: str, user_id: str) -> str:
    return f"{field}: {user_id} has no effect: it is a user of another homeserver"
