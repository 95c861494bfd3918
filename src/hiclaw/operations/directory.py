"""Finding accounts, tasks and rooms by the names that callers use."""

from collections import defaultdict

from hiclaw.domain import access, publishing
from hiclaw.domain.access import Actor
from hiclaw.domain.egress import MCP_PREFIX, SERVICE_PREFIX
from hiclaw.domain.errors import Forbidden, Invalid, NotFound, choices
from hiclaw.domain.gateway_records import EgressRule, McpServer
from hiclaw.domain.records import (
    DEFAULT_MANAGER,
    MANAGER,
    SYSTEM,
    Account,
    Dependency,
    Json,
    Kind,
    Project,
    Resource,
    Room,
    Setting,
    Task,
)
from hiclaw.domain.specs import TeamAdmin
from hiclaw.domain.words import phrase
from hiclaw.ledger.transaction import Tx


def account(tx: Tx, name: str) -> Account:
    """A deleted account has no rights left, but what it did still names it."""
    if name == SYSTEM:
        return access.SERVER.account
    return tx.first(Account, name=name) or Account(name, name, "consumer")


def account_name(kind: Kind, name: str) -> str:
    """Of the account that a resource has."""
    if kind != "Manager":
        return name
    return MANAGER if name == DEFAULT_MANAGER else f"{MANAGER}-{name}"


def admin(tx: Tx) -> Account:
    return tx.one(Account, role="admin")


def matrix_domain(tx: Tx) -> str:
    return str(tx.one(Setting, name="matrix").value["domain"])


def user_id(tx: Tx, name: str) -> str:
    return user_id_of(account(tx, name), tx.settings.matrix_prefix, matrix_domain(tx))


def user_id_of(who: Account, prefix: str, domain: str) -> str:
    """Empty for a person whose account on another's homeserver is not linked yet."""
    if prefix and who.is_person and who.name != SYSTEM:
        return next(iter(who.matrix_ids), "")
    return f"@{prefix}{who.handle}:{domain}"


def bare_name(name: str) -> str:
    """`alice` for `@Alice:example.org`."""
    return name.strip().removeprefix("@").partition(":")[0].lower()


def lookup(tx: Tx, name: str) -> Account | None:
    bare = bare_name(name)
    return tx.first(Account, name=bare) or tx.first(Account, handle=bare)


def local_name(entry: str, domain: str) -> str | None:
    """Like `bare_name`, but None for a user of another homeserver."""
    _, qualified, server = entry.partition(":")
    return None if qualified and server.lower() != domain.lower() else bare_name(entry)


def team_person(tx: Tx, named: TeamAdmin) -> Account | None:
    """The person whom a Team names as its admin or a coordinator."""
    by_id = local_name(named.matrix_user_id, matrix_domain(tx))
    found = (by_id and lookup(tx, by_id)) or lookup(tx, named.name)
    return found if found and found.is_person else None


def is_taken(tx: Tx, name: str) -> bool:
    """Accounts, their handles and Teams share one set of names."""
    reserved = name in (SYSTEM, f"{SYSTEM}-bridge", "server") or _names_a_program(tx, name)
    return reserved or bool(lookup(tx, name) or tx.first(Resource, kind="Team", name=name))


def _names_a_program(tx: Tx, name: str) -> bool:
    """Hosts are allowed by name, so a namesake of a service or MCP server would reach its hosts."""
    if name.startswith(SERVICE_PREFIX):
        return publishing.is_service_name(name.removeprefix(SERVICE_PREFIX))
    return name.startswith(MCP_PREFIX) and bool(
        tx.count(McpServer, name=name.removeprefix(MCP_PREFIX))
        or tx.count(EgressRule, scope=f"agent:{name}")
    )


def resource_of(tx: Tx, agent: str) -> Resource | None:
    """The Worker or Manager that has this account."""
    if worker := tx.first(Resource, kind="Worker", name=agent):
        return worker
    name = DEFAULT_MANAGER if agent == MANAGER else agent.removeprefix(f"{MANAGER}-")
    is_its = account_name("Manager", name) == agent
    return tx.first(Resource, kind="Manager", name=name) if is_its else None


def spec_of(tx: Tx, agent: Account) -> Json:
    resource = resource_of(tx, agent.name) if agent.is_agent else None
    return resource.spec if resource else {}


def key_holder(tx: Tx, name: str) -> Account | None:
    """Upstream calls a Worker's consumer `worker-<name>`."""
    worker = name.removeprefix("worker-")
    return lookup(tx, name) or tx.first(Account, name=worker, role=("worker", "leader"))


def person_for(tx: Tx, actor: Actor) -> Account:
    """Whom new work is for. What no person asked for is the admin's."""
    return actor.person if actor.person.is_person else admin(tx)


def notify_room(tx: Tx, channel: str) -> Room | None:
    if channel == "admin-dm":
        return tx.one(Room, id=admin(tx).room)
    return tx.first(Room, id=channel) or tx.first(Room, matrix_id=channel)


def assignee(tx: Tx, actor: Actor, name: str) -> Account:
    """The Worker of that name, or the Leader of that Team, if the actor may give it work."""
    found = lookup(tx, name) or tx.first(Account, team=bare_name(name), role="leader")
    refused = found and access.why_unassignable(actor, found)
    if found and not refused:
        return found
    valid = [
        agent.team if agent.role == "leader" and agent.team else agent.name
        for agent in tx.find(Account, role=("worker", "leader"))
        if not access.why_unassignable(actor, agent)
    ]
    names = f"Valid names: {choices(name, valid)}."
    if found and found.role in ("worker", "leader"):
        raise Forbidden(phrase("{refused}. {names}", refused=refused, names=names))
    raise Invalid(
        phrase("There is no Worker or Team named {name}. {names}", name=repr(name), names=names)
    )


def task(tx: Tx, actor: Actor, task_id: str) -> Task:
    found = tx.first(Task, id=task_id)
    if found is None or not access.sees_task(actor, found):
        raise NotFound(phrase("There is no task {task_id}.", task_id=repr(task_id)))
    return found


def root_task(tx: Tx, task_id: str) -> Task:
    return tx.one(Task, id=tx.one(Task, id=task_id).lineage[0])


def steerable_task(tx: Tx, actor: Actor, task_id: str) -> Task:
    found = task(tx, actor, task_id)
    if not access.steers_task(actor, found):
        raise Forbidden(
            phrase("Only its requester or a person can change {task_id}.", task_id=task_id)
        )
    return found


def plan_tasks(tx: Tx, project: Project, only: str = "") -> list[Task]:
    return tx.find(Task, project=project.id, parent=None, order="seq", only=only)


def needs_of(tx: Tx, task_id: str) -> list[str]:
    return [edge.needs for edge in tx.find(Dependency, task=task_id)]


def needs_by_task(tx: Tx, tasks: list[Task]) -> defaultdict[str, list[str]]:
    needs = defaultdict(list)
    for edge in tx.find(Dependency, task=tuple(task.id for task in tasks)):
        needs[edge.task].append(edge.needs)
    return needs


def room(tx: Tx, actor: Actor, room_id: str) -> Room:
    """For every person, `manager` names their own room with the Manager."""
    if room_id == MANAGER and actor.account.is_person:
        room_id = actor.account.room
    found = tx.first(Room, id=room_id)
    # That a private room exists would tell who works for whom.
    if found is None or (found.kind == "private" and not access.sees_room(actor, found)):
        valid = [room.id for room in tx.find(Room) if access.reads_room(actor, room)]
        raise NotFound(
            phrase(
                "There is no room {room_id}. Your rooms: {choices}.",
                room_id=repr(room_id),
                choices=choices(room_id, valid),
            )
        )
    if not access.sees_room(actor, found):
        raise Forbidden(
            phrase(
                "{person} is not a member of {room_id}.", person=actor.person.name, room_id=room_id
            )
        )
    return found
