"""The system as a whole: status, switches, the provider, keys, approvals and the audit log."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from pydantic import Field

from hiclaw.api.context import Books, Parts, Who
from hiclaw.api.rooms import Position
from hiclaw.api.tasks import Note
from hiclaw.domain import access
from hiclaw.domain.fields import Body, Handle, Line, Text
from hiclaw.domain.records import Json
from hiclaw.gateway.provider import PRESETS
from hiclaw.operations import approvals, audit, credentials, system
from hiclaw.operations.resource_views import VERSION

router = APIRouter(tags=["system"])


class ProviderChoice(Body):
    base_url: Text
    model: Line = ""
    api_key: Annotated[str, Field(max_length=8192)] | None = None


class Switch(Body):
    on: bool


class Consumer(Body):
    name: Handle


@router.get("/status")
async def status(_: Who, parts: Parts) -> Json:
    settings = parts.ledger.settings
    return await parts.ledger.read(system.status) | {
        "matrixReady": parts.homeserver.serving.is_set(),
        "matrixDomain": parts.homeserver.domain,
        "url": settings.url,
        "banner": settings.banner,
    }


@router.get("/version")
async def version(_: Who) -> Json:
    return {"controller": VERSION, "kubeMode": "embedded"}


@router.get("/openapi.json", include_in_schema=False)
async def openapi(_: Who, request: Request) -> Json:
    return dict(request.app.openapi())


@router.post("/system/{action}")
async def pause_or_resume(action: Literal["pause", "resume"], actor: Who, ledger: Books) -> Json:
    await ledger.write(system.set_paused, actor, action == "pause")
    return await ledger.read(system.status)


@router.put("/system/yolo")
async def set_yolo(body: Switch, actor: Who, ledger: Books) -> Json:
    await ledger.write(system.set_yolo, actor, body.on)
    return await ledger.read(system.status)


@router.get("/provider")
async def provider(actor: Who, parts: Parts) -> Json:
    """The key can be set, but never read."""
    access.require_admin(actor, "see the model provider")
    current = parts.providers.current
    return {
        "baseUrl": current and current.base_url,
        "model": current and current.model,
        "hasKey": bool(current and current.key),
        "presets": PRESETS,
    }


@router.put("/provider")
async def set_provider(body: ProviderChoice, actor: Who, parts: Parts) -> Json:
    await parts.providers.configure(actor, body.base_url, body.model, body.api_key)
    return await provider(actor, parts)


@router.post("/gateway/consumers", status_code=201)
async def issue_key(body: Consumer, actor: Who, ledger: Books) -> Json:
    return await ledger.write(credentials.issue_gateway_key, actor, body.name)


@router.delete("/gateway/consumers/{name}", status_code=204)
async def revoke_key(name: str, actor: Who, ledger: Books) -> None:
    await ledger.write(credentials.revoke_gateway_key, actor, name)


@router.get("/approvals")
async def pending_approvals(actor: Who, ledger: Books) -> Json:
    found = await ledger.read(approvals.pending, actor)
    return {"approvals": list(map(approvals.view, found)), "total": len(found)}


@router.post("/approvals/{approval_id}/{answer}")
async def decide(
    approval_id: str,
    answer: Literal["approve", "deny"],
    actor: Who,
    ledger: Books,
    body: Note | None = None,
) -> Json:
    note = body.note if body else ""
    return await ledger.write(approvals.decide, actor, approval_id, answer == "approve", note)


@router.get("/audit")
async def audit_log(
    who: Who,
    ledger: Books,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    before: Position = None,
    actor: str | None = None,
    person: str | None = None,
    task: str | None = None,
    type: str | None = None,
) -> Json:
    asked = {"actor": actor, "person": person, "task": task, "type": type}
    return {"events": await ledger.read(audit.search, who, limit, before, asked)}
