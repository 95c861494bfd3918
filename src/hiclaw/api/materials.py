"""Host folders, uploads, knowledge and the package cache."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request

from hiclaw.agents import knowledge
from hiclaw.api.context import Books, Parts, Who
from hiclaw.domain import access, keys
from hiclaw.domain.records import Json
from hiclaw.domain.shares import Audience, ShareRequest, WriteBack
from hiclaw.operations.materials import knowledge_limits, shares, uploads, write_back
from hiclaw.operations.materials.knowledge_search import Search

router = APIRouter(tags=["materials"])


@router.get("/shares")
async def list_shares(actor: Who, ledger: Books) -> Json:
    """`{shares, total}`."""
    found = await ledger.read(shares.listing, actor)
    return {"shares": found, "total": len(found)}


@router.post("/shares", status_code=201)
async def add_share(body: ShareRequest, actor: Who, ledger: Books) -> Json:
    """Admin only. Shares a folder of the server's machine."""
    return await ledger.write(shares.add, actor, body)


@router.delete("/shares/{name}", status_code=204)
async def remove_share(name: str, actor: Who, ledger: Books) -> None:
    """Admin only. Ends the sharing."""
    await ledger.write(shares.remove, actor, name)


@router.get("/shares/{name}/diff")
async def diff(name: str, query: Annotated[WriteBack, Query()], actor: Who, ledger: Books) -> Json:
    """`{changes, diff, digest}`: what writing the task's files back would change."""
    return await ledger.read(write_back.preview, actor, name, query)


@router.post("/shares/{name}/write-back")
async def write(name: str, body: WriteBack, actor: Who, ledger: Books) -> Json:
    """Writes the changes whose `digest` is given."""
    return await ledger.write(write_back.write, actor, name, body)


@router.get("/approvals/{approval_id}/diff")
async def diff_of_approval(approval_id: str, actor: Who, ledger: Books) -> Json:
    """Admin only. The whole diff of a write-back that waits."""
    return await ledger.read(write_back.preview_approval, actor, approval_id)


@router.post("/uploads", status_code=201, max_body_size=keys.MAX_FILE_BYTES)
async def upload(
    request: Request,
    actor: Who,
    ledger: Books,
    content_length: Annotated[int, Header(include_in_schema=False)] = 0,
) -> Json:
    """The body is a file. Gives `{hash, size}`. For a day, its sender can name it in a new task's
    `uploads`, as `{path, hash, executable}`."""
    await ledger.read(uploads.require_room, actor, content_length)
    body = await ledger.bodies.put_stream(request.stream())
    return await ledger.write(uploads.record, actor, body)


@router.get("/knowledge/search")
async def search(query: Annotated[Search, Query()], actor: Who, ledger: Books) -> Json:
    """`{results: [{key, place, text}], pending, unread}`."""
    return await knowledge.search(ledger, actor, query)


@router.get("/knowledge/limits")
async def list_limits(actor: Who, ledger: Books) -> Json:
    """Admin only. The limited folders."""
    found = await ledger.read(knowledge_limits.listing, actor)
    return {"limits": found, "total": len(found)}


@router.put("/knowledge/limits/{folder:path}")
async def limit(folder: str, body: Audience, actor: Who, ledger: Books) -> Json:
    """Admin only. Names who may read it."""
    return await ledger.write(knowledge_limits.limit, actor, folder, body)


@router.delete("/knowledge/limits/{folder:path}", status_code=204)
async def lift(folder: str, actor: Who, ledger: Books) -> None:
    """Admin only. Opens it to everyone."""
    await ledger.write(knowledge_limits.lift, actor, folder)


@router.get("/package-cache")
async def cache_status(actor: Who, parts: Parts) -> Json:
    """Admin only. Files, bytes, and the hits and downloads since the start."""
    access.require_admin(actor, "see the package cache")
    return parts.egress.cache.status()


@router.delete("/package-cache", status_code=204)
async def clear_cache(actor: Who, parts: Parts) -> None:
    """Admin only. Empties this server's cache."""
    access.require_admin(actor, "clear the package cache")
    parts.egress.cache.clear()
