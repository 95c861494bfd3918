"""Files, edits, threads and reactions in rooms."""

from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Request

from hiclaw.api.context import Books, RepeatKey, Who, caller
from hiclaw.control import uploads
from hiclaw.domain.fields import Body, Text
from hiclaw.domain.records import Json
from hiclaw.operations.messaging import attachments, chat, corrections, messages

router = APIRouter(tags=["rooms"])
MessageId = Annotated[int, Path(ge=1, le=1 << 62)]


class Corrected(Body):
    body: Text


# The route's own limit is the one that answers, since its message names the cause.
@router.post("/rooms/{room}/files", status_code=201, max_body_size=1 << 62)
async def send_file(
    room: str,
    request: Request,
    actor: Who,
    ledger: Books,
    name: str,
    body: str = "",
    reply_to: Annotated[int | None, Query(alias="replyTo", ge=1, le=1 << 62)] = None,
    thread: Annotated[int | None, Query(ge=1, le=1 << 62)] = None,
    more: bool = False,
    content_length: Annotated[int, Header(include_in_schema=False)] = 0,
    key: RepeatKey = None,
) -> Json:
    """The request's body is the file. `body` is what the message says with it. With `more`, an
    agent in a chat waits for the rest of the message. Takes an `Idempotency-Key`."""
    await ledger.read(attachments.admit, actor, room, name, content_length)
    upload = await uploads.keep(ledger.bodies, name, request.stream())
    actor = await caller(request)  # a long upload may outlast the caller's rights
    said = await ledger.write(chat.say_once, actor, key, room, body, reply_to, thread, upload, more)
    return messages.view(said)


@router.get("/rooms/{room}/messages/{message}")
async def one(room: str, message: MessageId, actor: Who, ledger: Books) -> Json:
    """One message."""
    return messages.view(await ledger.read(messages.readable, actor, room, message))


@router.get("/rooms/{room}/messages/{message}/thread")
async def thread(
    room: str,
    message: MessageId,
    actor: Who,
    ledger: Books,
    after: Annotated[int, Query(ge=0, le=1 << 62)] = 0,
) -> Json:
    """Its thread, 500 messages at a time."""
    return {"messages": await ledger.read(messages.thread, actor, room, message, after)}


@router.patch("/rooms/{room}/messages/{message}")
async def edit(room: str, message: MessageId, body: Corrected, actor: Who, ledger: Books) -> Json:
    """Edits a message of the caller's."""
    return messages.view(await ledger.write(corrections.edit, actor, room, message, body.body))


@router.delete("/rooms/{room}/messages/{message}/file")
async def delete_file(room: str, message: MessageId, actor: Who, ledger: Books) -> Json:
    """Deletes its file."""
    return messages.view(await ledger.write(corrections.delete_file, actor, room, message))
