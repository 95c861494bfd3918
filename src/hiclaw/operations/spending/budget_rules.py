"""Standing budgets: what an agent, a Team, a person and the whole system may use in a day."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from hiclaw.domain import access, budgets, text
from hiclaw.domain.access import Actor
from hiclaw.domain.budgets import DAILY_DEFAULTS, EACH, WHOLE_SYSTEM
from hiclaw.domain.errors import Invalid, NotFound, choices
from hiclaw.domain.gateway_records import BudgetRule
from hiclaw.domain.records import AGENT_ROLES, PERSON_ROLES, Account, Json, Meter, Resource, Task
from hiclaw.domain.requests import Budget
from hiclaw.ledger.preloaded import Preloaded
from hiclaw.ledger.transaction import Match, Tx, under
from hiclaw.operations.spending import meters, spend
from hiclaw.operations.work import transitions

Measure = Literal["tokens", "usd"]


def listed(tx: Tx, actor: Actor) -> Json:
    """The admin sees the defaults, every rule and whatever was used today; others their own."""
    if access.is_admin(actor):
        tx = Preloaded(tx)
        scopes = {budgets.each_like(kind) for kind in DAILY_DEFAULTS}
        scopes |= {rule.scope for rule in tx.load(BudgetRule, "scope")}
        scopes |= {budgets.scope_of(meter) for meter in tx.load(Meter, "scope", scope=_today(tx))}
    else:
        scopes = set(budgets.daily_scopes(actor)[:1])
    zone = tx.settings.zone_name
    return {
        "budgets": [_view(tx, scope) for scope in sorted(scopes)],
        "total": len(scopes),
        "day": meters.today(tx).isoformat(),
        "timezone": zone,
        "renewsAt": text.timestamp(budgets.next_day_at(tx.now, zone)),
    }


def set_rule(tx: Tx, actor: Actor, scope: str, budget: Budget) -> Json:
    """A measure that the budget leaves out stays as it is."""
    access.require_admin(actor, "change daily budgets")
    _require_known(tx, scope)
    if not (limits := spend.limits_of(budget)):
        raise Invalid("A budget needs tokens, usd or both.")
    tx.ensure(tx.first(BudgetRule, scope=scope) or tx.add(BudgetRule(scope)), **limits)
    tx.log(actor, "budget.set", scope, **budget.given())
    return _take_effect(tx, actor, scope)


def unset_rule(tx: Tx, actor: Actor, scope: str, only: Measure | None = None) -> Json:
    """Return to the rule of the scope's kind, or to the default."""
    access.require_admin(actor, "change daily budgets")
    rule = tx.first(BudgetRule, scope=scope)
    if rule is None:
        known = choices(scope, [rule.scope for rule in tx.find(BudgetRule)])
        raise NotFound(f"No budget is set for {scope!r}. Those that are set: {known}.")
    tokens = rule.token_limit if only == "usd" else None
    money = rule.money_limit if only == "tokens" else None
    if tokens is None and money is None:
        tx.remove(BudgetRule, scope=scope)
    else:
        tx.change(rule, token_limit=tokens, money_limit=money)
    tx.log(actor, "budget.unset", scope, only=only)
    return _take_effect(tx, actor, scope)


def forget(tx: Tx, scope: str) -> None:
    """Its holder is gone. A namesake, whom the Manager may hire unasked, gets no raised budget."""
    if tx.remove(BudgetRule, scope=scope):
        _update_meters(tx, scope)


def _require_known(tx: Tx, scope: str) -> None:
    kind, colon, name = scope.partition(":")
    if scope == WHOLE_SYSTEM:
        return
    if kind == "task":
        raise Invalid("A task's budget is set with `hiclaw task amend ID --tokens N --usd N`.")
    if kind not in ("agent", "team", "person") or not colon:
        raise Invalid(
            f"{scope!r} is not a scope. Use system, agent:NAME, team:NAME or person:NAME, "
            "with * as the name for each of them."
        )
    roles = PERSON_ROLES if kind == "person" else (*AGENT_ROLES, "consumer")
    find: Callable[..., Sequence[Account | Resource]] = partial(tx.find, Account, role=roles)
    if kind == "team":
        find = partial(tx.find, Resource, kind="Team")
    if name != EACH and not find(name=name):
        names = [each.name for each in find()]
        raise NotFound(f"There is no {kind} named {name!r}. Valid names: {choices(name, names)}.")


def _update_meters(tx: Tx, rule: str) -> None:
    changed = []
    wanted = _today(tx) if rule.endswith(EACH) else budgets.on_day(meters.today(tx), rule)
    for meter in tx.find(Meter, scope=wanted):
        scope = budgets.scope_of(meter)
        if rule in (scope, budgets.each_like(scope)):
            changed.append(tx.ensure(meter, **meters.limits(meters.rules_for(tx, scope))).scope)
    spend.wake_queued(tx, changed)


def _take_effect(tx: Tx, actor: Actor, rule: str) -> Json:
    _update_meters(tx, rule)
    blocked = tx.find(Task, state="blocked", reason="budget", order="seq")
    # A task that an earlier version blocked names no budget. Its next call finds out.
    resumed = [
        task
        for task in blocked
        if not task.budget_scope
        or rule in (task.budget_scope, budgets.each_like(task.budget_scope))
    ]
    for task in resumed:
        transitions.unblock(tx, actor, task)
    return _view(tx, rule) | {"resumed": [task.id for task in resumed]}


def _today(tx: Tx) -> Match:
    return under(budgets.on_day(meters.today(tx)))


def _view(tx: Tx, scope: str) -> Json:
    name = budgets.on_day(meters.today(tx), scope)
    own, of_kind = (tx.first(BudgetRule, scope=each) for each in (scope, budgets.each_like(scope)))
    limits = meters.limits([rule for rule in (own, of_kind) if rule])
    used = tx.first(Meter, scope=name) or Meter(name)
    meter = replace(used, **limits)
    shown = spend.view(budgets.with_defaults(meter, priced=True))
    return {
        "scope": scope,
        "budget": shown["budget"],
        "usage": None if scope.endswith(EACH) else shown["usage"],
        "isSet": own is not None,
        "isDefault": {
            "tokens": limits["token_limit"] is None,
            "usd": limits["money_limit"] is None,
        },
    }
