"""Which rooms exist and who is in them, worked out from the accounts."""

from collections.abc import Iterable
from dataclasses import replace

import sqlalchemy as sa

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.records import MANAGER, PERSON_ROLES, Account, Delivery, Json, Room
from hiclaw.ledger.building import built
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.messaging import messages


def ensure(tx: Tx, wanted: Room) -> Room:
    """Create the room or bring it up to date. Matrix follows through the outbox."""
    wanted = replace(wanted, members=sorted(set(wanted.members)))
    room = tx.first(Room, id=wanted.id)
    if room is None:
        room = tx.add(wanted)
    else:
        changed = room.members != wanted.members or room.title != wanted.title
        room = tx.ensure(
            room, members=wanted.members, title=wanted.title, host=wanted.host, team=wanted.team
        )
        if not changed:
            return room
    tx.log(access.SERVER, "room.changed", room.id, room=room.id, members=room.members)
    refresh(tx, room)
    return room


def refresh(tx: Tx, room: Room) -> None:
    """Have Matrix catch up with the room's members, their names and their power."""
    priority = messages.URGENT if room.matrix_id else messages.BACKGROUND
    messages.enqueue(tx, Delivery(room.id, "members", priority))


def people(tx: Tx) -> list[Account]:
    return tx.find(Account, role=PERSON_ROLES)


def ensure_worker_room(tx: Tx, agent: Account, everyone: list[Account]) -> None:
    coordinator: str | None = MANAGER
    if agent.role == "worker" and agent.team:
        leader = tx.first(Account, team=agent.team, role="leader")
        coordinator = leader.name if leader else None
    members = [
        agent.name,
        *filter(None, [coordinator]),
        *_covering(everyone, agent.name, agent.team),
    ]
    title, alias = f"Worker: {agent.name}", f"hiclaw-worker-{agent.name}"
    ensure(tx, Room(agent.room, title, alias, "worker", members, agent.name, agent.team))


def ensure_team_rooms(
    tx: Tx, team: str, alias_name: str, team_admins: list[str], everyone: list[Account]
) -> None:
    agents = tx.find(Account, team=team)
    members = [agent.name for agent in agents] + _covering(everyone, "", team)
    alias = f"hiclaw-team-{alias_name}"
    ensure(tx, Room(team_room(team), f"Team: {team}", alias, "team", members, team=team))
    leader = next((agent.name for agent in agents if agent.role == "leader"), None)
    for room in tx.find(Room, team=team, kind="direct"):
        if room.host != leader:
            close(tx, room)
    if leader:
        members = [leader, directory.admin(tx).name, *team_admins]
        room_id, title = leader_room(leader), f"Leader DM: {leader}"
        ensure(tx, Room(room_id, title, f"hiclaw-{room_id}", "direct", members, leader, team))


def ensure_private_room(tx: Tx, person: Account, agent: Account, requester: str) -> Room:
    """Where an agent works on what one person asked for in private."""
    room_id = f"{person.room}.{agent.name}"
    existing = tx.first(Room, id=room_id)
    members = [person.name, agent.name, requester, directory.admin(tx).name]
    members += existing.members if existing else []
    title = f"Worker: {agent.name} (private to {person.name})"
    return ensure(tx, Room(room_id, title, f"hiclaw-{room_id}", "private", members, agent.name))


def admit(tx: Tx, room: Room, names: Iterable[str]) -> Room:
    return ensure(tx, replace(room, members=[*room.members, *names]))


def close(tx: Tx, room: Room) -> None:
    """The history stays for the admin."""
    keeper = directory.admin(tx).name
    members = [keeper] if keeper in room.members else []
    ensure(tx, replace(room, members=members, host=None, team=None))


def remove_everywhere(tx: Tx, names: set[str]) -> None:
    """People keep their projects and private rooms when the agent that hosted them goes."""
    for room in tx.find(Room):
        staying = [member for member in room.members if member not in names]
        if room.host not in names:
            if staying != room.members:
                ensure(tx, replace(room, members=staying))
        elif room.kind == "project":
            ensure(tx, replace(room, members=[*staying, MANAGER], host=MANAGER))
        elif room.kind == "private":
            ensure(tx, replace(room, members=staying, host=None))
        else:
            close(tx, room)


def team_room(team: str) -> str:
    return f"team-{team}"


def leader_room(leader: str) -> str:
    return f"leader-dm-{leader}"


def project_room(project_id: str) -> str:
    return f"project-{project_id}"


def project_id_of(room_id: str) -> str:
    return room_id.removeprefix(project_room(""))


def readable(tx: Tx, actor: Actor) -> list[Room]:
    """By id. The database passes over the rooms that do not name the actor."""
    table = TABLES[Room]
    naming = sa.cast(table.c.members, sa.Text).contains(f'"{actor.name}"', autoescape=True)
    rows = tx.connection.execute(sa.select(table).where(naming).order_by(table.c.id))
    return [room for room in built(Room, rows) if access.reads_room(actor, room)]


def listing(tx: Tx, actor: Actor) -> list[Json]:
    return [
        {
            "id": room.id,
            "title": room.title,
            "kind": room.kind,
            "host": room.host,
            "members": room.members,
            "roomID": room.matrix_id,
            "lastMessage": room.last_message,
        }
        for room in readable(tx, actor)
    ]


def _covering(everyone: list[Account], agent: str, team: str | None) -> list[str]:
    return [person.name for person in everyone if access.covers(person, agent, team)]
