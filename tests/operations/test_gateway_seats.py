"""A provider's seats go to calls that can be sent, whatever waits for a budget."""

import asyncio
from types import SimpleNamespace

import aiohttp
import orjson
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from hiclaw.domain.budgets import OverBudget
from hiclaw.domain.records import ModelCall
from hiclaw.domain.requests import Budget
from hiclaw.gateway.dialects.openai import CHAT
from hiclaw.gateway.gateway import Call, Caller, Gateway
from hiclaw.gateway.provider import Provider
from hiclaw.gateway.routing import Target
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.spending import budget_rules


class Office:
    """A provider with two seats for work. Ada's budget has room for one open call."""

    def __init__(self, books, ledger, gateway, target, arrivals):
        self._books, self._ledger, self._gateway = books, ledger, gateway
        self._target, self._arrivals, self.calls = target, arrivals, []

    def call(self, name):
        caller = Caller(self._books.actor(name, person="admin", hops=1))
        body = {"model": "m", "max_tokens": 1000, "messages": [{"role": "user", "content": name}]}
        call = Call(caller, CHAT, lambda _: CHAT.parse(orjson.dumps(body)))

        async def whole():
            async for _ in (await self._gateway.send(call, [self._target])).chunks:
                pass

        self.calls.append(asyncio.create_task(whole()))
        return self.calls[-1]

    async def arrival(self, name):
        """The next call at the provider. Returns what lets it be answered."""
        sender, answered = await self._arrivals.get()
        assert sender == name
        return answered.set

    async def until_open(self, count):
        while await self._ledger.write(Tx.count, ModelCall, open=True) != count:
            pass

    async def cap(self, tokens):
        budget = Budget(tokens=tokens)
        await self._ledger.write(budget_rules.set_rule, self._books.admin, "agent:ada", budget)

    @property
    def seats_taken(self):
        return self._gateway._seats["p"].taken


@pytest.fixture
async def office(books):
    async def answer(request):
        answered = asyncio.Event()
        arrivals.put_nowait(((await request.json())["messages"][0]["content"], answered))
        await answered.wait()
        return web.json_response({"usage": {"prompt_tokens": 5, "completion_tokens": 5}})

    for name in ("ada", "eve"):
        books.create("Worker", name)
    arrivals, ledger = asyncio.Queue(), Ledger(books.settings)
    async with RawTestServer(answer) as upstream, aiohttp.ClientSession() as session:
        provider = Provider("p", {"baseUrl": str(upstream.make_url("/v1")), "callsAtOnce": 3}, "")
        gateway = Gateway(ledger, SimpleNamespace(), session)
        office = Office(books, ledger, gateway, Target(provider, "m"), arrivals)
        await office.cap(2000)
        yield office
        for call in office.calls:
            call.cancel()
        await asyncio.gather(*office.calls, return_exceptions=True)
    await ledger.close()


async def test_a_call_that_waits_for_its_budget_leaves_its_seat_to_others(office):
    async with asyncio.timeout(30):
        office.call("ada")
        answer_first = await office.arrival("ada")
        office.call("ada")
        await office.until_open(2)
        office.call("eve")
        answer_eve = await office.arrival("eve")

        # With room in its budget, it still needs a seat.
        await office.cap(10_000)
        assert office.seats_taken == 2
        answer_eve()
        answer_second = await office.arrival("ada")
        answer_first()
        answer_second()
        await asyncio.gather(*office.calls)
        await office.until_open(0)
    assert office.seats_taken == 0


async def test_a_wait_that_ends_unsent_frees_no_seat_of_anothers(office):
    async with asyncio.timeout(30):
        office.call("ada")
        await office.arrival("ada")
        cancelled, refused = office.call("ada"), office.call("ada")
        await office.until_open(3)
        cancelled.cancel()
        await office.cap(100)
        with pytest.raises(OverBudget):
            await refused
        await asyncio.wait([cancelled])
        await office.until_open(1)
    assert office.seats_taken == 1
