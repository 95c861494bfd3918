"""Reserving each model call against its budgets, and charging what it used.

A call that is short only because of others' reservations queues. It is then an open ModelCall
that is not `estimated`, whose scopes are the meters it waits on. Later calls leave room for it
there, so none starves, and only a change to those meters wakes it. A reply to a person queues
ahead of the rest.
"""

from dataclasses import dataclass, replace
from functools import partial

import sqlalchemy as sa

from hiclaw.domain import budgets, fairness
from hiclaw.domain.access import Actor
from hiclaw.domain.budgets import NANO, Bound, OverBudget
from hiclaw.domain.errors import Conflict
from hiclaw.domain.records import Json, Lease, Meter, ModelCall, Task
from hiclaw.domain.requests import Budget
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.spending import meters
from hiclaw.operations.upkeep import switches
from hiclaw.operations.work import leases

_calls = TABLES[ModelCall]
_QUEUED = _calls.c.open & ~_calls.c.estimated
_QUEUE = sa.select(_calls).where(_QUEUED).order_by(_calls.c.at, _calls.c.id)
_CALL_AND_QUEUE = sa.select(_calls).where((_calls.c.id == sa.bindparam("call")) | _QUEUED)
_AT_THE_FRONT = 0.0


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    money: int | None = 0


def open_meter(tx: Tx, task: Task, budget: Budget | None) -> None:
    """A subtask needs no limit of its own, as its ancestors' limits hold for it too."""
    default = None if task.parent else tx.settings.task_budget_tokens
    tx.add(replace(Meter(budgets.task_scope(task.id), default), **limits_of(budget or Budget())))


def meter_of(tx: Tx, task_id: str) -> Meter:
    return tx.one(Meter, scope=budgets.task_scope(task_id))


def limits_of(budget: Budget) -> Json:
    """The fields of a meter or a rule that the budget sets."""
    money = None if budget.usd is None else round(budget.usd * NANO)
    limits = {"token_limit": budget.tokens, "money_limit": money}
    return {name: limit for name, limit in limits.items() if limit is not None}


def set_limits(tx: Tx, meter: Meter, budget: Budget) -> None:
    tx.ensure(meter, **limits_of(budget))
    wake_queued(tx, [meter.scope])


def beyond_default(tx: Tx, budget: Budget | None) -> str:
    """What of a new task's budget is more than it would get unasked, in words."""
    parts = []
    if budget and budget.tokens and budget.tokens > tx.settings.task_budget_tokens:
        parts.append(f"{budget.tokens:,} tokens")
    if budget and budget.usd and budget.usd > budgets.TASK_DOLLARS:
        parts.append(f"${budget.usd:,.2f}")
    return " and ".join(parts)


def require_running(tx: Tx, lease: Lease | None) -> None:
    """A pause ends every lease. A key has none, so it is refused here."""
    if lease:
        leases.require(tx, lease)
    elif switches.is_on(tx, "paused"):
        raise Conflict("Everything is paused. `hiclaw resume` starts it again.")


def reserve(
    tx: Tx, actor: Actor, lease: Lease | None, call_id: str, model: str, bound: Bound
) -> int | None:
    """The output limit that was reserved, or None if the call must wait for others.

    A waiting call tries again under the same id when "settled" is signalled with that id.
    However it ends, it must be settled, which gives up its place.
    """
    require_running(tx, lease)
    day = meters.today(tx).isoformat()
    held = _meters_for(tx, actor, day, priced=bound.price is not None)
    try:
        output = budgets.affordable_output(held, bound, partial(meters.money_rule, tx))
    except OverBudget as refusal:
        if refusal.renews:
            refusal.retry_at = budgets.next_day_at(tx.now, tx.settings.zone_name)
        raise
    queue = _queue(tx)
    place = next((call for call in queue if call.id == call_id), None)
    since = _AT_THE_FRONT if fairness.answers_a_person(actor) else tx.now
    ahead = queue[: queue.index(place)] if place else [c for c in queue if c.at <= since]
    crowded = budgets.crowded([_with_claims(meter, ahead) for meter in held], bound, output)
    scopes, money = [meter.scope for meter in held], bound.cost(output)
    who = (actor.name, actor.person.name, actor.task)
    amounts = (bound.input_tokens, output, money)
    team = actor.account.team
    call = ModelCall(
        call_id, *who, model, scopes, tx.now, *amounts, team=team, day=day, server=tx.server
    )
    if place:
        tx.remove(ModelCall, id=call_id)
    if crowded:
        waits_on = sorted({*crowded, *(place.scopes if place else ())})
        tx.add(replace(call, estimated=False, scopes=waits_on, at=place.at if place else since))
        return None
    meters.add(tx, scopes, reserved=(bound.input_tokens + output, money or 0))
    tx.add(call)
    if place:
        _wake(tx, queue[len(ahead) + 1 :], place.scopes)
    return output


def _meters_for(tx: Tx, actor: Actor, day: str, priced: bool) -> list[Meter]:
    """The narrowest first, with the limits that hold for this call."""
    tree = tx.one(Task, id=actor.task).lineage if actor.task else []
    subtasks = [budgets.task_scope(task_id) for task_id in reversed(tree[1:])]
    root = [budgets.task_scope(task_id) for task_id in tree[:1]]
    daily = [budgets.on_day(day, scope) for scope in budgets.daily_scopes(actor)]
    return [
        meter if meter.scope in subtasks else budgets.with_defaults(meter, priced)
        for meter in meters.load(tx, [*subtasks, *root, *daily])
    ]


def _with_claims(meter: Meter, queued: list[ModelCall]) -> Meter:
    claims = [call for call in queued if meter.scope in call.scopes]
    if not claims:
        return meter
    tokens = sum(call.input_tokens + call.output_tokens for call in claims)
    return replace(
        meter,
        reserved_tokens=meter.reserved_tokens + tokens,
        reserved_money=meter.reserved_money + sum(call.money or 0 for call in claims),
    )


def settle(tx: Tx, call_id: str, usage: Usage | None) -> None:
    """Without a usage report, the whole reservation is charged."""
    rows = tx.rows(_CALL_AND_QUEUE, {"call": call_id})
    queue = {row[0]: ModelCall(*row) for row in rows}
    call = queue.pop(call_id, None)
    if call is None or not call.open:
        return
    _wake(tx, list(queue.values()), call.scopes)
    if not call.estimated:
        tx.remove(ModelCall, id=call_id)
        return
    used = usage or Usage(call.input_tokens, call.output_tokens, call.money)
    meters.add(
        tx,
        call.scopes,
        reserved=(-call.input_tokens - call.output_tokens, -(call.money or 0)),
        used=(used.input_tokens + used.output_tokens, used.money or 0),
        unpriced=used.money is None,
    )
    tx.change(
        call,
        open=False,
        estimated=usage is None,
        input_tokens=used.input_tokens,
        output_tokens=used.output_tokens,
        money=used.money,
    )


def wake_queued(tx: Tx, meter_names: list[str]) -> None:
    _wake(tx, _queue(tx), meter_names)


def _queue(tx: Tx) -> list[ModelCall]:
    return [ModelCall(*row) for row in tx.rows(_QUEUE, {})]


def _wake(tx: Tx, queue: list[ModelCall], meter_names: list[str]) -> None:
    for call in queue:
        if not set(call.scopes).isdisjoint(meter_names):
            tx.signal("settled", call.id)


def view(meter: Meter) -> Json:
    """Dollars are null, never zero, once a model without a known price was used."""
    limit = meter.money_limit
    return {
        "usage": {"tokens": meter.tokens, "usd": None if meter.unpriced else meter.money / NANO},
        "budget": {"tokens": meter.token_limit, "usd": None if limit is None else limit / NANO},
    }
