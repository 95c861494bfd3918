"""The event log: who did what, for whom."""

from functools import cache

from hiclaw.domain import access, text
from hiclaw.domain.access import Actor
from hiclaw.domain.records import Event, Json, Message, Room, Task
from hiclaw.ledger.transaction import Tx, above, below, under
from hiclaw.operations.messaging import messages

PAGE, PAGE_CHARS = 200, 100_000


def search(tx: Tx, actor: Actor, limit: int, before: int | None, asked: Json) -> list[Json]:
    """The newest matches, oldest first."""
    access.require_admin(actor, "read the audit log")
    where = {name: value for name, value in asked.items() if value}
    if where.get("type", "").endswith("*"):
        where["type"] = under(where["type"][:-1])
    found = tx.find(Event, seq=below(before or 1 << 62), order="-seq", limit=limit, **where)
    return [view(event) for event in reversed(found)]


def latest(tx: Tx) -> int:
    last = tx.first(Event, order="-seq")
    return last.seq if last else 0


def following(tx: Tx, actor: Actor, after: int) -> tuple[int, list[Json]]:
    """How far the log was read, and the next page of what the actor may see."""
    page = tx.find(Event, seq=above(after), order="seq", limit=PAGE)
    shown, chars, start = [], 0, after
    reads = cache(lambda room: access.reads_room(actor, tx.one(Room, id=room)))
    sees = cache(lambda task: access.sees_task(actor, tx.one(Task, id=task)))
    namesake_left = cache(lambda: _last_removal(tx, actor.name, start))
    for event in page:
        if chars > PAGE_CHARS:  # a reader that stalls keeps its page in memory
            break
        after = event.seq
        if event.room:
            visible = reads(event.room)
        elif event.task:
            visible = sees(event.task)
        else:
            is_named = event.person == actor.name
            visible = access.is_admin(actor) or (is_named and event.seq >= namesake_left())
        if visible and event.type.startswith("message."):
            message = messages.view(tx.one(Message, seq=int(event.subject)))
            shown.append(view(event) | {"message": message})
            chars += len(message["body"])
        elif visible:
            shown.append(view(event))
    return after, shown


def _last_removal(tx: Tx, name: str, after: int) -> int:
    """Earlier events are those of a deleted person who had the same name."""
    last = tx.first(Event, seq=above(after), type="account.removed", subject=name, order="-seq")
    return last.seq if last else 0


def view(event: Event) -> Json:
    return {
        "id": event.seq,
        "at": text.timestamp(event.at),
        "type": event.type,
        "actor": event.actor,
        "person": event.person,
        "subject": event.subject,
        "task": event.task,
        "room": event.room,
        "data": event.data,
    }
