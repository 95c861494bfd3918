"""The ledger's side of sending: what a room is owed next, and recording that it was sent."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from hiclaw.domain.records import SYSTEM, Account, Delivery, Message, Room, Setting, Task
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import Tx, below
from hiclaw.operations.messaging import messages

SERVER_NAME = "HiClaw"
LONG_QUEUE = 50
_outbox = TABLES[Delivery]
_OWED = (
    sa.select(_outbox.c.room, sa.func.min(_outbox.c.priority))
    .group_by(_outbox.c.room)
    .order_by(sa.func.min(_outbox.c.seq))
)


@dataclass(frozen=True, slots=True)
class Member:
    handle: str
    display_name: str
    power: int
    is_person: bool = False
    linked: tuple[str, ...] | None = None  # their own accounts, if none of our users is theirs


@dataclass(frozen=True, slots=True)
class Job:
    delivery: Delivery
    room: Room
    members: dict[str, Member]  # by account name, the server's own user included
    mark: str  # unique to this ledger and this delivery
    message: Message | None = None
    replied_event: str | None = None
    thread_event: str | None = None
    archived: Task | None = None


def backlog(tx: Tx) -> dict[str, int]:
    """Each room that is owed something, with its most urgent priority."""
    return {row[0]: row[1] for row in tx.rows(_OWED, {})}


def next_job(tx: Tx, room_id: str) -> Job | None:
    """In order, except that an edit never holds up a message, nor a long queue an urgent one."""
    delivery = _first_of(tx, room_id, messages.URGENT)
    if not (delivery and delivery.goes_next):
        ordered = ("send", "members", "logout")
        delivery = tx.first(Delivery, room=room_id, action=ordered, order="seq") or tx.first(
            Delivery, room=room_id, order="seq"
        )
    if delivery is None:
        return None
    room = tx.one(Room, id=room_id)
    members = {SYSTEM: Member(SYSTEM, SERVER_NAME, 100)}
    for account in tx.find(Account, name=tuple(room.members)):
        power = 100 if account.role in ("admin", "manager", "leader") else 0
        has_own = account.is_person and tx.settings.matrix_prefix
        linked = tuple(account.matrix_ids) if has_own else None
        shown = account.display_name or account.name
        members[account.name] = Member(account.handle, shown, power, account.is_person, linked)
    mark = f"{tx.one(Setting, name='matrix').value['ledger']}.{delivery.seq}"
    if delivery.message is None:
        return Job(delivery, room, members, mark)
    message = tx.one(Message, seq=delivery.message)
    replied, thread = (
        tx.one(Message, seq=seq).matrix_id if seq else None
        for seq in (message.reply_to, message.thread)
    )
    is_archive = message.attachment is not None and "hash" not in message.attachment
    archived = tx.one(Task, id=message.task) if is_archive else None
    return Job(delivery, room, members, mark, message, replied, thread, archived)


def set_room_id(tx: Tx, room_id: str, matrix_id: str) -> None:
    tx.change(tx.one(Room, id=room_id), matrix_id=matrix_id)


def finish(tx: Tx, job: Job, event_id: str | None, body_sent: str | None) -> int | None:
    """Returns the priority of what the room is still owed."""
    tx.remove(Delivery, seq=job.delivery.seq)
    if job.message and event_id:
        message = tx.one(Message, seq=job.message.seq)
        if job.delivery.action == "send":
            tx.change(message, matrix_id=event_id)
        if (message.kind == "progress" or message.edited_at) and message.body != body_sent:
            tx.add(Delivery(message.room, "edit", messages.BACKGROUND, message.seq))
    for priority in (messages.URGENT, messages.NORMAL, messages.BACKGROUND):
        if waiting := _first_of(tx, job.room.id, priority):
            if priority == messages.URGENT and _may_pass(tx, waiting):
                # Decided here, with nothing under way, so that a send in doubt is always the next.
                tx.change(waiting, goes_next=True)
            return priority
    return None


def _first_of(tx: Tx, room_id: str, priority: int) -> Delivery | None:
    return tx.first(Delivery, room=room_id, priority=priority, order="seq")


def _may_pass(tx: Tx, urgent: Delivery) -> bool:
    """Not ahead of a change of members, nor of what it answers and must be linked to."""
    ahead: dict[str, Any] = {"room": urgent.room, "seq": below(urgent.seq)}
    is_long = len(tx.find(Delivery, limit=LONG_QUEUE, **ahead)) == LONG_QUEUE
    if not is_long or tx.first(Delivery, priority=messages.BACKGROUND, action="members", **ahead):
        return False
    message = tx.one(Message, seq=urgent.message) if urgent.message else None
    answered = filter(None, (message.reply_to, message.thread)) if message else ()
    return all(tx.one(Message, seq=seq).matrix_id for seq in answered)
