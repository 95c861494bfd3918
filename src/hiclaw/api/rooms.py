"""Rooms and their messages."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from hiclaw.api.context import Books, RepeatKey, Who
from hiclaw.domain.fields import Body, Text
from hiclaw.domain.markup import to_html
from hiclaw.domain.records import Json
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.messaging import chat, messages, rooms

router = APIRouter(tags=["rooms"])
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
        return list(map(with_html, page)) if html else page

    return {"messages": await ledger.read(read)}


@router.post("/rooms/{room}/messages", status_code=201)
async def say(room: str, body: Said, actor: Who, ledger: Books, key: RepeatKey = None) -> Json:
    """Says something, or runs a chat command. Takes an `Idempotency-Key`."""
    return messages.view(
        await ledger.write(chat.say_once, actor, key, room, body.body, body.reply_to, body.thread)
    )


def with_html(message: Json) -> Json:
    is_bare = message["attachment"] and message["attachment"]["name"] == message["body"]
    return message | {"html": "" if is_bare else to_html(message["body"])}
