"""What people write in Matrix, taken into the ledger once and in each room's order."""

import asyncio

import orjson
import structlog

from hiclaw.domain import access, text
from hiclaw.domain.access import Actor
from hiclaw.domain.chat import MAX_MESSAGE_CHARS
from hiclaw.domain.errors import Invalid, Refusal
from hiclaw.domain.matrix_records import Arrival
from hiclaw.domain.records import SYSTEM, Account, Json, Message, Room, Setting
from hiclaw.domain.words import phrase
from hiclaw.files import space
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx
from hiclaw.ledger.write_queue import going_first
from hiclaw.matrix import content, reading
from hiclaw.matrix.client import UNREACHABLE, MatrixClient, MatrixError
from hiclaw.matrix.homeserver import SERVICE_ID
from hiclaw.matrix.outbox import SERVER_NAME
from hiclaw.operations import directory
from hiclaw.operations.messaging import (
    chat,
    corrections,
    direct_chats,
    matrix_links,
    messages,
    reactions,
    rooms,
)
from hiclaw.operations.messaging.attachments import Upload
from hiclaw.operations.upkeep import switches

log = structlog.get_logger()
SPOKEN = ["m.room.message", "m.room.encrypted", "m.reaction", "m.room.redaction"]
_NOTHING: Json = {"types": []}
_RECENT_MESSAGES = {
    "presence": _NOTHING,
    "account_data": _NOTHING,
    "room": {
        "timeline": {"limit": 100, "types": SPOKEN},
        "state": _NOTHING,
        "ephemeral": _NOTHING,
        "account_data": _NOTHING,
    },
}


async def receive(ledger: Ledger, events: list[Json]) -> None:
    """Returns once the events are on disk. Our own echoes cost no write."""
    with going_first():
        await asyncio.gather(*(ledger.write(_arrive, event) for event in events if _is_news(event)))


def _is_news(event: Json) -> bool:
    if event.get("type") == "m.room.member":
        return event["content"].get("membership") in ("invite", "join", "leave")
    has_content = event.get("content") or event.get("redacts")
    return bool(event.get("type") in SPOKEN and has_content and not content.is_ours(event))


async def catch_up(ledger: Ledger, client: MatrixClient) -> None:
    """Fetch what a homeserver that was killed had stored, but not yet queued for us."""
    pause = 1
    while True:
        try:
            await client.ensure_user(SYSTEM, SERVER_NAME)
            stored = await ledger.read(lambda tx: tx.first(Setting, name="matrix-sync"))
            query = {"timeout": "0", "filter": orjson.dumps(_RECENT_MESSAGES).decode()}
            answer = await client.call(
                "GET", "sync", query=query | (stored.value if stored else {})
            )
            for room_id, room in answer.get("rooms", {}).get("join", {}).items():
                events = room.get("timeline", {}).get("events", [])
                await receive(ledger, [event | {"room_id": room_id} for event in events])
            await ledger.write(switches.store, "matrix-sync", {"since": answer["next_batch"]})
            # This ends the homeserver's back-off, if it had found us down.
            ping = ("appservice", SERVICE_ID, "ping")
            await client.call("POST", *ping, user=None, body={}, api="client/v1")
            return
        except (MatrixError, *UNREACHABLE) as error:
            if isinstance(error, MatrixError) and error.code == "M_UNRECOGNIZED":
                return  # the ping is younger than some homeservers
            log.warning(
                "could not catch up with Matrix; check that it reaches the registration's url",
                error=repr(error),
            )
            await asyncio.sleep(pause := min(pause * 2, 60))


def _arrive(tx: Tx, event: Json) -> None:
    """Plain words take effect at once. What needs the homeserver's help waits for the intake."""
    person = matrix_links.account_of(tx, event["sender"])
    if event["type"] == "m.room.member" and event["content"]["membership"] == "join":
        _note_join(tx, event, person)
        return
    if not (person and person.is_person) or _is_known(tx, event["event_id"]):
        return
    room_id = event["room_id"]
    room, is_behind = tx.first(Room, matrix_id=room_id), tx.first(Arrival, waits=True, room=room_id)
    if not (room or is_behind or event["content"].get("membership") == "invite"):
        return
    is_slow = event["type"] in ("m.room.member", "m.room.encrypted")
    if is_behind or is_slow or reading.has_file(event["content"]):
        tx.add(Arrival(event["event_id"], room_id, reading.shallow(event), waits=True))
        tx.signal("matrix", room_id)
    else:
        take(tx, tx.add(Arrival(event["event_id"], room_id, None, waits=False)), event)


def _note_join(tx: Tx, event: Json, account: Account | None) -> None:
    """An outsider is removed from a room of ours, and ends a direct chat."""
    room = tx.first(Room, matrix_id=event["room_id"])
    is_member = room and account and account.name in room.members
    if room and not is_member and event["sender"] != directory.user_id(tx, SYSTEM):
        rooms.refresh(tx, room)


def _is_known(tx: Tx, event_id: str) -> bool:
    return bool(tx.first(Arrival, event_id=event_id) or tx.first(Message, matrix_id=event_id))


def speaker(tx: Tx, event: Json) -> tuple[Actor, Room] | None:
    """None unless a person said it in one of their rooms."""
    room = tx.first(Room, matrix_id=event["room_id"])
    person = matrix_links.account_of(tx, event["sender"])
    if room and person and person.is_person and person.name in room.members:
        return access.acting_alone(person), room
    return None


def take(
    tx: Tx, arrival: Arrival, event: Json, upload: Upload | None = None, problem: str = ""
) -> None:
    """What cannot be passed on is explained in the room."""
    tx.ensure(arrival, waits=False, event=None)
    if not (found := speaker(tx, event)):
        return
    actor, room = found
    if not problem:
        try:
            with tx.attempt():
                _act_on(tx, actor, room, event, upload)
            return
        except Exception as error:
            if space.is_full(error):
                raise
            problem = str(error) if isinstance(error, Refusal) else _logged(event)
    shown = text.storable(reading.typed_text(event["content"]))[:MAX_MESSAGE_CHARS]
    messages.post(tx, actor, room.id, shown or f"[{event['type']}]", matrix_id=event["event_id"])
    messages.notice(
        tx, room.id, phrase("No agent read that. {problem}", problem=problem), to=actor.name
    )


def _logged(event: Json) -> str:
    """Not raised, or the event would be offered again for ever, ahead of all later ones."""
    log.exception("could not take a Matrix event", event_id=event["event_id"])
    return phrase("The server met an error with this message; its log has the details.")


def _act_on(tx: Tx, actor: Actor, room: Room, event: Json, upload: Upload | None) -> None:
    said = event["content"]
    relation = reading.relation(said)

    def known(event_id: object) -> Message | None:
        is_id = isinstance(event_id, str) and event_id
        return tx.first(Message, matrix_id=event_id, room=room.id) if is_id else None

    if event["type"] == "m.room.member":
        if room.opened_by and said["membership"] == "leave":
            direct_chats.end(tx, room.id)
    elif event["type"] == "m.room.redaction":
        if (deleted := known(event.get("redacts") or said.get("redacts"))) and not deleted.task:
            kept = phrase(
                "That is deleted in Matrix only. Agents may have read it; the console keeps it."
            )
            messages.notice(tx, room.id, kept, to=actor.name)
    elif event["type"] == "m.reaction":
        if target := known(relation.target):
            reactions.react(tx, actor, target, relation.key, event["event_id"])
    elif event["type"] != "m.room.message":
        return
    elif relation.kind == "m.replace":
        if not (target := known(relation.target)):
            raise Invalid(phrase("It edits a message that never arrived here."))
        body, names = _words(tx, reading.replacement(said))
        corrections.edit(tx, actor, room.id, target.seq, body, mentions=names, in_matrix=True)
    else:
        body, names = _words(tx, said)
        replied, root = known(relation.reply), known(relation.thread)
        chat.say(
            tx,
            actor,
            room.id,
            body,
            reply_to=replied.seq if replied else None,
            thread=root.seq if root else None,
            upload=upload,
            mentions=names,
            matrix_id=event["event_id"],
            # Clients send each file by itself, and many cannot give it a caption.
            words_follow=not reading.is_voice(said),
        )


def _words(tx: Tx, said: Json) -> tuple[str, tuple[str, ...]]:
    """The text with each mention as `@name`, and those names."""
    user_ids = reading.mentioned_ids(said)[: chat.MAX_MENTIONS]
    names = {i: found.name for i in user_ids if (found := matrix_links.account_of(tx, i))}
    return text.storable(reading.with_names(said, names)), tuple(names.values())
