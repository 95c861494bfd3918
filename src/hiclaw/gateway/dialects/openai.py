"""OpenAI's chat completions, responses and embeddings."""

from hiclaw.domain.errors import Invalid
from hiclaw.domain.records import Json
from hiclaw.gateway.dialects.base import (
    Counted,
    Dialect,
    Request,
    Tally,
    count_in,
    is_count,
    objects,
    parts,
    refused_kind,
    unbounded,
)
from hiclaw.operations.spending.provider_profiles import Profile

_OWN_TOOLS = ("function", "custom")
_PLAIN_ITEMS = (
    *(None, "message", "reasoning"),
    *("function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output"),
)
_TEXT_PARTS = ("input_text", "output_text", "reasoning_text", "text", "refusal")


def _counted(usage: object, input_name: str, output_name: str) -> Counted | None:
    prompt = count_in(usage, input_name)
    if not (prompt and isinstance(usage, dict) and is_count(usage.get(output_name))):
        return None
    details = usage.get(f"{input_name}_details")
    read = count_in(details, "cached_tokens") or count_in(usage, "prompt_cache_hit_tokens")
    read = min(read, prompt)
    written = min(count_in(details, "cache_write_tokens"), prompt - read)
    # Some providers leave reasoning out of the output count, but not out of the total.
    output = max(usage[output_name], count_in(usage, "total_tokens") - prompt)
    return Counted(prompt, output, read, written)


def _check_tools(body: Json) -> None:
    for tool in objects(body, "tools"):
        if tool.get("type") not in _OWN_TOOLS:
            raise refused_kind("a tool that the provider runs,", tool.get("type"))


class _ChatTally(Tally):
    def take(self, event: Json) -> bool:
        choices = event.get("choices") or []
        usage = event.get("usage") or (choices and choices[0].get("usage"))
        if choices and choices[0].get("finish_reason"):
            self.finished = True
        if not usage:
            return True
        # A running total replaces the last.
        self.counted = _counted(usage, "prompt_tokens", "completion_tokens") or self.counted
        options = self.request.body.get("stream_options")
        return bool(choices or (isinstance(options, dict) and options.get("include_usage")))


class Chat(Dialect):
    path = "/chat/completions"
    limit_fields = ("max_tokens", "max_completion_tokens")
    unbounded_fields = frozenset(("audio", "prediction"))
    tally = _ChatTally

    def inspect(self, request: Request) -> None:
        _check_tools(request.body)
        request.turns = objects(request.body, "messages", required=True)
        for message in request.turns:
            if message.get("audio"):
                raise unbounded("`audio`")
            for kind, part in parts(message):
                if kind == "image_url":
                    request.add_image(part.get("image_url"))
                elif kind not in ("text", "refusal"):
                    raise refused_kind("content", kind)

    def outgoing(self, request: Request, profile: Profile, output_limit: int) -> Json:
        body = request.body | {profile.limit_field: output_limit}
        body.pop("stream_options", None)
        if request.streams and profile.stream_options:
            body["stream_options"] = {"include_usage": True}
        return body


class _ResponsesTally(Tally):
    def take(self, event: Json) -> bool:
        if event.get("type") in ("response.completed", "response.incomplete"):
            self.finished = self.closed = True
            event = event["response"]
        if usage := event.get("usage"):
            self.counted = _counted(usage, "input_tokens", "output_tokens")
        return True


class Responses(Dialect):
    path = "/responses"
    turns_field = "input"
    limit_fields = ("max_output_tokens",)
    unbounded_fields = frozenset(
        ("previous_response_id", "conversation", "prompt", "background", "context_management")
    )
    tally = _ResponsesTally

    def inspect(self, request: Request) -> None:
        _check_tools(request.body)
        if isinstance(request.body.get("input"), str):
            return
        request.turns = objects(request.body, "input", required=True)
        for item in request.turns:
            kind = item.get("type")
            if kind not in _PLAIN_ITEMS:
                raise refused_kind("input", kind)
            held = item.get("content") is not None or item.get("encrypted_content")
            if kind in (None, "reasoning") and not held:
                raise unbounded(
                    "an item that the provider stores. Send it whole; for reasoning, ask for "
                    '`include: ["reasoning.encrypted_content"]`'
                )
            for part_kind, part in (*parts(item), *parts(item, "output")):
                if part_kind == "input_image" and not part.get("file_id"):
                    request.add_image(part.get("image_url"))
                elif part_kind not in _TEXT_PARTS:
                    raise refused_kind("stored or attached content", part_kind)


class _EmbeddingsTally(Tally):
    def take(self, event: Json) -> bool:
        usage = event.get("usage")
        if tokens := count_in(usage, "prompt_tokens") or count_in(usage, "total_tokens"):
            self.counted = Counted(tokens, 0)
        return True


class Embeddings(Dialect):
    path = "/embeddings"
    limit_fields = ()
    tally = _EmbeddingsTally

    def inspect(self, request: Request) -> None:
        given = request.body.get("input")
        items = given if isinstance(given, list) else [given]
        for item in items:
            tokens = item if isinstance(item, list) else [item]
            if not (isinstance(item, str) or all(map(is_count, tokens))):
                raise Invalid("`input` must be text or token numbers, or a list of either.")
        # Each text gains a start and an end token, and some models a prefix.
        request.hidden_tokens, request.streams = 8 * len(items), False


CHAT, RESPONSES, EMBEDDINGS = Chat(), Responses(), Embeddings()
