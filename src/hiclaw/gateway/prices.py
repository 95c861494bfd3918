"""What model calls cost, in nano-dollars. None means that no price is known."""

from functools import lru_cache
from math import ceil

from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot

from hiclaw.domain.budgets import NANO

# Enough tokens to reach the dearest tier of any model that has tiers.
_PROBE_TOKENS = 10_000_000


def cost(base_url: str, model: str, input_tokens: int, cached: int, output: int) -> int | None:
    if highest_rates(base_url, model) is None:
        return None
    usage = Usage(input_tokens=input_tokens, cache_read_tokens=cached, output_tokens=output)
    return ceil(calc_price(usage, model, provider_api_url=_known_url(base_url)).total_price * NANO)


@lru_cache(maxsize=256)
def highest_rates(base_url: str, model: str) -> tuple[float, float] | None:
    """Per input and per output token."""
    usage = Usage(input_tokens=_PROBE_TOKENS, output_tokens=_PROBE_TOKENS)
    try:
        price = calc_price(usage, model, provider_api_url=_known_url(base_url))
    except (LookupError, ValueError):
        return None
    scale = NANO / _PROBE_TOKENS
    return float(price.input_price) * scale, float(price.output_price) * scale


@lru_cache(maxsize=16)
def _known_url(base_url: str) -> str | None:
    """Behind an unknown address, such as a proxy, a model is priced as its maker sells it."""
    try:
        get_snapshot().find_provider(None, None, base_url)
    except LookupError:
        return None
    return base_url
