"""The meters that a model call counts against. A day's meters open with its first call."""

from datetime import date, timedelta

from hiclaw.domain import budgets
from hiclaw.domain.gateway_records import BudgetRule
from hiclaw.domain.records import Json, Meter
from hiclaw.ledger.transaction import Match, Tx


def today(tx: Tx) -> date:
    return budgets.day_at(tx.now, tx.settings.zone_name)


def rules_for(tx: Tx, scope: str) -> list[BudgetRule]:
    """The scope's own rule comes before that of its kind."""
    return tx.find(BudgetRule, scope=(scope, budgets.each_like(scope)), order="-scope")


def limits(rules: list[BudgetRule]) -> Json:
    """For each measure, the first limit that is set."""
    return {
        name: next((limit for rule in rules if (limit := getattr(rule, name)) is not None), None)
        for name in ("token_limit", "money_limit")
    }


def money_rule(tx: Tx, scope: str) -> str:
    return next(rule.scope for rule in rules_for(tx, scope) if rule.money_limit is not None)


def open_daily(tx: Tx, name: str) -> Meter:
    meter = Meter(name)
    scope = budgets.scope_of(meter)
    if scope == budgets.WHOLE_SYSTEM:
        # Reports read the calls, so a meter is of no use once its day's calls have ended.
        tx.remove(Meter, scope=Match("<", budgets.on_day(today(tx) - timedelta(days=1))))
    return tx.ensure(tx.add(meter), **limits(rules_for(tx, scope)))
