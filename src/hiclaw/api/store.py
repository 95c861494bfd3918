"""Collecting unreferenced bodies, and holding that off."""

from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import Field

from hiclaw.api.context import Books, Who
from hiclaw.control import collector
from hiclaw.domain.fields import Body
from hiclaw.domain.records import Json
from hiclaw.operations.storage import collection

router = APIRouter(prefix="/store", tags=["store"])
HoldName = Annotated[str, Path(pattern=r"^[A-Za-z0-9_.-]{1,63}$")]


class Hold(Body):
    minutes: Annotated[int, Field(ge=1, le=7 * 24 * 60)] = 360


@router.post("/collect")
async def collect(
    actor: Who, ledger: Books, dry_run: Annotated[bool, Query(alias="dryRun")] = False
) -> Json:
    """Admin only. Removes the bodies that nothing refers to and that are over an hour old. Gives
    `{removed, bytes, kept, versionsForgotten}`."""
    return await collector.collect(ledger, actor, dry_run)


@router.put("/holds/{name}")
async def hold(name: HoldName, body: Hold, actor: Who, ledger: Books) -> Json:
    """Admin only. No body is removed from this answer on, until the hold is released or ends."""
    return await collector.hold(ledger, actor, name, body.minutes)


@router.delete("/holds/{name}", status_code=204)
async def release(name: HoldName, actor: Who, ledger: Books) -> None:
    """Admin only. Ends that hold."""
    await ledger.write(collection.release, actor, name)
