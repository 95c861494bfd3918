"""Model calls: reserved before they are sent, sent with the real key, and charged after."""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass

import aiohttp
import orjson

from hiclaw.domain.access import Actor
from hiclaw.domain.budgets import LEAST_OUTPUT_TOKENS, Bound
from hiclaw.domain.errors import Forbidden, Invalid, choices
from hiclaw.domain.fairness import Party, answers_a_person
from hiclaw.domain.records import Account, Lease
from hiclaw.gateway import prices, routing
from hiclaw.gateway.dialects.base import Dialect, Request
from hiclaw.gateway.input_bounds import InputBounds
from hiclaw.gateway.limits import KeyLimits
from hiclaw.gateway.provider import ContextOverflow, ProviderError
from hiclaw.gateway.providers import Providers
from hiclaw.gateway.replies import ReplyReader
from hiclaw.gateway.routing import Target
from hiclaw.gateway.seats import ProviderSeats
from hiclaw.ledger.database import Ledger
from hiclaw.operations.spending import models, spend
from hiclaw.operations.spending.spend import Usage
from hiclaw.telemetry import observing

TRIES = 3
MAX_RETRY_WAIT = 20
REST_SECONDS = 30
MAX_CALL_SECONDS = 3600
_NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL)


@dataclass(frozen=True, slots=True)
class Caller:
    actor: Actor
    lease: Lease | None = None


@dataclass(slots=True)
class Call:
    caller: Caller
    dialect: Dialect
    request_for: Callable[[Target], Request]
    headers: Mapping[str, str] | None = None  # the dialect's own, to pass on


@dataclass(slots=True)
class Completion:
    """Read `chunks` to its end or close it: the call is charged then."""

    target: Target
    content_type: str
    first: bytes
    chunks: AsyncGenerator[bytes]


class Gateway:
    def __init__(self, ledger: Ledger, providers: Providers, session: aiohttp.ClientSession):
        self._ledger, self._providers, self._session = ledger, providers, session
        self._bounds = InputBounds()
        self._resting: dict[str, float] = {}
        self._seats: defaultdict[str, ProviderSeats] = defaultdict(ProviderSeats)
        self._timeout = aiohttp.ClientTimeout(
            total=MAX_CALL_SECONDS, sock_connect=15, sock_read=ledger.settings.model_timeout
        )
        self.limits = KeyLimits(ledger.settings.model_calls_per_minute)

    async def pass_on(
        self,
        caller: Caller,
        holder: Account,
        dialect: Dialect,
        raw: bytes,
        headers: Mapping[str, str],
    ) -> Completion:
        """A client's own request. `holder` is the caller's account as it is now."""
        request, routes = dialect.parse(raw), self._providers.routes
        pool = self.targets(caller, request.model)
        if not routes.allows(holder, request.model):
            raise Forbidden(
                f"{holder.name} may not use {request.model!r}, only: "
                f"{choices(request.model, set(routes.grants(holder)))}. The admin can add to that "
                "with `hiclaw key grant`."
            )
        able = [target for target in pool if dialect.api in target.provider.profile.apis]
        if not able:
            raise Invalid(
                f"{request.model!r} is served in the {pool[0].provider.profile.apis[0]} API only, "
                f"and the gateway does not translate /v1{dialect.path}."
            )
        return await self.send(Call(caller, dialect, lambda _: request, headers), able)

    def targets(self, caller: Caller, model: str) -> list[Target]:
        """In the order to try them. One that has just failed comes last."""
        pool = self._providers.routes.resolve(model)
        if len(pool) == 1:
            return pool
        drawn, now = routing.in_order(pool, caller.actor.conversation), time.monotonic()
        return sorted(drawn, key=lambda target: self._resting.get(target.id, 0) > now)

    async def send(self, call: Call, pool: list[Target]) -> Completion:
        """The one layer that retries and fails over, and only until the first byte of a reply."""
        agent, model = call.caller.actor.account, pool[0].model
        may_stray = agent.is_agent and "/" in model
        if may_stray and (why := await self._ledger.read(models.why_astray, agent, model)):
            raise ProviderError(f"{agent.name}'s {why}.", 404)
        tried, rounds = 0, 0
        while True:
            failures: list[tuple[Target, ProviderError]] = []
            for target in pool:
                tried += 1
                chunks = self._try(call, target)
                try:
                    content_type = (await anext(chunks)).decode()
                    return Completion(target, content_type, await anext(chunks, b""), chunks)
                except ContextOverflow as error:
                    failures.append((target, error))
                except ProviderError as error:
                    if error.status in (400, 422):
                        raise  # the request's fault, which no other provider would mend
                    if error.crowded_out and call.caller.lease:
                        tried -= 1  # an agent waits its turn, however long the line
                    if len(pool) > 1:
                        self._resting[target.id] = time.monotonic() + REST_SECONDS
                    failures.append((target, error))
            passing = [(target, error) for target, error in failures if error.transient]
            if not passing:
                raise failures[0][1]
            backoff = random.uniform(0.25, 0.5) * 2 ** min(rounds, TRIES)
            soonest = min((error for _, error in passing), key=lambda e: e.retry_after or backoff)
            wait = soonest.retry_after or backoff
            if tried >= TRIES or wait > MAX_RETRY_WAIT:
                raise soonest
            pool = [target for target, error in passing if (error.retry_after or 0) <= wait]
            rounds += 1
            await asyncio.sleep(wait)

    async def _try(self, call: Call, target: Target) -> AsyncGenerator[bytes]:
        """Yields the reply's content type, then its body."""
        dialect, provider, actor = call.dialect, target.provider, call.caller.actor
        request, tariff = call.request_for(target), prices.tariff(target)
        conversation = f"{actor.conversation or actor.name} {target.id}"
        most, likely = self._bounds.of(conversation, dialect, request)
        wanted = request.output_limit or self._ledger.settings.model_max_tokens
        output = _fitted(target, likely, wanted) if dialect.limit_fields else 0
        bound = Bound(most, output, tariff.ceiling(request.writes_cache) if tariff else None)
        # Ids in the order of time keep the index's writes on one page.
        call_id, reader = f"{time.time_ns():x}{random.getrandbits(32):08x}", None
        usage: Usage | None = Usage()
        sent: observing.ModelCall | None = None
        failure: BaseException | None = None
        seats = self._seats[provider.name]
        seats.state(provider.profile.calls_at_once)
        reservation = spend.Reservation(actor, call.caller.lease, call_id, target.model, bound)
        granted: int | None = None
        try:
            granted = await self._admit(seats, reservation)
            body = dialect.outgoing(request, provider.profile, granted)
            body["model"] = target.model
            usage, sent = None, _observed(call, target, request, granted)
            async with self._session.post(
                provider.base_url + dialect.path,
                data=orjson.dumps(body),
                timeout=self._timeout,
                **provider.options(dialect.api, call.headers),
            ) as response:
                if response.status != 200:
                    usage = Usage()
                    refusal = await provider.error_from(response)
                    refusal.crowded_out = refusal.is_busy and seats.refused()
                    raise refusal
                reader = ReplyReader(provider, response, dialect.tally(request))
                yield b"text/event-stream" if reader.is_stream else b"application/json"
                async with aclosing(reader.chunks()) as chunks:
                    async for chunk in chunks:
                        yield chunk
        except (aiohttp.ClientError, TimeoutError) as error:
            if isinstance(error, _NEVER_SENT):
                usage = Usage()
            failure = error
            raise provider.unreachable(error) from None
        except BaseException as error:
            failure = error
            raise
        finally:
            if granted is not None:
                seats.leave()
            tokens = None
            if reader and (counted := reader.counted):
                self._bounds.learn(conversation, dialect, request, counted.input_tokens)
                money = tariff.cost(counted) if tariff else None
                usage = Usage(counted.input_tokens, counted.output_tokens, money)
                tokens = observing.Tokens(*counted[:4])
            # Not awaited: writes keep their order, and a crash first charges the reservation.
            self._ledger.write_along(spend.book, spend.Settlement(call_id, usage))
            if sent:
                observing.model_call(sent, tokens, usage.money if usage else None, failure)
            failure = None  # its traceback holds this frame, and so the request

    async def _admit(self, seats: ProviderSeats, wanted: spend.Reservation) -> int:
        """Returns the output limit, with a seat and a reservation. It waits for one at a time."""
        # Most calls need not wait, and so need not listen.
        if (granted := await self._reserve(seats, wanted)) is not None:
            return granted
        woken = asyncio.Event()
        with self._ledger.signals.listening(
            lambda signal: woken.set() if signal.key in ("", wanted.call_id) else None, "settled"
        ):
            while (granted := await self._reserve(seats, wanted)) is None:
                await woken.wait()
                woken.clear()
            return granted

    async def _reserve(self, seats: ProviderSeats, wanted: spend.Reservation) -> int | None:
        """The seat comes first, so that the budget is judged just before the call is sent."""
        actor, granted = wanted.actor, None
        party = Party(actor.person.name, actor.account.team)
        await seats.take(party, first=answers_a_person(actor))
        try:
            granted = await self._ledger.write_along(spend.book, wanted)
        finally:
            if granted is None:
                seats.leave()
        return granted


def _observed(call: Call, target: Target, request: Request, granted: int) -> observing.ModelCall:
    provider, dialect = target.provider, call.dialect
    return observing.ModelCall(
        time.time_ns(),
        call.caller.lease,
        provider.name,
        provider.profile.preset or dialect.api,
        provider.base_url,
        dialect.path,
        target.model,
        request.streams,
        granted,
    )


def _fitted(target: Target, input_tokens: int, output_tokens: int) -> int:
    """The output that fits the window. Ollama would cut the prompt short, and say nothing."""
    window = target.provider.profile.context_window
    if not window:
        return output_tokens
    if window - input_tokens < min(LEAST_OUTPUT_TOKENS, output_tokens):
        raise ContextOverflow(
            f"It has about {input_tokens:,} tokens, and {target.id} holds {window:,} with its "
            "reply. Switch to a larger model, or enlarge the window on its server and with "
            f"`hiclaw provider update {target.provider.name} --context-window N`."
        )
    return min(output_tokens, window - input_tokens)
