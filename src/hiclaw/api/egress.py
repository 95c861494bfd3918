"""The rules on what sandboxes may reach."""

from fastapi import APIRouter

from hiclaw.api.context import Books, Who
from hiclaw.domain.egress import RuleName, RuleRequest
from hiclaw.domain.records import Json
from hiclaw.operations.network import egress

router = APIRouter(tags=["egress"])


@router.get("/egress")
async def list_rules(actor: Who, ledger: Books) -> Json:
    """`{rules, total}`."""
    found = await ledger.read(egress.listing, actor)
    return {"rules": found, "total": len(found)}


@router.post("/egress", status_code=201)
async def allow_host(body: RuleRequest, actor: Who, ledger: Books) -> Json:
    """Allows a host. Without a task, project or agent, for everyone."""
    return await ledger.write(egress.allow, actor, body)


@router.delete("/egress/{host}", status_code=204)
async def revoke_host(
    host: str,
    actor: Who,
    ledger: Books,
    task: str | None = None,
    project: str | None = None,
    agent: str | None = None,
) -> None:
    """Removes a rule or a denial."""
    name = RuleName.parse({"host": host, "task": task, "project": project, "agent": agent})
    await ledger.write(egress.revoke, actor, name)
