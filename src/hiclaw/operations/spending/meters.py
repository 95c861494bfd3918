"""The meters that a model call counts against. A day's meters open with its first call."""

from datetime import date, timedelta
from functools import cache
from typing import Any

import sqlalchemy as sa

from hiclaw.domain import budgets
from hiclaw.domain.gateway_records import BudgetRule
from hiclaw.domain.records import Json, Meter
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import Match, Tx

_meters = TABLES[Meter]
_COUNTS = ("tokens", "money", "reserved_tokens", "reserved_money")


def today(tx: Tx) -> date:
    return budgets.day_at(tx.now, tx.settings.zone_name)


def load(tx: Tx, names: list[str]) -> list[Meter]:
    """In the order given, opening the daily ones that are missing."""
    rows = tx.rows(_select(len(names)), _numbered(names))
    found = {row[0]: Meter(*row) for row in rows}
    return [found.get(name) or _open(tx, Meter(name)) for name in names]


def add(
    tx: Tx,
    names: list[str],
    reserved: tuple[int, int],
    used: tuple[int, int] = (0, 0),
    unpriced: bool = False,
) -> None:
    """Add tokens and money to all these meters in one statement."""
    amounts = {
        f"more_{name}": amount for name, amount in zip(_COUNTS, (*used, *reserved), strict=True)
    }
    tx.run(_increase(len(names), unpriced), _numbered(names) | amounts)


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


def _open(tx: Tx, meter: Meter) -> Meter:
    scope = budgets.scope_of(meter)
    if scope == budgets.WHOLE_SYSTEM:
        # Reports read the calls, so a meter is of no use once its day's calls have ended.
        tx.remove(Meter, scope=Match("<", budgets.on_day(today(tx) - timedelta(days=1))))
    return tx.ensure(tx.add(meter), **limits(rules_for(tx, scope)))


def _numbered(names: list[str]) -> dict[str, object]:
    return {f"scope{number}": name for number, name in enumerate(names)}


def _among(count: int) -> sa.ColumnElement[bool]:
    """A list of fixed length, as SQLAlchemy renders one of any length anew each time."""
    return _meters.c.scope.in_([sa.bindparam(f"scope{number}") for number in range(count)])


@cache
def _select(count: int) -> sa.Select[Any]:
    return sa.select(_meters).where(_among(count))


@cache
def _increase(count: int, unpriced: bool) -> sa.Update:
    sums = {name: _meters.c[name] + sa.bindparam(f"more_{name}") for name in _COUNTS}
    statement = _meters.update().where(_among(count)).values(sums)
    return statement.values(unpriced=sa.true()) if unpriced else statement
