"""Which provider serves a name, who may use it, how often, and at what price."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiclaw.domain.records import Account
from hiclaw.gateway import limits, prices
from hiclaw.gateway.dialects.base import Counted
from hiclaw.gateway.provider import Provider, checked_address, preset_at, retry_after
from hiclaw.gateway.routing import Routes, Target, in_order

ROUTER = Provider("router", {"model": "openai/big"}, "", offered=["both", "told"])
OPENAI = Provider("openai", {"model": "own", "models": ["told"]}, "", offered=["both", "only"])
POOL = [Target(ROUTER, "a", 3), Target(OPENAI, "b", 1), Target(OPENAI, "spare", 0)]
ROUTES = Routes({"openai": OPENAI, "router": ROUTER}, {"pool": POOL}, ROUTER, "openai/big")


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("pool", "router/a"),
        ("openai/big", "router/openai/big"),
        ("openai/x", "openai/x"),
        ("openai/", "openai/own"),
        ("router/openai/x", "router/openai/x"),
        ("told", "openai/told"),
        ("both", "router/both"),
        ("only", "openai/only"),
        ("meta/unknown", "router/meta/unknown"),
    ],
)
def test_how_names_resolve(name, first):
    assert ROUTES.resolve(name)[0].id == first


@pytest.mark.parametrize(
    ("role", "own", "grants", "allowed"),
    [
        ("consumer", "", [], {"openai/big"}),
        ("consumer", "", ["openai/*"], {"only", "openai/only"}),
        ("consumer", "", ["pool"], {"pool", "router/a"}),
        ("consumer", "", ["router/a"], {"router/a"}),
        ("worker", "only", ["router/a"], {"only", "openai/only", "router/a"}),
        ("worker", "*", [], set()),
        ("worker", "gone/", ["router/a"], {"router/a"}),
    ],
)
def test_what_a_grant_covers(role, own, grants, allowed):
    account = Account("x", "x", role, model=own, models=grants)
    names = ("openai/big", "only", "openai/only", "pool", "router/a")
    assert {name for name in names if ROUTES.allows(account, name)} == allowed


def test_conversations_spread_by_weight_and_stay_put():
    orders = [in_order(POOL, f"c{number}") for number in range(2000)]
    assert 1420 < Counter(order[0].model for order in orders)["a"] < 1580
    assert all(order[-1].model == "spare" for order in orders)
    assert orders[:50] == [in_order(POOL, f"c{number}") for number in range(50)]


def test_a_key_has_a_rate_and_a_number_of_open_calls():
    now = [1.0]
    keys = limits.KeyLimits(limits.MAX_OPEN_CALLS + 1, lambda: now[0])
    for _ in range(limits.MAX_OPEN_CALLS):
        keys.enter("a")
    with pytest.raises(limits.KeyBusy, match="at once"):
        keys.enter("a")
    keys.leave("a")
    keys.enter("a")
    keys.leave("a")
    with pytest.raises(limits.KeyBusy, match="a minute"):
        keys.enter("a")
    keys.enter("b")
    now[0] += 60
    keys.enter("a")


@given(
    st.sampled_from(["gpt-4o", "claude-sonnet-4-5", "deepseek-chat", "gemini-2.5-pro"]),
    st.lists(st.integers(0, 200_000), min_size=5, max_size=5),
)
def test_a_cost_is_the_published_one_and_within_its_ceiling(model, counts):
    plain, output, read, short, long = counts
    counted = Counted(plain + read + short + long, output, read, short + long, long)
    tariff = prices.tariff(Target(Provider("p", {"baseUrl": "http://proxy/v1"}, ""), model))
    per_input, per_output = tariff.ceiling(writes_cache=bool(short + long))
    assert tariff.cost(counted) <= counted.input_tokens * per_input + output * per_output + 1
    usage = prices.Usage(
        input_tokens=counted.input_tokens,
        output_tokens=output,
        cache_read_tokens=read,
        cache_write_tokens=short + long,
        cache_write_1h_tokens=long,
    )
    published = float(prices.calc_price(usage, model).total_price) * 1e9
    assert tariff.cost(counted) == pytest.approx(published, abs=2)


@pytest.mark.parametrize(
    ("pasted", "preset"),
    [
        ("https://api.anthropic.com", "anthropic"),
        ("https://api.anthropic.com/v1/messages", "anthropic"),
        (" http://localhost:11434/v1/chat/completions/", "ollama"),
        ("https://ours.openai.azure.com/openai/v1", "azure"),
        ("https://example.org/v1", ""),
    ],
)
def test_a_pasted_address_finds_its_preset(pasted, preset):
    assert preset_at(checked_address(pasted)) == preset


def test_the_forms_of_retry_after():
    assert retry_after({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert retry_after({"retry-after": "1.5"}) == 1.5
    assert retry_after({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}) == 0
    assert retry_after({"retry-after": "soon"}) is retry_after({}) is None
