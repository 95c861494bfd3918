"""What an approval takes for granted. It is not carried out once any of that has changed.

An action's arguments name things, and a name can come to mean something else while a person
thinks. Merges, write-backs, packages and plans bind a hash or a version in their arguments instead.
"""

from collections.abc import Callable

import orjson

from hiclaw.domain.errors import Conflict
from hiclaw.domain.gateway_records import Service
from hiclaw.domain.publishing import service_name
from hiclaw.domain.records import Approval, Json, Resource, Schedule
from hiclaw.domain.words import phrase
from hiclaw.files.store import digest
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.library import skill_installs, skill_versions


def of(tx: Tx, action: str, arguments: Json) -> Json:
    """A hash of the state of each thing that the action names."""
    states = _STATES[action](tx, arguments) if action in _STATES else {}
    return {
        name: digest(orjson.dumps(state, option=orjson.OPT_SORT_KEYS))
        for name, state in states.items()
    }


def require_unchanged(tx: Tx, approval: Approval) -> None:
    now = of(tx, approval.action, approval.arguments)
    for name, then in (approval.premises or {}).items():
        if now.get(name) != then:
            raise Conflict(phrase("{name} has changed since this was asked. Ask again.", name=name))


def _resource(tx: Tx, arguments: Json) -> Json:
    found = tx.first(Resource, kind=arguments["kind"], name=arguments["name"])
    return {arguments["name"]: found and (found.created_at, found.spec)}


def _schedule(tx: Tx, arguments: Json) -> Json:
    found = tx.first(Schedule, name=arguments["name"])
    state = found and (found.person, found.cron, found.timezone, found.request, not found.next_at)
    return {arguments["name"]: state}


def _service(tx: Tx, name: str) -> Json:
    found = tx.first(Service, name=name)
    return {name: found and [found.config[key] for key in ("id", "manifest", "command", "setup")]}


def _holder(tx: Tx, name: str) -> Json:
    """Which agent, person or Team has the name. Its spec may change."""
    account = directory.key_holder(tx, name)
    found = account and directory.resource_of(tx, account.name)
    found = found or tx.first(Resource, kind=("Human", "Team"), name=name)
    return {name: found and found.created_at}


def _administered(tx: Tx, arguments: Json) -> Json:
    if "name" in arguments:
        return _service(tx, arguments["name"])
    return _holder(tx, arguments.get("agent") or arguments.get("scope", "").partition(":")[2])


def _skill(tx: Tx, arguments: Json) -> Json:
    scope, name = skill_installs.scope_of(tx, arguments["scope"]), arguments["name"]
    last = skill_versions.newest(tx, scope.folder, name)
    return _holder(tx, scope.label.partition(":")[2]) | {f"{scope.folder}{name}": last and last.seq}


_STATES: dict[str, Callable[[Tx, Json], Json]] = {
    "put": _resource,
    "delete": _resource,
    "schedule": _schedule,
    "delete_schedule": _schedule,
    "publish": lambda tx, args: _service(tx, service_name(args["worker"], args["port"])),
    "administer": _administered,
    skill_installs.ACTION: _skill,
}
