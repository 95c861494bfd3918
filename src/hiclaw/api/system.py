"""The system as a whole: status, switches, approvals and the audit log."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request

from hiclaw.api.context import Books, Parts, Who
from hiclaw.api.rooms import Position
from hiclaw.api.tasks import Note
from hiclaw.domain.fields import Body
from hiclaw.domain.records import Json
from hiclaw.operations import audit
from hiclaw.operations.authority import approvals
from hiclaw.operations.staff.resource_views import VERSION
from hiclaw.operations.upkeep import servers, system

router = APIRouter(tags=["system"])


class Switch(Body):
    on: bool


@router.get("/status")
async def status(actor: Who, parts: Parts) -> Json:
    """Totals and switches."""
    settings = parts.ledger.settings
    return await parts.ledger.read(system.status, actor) | {
        "matrixReady": parts.homeserver.serving.is_set(),
        "matrixDomain": parts.homeserver.domain,
        "url": settings.url,
        "banner": settings.banner,
    }


@router.get("/servers")
async def running_servers(actor: Who, ledger: Books) -> Json:
    """Admin only. Each running server, with its leases, jobs and runtimes."""
    found = await ledger.read(servers.listing, actor)
    return {"servers": found, "total": len(found)}


@router.get("/version")
async def version(_: Who, ledger: Books) -> Json:
    """`{controller, kubeMode}`."""
    return {"controller": VERSION, "kubeMode": ledger.settings.kube_mode}


@router.get("/openapi.json", include_in_schema=False)
async def openapi(_: Who, request: Request) -> Json:
    return dict(request.app.openapi())


@router.post("/system/{action}")
async def pause_or_resume(action: Literal["pause", "resume"], actor: Who, ledger: Books) -> Json:
    """Admin only. Halts or restarts every turn, check and schedule."""
    await ledger.write(system.set_paused, actor, action == "pause")
    return await ledger.read(system.status, actor)


@router.put("/system/yolo")
async def set_yolo(body: Switch, actor: Who, ledger: Books) -> Json:
    """Admin only. Switches YOLO mode."""
    await ledger.write(system.set_yolo, actor, body.on)
    return await ledger.read(system.status, actor)


@router.get("/approvals")
async def pending_approvals(actor: Who, ledger: Books) -> Json:
    """The approvals that wait."""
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
    """Decides it. For a host, the `note` may be `project` or `always`."""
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
    """Admin only. Who did what for whom. A final `*` in `type` matches any ending."""
    asked = {"actor": actor, "person": person, "task": task, "type": type}
    return {"events": await ledger.read(audit.search, who, limit, before, asked)}
