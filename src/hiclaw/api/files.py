"""The file store."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import orjson
from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from hiclaw.api import intake
from hiclaw.api.context import (
    Books,
    Who,
    bearer_token,
    caller,
    ledger_of,
    sandbox_caller,
    session_cookie,
)
from hiclaw.api.downloads import download
from hiclaw.domain import keys
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Refusal, TooLarge
from hiclaw.domain.records import Json
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.signals import Signal
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.overview import folders
from hiclaw.operations.storage import file_access, file_leases, file_rights, file_tokens
from hiclaw.operations.work import projects

router = APIRouter(tags=["files"])
MAX_PLAN_BYTES = 2 << 20
MOST_CHANGES_NAMED = 200
KEEP_ALIVE_SECONDS = 45


async def _user(request: Request) -> Actor:
    token = bearer_token(request)
    # A sandbox has the rights of its own turn, whatever token it has come by.
    if token.startswith(file_tokens.PREFIX) and not sandbox_caller(request):
        return await (await ledger_of(request)).read(file_tokens.authenticate, token)
    return await caller(request)


User = Annotated[Actor, Depends(_user)]
Version = Annotated[int | None, Query(ge=1, le=1 << 62)]
Prefix = Annotated[str, Query(max_length=keys.MAX_KEY_BYTES)]
PageSize = Annotated[int, Field(ge=1, le=10_000)]
Condition = Annotated[str | None, Header()]


@router.get("/files")
async def listing(
    actor: User,
    ledger: Books,
    prefix: Prefix = "",
    deleted: bool = False,
    limit: PageSize | None = None,
    after: Prefix = "",
) -> Json:
    """`{files: [{key, size, hash, version, executable, author, at}], total}`. A deleted file has no
    `hash`. With `limit` or `after`, one page, which `total` counts and whose `next` is the
    following page's `after`."""
    if limit or after:
        return await ledger.read(folders.files_page, actor, prefix, deleted, after, limit or 1000)
    found = await ledger.read(file_access.listing, actor, prefix, deleted)
    return {"files": found, "total": len(found)}


@router.get("/folders")
async def folder_entries(
    actor: User, ledger: Books, prefix: Prefix = "", after: Prefix = "", limit: PageSize = 200
) -> Json:
    """What lies directly in a folder. `next` is the following page's `after`."""
    return await ledger.read(folders.entries, actor, prefix, after, limit)


@router.get("/files/{key:path}")
async def get(key: str, actor: User, ledger: Books, version: Version = None) -> Response:
    """The bytes, with `ETag` and `X-HiClaw-Executable`."""
    file = await ledger.read(file_access.fetch, actor, key, version)
    response = download(ledger.bodies, key, file)
    response.headers["X-HiClaw-Executable"] = str(file.executable).lower()
    return response


@router.put("/files/{key:path}", max_body_size=keys.MAX_FILE_BYTES)
async def put(
    key: str,
    request: Request,
    actor: User,
    ledger: Books,
    executable: bool | None = None,
    would_fit: Annotated[int | None, Query(alias="wouldFit", ge=0)] = None,
    content_length: Annotated[int, Header(include_in_schema=False)] = 0,
    if_match: Condition = None,
    if_none_match: Condition = None,
) -> Json:
    """The body is the file. With `If-Match` and an earlier `ETag`, or `If-None-Match: *`, a stale
    write gets 409. `wouldFit`, in bytes, only checks."""
    if project := keys.planned_project(key):
        if would_fit is None:
            intake.count_text(request, actor)
            await ledger.write(_edit_plan, actor, key, project, await _plan(request))
        return {"key": key}
    expected = file_access.NO_FILE if if_none_match == "*" else _hash_in(if_match)
    upload = file_access.Upload(key, would_fit or content_length, expected)
    if upload.size > keys.MAX_FILE_BYTES:
        raise TooLarge(f"A file has at most {keys.MAX_FILE_BYTES >> 20} MiB.")
    await ledger.read(file_access.admit, actor, upload)
    if would_fit is not None:
        return {"key": key}
    body = await ledger.bodies.put_stream(request.stream())
    # A long upload may outlast the caller's rights.
    actor = await _user(request)
    return await ledger.write(file_access.store, actor, key, body, expected, executable)


@router.delete("/files/{key:path}", status_code=204)
async def delete(key: str, actor: User, ledger: Books, if_match: Condition = None) -> None:
    """Deletes the file. Its versions stay."""
    await ledger.write(file_access.delete, actor, key, _hash_in(if_match))


@router.get("/file-history/{key:path}")
async def history(key: str, actor: User, ledger: Books, before: Version = None) -> Json:
    """`{versions}`."""
    return {"versions": await ledger.read(file_access.history, actor, key, before)}


@router.get("/file-usage")
async def usage(actor: User, ledger: Books, prefix: Prefix = "") -> Json:
    """`{folders: [{folder, size, files, quota}]}`."""
    return {"folders": await ledger.read(file_access.usage, actor, prefix)}


@router.get("/file-changes", dependencies=[Depends(_user)])
async def changes(request: Request, ledger: Books, prefix: Prefix = "") -> Response:
    """Server-sent events, each a list of the keys or folders to look at again."""
    return StreamingResponse(
        _follow(request, ledger, prefix),
        media_type="text/event-stream",
        headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"},
    )


@router.get("/file-leases")
async def leases(actor: User, ledger: Books) -> Json:
    """The leases on files and folders."""
    return {"leases": await ledger.read(file_leases.listing, actor)}


@router.post("/file-leases")
async def take_lease(body: file_leases.LeaseRequest, actor: User, ledger: Books) -> Json:
    """Takes or renews a lease."""
    return await ledger.write(file_leases.take, actor, body)


@router.delete("/file-leases/{prefix:path}", status_code=204)
async def release_lease(prefix: str, actor: User, ledger: Books) -> None:
    """Releases a lease."""
    await ledger.write(file_leases.release, actor, prefix)


@router.post("/credentials/sts")
async def files_token(
    request: Request, actor: Who, ledger: Books, body: file_tokens.TokenRequest | None = None
) -> Json:
    """A token for the file routes alone: `{security_token, expiration, expires_in_sec, endpoint}`.
    It lasts 900 seconds unless given, and 3,600 at most."""
    asked = body or file_tokens.TokenRequest()
    secret = bearer_token(request) or request.cookies.get(session_cookie(request), "")
    return await ledger.write(file_tokens.issue, actor, asked, secret)


async def _follow(request: Request, ledger: Ledger, prefix: str) -> AsyncIterator[bytes]:
    changed: set[str] = set()
    woken = asyncio.Event()

    def on_signal(signal: Signal) -> None:
        is_relevant = signal.key.startswith(prefix) or prefix.startswith(signal.key)
        if is_relevant and len(changed) <= MOST_CHANGES_NAMED:
            changed.add(signal.key)
            woken.set()

    with ledger.signals.listening(on_signal, "files"), suppress(Refusal):
        named = [prefix]  # the first event covers whatever happened before the stream began
        while True:
            yield b"data: %b\n\n" % orjson.dumps(named) if named else b": still here\n\n"
            with suppress(TimeoutError):
                await asyncio.wait_for(woken.wait(), KEEP_ALIVE_SECONDS)
            batch = set(changed)
            changed.clear()
            woken.clear()
            # Rights can change, and tokens be revoked, while a stream is open.
            named = await ledger.read(file_access.visible_among, await _user(request), batch)
            if len(batch) > MOST_CHANGES_NAMED:
                named = [prefix]


def _hash_in(etag: str | None) -> str | None:
    return etag.removeprefix("W/").strip('"') if etag else None


def _edit_plan(tx: Tx, actor: Actor, key: str, project: str, content: bytes) -> None:
    if file_rights.right_to(tx, actor, key) != "none":
        file_leases.require_free(tx, actor.name, key)
    projects.edit_plan(tx, actor, project, content)


async def _plan(request: Request) -> bytes:
    content = b""
    async for chunk in request.stream():
        content += chunk
        if len(content) > MAX_PLAN_BYTES:
            raise TooLarge(f"plan.md has at most {MAX_PLAN_BYTES >> 20} MiB.")
    return content
