"""Searching messages. The index follows the event log, so that posting never waits for it."""

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.records import Event, Json, Message, Setting
from hiclaw.domain.shared_records import Passage
from hiclaw.ledger import text_search
from hiclaw.ledger.transaction import Tx, above
from hiclaw.operations import audit, directory
from hiclaw.operations.messaging import messages, rooms
from hiclaw.operations.upkeep import switches

EVENTS_PER_STEP = 200
_POSITION = "message_index"


def find(
    tx: Tx, actor: Actor, words: str, room_id: str | None, limit: int, before: int | None
) -> Json:
    """Messages with every word, newest first. `next` is the `before` of the following page."""
    searched = [directory.room(tx, actor, room_id)] if room_id else rooms.readable(tx, actor)
    shelves = [_shelf(room.id) for room in searched if access.reads_room(actor, room)]
    hits = text_search.newest(tx, words, shelves, limit + 1, before=before)
    found = {said.seq: said for said in tx.find(Message, seq=tuple(hit.place for hit in hits))}
    return {
        "messages": [messages.view(found[hit.place]) for hit in hits[:limit]],
        "next": hits[limit - 1].seq if len(hits) > limit else None,
    }


def is_behind(tx: Tx) -> bool:
    return _position(tx) < audit.latest(tx)


def index_more(tx: Tx) -> bool:
    """Take one short step through the log. Returns whether another is needed."""
    events = tx.find(Event, seq=above(_position(tx)), order="seq", limit=EVENTS_PER_STEP)
    last = {int(event.subject): event.seq for event in events if event.type.startswith("message.")}
    said = [found for found in tx.find(Message, seq=tuple(last)) if found.kind != "progress"]
    for room in {message.room for message in said}:
        sources = tuple(str(message.seq) for message in said if message.room == room)
        tx.remove(Passage, shelf=_shelf(room), source=sources)
    for message in sorted(said, key=lambda message: last[message.seq]):
        _index(tx, message)
    if events:
        switches.store(tx, _POSITION, {"event": events[-1].seq})
    return len(events) == EVENTS_PER_STEP


def _index(tx: Tx, message: Message) -> None:
    shelf, source = _shelf(message.room), str(message.seq)
    words = f"{message.attachment['name']} {message.body}" if message.attachment else message.body
    text_search.add(tx, shelf, source, [(message.seq, words)], keep_text=False)


def _position(tx: Tx) -> int:
    stored = tx.first(Setting, name=_POSITION)
    return int(stored.value["event"]) if stored else 0


def _shelf(room_id: str) -> str:
    return f"room:{room_id}"
