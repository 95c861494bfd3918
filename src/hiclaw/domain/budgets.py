"""How much of a model call a set of budgets can afford, and what to say when they cannot.

A scope is `task:ID`, or one of `agent:NAME`, `team:NAME`, `person:NAME` and `system`, which have
a new meter each day. A meter holds only the limits that somebody set; defaults fill the rest.
"""

import shlex
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from math import ceil
from typing import NamedTuple

from hiclaw.domain import cron
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Refusal
from hiclaw.domain.records import Meter
from hiclaw.domain.words import joined, phrase, term

NANO = 10**9
# A reply cut shorter than this is too short to be worth paying for.
LEAST_OUTPUT_TOKENS = 256
WHOLE_SYSTEM = "system"
EACH = "*"
TASK_DOLLARS = 50
# Tokens and dollars a day.
DAILY_DEFAULTS = {
    "agent": (50_000_000, 100),
    "team": (150_000_000, 200),
    "person": (250_000_000, 300),
    WHOLE_SYSTEM: (500_000_000, 500),
}
_DAILY = "day/"


class OverBudget(Refusal):
    status = 402
    retry_at: float | None = None  # when the budget starts afresh, if it does

    def __init__(self, message: str, scope: str, renews: bool = False) -> None:
        super().__init__(message)
        self.scope, self.renews = scope, renews


class Bound(NamedTuple):
    """The most that one call can use, with the highest prices that could apply to it."""

    input_tokens: int
    output_tokens: int
    price: tuple[float, float] | None  # nano-dollars per input and output token

    def cost(self, output_tokens: int) -> int | None:
        if self.price is None:
            return None
        return ceil(self.input_tokens * self.price[0]) + ceil(output_tokens * self.price[1])


def task_scope(task_id: str) -> str:
    return f"task:{task_id}"


def daily_scopes(actor: Actor) -> list[str]:
    """An outside consumer's key counts as an agent."""
    scopes = [] if actor.account.is_person else [f"agent:{actor.name}"]
    if actor.account.is_agent and actor.account.team:
        scopes.append(f"team:{actor.account.team}")
    if actor.person.is_person:
        scopes.append(f"person:{actor.person.name}")
    return [*scopes, WHOLE_SYSTEM]


def on_day(day: date | str, scope: str = "") -> str:
    """The name of a scope's meter for that day."""
    return f"{_DAILY}{day}/{scope}"


def scope_of(meter: Meter) -> str:
    return meter.scope.rpartition("/")[2]


def kind_of(scope: str) -> str:
    return scope.partition(":")[0]


def each_like(scope: str) -> str:
    """The rule for all of a kind, such as `agent:*`."""
    return scope if scope == WHOLE_SYSTEM else f"{kind_of(scope)}:{EACH}"


def day_at(now: float, zone: str) -> date:
    return datetime.fromtimestamp(now, cron.zone(zone)).date()


def next_day_at(now: float, zone: str) -> float:
    tomorrow = day_at(now, zone) + timedelta(days=1)
    return datetime.combine(tomorrow, time(), cron.zone(zone)).timestamp()


def with_defaults(meter: Meter, priced: bool) -> Meter:
    """For a root task's meter or a daily one. Default dollars hold only for priced models."""
    tokens, dollars = DAILY_DEFAULTS.get(kind_of(scope_of(meter)), (None, TASK_DOLLARS))
    return Meter(
        meter.scope,
        tokens if meter.token_limit is None else meter.token_limit,
        dollars * NANO if meter.money_limit is None and priced else meter.money_limit,
        meter.tokens,
        meter.money,
        meter.reserved_tokens,
        meter.reserved_money,
        meter.unpriced,
    )


def affordable_output(
    meters: list[Meter], bound: Bound, money_rule: Callable[[str], str] = str
) -> int:
    """By what is spent alone. `money_rule` names the rule that set a scope's dollars."""
    granted = bound.output_tokens
    least = min(LEAST_OUTPUT_TOKENS, granted)
    for meter in meters:
        if meter.money_limit is not None and bound.price is None:
            raise _needs_a_price(scope_of(meter), money_rule)
        by_tokens = _output_by_tokens(meter, bound, meter.tokens)
        by_money = _output_by_money(meter, bound, meter.money)
        granted = min(granted, by_tokens, by_money)
        if granted < least:
            raise _used_up(meter, bound, by_tokens < least, by_money < least)
    return granted


def crowded(meters: list[Meter], bound: Bound, output: int) -> list[str]:
    """The meters on which other calls' reservations leave too little."""
    return [
        meter.scope
        for meter in meters
        if _output_by_tokens(meter, bound, meter.tokens + meter.reserved_tokens) < output
        or _output_by_money(meter, bound, meter.money + meter.reserved_money) < output
    ]


def _heading(scope: str) -> str:
    kind, _, name = scope.partition(":")
    if kind == "task":
        return phrase("The budget of task {name} ", name=name)
    if kind == WHOLE_SYSTEM:
        return phrase("The daily budget of the whole system ")
    return phrase("The daily budget of {kind} {name} ", kind=term(kind), name=name)


def _output_by_tokens(meter: Meter, bound: Bound, taken: int) -> int:
    if meter.token_limit is None:
        return bound.output_tokens
    return meter.token_limit - taken - bound.input_tokens


def _output_by_money(meter: Meter, bound: Bound, taken: int) -> int:
    if meter.money_limit is None or bound.price is None:
        return bound.output_tokens
    left = meter.money_limit - taken - ceil(bound.input_tokens * bound.price[0])
    if bound.price[1]:
        return left // ceil(bound.price[1])
    return bound.output_tokens if left >= 0 else -1


def _used_up(meter: Meter, bound: Bound, of_tokens: bool, of_money: bool) -> OverBudget:
    used, flags = [], []
    if of_tokens and meter.token_limit is not None:
        enough = meter.tokens + bound.input_tokens + bound.output_tokens
        used.append(
            phrase(
                "{tokens} of {token_limit} tokens",
                tokens=f"{meter.tokens:,}",
                token_limit=f"{meter.token_limit:,}",
            )
        )
        flags.append(f"--tokens {max(2 * meter.token_limit, enough)}")
    if of_money and meter.money_limit is not None:
        enough = meter.money + (bound.cost(bound.output_tokens) or 0)
        used.append(
            phrase(
                "${spent} of ${limit}",
                spent=f"{meter.money / NANO:.4f}",
                limit=f"{meter.money_limit / NANO:g}",
            )
        )
        flags.append(f"--usd {ceil(max(2 * meter.money_limit, enough) * 100 / NANO) / 100:.2f}")
    scope = scope_of(meter)
    kind, _, name = scope.partition(":")
    if kind == "task":
        way_on = phrase(
            "Raise it with `hiclaw task amend {name} {flags}`.", name=name, flags=" ".join(flags)
        )
    else:
        command = f"hiclaw budget set {scope} {' '.join(flags)}"
        way_on = phrase(
            "It starts afresh at midnight, or the admin can raise it with `{command}`.",
            command=command,
        )
    return OverBudget(
        phrase(
            "{heading}cannot cover the next model call, which may read {input_tokens}"
            " tokens: {used} are used. {way_on}",
            heading=_heading(scope),
            input_tokens=f"{bound.input_tokens:,}",
            used=joined(" and ", used),
            way_on=way_on,
        ),
        scope,
        renews=kind != "task",
    )


def _needs_a_price(scope: str, money_rule: Callable[[str], str]) -> OverBudget:
    kind, _, name = scope.partition(":")
    if kind == "task":
        way_on = phrase("then go on with `hiclaw task resume {name}`", name=name)
    else:
        way_on = phrase(
            "or have the admin run `hiclaw budget unset {money_rule} --usd`",
            money_rule=shlex.quote(money_rule(scope)),
        )
    return OverBudget(
        phrase(
            "{heading}is in dollars, but this model has no known price. The admin can"
            " set one with `hiclaw model price`. Or switch to a priced model with "
            "`/model <name>`, {way_on}.",
            heading=_heading(scope),
            way_on=way_on,
        ),
        scope,
    )
