"""The live stream of events, and of replies that are still being written."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import orjson
from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import StreamingResponse

from hiclaw.api.context import Books, Who, secret_of
from hiclaw.api.rooms import Position, with_html
from hiclaw.domain import access
from hiclaw.domain.errors import Unauthenticated
from hiclaw.domain.records import Room
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.signals import Signal
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import audit
from hiclaw.operations.authority import credentials

router = APIRouter(tags=["rooms"])

KEEP_ALIVE_SECONDS = 20
Drafts = dict[tuple[str, str], str]  # by room and sender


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
                event["message"] = with_html(event["message"])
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
