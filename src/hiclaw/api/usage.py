"""Usage reports and daily budgets."""

from fastapi import APIRouter, Request

from hiclaw.api.context import Books, Who
from hiclaw.domain.records import Json
from hiclaw.domain.requests import Budget
from hiclaw.operations.spending import budget_rules, usage
from hiclaw.operations.spending.budget_rules import Measure
from hiclaw.operations.spending.usage import UsageQuery

router = APIRouter(tags=["usage"])


@router.get("/usage")
async def usage_report(request: Request, actor: Who, ledger: Books) -> Json:
    """`{by, usage, total, sum}`. Takes `by`, `task`, `agent`, `team`, `person`, `model`, `since`,
    `until` and `limit`."""
    return await ledger.read(usage.report, actor, UsageQuery.parse(dict(request.query_params)))


@router.get("/budgets")
async def list_budgets(actor: Who, ledger: Books) -> Json:
    """`{budgets: [{scope, budget, usage, isDefault}], total, day, timezone, renewsAt}`."""
    return await ledger.read(budget_rules.listed, actor)


@router.put("/budgets/{scope}")
async def set_budget(scope: str, body: Budget, actor: Who, ledger: Books) -> Json:
    """Admin only. Gives that budget, with the tasks that it `resumed`."""
    return await ledger.write(budget_rules.set_rule, actor, scope, body)


@router.delete("/budgets/{scope}")
async def unset_budget(scope: str, actor: Who, ledger: Books, only: Measure | None = None) -> Json:
    """Admin only. Returns to the default, for `tokens`, `usd` or both."""
    return await ledger.write(budget_rules.unset_rule, actor, scope, only)
