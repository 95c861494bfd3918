"""Worker packages and templates."""

import asyncio
from typing import Annotated, BinaryIO

from fastapi import APIRouter, Query, Request, Response
from starlette.datastructures import UploadFile

from hiclaw.api.context import Books, Who
from hiclaw.api.downloads import download_headers
from hiclaw.domain import access
from hiclaw.domain.errors import Invalid
from hiclaw.domain.manifests import Metadata
from hiclaw.domain.records import Json
from hiclaw.files.bulky import one_at_a_time
from hiclaw.files.store import digest
from hiclaw.files.unzip import MAX_ARCHIVE_BYTES, write_archive
from hiclaw.operations.library import package_exports, package_imports, templates
from hiclaw.registries.templates import search

router = APIRouter(tags=["packages"])


@router.post("/packages", max_body_size=MAX_ARCHIVE_BYTES + (64 << 10))
async def upload(
    request: Request,
    actor: Who,
    ledger: Books,
    dry_run: Annotated[bool, Query(alias="dryRun")] = False,
) -> Json:
    """A multipart form with `name` and `file`. Gives `{packageUri, suggestedName}`. A package that
    could not be used is refused, and `dryRun` only checks it."""
    package_imports.require_uploader(actor)
    async with request.form(max_files=1, max_fields=10) as form:
        if not isinstance(file := form.get("file"), UploadFile):
            raise Invalid("Send a multipart form with `name`, and the ZIP as `file`.")
        name = Metadata.parse({"name": form.get("name")}).name
        content, suggested = await one_at_a_time(_examined, file.file)
    if not dry_run:
        body = await asyncio.to_thread(ledger.bodies.put, content)
        await ledger.write(package_imports.upload, actor, name, body)
    key = package_imports.upload_key(name, digest(content))
    return {"packageUri": f"oss://{key}", "suggestedName": suggested}


def _examined(file: BinaryIO) -> tuple[bytes, str | None]:
    package, _ = package_imports.examine(content := file.read())
    return content, package.suggested_name


@router.get("/workers/{name}/package")
async def status(name: str, actor: Who, ledger: Books) -> Json:
    """`{state, message}`. `state` is `none`, `fetching`, `ready` or `failed`."""
    return await ledger.read(package_imports.status, actor, name)


@router.get("/workers/{name}/export")
async def export(name: str, actor: Who, ledger: Books) -> Response:
    """Admin only. The ZIP. `X-HiClaw-Left-Out` names the fields that it does not carry."""
    found = await ledger.read(package_exports.gather, actor, name)
    content = await asyncio.to_thread(write_archive, found.entries)
    await asyncio.to_thread(package_imports.examine, content)  # refuse what would not import
    await ledger.write(package_exports.record, actor, name)
    headers = download_headers(f"{name}.zip") | {"X-HiClaw-Left-Out": ", ".join(found.left_out)}
    return Response(content, media_type="application/zip", headers=headers)


@router.get("/templates")
async def find(actor: Who, ledger: Books, q: Annotated[str, Query(max_length=200)] = "") -> Json:
    """`{templates, total, message}`. `message` says why the registry gave nothing."""
    access.require_governing(actor, "search templates")
    return await search(ledger.settings, q)


@router.post("/templates/apply", status_code=201)
async def hire(body: templates.Hire, actor: Who, ledger: Books) -> Json:
    """Hires a ready Team, or a Worker of the registry."""
    made = await ledger.write(templates.hire, actor, body)
    return {"kind": made.kind, "name": made.name, "message": "; ".join(made.notes)}
