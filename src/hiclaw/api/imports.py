"""Taking in what `hiclaw import` has read."""

from fastapi import APIRouter, Request

from hiclaw.api.context import Books, Who
from hiclaw.domain import keys
from hiclaw.domain.imports import Batch
from hiclaw.domain.records import Json
from hiclaw.operations.staff import imports

router = APIRouter(prefix="/imports", tags=["imports"])


@router.post("", max_body_size=128 << 20)
async def take(batch: Batch, actor: Who, ledger: Books) -> Json:
    """Admin only. Adds what is not there yet. A dry run needs no bodies."""
    imports.require_importer(actor)
    if batch.bodies and not batch.dry_run:
        await ledger.bodies.put_many(batch.bodies)
    sizes = {f.hash: 0 if batch.dry_run else await ledger.bodies.size(f.hash) for f in batch.files}
    return {"outcomes": await ledger.write(imports.take, actor, batch, sizes)}


@router.post("/bodies", status_code=201, max_body_size=keys.MAX_FILE_BYTES)
async def store_body(request: Request, actor: Who, ledger: Books) -> Json:
    """Admin only. The body is a file. For an hour, a batch's file can name the hash."""
    imports.require_importer(actor)
    return {"hash": (await ledger.bodies.put_stream(request.stream())).hash}
