"""Between our transcript and a provider's wire format, by way of pydantic-ai's model layer.

Its HTTP requests never leave the process: they are handed to the gateway, like any other
client's. This module takes over a second to import, so `model.py` loads it in a thread.
"""

from collections.abc import AsyncIterator, Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache

import httpx2
from openai import AsyncOpenAI
from pydantic_ai import messages as wire
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.tools import ToolDefinition

from hiclaw.agents.tools.tool import Tool
from hiclaw.domain.text import one_line, storable
from hiclaw.domain.transcript import Call, Heard, Item, Reasoning, Reply
from hiclaw.gateway.gateway import Caller, Completion, Gateway
from hiclaw.gateway.provider import ProviderError

MAX_CALLS_PER_REPLY = 64


class BrokenReply(ProviderError):
    """The reply failed after it had begun, which the gateway can no longer retry."""


@dataclass(slots=True)
class _Exchange(httpx2.AsyncByteStream):
    gateway: Gateway
    caller: Caller
    completion: Completion | None = None
    error: Exception | None = None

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
            exchange.completion = await exchange.gateway.chat(exchange.caller, request.content)
        except Exception as error:
            exchange.error = error  # the libraries in between would blur it
            raise
        headers = {"Content-Type": exchange.completion.content_type}
        return httpx2.Response(200, headers=headers, stream=exchange)


_provider = OpenAIProvider(
    openai_client=AsyncOpenAI(
        api_key="added-by-the-gateway",
        base_url="http://gateway/v1",
        max_retries=0,
        http_client=httpx2.AsyncClient(transport=_ToGateway(), trust_env=False),
    )
)


@lru_cache(maxsize=64)
def model_named(name: str) -> OpenAIChatModel:
    return OpenAIChatModel(name, provider=_provider)


async def ask(
    gateway: Gateway,
    caller: Caller,
    model: str,
    prompt: str,
    history: Sequence[Item],
    tools: Sequence[Tool],
    on_text: Callable[[str], None],
) -> Reply:
    exchange = _Exchange(gateway, caller)
    _exchange.set(exchange)
    parameters = ModelRequestParameters(function_tools=list(map(_definition, tools)))
    messages = _to_wire(prompt, history, model)
    try:
        async with model_named(model).request_stream(messages, None, parameters) as stream:
            async for event in stream:
                match event:
                    case wire.PartStartEvent(part=wire.TextPart(content=text)):
                        on_text(text)
                    case wire.PartDeltaEvent(delta=wire.TextPartDelta(content_delta=text)):
                        on_text(text)
            return _from_wire(stream.get(), model)
    except Exception as error:
        unusable = f"The provider's reply could not be used: {one_line(storable(str(error)), 300)}"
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


def _to_wire(prompt: str, history: Sequence[Item], model: str) -> list[wire.ModelMessage]:
    messages: list[wire.ModelMessage] = []
    parts: list[wire.ModelRequestPart] = [wire.SystemPromptPart(prompt)]
    names: dict[str, str] = {}
    for item in history:
        if isinstance(item, Reply):
            if item.text.strip() or item.calls:
                messages += [wire.ModelRequest(parts), _response(item, model)]
                parts, names = [], {call.id: call.name for call in item.calls}
        elif not isinstance(item, Heard):
            parts.append(wire.ToolReturnPart(names[item.call], item.text, item.call))
        elif parts and isinstance(last := parts[-1], wire.UserPromptPart):
            # Some chat templates insist that user and assistant take turns.
            last.content = f"{last.content}\n\n{item.text}"
        else:
            parts.append(wire.UserPromptPart(item.text))
    return [*messages, wire.ModelRequest(parts or [wire.UserPromptPart("[server] Go on.")])]


def _response(reply: Reply, model: str) -> wire.ModelResponse:
    parts: list[wire.ModelResponsePart] = [
        wire.ThinkingPart(
            thought.text,
            id=thought.field,
            signature=thought.signature,
            provider_name=_provider.name,
        )
        for thought in (reply.reasoning if reply.model == model else ())
    ]
    if reply.text.strip():
        parts.append(wire.TextPart(reply.text))
    parts += [wire.ToolCallPart(call.name, call.arguments, call.id) for call in reply.calls]
    return wire.ModelResponse(parts, model_name=reply.model, provider_name=_provider.name)


def _from_wire(response: wire.ModelResponse, model: str) -> Reply:
    reply = Reply(model=model, cut_off=response.finish_reason == "length")
    for part in response.parts:
        if isinstance(part, wire.TextPart):
            reply.text += storable(part.content)
        elif isinstance(part, wire.ThinkingPart):
            thought = Reasoning(
                text=storable(part.content), field=part.id, signature=part.signature
            )
            reply.reasoning.append(thought)
        elif isinstance(part, wire.ToolCallPart) and len(reply.calls) < MAX_CALLS_PER_REPLY:
            call_id = storable(part.tool_call_id)
            if any(call.id == call_id for call in reply.calls):
                call_id = f"{call_id[:30]}_{len(reply.calls)}"
            written = part.args if isinstance(part.args, str) else part.args_as_json_str()
            reply.calls.append(
                Call(id=call_id, name=storable(part.tool_name), arguments=storable(written))
            )
    return reply
