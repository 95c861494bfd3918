"""Who acts under a conversation's lease."""

from hiclaw.domain.access import Actor
from hiclaw.domain.records import Account, Conversation, Lease
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.work import leases


def held(tx: Tx, lease: Lease) -> tuple[Actor, Conversation]:
    leases.require(tx, lease)
    conversation = tx.one(Conversation, id=lease.scope)
    return actor_of(tx, conversation), conversation


def actor_of(tx: Tx, conversation: Conversation) -> Actor:
    agent, person = (
        tx.one(Account, name=conversation.agent),
        directory.account(tx, conversation.person),
    )
    task = conversation.task if conversation.kind != "room" else None
    return Actor(agent, person, task, conversation.id, conversation.room, conversation.hops)
