"""The file store."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response

from hiclaw.api.context import Books, Who
from hiclaw.api.downloads import download
from hiclaw.domain import keys
from hiclaw.domain.errors import TooLarge
from hiclaw.domain.records import Json
from hiclaw.operations import file_access, projects

router = APIRouter(prefix="/files", tags=["files"])
MAX_PLAN_BYTES = 2 << 20


@router.get("")
async def listing(actor: Who, ledger: Books, prefix: str = "") -> Json:
    found = await ledger.read(file_access.listing, actor, prefix)
    return {"files": found, "total": len(found)}


@router.get("/{key:path}")
async def get(
    key: str,
    actor: Who,
    ledger: Books,
    version: Annotated[int | None, Query(ge=1, le=1 << 62)] = None,
) -> Response:
    return download(ledger.bodies, key, await ledger.read(file_access.fetch, actor, key, version))


@router.put("/{key:path}", max_body_size=keys.MAX_FILE_BYTES)
async def put(
    key: str,
    request: Request,
    actor: Who,
    ledger: Books,
    if_match: Annotated[str | None, Header()] = None,
) -> Json:
    """With `If-Match` and an earlier `ETag`, the write is refused if the file changed since."""
    in_project = keys.split_owner(key, keys.PROJECTS)
    if in_project and in_project[1] == "plan.md":
        await ledger.write(projects.edit_plan, actor, in_project[0], await _plan(request))
        return {"key": key}
    await ledger.read(file_access.require_writable, actor, key)
    body = await ledger.bodies.put_stream(request.stream())
    return await ledger.write(file_access.store, actor, key, body, if_match and if_match.strip('"'))


@router.delete("/{key:path}", status_code=204)
async def delete(key: str, actor: Who, ledger: Books) -> None:
    await ledger.write(file_access.delete, actor, key)


async def _plan(request: Request) -> bytes:
    content = b""
    async for chunk in request.stream():
        content += chunk
        if len(content) > MAX_PLAN_BYTES:
            raise TooLarge(f"plan.md has at most {MAX_PLAN_BYTES >> 20} MiB.")
    return content
