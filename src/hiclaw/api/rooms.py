"""Rooms, their messages, and the live stream of events."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import orjson
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from hiclaw.api.context import Books, Who, secret_of
from hiclaw.domain import access
from hiclaw.domain.errors import Unauthenticated
from hiclaw.domain.fields import Body, Text
from hiclaw.domain.markup import to_html
from hiclaw.domain.records import Json, Room
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.signals import Signal
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import audit
from hiclaw.operations.authority import credentials
from hiclaw.operations.messaging import chat, messages, rooms

router = APIRouter(tags=["rooms"])
KEEP_ALIVE_SECONDS = 20
Drafts = dict[tuple[str, str], str]  # by room and sender
Position = Annotated[int | None, Query(ge=0, le=1 << 62)]


class Said(Body):
    body: Text
    reply_to: Annotated[int, Field(ge=1, le=1 << 62)] | None = None
    thread: Annotated[int, Field(ge=1, le=1 << 62)] | None = None


@router.get("/rooms")
async def listing(actor: Who, ledger: Books) -> Json:
    """The caller's rooms."""
    found = await ledger.read(rooms.listing, actor)
    return {"rooms": found, "total": len(found)}


@router.get("/rooms/{room}/messages")
async def history(
    room: str,
    actor: Who,
    ledger: Books,
    limit: Annotated[int, Query(ge=1, le=1000)] = 500,
    before: Position = None,
    after: Position = None,
    html: bool = False,
) -> Json:
    """`{messages}`, oldest first. Besides `sender` and `body`, each has `replyTo`, `thread`,
    `editedAt`, `attachment` with its `url`, and `asks`: the id of what a notice asks a person to
    decide."""

    def read(tx: Tx) -> list[Json]:
        page = messages.history(tx, actor, room, limit, before, after)
        return list(map(_with_html, page)) if html else page

    return {"messages": await ledger.read(read)}


@router.post("/rooms/{room}/messages", status_code=201)
async def say(room: str, body: Said, actor: Who, ledger: Books) -> Json:
    """Says something, or runs a chat command."""
    return messages.view(
        await ledger.write(
            chat.say, actor, room, body.body, reply_to=body.reply_to, thread=body.thread
        )
    )


@router.get("/events")
async def events(
    _: Who,
    ledger: Books,
    request: Request,
    after: Position = None,
    html: bool = False,
    last_event_id: Annotated[int | None, Header(ge=0, le=1 << 62)] = None,
) -> Response:
    """Server-sent events that the caller may see. `Last-Event-ID` or `after` resumes without a gap.
    `draft` events carry replies as they are written."""
    position = last_event_id if last_event_id is not None else after
    if position is None:
        position = await ledger.read(audit.latest)
    return StreamingResponse(
        _follow(ledger, secret_of(request), position, html),
        media_type="text/event-stream",
        headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"},
    )


async def _follow(ledger: Ledger, secret: str, position: int, html: bool) -> AsyncIterator[bytes]:
    drafts: Drafts = {}
    woken = asyncio.Event()

    def on_signal(signal: Signal) -> None:
        if signal.topic == "draft":
            drafts[signal.key, orjson.loads(signal.detail)["sender"]] = signal.detail
        woken.set()

    def read(tx: Tx, after: int, drafted: Drafts) -> tuple[int, bytes, bool]:
        # Rights can change, and tokens be revoked, while a stream is open.
        actor = credentials.authenticate(tx, secret)
        reached, page = audit.following(tx, actor, after)
        frames = []
        for event in page:
            if html and "message" in event:
                event["message"] = _with_html(event["message"])
            frames.append(b"id: %d\ndata: %b\n\n" % (event["id"], orjson.dumps(event)))
        for (room, _), draft in drafted.items():
            if access.reads_room(actor, tx.one(Room, id=room)):
                frames.append(b"event: draft\ndata: %b\n\n" % draft.encode())
        return reached, b"".join(frames), reached < audit.latest(tx)

    yield b"retry: 1000\nid: %d\nevent: ready\ndata: {}\n\n" % position
    with ledger.signals.listening(on_signal, "event", "draft"), suppress(Unauthenticated):
        while True:
            woken.clear()
            drafted = dict(drafts)
            drafts.clear()
            position, frames, has_more = await ledger.read(read, position, drafted)
            if frames:
                yield frames
            if not has_more:
                try:
                    await asyncio.wait_for(woken.wait(), KEEP_ALIVE_SECONDS)
                except TimeoutError:
                    yield b": still here\n\n"


def _with_html(message: Json) -> Json:
    is_bare = message["attachment"] and message["attachment"]["name"] == message["body"]
    return message | {"html": "" if is_bare else to_html(message["body"])}
