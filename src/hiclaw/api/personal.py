"""A person's inbox, read marks and search."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from hiclaw.api.context import Books, Who
from hiclaw.api.rooms import Position
from hiclaw.control import message_index
from hiclaw.domain.fields import Body
from hiclaw.domain.records import Json
from hiclaw.operations.personal import inbox, replying, search, unread

router = APIRouter(tags=["rooms"])
INDEXING_SECONDS = 1


class Read(Body):
    message: Annotated[int, Field(ge=0, le=1 << 62)]


@router.get("/me/inbox")
async def waiting(actor: Who, ledger: Books) -> Json:
    """`{approvals, plans, tasks, total}` that wait on the caller."""
    return await ledger.read(inbox.waiting, actor)


@router.get("/me/unread")
async def unread_counts(actor: Who, ledger: Books) -> Json:
    """Unread counts."""
    return {"rooms": await ledger.read(unread.counts, actor)}


@router.delete("/me/unread", status_code=204)
async def mark_all_read(actor: Who, ledger: Books) -> None:
    """Marks all rooms as read."""
    await ledger.write(unread.mark_all, actor)


@router.put("/rooms/{room}/read", status_code=204)
async def mark_read(room: str, body: Read, actor: Who, ledger: Books) -> None:
    """Marks the room as read up to a message."""
    await ledger.write(unread.mark, actor, room, body.message)


@router.get("/rooms/{room}/replying")
async def who_is_replying(room: str, actor: Who, ledger: Books) -> Json:
    """The agents that are working on an answer there."""
    return {"agents": await ledger.read(replying.agents, actor, room)}


@router.get("/messages")
async def search_messages(
    actor: Who,
    ledger: Books,
    q: Annotated[str, Query(max_length=500)],
    room: str | None = None,
    limit: Annotated[int, Query(ge=1, le=100)] = 30,
    before: Position = None,
) -> Json:
    """Searches messages. `before` takes the last page's `next`. With `indexing`, newer messages may
    be missing from the answer."""
    is_whole = await message_index.catch_up(ledger, INDEXING_SECONDS)
    found = await ledger.read(search.find, actor, q, room, limit, before)
    return found | {"indexing": not is_whole}
