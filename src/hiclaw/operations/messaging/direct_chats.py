"""A room that a person opens in Matrix with one agent."""

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict
from hiclaw.domain.records import Account, Room
from hiclaw.ledger.transaction import Tx, under
from hiclaw.operations.messaging import rooms

MAX_OPEN = 5


def require_welcome(tx: Tx, actor: Actor, agent: Account) -> None:
    access.require_heard(agent, actor.account, direct=True)
    earlier = tx.find(Room, id=under(_stem(actor, agent)), host=agent.name)
    if sum(room.matrix_id is not None for room in earlier) >= MAX_OPEN:
        raise Conflict(f"You have {MAX_OPEN} direct chats with {agent.name}. Leave one first.")


def begin(tx: Tx, actor: Actor, agent: Account, matrix_id: str) -> Room:
    """It is private, and so is the work that is asked for there."""
    require_welcome(tx, actor, agent)
    stem, members = _stem(actor, agent), sorted([actor.name, agent.name])
    room_id, title = f"{stem}{tx.count(Room, id=under(stem)) + 1}", f"Direct: {agent.name}"
    room = Room(room_id, title, "", "private", members, agent.name, None, matrix_id)
    room = tx.change(tx.add(room), opened_by=actor.name)
    tx.log(actor, "room.changed", room.id, room=room.id, members=members)
    rooms.refresh(tx, room)
    return room


def end(tx: Tx, room_id: str) -> None:
    """It goes on in the console alone."""
    tx.change(tx.one(Room, id=room_id), matrix_id=None)


def _stem(actor: Actor, agent: Account) -> str:
    return f"{actor.account.room}.{agent.name}.chat_"
