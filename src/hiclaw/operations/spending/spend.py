"""Reserving each model call against its budgets, and charging what it used.

A call that is short only because of others' reservations queues. It is then an open ModelCall
that is not `estimated`, whose scopes are the meters it waits on. Later calls leave room for it
there, so none starves, and only a change to those meters wakes it. A reply to a person queues
ahead of the rest.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import sqlalchemy as sa

from hiclaw.domain import budgets, fairness
from hiclaw.domain.access import Actor
from hiclaw.domain.budgets import NANO, Bound, OverBudget
from hiclaw.domain.errors import Conflict
from hiclaw.domain.records import Json, Lease, Meter, ModelCall, Task
from hiclaw.domain.requests import Budget
from hiclaw.ledger.building import built, changed
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.spending import meters
from hiclaw.operations.upkeep import switches
from hiclaw.operations.work import leases

_calls = TABLES[ModelCall]
_QUEUED = _calls.c.open & ~_calls.c.estimated
_QUEUE = sa.select(_calls).where(_QUEUED).order_by(_calls.c.at, _calls.c.id)
_AT_THE_FRONT = 0.0
_COUNTED = ("tokens", "money", "reserved_tokens", "reserved_money", "unpriced")
_CHARGED = ("open", "estimated", "input_tokens", "output_tokens", "money")


class Usage(NamedTuple):
    input_tokens: int = 0
    output_tokens: int = 0
    money: int | None = 0


_NOTHING = Usage()


class Reservation(NamedTuple):
    """A waiting call tries again under the same id when "settled" is signalled with that id.

    However it ends, it must be settled, which gives up its place.
    """

    actor: Actor
    lease: Lease | None
    call_id: str
    model: str
    bound: Bound


class Settlement(NamedTuple):
    """Without a usage report, the whole reservation is charged."""

    call_id: str
    usage: Usage | None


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


def settle(tx: Tx, call_id: str, usage: Usage | None) -> None:
    book(tx, [Settlement(call_id, usage)])


def book(tx: Tx, entries: Sequence[Reservation | Settlement]) -> list[int | None]:
    """Take each in turn, with one reading and one writing of the ledger for all of them.

    A reservation is answered with its output limit, or with None if it must wait for others.
    """
    for lease in {entry.lease for entry in entries if isinstance(entry, Reservation)}:
        require_running(tx, lease)
    sheet = _Sheet(tx, tuple(entry.call_id for entry in entries if isinstance(entry, Settlement)))
    answers: list[int | None] = [None] * len(entries)
    for number, entry in enumerate(entries):
        if isinstance(entry, Reservation):
            answers[number] = sheet.reserve(entry)
        else:
            sheet.settle(entry)
    sheet.write()
    return answers


class _Sheet:
    """Meters and calls, worked on in memory."""

    def __init__(self, tx: Tx, ending: tuple[str, ...]) -> None:
        self._tx, self._day = tx, meters.today(tx).isoformat()
        self._queue = _queue(tx)
        self._calls = {call.id: call for call in tx.find(ModelCall, id=ending)} if ending else {}
        self._meters: dict[str, Meter] = {}
        self._read({scope for call in self._calls.values() for scope in call.scopes})
        self._opened: dict[tuple[str, ...], tuple[list[Meter], list[Meter]]] = {}
        self._changed_calls: dict[str, ModelCall] = {}
        self._changed_meters: dict[str, Meter] = {}

    def reserve(self, wanted: Reservation) -> int | None:
        tx, actor, bound, queue = self._tx, wanted.actor, wanted.bound, self._queue
        held = self._meters_for(actor, priced=bound.price is not None)
        try:
            output = budgets.affordable_output(held, bound, partial(meters.money_rule, tx))
        except OverBudget as refusal:
            if refusal.renews:
                refusal.retry_at = budgets.next_day_at(tx.now, tx.settings.zone_name)
            raise
        place = self._place_of(wanted.call_id)
        arrival = _AT_THE_FRONT if fairness.answers_a_person(actor) else tx.now
        since = place.at if place else arrival
        # By the queue's own order from the first try on, or two calls could wait for each other.
        ahead = [call for call in queue if (call.at, call.id) < (since, wanted.call_id)]
        claimed = [_with_claims(meter, ahead) for meter in held] if ahead else held
        crowded = budgets.crowded(claimed, bound, output)
        scopes, money = [meter.scope for meter in held], bound.cost(output)
        what = (wanted.call_id, actor.name, actor.person.name, actor.task, wanted.model, scopes)
        amounts = (bound.input_tokens, output, money)
        books = (actor.account.team, self._day, tx.server)
        call: ModelCall = built(ModelCall, [(*what, tx.now, *amounts, True, True, *books)])[0]
        if place:
            self._leave_queue(place)
        if crowded:
            waits_on = sorted({*crowded, *(place.scopes if place else ())})
            call = replace(call, estimated=False, scopes=waits_on, at=since)
            queue.insert(len(ahead), call)
        else:
            self._count(scopes, (bound.input_tokens + output, money or 0), _NOTHING)
            if place:
                _wake(tx, queue[len(ahead) :], place.scopes)
        self._calls[call.id] = self._changed_calls[call.id] = call
        return None if crowded else output

    def settle(self, ended: Settlement) -> None:
        if place := self._place_of(ended.call_id):
            self._leave_queue(place)
            _wake(self._tx, self._queue, place.scopes)
        elif (call := self._calls.get(ended.call_id)) and call.open:
            _wake(self._tx, self._queue, call.scopes)
            used = ended.usage or Usage(call.input_tokens, call.output_tokens, call.money)
            freed = (-call.input_tokens - call.output_tokens, -(call.money or 0))
            self._count(call.scopes, freed, used)
            charged = (False, ended.usage is None, *used)
            call = changed(call, dict(zip(_CHARGED, charged, strict=True)))
            self._calls[call.id] = self._changed_calls[call.id] = call

    def write(self) -> None:
        self._tx.put(list(self._changed_meters.values()), *_COUNTED)
        self._tx.put(list(self._changed_calls.values()), *_CHARGED)

    def _place_of(self, call_id: str) -> ModelCall | None:
        return next((call for call in self._queue if call.id == call_id), None)

    def _leave_queue(self, place: ModelCall) -> None:
        self._queue.remove(place)
        self._calls.pop(place.id, None)
        self._changed_calls.pop(place.id, None)
        self._tx.remove(ModelCall, id=place.id)

    def _meters_for(self, actor: Actor, priced: bool) -> list[Meter]:
        """The narrowest first, with the limits that hold for this call."""
        whose = actor.task or "", *budgets.daily_scopes(actor)
        if whose not in self._opened:
            self._opened[whose] = self._open_meters(actor)
        subtasks, rest = self._opened[whose]
        return subtasks + [budgets.with_defaults(meter, priced) for meter in rest]

    def _open_meters(self, actor: Actor) -> tuple[list[Meter], list[Meter]]:
        """Those of subtasks, which have no defaults, and the rest."""
        tx = self._tx
        lineage = tx.one(Task, id=actor.task, only="id ancestors").lineage if actor.task else []
        tree = [budgets.task_scope(task_id) for task_id in reversed(lineage)]
        daily = [budgets.on_day(self._day, scope) for scope in budgets.daily_scopes(actor)]
        self._read(tree + daily)
        for name in tree + daily:
            if name not in self._meters:
                self._meters[name] = meters.open_daily(tx, name)
        held = [self._meters[name] for name in tree + daily]
        return held[: len(tree[:-1])], held[len(tree[:-1]) :]

    def _read(self, names: Iterable[str]) -> None:
        if unread := tuple(name for name in names if name not in self._meters):
            self._meters |= {meter.scope: meter for meter in self._tx.find(Meter, scope=unread)}

    def _count(self, names: list[str], reserved: tuple[int, int], used: Usage) -> None:
        for name in names:
            if meter := self._meters.get(name):  # that of an earlier day may be gone
                meter.tokens += used.input_tokens + used.output_tokens
                meter.money += used.money or 0
                meter.reserved_tokens += reserved[0]
                meter.reserved_money += reserved[1]
                meter.unpriced |= used.money is None
                self._changed_meters[name] = meter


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
