"""What model calls cost, in nano-dollars. None means that no price is known."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import lru_cache
from math import ceil
from typing import NamedTuple

from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelPrice, PriceCalculation

from hiclaw.domain.budgets import NANO
from hiclaw.gateway.dialects.base import Counted
from hiclaw.gateway.routing import Target

# From below the cheapest tier of any model to above its dearest.
_PROBE_TOKENS = (1000, 10_000_000)
_PER_MILLION = NANO / 1_000_000


class Rates(NamedTuple):
    """Per token."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    long_cache_write: float


@dataclass(frozen=True, slots=True)
class Tariff:
    highest: Rates
    varies: PriceCalculation | None = None  # by the prompt's size or the time of day

    def ceiling(self, writes_cache: bool) -> tuple[float, float]:
        """Some providers charge for cache writes unasked, but none for the long kind."""
        rates = self.highest
        long = rates.long_cache_write if writes_cache else 0
        return max(rates.input, rates.cache_read, rates.cache_write, long), rates.output

    def cost(self, counted: Counted) -> int:
        if self.varies:
            return ceil(_dollars(self.varies.model.get_prices(datetime.now(UTC)), counted) * NANO)
        total, output, read, written, long = counted
        tokens = (total - read - written, output, read, written - long, long)
        return ceil(sum(count * rate for count, rate in zip(tokens, self.highest, strict=True)))


def tariff(target: Target) -> Tariff | None:
    """A price that the admin set comes before the published one."""
    prices = target.provider.prices
    if price := prices.get(target.model) or prices.get("*"):
        read = price.input if price.cache_read is None else price.cache_read
        write = price.input if price.cache_write is None else price.cache_write
        rates = (price.input, price.output, read, write, write)
        return Tariff(Rates(*(rate * _PER_MILLION for rate in rates)))
    return _published(target.provider.base_url, target.model, datetime.now(UTC).date())


@lru_cache(maxsize=2048)
def _published(base_url: str, model: str, today: date) -> Tariff | None:
    maker = "openai" if model.startswith("text-embedding-3") else None
    try:
        url = _known_url(base_url)
        found = (
            calc_price(Usage(), model, provider_api_url=url)
            if url
            else calc_price(Usage(), model, provider_id=maker)
        )
        hours = (datetime.combine(today, time(hour, 45), UTC) for hour in range(24))
        lists = {id(prices): prices for prices in map(found.model.get_prices, hours)}
        probed = {_rates(prices, size) for prices in lists.values() for size in _PROBE_TOKENS}
    except (LookupError, ValueError):
        return None
    return Tariff(Rates(*map(max, zip(*probed, strict=True))), found if len(probed) > 1 else None)


def _rates(prices: ModelPrice, size: int) -> Rates:
    def rate(counted: Counted, less: float = 0) -> float:
        return round(_dollars(prices, counted) * NANO / size - less, 6)

    plain = rate(Counted(size, 0))
    return Rates(
        plain,
        rate(Counted(size, size), less=plain),
        rate(Counted(size, 0, size)),
        rate(Counted(size, 0, 0, size)),
        rate(Counted(size, 0, 0, size, size)),
    )


def _dollars(prices: ModelPrice, counted: Counted) -> float:
    usage = Usage(
        input_tokens=counted.input_tokens,
        output_tokens=counted.output_tokens,
        cache_read_tokens=counted.cache_reads,
        cache_write_tokens=counted.cache_writes,
        cache_write_1h_tokens=counted.long_cache_writes,
    )
    return float(prices.calc_price(usage)["total_price"])


@lru_cache(maxsize=128)
def _known_url(base_url: str) -> str | None:
    """Behind an unknown address, such as a proxy, a model is priced as its maker sells it."""
    try:
        get_snapshot().find_provider(None, None, base_url)
    except LookupError:
        return None
    return base_url
