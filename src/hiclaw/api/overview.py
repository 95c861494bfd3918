"""Attempts and their differences, the organisation's chart and Markdown."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query
from pydantic import Field

from hiclaw.api.context import Books, Who
from hiclaw.api.files import Prefix
from hiclaw.api.rooms import Position
from hiclaw.domain import access
from hiclaw.domain.fields import Body
from hiclaw.domain.markup import to_html
from hiclaw.domain.records import Json, Kind
from hiclaw.domain.specs import SPECS
from hiclaw.domain.text import storable
from hiclaw.gateway.egress import web_search
from hiclaw.operations.overview import attempts, organisation, task_log
from hiclaw.operations.staff import resource_views

router = APIRouter(tags=["overview"])
MAX_MARKDOWN_CHARS = 200_000
Number = Annotated[int, Path(ge=1, le=1 << 30)]
Since = Annotated[int | None, Query(ge=0, le=1 << 30)]


class Markdown(Body):
    text: Annotated[str, Field(max_length=MAX_MARKDOWN_CHARS)]


async def _window(
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    before: Position = None,
    after: Position = None,
) -> task_log.Window:
    return task_log.Window(limit, before, after)


Paged = Annotated[task_log.Window, Depends(_window)]


@router.get("/tasks/{task_id}/steps")
async def list_steps(task_id: str, window: Paged, actor: Who, ledger: Books) -> Json:
    """A page of its steps."""
    return {"steps": await ledger.read(task_log.steps, actor, task_id, window)}


@router.get("/tasks/{task_id}/events")
async def list_events(task_id: str, window: Paged, actor: Who, ledger: Books) -> Json:
    """A page of its events."""
    return {"events": await ledger.read(task_log.events, actor, task_id, window)}


@router.get("/tasks/{task_id}/attempts")
async def list_attempts(task_id: str, actor: Who, ledger: Books) -> Json:
    """Each hand-in with its `outcome`, `checkOutput` and review `note`."""
    return {"attempts": await ledger.read(attempts.listing, actor, task_id)}


@router.get("/tasks/{task_id}/attempts/{number}/changes")
async def changed_files(
    task_id: str,
    number: Number,
    actor: Who,
    ledger: Books,
    since: Since = None,
    path: Prefix = "",
) -> Json:
    """The files that differ from attempt `since`: the one before by default, or 0 for an empty
    folder. With `path`, that file's unified diff."""
    compared = (actor, task_id, number - 1 if since is None else since, number)
    if not path:
        return await ledger.read(attempts.changes, *compared)
    sides = await ledger.read(attempts.sides, *compared, path)
    return await asyncio.to_thread(attempts.difference, ledger.bodies, sides)


@router.get("/organisation")
async def chart(actor: Who, ledger: Books, agent: str = "", team: str = "") -> Json:
    """Agents with their present task, Teams and people. `agent` or `team` narrows the agents."""
    return await ledger.read(organisation.chart, actor, agent, team)


@router.get("/machines")
async def list_machines(actor: Who, ledger: Books) -> Json:
    """Admin only. Remote Workers' machines."""
    return {"machines": await ledger.read(organisation.machines, actor)}


@router.get("/web-search")
async def search_provider(actor: Who, ledger: Books) -> Json:
    """Admin only. The search provider."""
    access.require_admin(actor, "see the search provider")
    settings = ledger.settings
    return {"provider": settings.search_provider if web_search.is_set_up(settings) else None}


@router.post("/markdown")
async def render(body: Markdown, _: Who) -> Json:
    """Renders up to 200,000 characters as sanitised `{html}`."""
    return {"html": await asyncio.to_thread(to_html, storable(body.text))}


def _add_edit_route(kind: Kind) -> None:
    @router.patch(f"/{kind.lower()}s/{{name}}", name=f"edit_{kind.lower()}")
    async def edit(
        name: str, body: Json, actor: Who, ledger: Books, generation: int | None = None
    ) -> Json:
        """Admin only. Each field given replaces the stored one, and null removes it. It works on a
        Team's inline member, and a member dropped from a Team stays as a Worker. With `generation`,
        a resource that has changed since gets 409."""
        await ledger.write(organisation.edit, actor, kind, name, body, generation)
        return await ledger.read(resource_views.get, actor, kind, name)


for _kind in SPECS:
    _add_edit_route(_kind)
