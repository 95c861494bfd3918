"""Reserving each model call against its budgets, and charging what it used."""

from dataclasses import dataclass

from hiclaw.domain import budgets
from hiclaw.domain.access import Actor
from hiclaw.domain.budgets import NANO, Bound
from hiclaw.domain.errors import Conflict
from hiclaw.domain.records import Json, Lease, Meter, ModelCall, Task
from hiclaw.domain.requests import Budget
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import leases, switches


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    money: int | None = 0


def open_meter(tx: Tx, task: Task, budget: Budget | None) -> None:
    """A subtask needs no limit of its own, as its ancestors' limits hold for it too."""
    default = None if task.parent else tx.settings.task_budget_tokens
    meter = tx.add(Meter(budgets.task_scope(task.id), default))
    if budget:
        set_limits(tx, meter, budget)


def meter_of(tx: Tx, task_id: str) -> Meter:
    return tx.one(Meter, scope=budgets.task_scope(task_id))


def set_limits(tx: Tx, meter: Meter, budget: Budget) -> None:
    if budget.tokens is not None:
        tx.change(meter, token_limit=budget.tokens)
    if budget.usd is not None:
        tx.change(meter, money_limit=round(budget.usd * NANO))


def reserve(
    tx: Tx, actor: Actor, lease: Lease | None, call_id: str, model: str, bound: Bound
) -> int | None:
    """The output limit that was reserved, or None if the call must wait for others."""
    if lease:
        leases.require(tx, lease)
    elif switches.is_on(tx, "paused"):
        raise Conflict("Everything is paused. `hiclaw resume` starts it again.")
    scopes = []
    if actor.task:
        task = tx.one(Task, id=actor.task)
        scopes = [budgets.task_scope(task_id) for task_id in (*task.ancestors, task.id)]
    meters = [tx.one(Meter, scope=scope) for scope in scopes]
    output = budgets.grant_output(meters, bound)
    if output is None:
        return None
    money = bound.cost(output)
    for meter in meters:
        tx.change(
            meter,
            reserved_tokens=meter.reserved_tokens + bound.input_tokens + output,
            reserved_money=meter.reserved_money + (money or 0),
        )
    who = (actor.name, actor.person.name, actor.task)
    tx.add(ModelCall(call_id, *who, model, scopes, tx.now, bound.input_tokens, output, money))
    return output


def settle(tx: Tx, call_id: str, usage: Usage | None) -> None:
    """Without a usage report, the whole reservation is charged."""
    call = tx.first(ModelCall, id=call_id, open=True)
    if call is None:
        return
    used = usage or Usage(call.input_tokens, call.output_tokens, call.money)
    for scope in call.scopes:
        meter = tx.one(Meter, scope=scope)
        tx.change(
            meter,
            reserved_tokens=meter.reserved_tokens - call.input_tokens - call.output_tokens,
            reserved_money=meter.reserved_money - (call.money or 0),
            tokens=meter.tokens + used.input_tokens + used.output_tokens,
            money=meter.money + (used.money or 0),
            unpriced=meter.unpriced or used.money is None,
        )
    tx.change(
        call,
        open=False,
        estimated=usage is None,
        input_tokens=used.input_tokens,
        output_tokens=used.output_tokens,
        money=used.money,
    )
    tx.signal("settled")


def settle_abandoned(tx: Tx) -> None:
    for call in tx.find(ModelCall, open=True):
        settle(tx, call.id, None)


def view(meter: Meter) -> Json:
    """Dollars are null, never zero, once a model without a known price was used."""
    limit = meter.money_limit
    return {
        "usage": {"tokens": meter.tokens, "usd": None if meter.unpriced else meter.money / NANO},
        "budget": {"tokens": meter.token_limit, "usd": None if limit is None else limit / NANO},
    }
