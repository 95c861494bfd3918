"""Model calls: reserved before they are sent, sent with the real key, and charged after."""

import asyncio
import random
import secrets
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass

import aiohttp

from hiclaw.domain.access import Actor
from hiclaw.domain.budgets import Bound
from hiclaw.domain.records import Lease
from hiclaw.gateway import prices
from hiclaw.gateway.chat_requests import ChatRequest, InputBounds
from hiclaw.gateway.provider import Provider, ProviderError
from hiclaw.gateway.providers import Providers
from hiclaw.gateway.replies import Counted, ReplyReader
from hiclaw.ledger.database import Ledger
from hiclaw.operations import spend
from hiclaw.operations.spend import Usage

TRIES = 3
MAX_RETRY_WAIT = 20
MAX_CALL_SECONDS = 3600
_NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL)


@dataclass(frozen=True, slots=True)
class Caller:
    actor: Actor
    lease: Lease | None = None


@dataclass(frozen=True, slots=True)
class Completion:
    """Read `chunks` to its end or close it: the call is charged then."""

    content_type: str
    first: bytes
    chunks: AsyncGenerator[bytes]


class Gateway:
    def __init__(self, ledger: Ledger, providers: Providers, session: aiohttp.ClientSession):
        self._ledger, self._providers, self._session = ledger, providers, session
        self._bounds = InputBounds()
        self._timeout = aiohttp.ClientTimeout(
            total=MAX_CALL_SECONDS, sock_connect=15, sock_read=ledger.settings.model_timeout
        )

    async def chat(self, caller: Caller, raw: bytes) -> Completion:
        """The one layer that retries, and only until the first byte of a reply."""
        if self._providers.current is None:
            raise ProviderError(
                "No model provider is set. Choose one in the console, or start with "
                "HICLAW_OPENAI_BASE_URL and HICLAW_LLM_API_KEY.",
                503,
            )
        request, tried = ChatRequest.parse(raw), 0
        while True:
            chunks = self._call(caller, self._providers.current, request)
            try:
                content_type = (await anext(chunks)).decode()
                return Completion(content_type, await anext(chunks, b""), chunks)
            except ProviderError as error:
                tried += 1
                wait = error.retry_after or random.uniform(0.25, 0.5) * 2 ** (tried - 1)
                if not error.transient or tried == TRIES or wait > MAX_RETRY_WAIT:
                    raise
            await asyncio.sleep(wait)

    async def _call(
        self, caller: Caller, provider: Provider, request: ChatRequest
    ) -> AsyncGenerator[bytes]:
        """Yields the reply's content type, then its body."""
        call_id, reader = secrets.token_hex(12), None
        conversation = caller.actor.conversation or caller.actor.name
        usage: Usage | None = Usage()
        try:
            output_limit = await self._reserve(caller, provider, request, call_id, conversation)
            usage = None
            async with self._session.post(
                f"{provider.base_url}/chat/completions",
                data=request.encoded(provider.limit_field, output_limit),
                timeout=self._timeout,
                **provider.request_options,
            ) as response:
                if response.status != 200:
                    usage = Usage()
                    raise await provider.error_from(response)
                reader = ReplyReader(provider, response, request.wants_usage)
                yield b"text/event-stream" if reader.is_stream else b"application/json"
                async with aclosing(reader.chunks()) as chunks:
                    async for chunk in chunks:
                        yield chunk
        except (aiohttp.ClientError, TimeoutError) as error:
            if isinstance(error, _NEVER_SENT):
                usage = Usage()
            raise provider.unreachable(error) from None
        finally:
            if reader and reader.counted:
                self._bounds.learn(conversation, request, reader.counted.input_tokens)
                usage = _priced(provider, request.model, reader.counted)
            # Not awaited: writes keep their order, and a crash first charges the reservation.
            self._ledger.write(spend.settle, call_id, usage)

    async def _reserve(
        self,
        caller: Caller,
        provider: Provider,
        request: ChatRequest,
        call_id: str,
        conversation: str,
    ) -> int:
        bound = Bound(
            self._bounds.of(conversation, request),
            request.output_limit or self._ledger.settings.model_max_tokens,
            prices.highest_rates(provider.base_url, request.model),
        )
        with self._ledger.signals.flag("settled") as settled:
            while True:
                settled.clear()
                granted = await self._ledger.write(
                    spend.reserve, caller.actor, caller.lease, call_id, request.model, bound
                )
                if granted is not None:
                    return granted
                await settled.wait()


def _priced(provider: Provider, model: str, counted: Counted) -> Usage:
    tokens = (counted.input_tokens, counted.cached_tokens, counted.output_tokens)
    return Usage(tokens[0], tokens[2], prices.cost(provider.base_url, model, *tokens))
