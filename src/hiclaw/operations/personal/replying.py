"""Which agents a person in a room can expect an answer from."""

from hiclaw.domain.access import Actor
from hiclaw.domain.records import Account, Conversation
from hiclaw.ledger.transaction import Tx, under
from hiclaw.operations import directory
from hiclaw.operations.upkeep import switches


def agents(tx: Tx, actor: Actor, room_id: str) -> list[str]:
    room = directory.room(tx, actor, room_id)
    if switches.is_on(tx, "paused"):
        return []
    return [
        talk.agent
        for talk in tx.find(Conversation, id=under(f"room/{room.id}/"), stalled=False, order="id")
        if (talk.in_turn or talk.due)
        and tx.first(Account, name=talk.agent, state="Running", obstacle="")
    ]
