"""Room messages. Each is recorded, and queued for Matrix, in the transaction that causes it."""

from collections.abc import Sequence
from typing import Any, Literal

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Forbidden, Invalid
from hiclaw.domain.notification_records import News
from hiclaw.domain.records import SYSTEM, Attachment, Delivery, Json, Message, Room
from hiclaw.domain.text import timestamp
from hiclaw.domain.words import Words, plain, render
from hiclaw.ledger.transaction import Tx, above, below
from hiclaw.operations import directory
from hiclaw.operations.notifying import recording
from hiclaw.operations.personal import readers

# Outbox priorities: Matrix is slow, so what a person waits for goes first.
URGENT, NORMAL, BACKGROUND = 0, 1, 2
THREAD_PAGE = 500


def post(
    tx: Tx,
    actor: Actor,
    room_id: str,
    body: str,
    *,
    kind: Literal["text", "notice", "progress", "file"] = "text",
    mentions: Sequence[str] = (),
    task: str | None = None,
    attachment: Attachment | None = None,
    reply_to: int | None = None,
    thread: int | None = None,
    asks: str | None = None,
    matrix_id: str | None = None,
    priority: int = NORMAL,
    reader: str | None = None,
) -> Message:
    """With `matrix_id` the message came from Matrix, and is not sent back.

    The server's own words follow the language of `reader`, or else of the room.
    """
    room = tx.one(Room, id=room_id)
    english = ""
    if isinstance(body, Words):
        english, body = plain(body).strip(), render(body, readers.in_room(tx, room, reader))
    present = [name for name in mentions if name in room.members]
    said = (room_id, actor.name, body, tx.now, kind, present, task, attachment, reply_to)
    english = "" if english == body else english
    message = tx.add(Message(*said, matrix_id=matrix_id, thread=thread, asks=asks, english=english))
    tx.change(room, last_message=message.seq)
    tx.log(actor, "message.posted", str(message.seq), room=room_id)
    if matrix_id is None:
        enqueue(tx, Delivery(room_id, "send", priority, message.seq))
    return message


def notice(
    tx: Tx,
    room_id: str,
    body: Words,
    *,
    to: str | None = None,
    reader: str | None = None,
    task: str | None = None,
    thread: int | None = None,
    asks: str | None = None,
    priority: int = URGENT,
    news: News | None = None,
) -> None:
    """Speak as the server, which no agent can. `to` is mentioned, if they are in the room.

    With `news` it also goes to the mail and webhooks of `to`.
    """
    mentions = [to] if to and to in tx.one(Room, id=room_id).members else []
    message = post(
        tx,
        access.SERVER,
        room_id,
        f"@{to} " + body if mentions else body,
        kind="notice",
        mentions=mentions,
        task=task,
        thread=thread,
        asks=asks,
        priority=priority,
        reader=reader or (to if mentions else None),
    )
    if news and to:
        recording.record(tx, to, news, body, asks or task, message)


def edit(
    tx: Tx, actor: Actor, message: Message, body: str, *, in_matrix: bool = False, **noted: Any
) -> Message:
    """Matrix gets a message's latest text, so edits that wait in the outbox merge."""
    message = tx.change(message, body=body)
    tx.log(actor, "message.edited", str(message.seq), room=message.room, **noted)
    if not in_matrix and not tx.first(Delivery, room=message.room, message=message.seq):
        enqueue(tx, Delivery(message.room, "edit", BACKGROUND, message.seq))
    return message


def enqueue(tx: Tx, delivery: Delivery) -> None:
    tx.append(delivery)
    tx.signal("outbox", delivery.room, str(delivery.priority))


def history(
    tx: Tx, actor: Actor, room_id: str, limit: int, before: int | None, after: int | None
) -> list[Json]:
    """Oldest first: the page after `after`, or else the newest page before `before`."""
    room = _readable_room(tx, actor, room_id)
    if after is not None:
        page = tx.find(Message, room=room.id, seq=above(after), order="seq", limit=limit)
    else:
        end = below(before or room.last_message + 1)
        page = tx.find(Message, room=room.id, seq=end, order="-seq", limit=limit)[::-1]
    return [view(message) for message in page]


def thread(tx: Tx, actor: Actor, room_id: str, seq: int, after: int = 0) -> list[Json]:
    """The thread that a message starts or is in, oldest first."""
    message = readable(tx, actor, room_id, seq)
    root = tx.one(Message, seq=message.thread) if message.thread else message
    page = tx.find(Message, thread=root.seq, seq=above(after), order="seq", limit=THREAD_PAGE)
    return [view(found) for found in (root, *page) if found.seq > after]


def readable(tx: Tx, actor: Actor, room_id: str, seq: int) -> Message:
    return in_room(tx, _readable_room(tx, actor, room_id), seq)


def in_room(tx: Tx, room: Room, seq: int) -> Message:
    if message := tx.first(Message, seq=seq, room=room.id):
        return message
    raise Invalid(f"There is no message {seq} in {room.id}.")


def _readable_room(tx: Tx, actor: Actor, room_id: str) -> Room:
    room = directory.room(tx, actor, room_id)
    if not access.reads_room(actor, room):
        raise Forbidden(f"What is said in {room.id} stays there.")
    return room


def view(message: Message) -> Json:
    return {
        "id": message.seq,
        "room": message.room,
        "sender": message.sender,
        "body": message.body,
        "kind": message.kind,
        "fromServer": message.sender == SYSTEM,
        "at": timestamp(message.at),
        "mentions": message.mentions,
        "task": message.task,
        "attachment": message.attachment,
        "replyTo": message.reply_to,
        "thread": message.thread,
        "editedAt": timestamp(message.edited_at),
        "asks": message.asks,
    }
