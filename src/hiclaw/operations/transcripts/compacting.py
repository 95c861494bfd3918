"""The ledger's side of compaction.

A conversation's `context` holds `opened` once its memories were told, `compact` while a person's
request waits, and `windows`: for each model that overflowed, the window that it seems to have.
"""

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Invalid
from hiclaw.domain.lifecycle import OPEN
from hiclaw.domain.records import Account, Conversation, Json, Room, Task
from hiclaw.domain.transcript import Summary
from hiclaw.domain.words import phrase
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.library import skills
from hiclaw.operations.messaging import messages
from hiclaw.operations.transcripts import background, conversations

MAX_INSTRUCTION_CHARS = 1000


def request(tx: Tx, actor: Actor, agent: Account, room: Room, instructions: str) -> str:
    """Compact the task that the agent has in hand in this room, or else its chat here."""
    access.require_heard(agent, actor.account, room.is_direct)
    if len(instructions) > MAX_INSTRUCTION_CHARS:
        raise Invalid(
            phrase(
                "`/compact` takes at most {max_instruction_chars} characters.",
                max_instruction_chars=f"{MAX_INSTRUCTION_CHARS:,}",
            )
        )
    begun = tx.find(
        Task, assignee=agent.name, work_room=room.id, state=OPEN, briefed=True, order="-updated_at"
    )
    steered = [task for task in begun if access.steers_task(actor, task)]
    task = min(steered, key=lambda task: task.state != "running", default=None)
    conversation = (
        conversations.for_task(tx, task) if task else conversations.for_room(tx, room, agent.name)
    )
    entries = conversations.entries(tx, conversation.id, conversation.start)
    if not any(entry.content["role"] == "reply" for entry in entries):
        raise Conflict(phrase("{agent} has nothing to compact here.", agent=agent.name))
    schedule(tx, conversation, instructions)
    tx.log(actor, "conversation.compact_asked", agent.name, task=conversation.task, room=room.id)
    if task:
        return phrase(
            "{agent} compacts its work on {task} before its next step.",
            agent=agent.name,
            task=task.id,
        )
    return phrase("{agent} compacts this conversation.", agent=agent.name)


def schedule(tx: Tx, conversation: Conversation, instructions: str) -> None:
    """An idle chat gets a turn that compacts and does nothing else."""
    owed = conversation.in_turn or conversation.due or conversation.stalled
    earlier = conversation.context.get("compact", {})
    only = conversation.kind == "room" and earlier.get("only", not owed)
    conversations.note(tx, conversation, compact={"instructions": instructions, "only": only})
    if only or (conversation.kind == "room" and conversation.stalled):
        conversations.wake(tx, conversation)


def owe_reply(tx: Tx, conversation: Conversation) -> Conversation:
    asked = conversation.context.get("compact")
    return conversations.note(tx, conversation, compact=asked and asked | {"only": False})


def record(
    tx: Tx, actor: Actor, conversation: Conversation, summary: Summary, windows: Json, why: str
) -> bool:
    """Begin anew from the summary. The caller holds the lease. Returns whether the turn goes on."""
    asked = conversation.context.get("compact")
    conversation = tx.change(conversation, start=conversations.last_entry(tx, conversation.id))
    conversation = conversations.note(
        tx, conversation, compact=None, clock=None, windows=windows or None
    )
    conversation = background.tell_opening(tx, actor, tx.change(conversation, roster={}))
    conversation = background.tell_roster(tx, actor, conversation)
    loaded = [held.name for held in skills.loaded(tx, actor.account, conversation)]
    conversations.append(tx, conversation.id, summary.model_copy(update={"skills": loaded}))
    where = {"task": conversation.task, "room": conversation.room}
    tx.log(actor, "conversation.compacted", actor.name, **where, why=why)
    if asked:
        done = phrase(
            "{name}'s conversation is compacted. The full transcript is kept.", name=actor.name
        )
        messages.notice(tx, conversation.room, done, task=conversation.task)
    if asked and asked["only"]:
        conversations.end_turn(tx, conversation)
        return False
    return True
