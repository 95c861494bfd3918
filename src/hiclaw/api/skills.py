"""The skills that an agent has."""

from fastapi import APIRouter

from hiclaw.api.context import Books, Who
from hiclaw.domain.records import Json
from hiclaw.operations.library import skills

router = APIRouter(tags=["skills"])


@router.get("/skills")
async def listing(actor: Who, ledger: Books, agent: str = "") -> Json:
    """`{agent, skills: [{name, description, assignWhen, scope, folder}], total, problems}`, for
    those who reach the agent."""
    return await ledger.read(skills.listing, actor, agent)
