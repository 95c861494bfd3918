"""An agent's memory, as far as the caller may read it."""

from fastapi import APIRouter, Request

from hiclaw.api.context import Books, Who
from hiclaw.domain.records import Json
from hiclaw.operations.remembering import memory_search
from hiclaw.operations.remembering.memory_search import Day, Search

router = APIRouter(tags=["memory"])


@router.get("/memory/{agent}/search")
async def search_memory(agent: str, request: Request, actor: Who, ledger: Books) -> Json:
    """`{results: [{key, line, text}]}`, best first, at most 50. Takes `query`, `limit` and
    `person`."""
    wanted = Search.parse(dict(request.query_params))
    return await ledger.read(memory_search.search, actor, agent, wanted)


@router.get("/memory/{agent}/notes")
async def daily_notes(agent: str, request: Request, actor: Who, ledger: Books) -> Json:
    """`{day, notes: [{key, text}], outcomes, tasks}`: the last 500 outcomes, and how many there
    are. Takes `day` and `person`."""
    wanted = Day.parse(dict(request.query_params))
    return await ledger.read(memory_search.notes_of_day, actor, agent, wanted)
