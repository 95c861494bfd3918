"""Speaking a provider's API, by way of pydantic-ai's model layer.

Its HTTP requests never leave the process: they are handed to the gateway, like any other
client's. This module takes over a second to import, so `model.py` loads it in a thread.
"""

from collections.abc import AsyncIterator, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache

import httpx2
import orjson
from openai import AsyncOpenAI
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDelta
from pydantic_ai import messages as events
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.tools import ToolDefinition

from hiclaw.agents import wire
from hiclaw.agents.model import Question
from hiclaw.agents.replay import Replay
from hiclaw.agents.tools.tool import Tool
from hiclaw.domain.text import one_line, storable
from hiclaw.domain.transcript import Reply
from hiclaw.gateway.dialects.anthropic import MESSAGES
from hiclaw.gateway.dialects.base import Dialect, Request
from hiclaw.gateway.dialects.openai import CHAT
from hiclaw.gateway.gateway import Call, Caller, Completion, Gateway
from hiclaw.gateway.provider import ProviderError
from hiclaw.gateway.routing import Target
from hiclaw.operations.spending.provider_profiles import Api

_PLACEHOLDER_KEY = "added-by-the-gateway"


class BrokenReply(ProviderError):
    """The reply failed after it had begun, which the gateway can no longer retry."""


@dataclass(slots=True)
class _Exchange(httpx2.AsyncByteStream):
    gateway: Gateway
    caller: Caller
    dialect: Dialect
    pool: list[Target]
    output_tokens: int
    replay: Replay
    completion: Completion | None = None
    error: Exception | None = None

    async def begin(self, request: httpx2.Request) -> Completion:
        body = orjson.loads(request.content)
        body["messages"] = self.replay.complete(body["messages"])
        body["max_tokens"] = self.output_tokens

        def request_for(target: Target) -> Request:
            adapted = wire.adapted(body, target, self.pool[0])
            return self.dialect.request(adapted, orjson.dumps(adapted))

        beta = request.headers.get("anthropic-beta")
        call = Call(
            self.caller, self.dialect, request_for, {"anthropic-beta": beta} if beta else {}
        )
        self.completion = await self.gateway.send(call, self.pool)
        return self.completion

    async def __aiter__(self) -> AsyncIterator[bytes]:
        assert self.completion
        yield self.completion.first
        try:
            async for chunk in self.completion.chunks:
                yield chunk
        except ProviderError as error:
            self.error = BrokenReply(str(error), transient=error.transient)
            raise


_exchange: ContextVar[_Exchange] = ContextVar("exchange")


class _ToGateway(httpx2.AsyncBaseTransport):
    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        exchange = _exchange.get()
        try:
            completion = await exchange.begin(request)
        except Exception as error:
            exchange.error = error  # the libraries in between would blur it
            raise
        headers = {"Content-Type": completion.content_type}
        return httpx2.Response(200, headers=headers, stream=exchange)


class _RepairedStream(OpenAIStreamedResponse):
    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        numbering = _CallNumbering()
        async for chunk in super().validate_chunks():
            if chunk.choices and (delta := chunk.choices[0].delta):
                numbering.repair(delta)
            yield chunk


class _CallNumbering:
    """Ollama has left out the index of tool calls, or given them all the same one."""

    def __init__(self) -> None:
        self._ids: list[str | None] = []
        self._latest: dict[int | None, int] = {}

    def repair(self, delta: ChoiceDelta) -> None:
        for piece in delta.tool_calls or ():
            number, function = self._latest.get(piece.index), piece.function
            if function and not isinstance(function.arguments, str | None):
                function.arguments = orjson.dumps(function.arguments).decode()
            is_whole = function and function.name and (function.arguments or "").startswith("{")
            if number is None or (piece.id != self._ids[number] if piece.id else is_whole):
                number = self._latest[piece.index] = len(self._ids)
                self._ids.append(piece.id)
            piece.index = number


class _ChatModel(OpenAIChatModel):
    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _RepairedStream


_http = httpx2.AsyncClient(transport=_ToGateway(), trust_env=False)
_openai = AsyncOpenAI(
    api_key=_PLACEHOLDER_KEY, base_url="http://gateway/v1", max_retries=0, http_client=_http
)
assert _openai.chat.completions  # the SDK imports most of itself on first use


@cache
def builder(api: Api) -> Callable[[str], Model]:
    """Anthropic's SDK takes another second to import, and many servers never need it."""
    if api == "openai":
        chat = OpenAIProvider(openai_client=_openai)
        return lambda name: _ChatModel(name, provider=chat)
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(
        api_key=_PLACEHOLDER_KEY, base_url="http://gateway", max_retries=0, http_client=_http
    )
    assert client.beta.messages
    messages = AnthropicProvider(anthropic_client=client)
    return lambda name: AnthropicModel(name, provider=messages)


@lru_cache(maxsize=64)
def _model(api: Api, name: str) -> Model:
    return builder(api)(name)


async def ask(
    gateway: Gateway,
    caller: Caller,
    api: Api,
    pool: list[Target],
    question: Question,
    on_text: Callable[[str], None],
) -> Reply:
    dialect = CHAT if api == "openai" else MESSAGES
    replay = Replay(question, pool, api)
    exchange = _Exchange(gateway, caller, dialect, pool, question.output_tokens, replay)
    _exchange.set(exchange)
    parameters = ModelRequestParameters(function_tools=list(map(_definition, question.tools)))
    messages = replay.abridged
    try:
        async with _model(api, pool[0].model).request_stream(messages, None, parameters) as stream:
            async for event in stream:
                match event:
                    case events.PartStartEvent(part=events.TextPart(content=text)):
                        on_text(text)
                    case events.PartDeltaEvent(delta=events.TextPartDelta(content_delta=text)):
                        on_text(text)
            assert exchange.completion
            return wire.from_wire(stream.get(), exchange.completion.target.model)
    except Exception as error:
        cause = str(error).encode(errors="replace")
        if exchange.completion:
            cause = exchange.completion.target.provider.without_key(cause)
        unusable = (
            f"The provider's reply could not be used: {one_line(storable(cause.decode()), 300)}"
        )
        raise exchange.error or ProviderError(unusable) from None
    finally:
        if exchange.completion:
            await exchange.completion.chunks.aclose()


def _definition(tool: Tool) -> ToolDefinition:
    return ToolDefinition(
        name=tool.name,
        description=tool.description,
        parameters_json_schema=tool.schema,
        strict=False,
    )
