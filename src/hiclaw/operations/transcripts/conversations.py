"""Conversations: their transcripts, and the text that waits for their next step."""

from dataclasses import replace
from typing import Any

from hiclaw.domain import access, guards, transcript
from hiclaw.domain.errors import TooFast
from hiclaw.domain.records import Approval, Conversation, Entry, Pending, Room, Task
from hiclaw.domain.transcript import Result, Stored
from hiclaw.domain.words import phrase
from hiclaw.ledger.transaction import Tx, above
from hiclaw.operations import directory
from hiclaw.operations.work import leases


def task_conversation_id(task: Task) -> str:
    return f"task/{task.id}/{task.assignee}"


def for_task(tx: Tx, task: Task) -> Conversation:
    wanted = task_conversation_id(task)
    return tx.first(Conversation, id=wanted) or tx.add(
        Conversation(wanted, task.assignee, "task", task.work_room, task.person, task.id)
    )


def for_room(tx: Tx, room: Room, agent: str) -> Conversation:
    wanted = f"room/{room.id}/{agent}"
    return tx.first(Conversation, id=wanted) or tx.add(
        Conversation(wanted, agent, "room", room.id, agent)
    )


def deliver(
    tx: Tx,
    conversation: Conversation,
    text: str,
    person: str,
    *,
    wakes: bool = True,
    hops: int = 0,
    from_person: bool = False,
) -> None:
    """Add text for the next step. Without `wakes` it waits for a turn that comes anyway."""
    if from_person:
        _require_room_for_more(tx, conversation, person)
    tx.append(Pending(conversation.id, text, person, wakes, hops, from_person))
    if wakes and conversation.kind != "task":
        wake(tx, conversation)


def _require_room_for_more(tx: Tx, conversation: Conversation, person: str) -> None:
    """People's words all join the next step, so they cannot be left to pile up."""
    unread = {"conversation": conversation.id, "person": person, "wakes": True, "from_person": True}
    if tx.count(Pending, **unread) >= guards.MAX_UNREAD_MESSAGES:
        raise TooFast(
            phrase(
                "{agent} has yet to read {count} messages, and takes no more until it has.",
                agent=conversation.agent,
                count=guards.MAX_UNREAD_MESSAGES,
            )
        )


def wake(tx: Tx, conversation: Conversation) -> None:
    tx.change(conversation, due=True, stalled=False)
    tx.signal("work", conversation.agent, conversation.kind)


def append(tx: Tx, conversation_id: str, item: Stored) -> None:
    tx.append(Entry(conversation_id, transcript.stored(item)))


def entries(tx: Tx, conversation_id: str, after: int) -> list[Entry]:
    return tx.find(Entry, conversation=conversation_id, seq=above(after), order="seq")


def last_entry(tx: Tx, conversation_id: str) -> int:
    last = tx.first(Entry, conversation=conversation_id, order="-seq")
    return last.seq if last else 0


def note(tx: Tx, conversation: Conversation, **facts: object) -> Conversation:
    """Change its `context`. None removes a fact."""
    context = {k: v for k, v in (conversation.context | facts).items() if v is not None}
    return tx.ensure(conversation, context=context)


def end_turn(tx: Tx, conversation: Conversation, why: str = "The turn ended first.") -> None:
    """Give up the lease. Every open call gets a result, so that any provider takes the history."""
    leases.revoke(tx, scope=conversation.id)
    for call in conversation.unanswered:
        append(tx, conversation.id, Result(call=call, text=f"Not completed. {why}", failed=True))
    due = conversation.kind == "room" and bool(
        tx.first(Pending, conversation=conversation.id, wakes=True)
    )
    tx.change(
        conversation,
        due=due,
        in_turn=False,
        unanswered=[],
        reminded=False,
        progress=None,
        recent_calls=[],
    )
    tx.signal("work", conversation.agent, "room" if due else "")
    if conversation.kind == "room":
        note(tx, conversation, compact=None, refused=None)
    if conversation.kind == "room" and (conversation.in_turn or conversation.due):
        agent = access.acting_alone(directory.account(tx, conversation.agent))
        actor = replace(agent, person=directory.account(tx, conversation.person))
        tx.log(actor, "turn.ended", conversation.agent, room=conversation.room, more=due)


def silence(tx: Tx, conversation: Conversation, why: str) -> bool:
    """End the turn and start no other until someone writes again. Was there one?"""
    for pending in tx.find(Pending, conversation=conversation.id, wakes=True):
        tx.change(pending, wakes=False)
    end_turn(tx, conversation, why)
    tx.change(conversation, stalled=False)
    return conversation.in_turn or conversation.due


def start_over(tx: Tx, conversation: Conversation) -> None:
    """The transcript is kept, but the model no longer sees it."""
    silence(tx, conversation, "The conversation was reset.")
    tx.remove(Pending, conversation=conversation.id)
    start = last_entry(tx, conversation.id)
    heard = tx.one(Room, id=conversation.room).last_message
    tx.change(conversation, start=start, roster={}, heard=heard, context={}, skills=[])


def withdraw_approvals(tx: Tx, **where: Any) -> None:
    for approval in tx.find(Approval, state=("pending", "approved"), **where):
        tx.change(approval, state="withdrawn")
