"""The runtimes that this server can run."""

from fastapi import APIRouter

from hiclaw.api.context import Books, Who
from hiclaw.domain.records import Json
from hiclaw.operations.runtimes import catalogue

router = APIRouter(prefix="/runtimes", tags=["runtimes"])


@router.get("")
async def list_runtimes(actor: Who, ledger: Books) -> Json:
    """Admin only. `{runtimes: [{name, version, state, about}], total}`."""
    return await ledger.read(catalogue.listing, actor)


@router.post("/refresh")
async def refresh(actor: Who, ledger: Books) -> Json:
    """Admin only. Reads the profiles and installs again, and starts the agents that waited."""
    return await ledger.write(catalogue.refresh, actor)
