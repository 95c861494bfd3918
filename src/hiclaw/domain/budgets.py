"""How much of a model call a set of budgets can afford."""

from dataclasses import dataclass
from math import ceil

from hiclaw.domain.errors import Refusal
from hiclaw.domain.records import Meter

NANO = 10**9
# A reply cut shorter than this is too short to be worth paying for.
LEAST_OUTPUT_TOKENS = 256


class OverBudget(Refusal):
    status = 402


@dataclass(frozen=True, slots=True)
class Bound:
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


def grant_output(meters: list[Meter], bound: Bound) -> int | None:
    """The output limit to send, or None if the call should wait for others to settle."""
    granted = bound.output_tokens
    for meter in meters:
        if meter.money_limit is not None and bound.price is None:
            raise OverBudget(
                f"The budget of {_label(meter)} is in dollars, but this model has no known price. "
                "Use a priced model, or a budget in tokens."
            )
        affordable = _affordable(meter, bound, meter.tokens, meter.money)
        if affordable < min(LEAST_OUTPUT_TOKENS, bound.output_tokens):
            raise OverBudget(
                f"The budget of {_label(meter)} cannot cover the next model call, which may read "
                f"{bound.input_tokens:,} tokens: {spent(meter)}."
            )
        granted = min(granted, affordable)
    for meter in meters:
        tokens, money = meter.tokens + meter.reserved_tokens, meter.money + meter.reserved_money
        if _affordable(meter, bound, tokens, money) < granted:
            return None
    return granted


def spent(meter: Meter) -> str:
    parts = []
    if meter.token_limit is not None:
        parts.append(f"{meter.tokens:,} of {meter.token_limit:,} tokens")
    if meter.money_limit is not None:
        parts.append(f"${meter.money / NANO:.4f} of ${meter.money_limit / NANO:g}")
    return " and ".join(parts) + " are used"


def _affordable(meter: Meter, bound: Bound, tokens: int, money: int) -> int:
    most = bound.output_tokens
    if meter.token_limit is not None:
        most = min(most, meter.token_limit - tokens - bound.input_tokens)
    if meter.money_limit is not None and bound.price is not None:
        left = meter.money_limit - money - ceil(bound.input_tokens * bound.price[0])
        if left < 0:
            return -1
        if bound.price[1]:
            most = min(most, left // ceil(bound.price[1]))
    return most


def _label(meter: Meter) -> str:
    return meter.scope.replace(":", " ", 1)
