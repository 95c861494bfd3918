"""What people write in Matrix, taken into the ledger once."""

import asyncio

import aiohttp
import orjson
import structlog

from hiclaw.domain import access
from hiclaw.domain.chat import MAX_MESSAGE_CHARS
from hiclaw.domain.errors import Refusal
from hiclaw.domain.records import SYSTEM, Account, Json, Message, Room, Setting
from hiclaw.domain.text import one_line, storable
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx
from hiclaw.matrix import content
from hiclaw.matrix.client import MatrixClient, MatrixError
from hiclaw.matrix.outbox import SERVER_NAME
from hiclaw.matrix.synapse import SERVICE_ID
from hiclaw.operations import chat, directory, messages, switches

log = structlog.get_logger()
_TYPES = ["m.room.message", "m.room.encrypted"]
_NOTHING: Json = {"types": []}
_RECENT_MESSAGES = {
    "presence": _NOTHING,
    "account_data": _NOTHING,
    "room": {
        "timeline": {"limit": 100, "types": _TYPES},
        "state": _NOTHING,
        "ephemeral": _NOTHING,
        "account_data": _NOTHING,
    },
}


async def receive(ledger: Ledger, events: list[Json]) -> None:
    """Returns once the events are on disk. Our own echoes cost no write."""
    theirs = [
        event
        for event in events
        if event.get("type") in _TYPES and event["content"] and content.MARK not in event["content"]
    ]
    await asyncio.gather(*(ledger.write(_take, event) for event in theirs))


async def catch_up(ledger: Ledger, client: MatrixClient) -> None:
    """Fetch what a homeserver that was killed had stored, but not yet queued for us."""
    while True:
        try:
            await client.ensure_user(SYSTEM, SERVER_NAME)
            stored = await ledger.read(lambda tx: tx.first(Setting, name="matrix-sync"))
            query = {"timeout": "0", "filter": orjson.dumps(_RECENT_MESSAGES).decode()}
            answer = await client.call(
                "GET", "sync", query=query | (stored.value if stored else {})
            )
            for room_id, room in answer.get("rooms", {}).get("join", {}).items():
                events = room["timeline"]["events"]
                await receive(ledger, [event | {"room_id": room_id} for event in events])
            await ledger.write(switches.store, "matrix-sync", {"since": answer["next_batch"]})
            # This ends the homeserver's back-off, if it had found us down.
            ping = ("appservice", SERVICE_ID, "ping")
            await client.call("POST", *ping, user=None, body={}, api="client/v1")
            return
        except (MatrixError, aiohttp.ClientError, TimeoutError) as error:
            log.warning("could not catch up with Matrix", error=repr(error))
            await asyncio.sleep(2)


def _take(tx: Tx, event: Json) -> None:
    room = tx.first(Room, matrix_id=event["room_id"])
    handle, _, domain = event["sender"].removeprefix("@").partition(":")
    person = tx.first(Account, handle=handle) if domain == directory.matrix_domain(tx) else None
    if not (room and person and person.is_person and person.name in room.members):
        return
    if tx.first(Message, matrix_id=event["event_id"]):
        return
    actor, said = access.acting_alone(person), event["content"]
    body, problem = storable(content.typed_text(said)), _unreadable(event)
    if not problem:
        replied_id = content.replied_event(said)
        replied = tx.first(Message, matrix_id=replied_id, room=room.id) if replied_id else None
        try:
            with tx.attempt():
                chat.say(
                    tx,
                    actor,
                    room.id,
                    body,
                    reply_to=replied.seq if replied else None,
                    mentions=tuple(content.mentioned_ids(said)),
                    matrix_id=event["event_id"],
                )
            return
        except Refusal as refusal:
            problem = str(refusal)
        except Exception:
            # The homeserver would offer it again for ever, ahead of all later events.
            log.exception("could not take a Matrix event", event_id=event["event_id"])
            problem = "The server met an error with this message; its log has the details."
    shown = body[:MAX_MESSAGE_CHARS] or one_line(f"[{event['type']}]")
    messages.post(tx, actor, room.id, shown, matrix_id=event["event_id"])
    messages.notice(tx, room.id, f"No agent read that. {problem}", to=person.name)


def _unreadable(event: Json) -> str:
    if event["type"] == "m.room.encrypted":
        return "Encrypted messages cannot be read here."
    if content.is_edit(event["content"]):
        return "Edits are not passed on; send the correction as a new message."
    if event["content"].get("msgtype") not in ("m.text", "m.notice", "m.emote"):
        return "Attachments are not passed on; paste the text, or use the files API."
    return ""
