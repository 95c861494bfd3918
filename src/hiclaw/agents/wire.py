"""Between our transcript and pydantic-ai's messages, and what each provider needs on top."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

import orjson
from pydantic_ai import messages as wire

from hiclaw.domain.records import Json
from hiclaw.domain.text import storable
from hiclaw.domain.transcript import Call, Heard, Item, Reasoning, Reply, Result
from hiclaw.gateway.routing import Target

MAX_CALLS_PER_REPLY = 64
# What OpenAI and Anthropic both accept, and what Mistral does.
_USUAL_ID, _SHORT_ID = re.compile(r"[A-Za-z0-9_-]{1,40}"), re.compile(r"[A-Za-z0-9]{9}")
REASONING_FIELDS = ("reasoning", "reasoning_content", "reasoning_text")


class CallIds:
    """Ids that every model of the pool accepts, and the same ones in each later request."""

    def __init__(self, pool: Sequence[Target], used: Iterable[str] = ()) -> None:
        self._short = any(target.provider.profile.short_call_ids for target in pool)
        self._models = {target.model for target in pool}
        self.used = set(used)

    def of(self, call: Call, author: str) -> str:
        rule = _SHORT_ID if self._short else _USUAL_ID
        fits = rule.fullmatch(call.id) or (self._models == {author} and not self._short)
        chosen = call.id
        if not fits or chosen in self.used:
            chosen = hashlib.sha256(f"{len(self.used)} {call.id}".encode()).hexdigest()[:9]
        self.used.add(chosen)
        return chosen


def to_wire(
    prompt: str,
    history: Sequence[Item],
    pool: Sequence[Target],
    api: str,
    images: Mapping[str, bytes] | None = None,
    ids: CallIds | None = None,
) -> list[wire.ModelMessage]:
    """For the pool's first model."""
    messages: list[wire.ModelMessage] = []
    parts: list[wire.ModelRequestPart] = [wire.SystemPromptPart(prompt)]
    ids, calls = ids or CallIds(pool), dict[str, wire.ToolCallPart]()
    # Not every API takes an image in a result, so they follow the last result of the reply.
    seen: list[wire.UserContent] = []
    for item in history:
        if seen and not isinstance(item, Result):
            parts.append(wire.UserPromptPart(seen))
            seen = []
        if isinstance(item, Reply):
            if is_spoken(item):
                own = item.model == pool[0].model
                calls = {c.id: _call(c, ids.of(c, item.model), own, api) for c in item.calls}
                said = [*_words(item, own, api), *calls.values()]
                response = wire.ModelResponse(said, model_name=item.model, provider_name=api)
                messages += [wire.ModelRequest(parts), response]
                parts = []
        elif not isinstance(item, Heard):
            call = calls[item.call]
            parts.append(wire.ToolReturnPart(call.tool_name, item.text, call.tool_call_id))
            if item.image and images and (content := images.get(item.image.hash)):
                image = wire.BinaryContent(content, media_type=item.image.media_type)
                seen += [f"[server] {item.text}", image]
        elif parts and isinstance(last := parts[-1], wire.UserPromptPart):
            # Some chat templates insist that user and assistant take turns.
            before = last.content
            last.content = (
                f"{before}\n\n{item.text}" if isinstance(before, str) else [*before, item.text]
            )
        else:
            parts.append(wire.UserPromptPart(item.text))
        if isinstance(item, Heard) and item.image and images and item.image.hash in images:
            _add_image(parts[-1], images[item.image.hash], item.image.media_type)
    if seen:
        parts.append(wire.UserPromptPart(seen))
    return [*messages, wire.ModelRequest(parts or [wire.UserPromptPart("[server] Go on.")])]


def is_spoken(item: Item) -> bool:
    """Whether it is a reply that requests repeat. Providers refuse an empty one."""
    return isinstance(item, Reply) and bool(item.text.strip() or item.calls)


def _add_image(words: wire.ModelRequestPart, content: bytes, media_type: str) -> None:
    assert isinstance(words, wire.UserPromptPart)
    before = [words.content] if isinstance(words.content, str) else words.content
    words.content = [*before, wire.BinaryContent(content, media_type=media_type)]


def _words(reply: Reply, own: bool, api: str) -> list[wire.ModelResponsePart]:
    parts: list[wire.ModelResponsePart] = [
        wire.ThinkingPart(
            thought.text, id=thought.field, signature=thought.signature, provider_name=api
        )
        for thought in reply.reasoning
        if own and bool(thought.signature) == (api == "anthropic")
    ]
    return [*parts, wire.TextPart(reply.text)] if reply.text.strip() else parts


def _call(call: Call, call_id: str, own: bool, api: str) -> wire.ToolCallPart:
    """Providers refuse a history with malformed arguments. Its result names the fault."""
    try:
        arguments = call.arguments if isinstance(orjson.loads(call.arguments), dict) else "{}"
    except ValueError:
        arguments = "{}"
    details = call.details if own else None
    return wire.ToolCallPart(
        call.name, arguments, call_id, provider_name=api, provider_details=details
    )


def adapted(body: Json, target: Target, written_for: Target) -> Json:
    """A copy of the request, with what this target's profile asks for."""
    profile = target.provider.profile
    messages, is_foreign = list(body["messages"]), target.model != written_for.model
    for place, message in enumerate(messages if is_foreign or profile.reasoning_field else ()):
        if message["role"] == "assistant":
            message = messages[place] = dict(message)
            if is_foreign:
                _forget_reasoning(message)
            if profile.reasoning_field:
                message.setdefault(profile.reasoning_field, "")
    body = body | profile.extra_body | {"messages": messages}
    if any(fnmatchcase(target.model, pattern) for pattern in profile.cached_models):
        # At the top, the mark follows the conversation's end while its turns stay unchanged.
        body["cache_control"] = {"type": "ephemeral"}
    return body


def _forget_reasoning(message: Json) -> None:
    for name in REASONING_FIELDS:
        message.pop(name, None)
    if isinstance(blocks := message.get("content"), list):
        message["content"] = [block for block in blocks if "thinking" not in block["type"]]
    if calls := message.get("tool_calls"):
        message["tool_calls"] = [
            {name: value for name, value in call.items() if name != "extra_content"}
            for call in calls
        ]


def from_wire(response: wire.ModelResponse, model: str) -> Reply:
    reply = Reply(model=model, cut_off=response.finish_reason == "length")
    reply.input_tokens = response.usage.input_tokens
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
            name, arguments = storable(part.tool_name), storable(written)
            reply.calls.append(
                Call(id=call_id, name=name, arguments=arguments, details=part.provider_details)
            )
    return reply
