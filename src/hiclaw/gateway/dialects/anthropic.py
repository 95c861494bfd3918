"""Anthropic's messages."""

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

LEAST_THINKING_TOKENS = 1024
# The provider explains tool use to the model, and describes the tools that it defines itself.
TOOL_USE_TOKENS, DEFINED_TOOL_TOKENS = 512, 8192
_DEFINED_CLIENT_TOOLS = ("bash_", "text_editor_", "computer_", "memory_")
_PLAIN_BLOCKS = ("text", "tool_use", "thinking", "redacted_thinking")


class _MessagesTally(Tally):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._usage: Json = {}

    def take(self, event: Json) -> bool:
        kind = event.get("type")
        if kind == "message_start":
            # Its output count is only a beginning.
            self._usage = (event["message"].get("usage") or {}) | {"output_tokens": None}
        elif kind == "message_stop":
            self.finished = self.closed = True
        elif usage := event.get("usage"):
            self._usage |= {name: count for name, count in usage.items() if count}
            self.counted = _counted(self._usage | {"output_tokens": usage.get("output_tokens")})
        return True


def _counted(usage: Json) -> Counted | None:
    read = count_in(usage, "cache_read_input_tokens")
    written = count_in(usage, "cache_creation_input_tokens")
    long = count_in(usage.get("cache_creation"), "ephemeral_1h_input_tokens")
    total = count_in(usage, "input_tokens") + read + written
    if not (total and is_count(usage["output_tokens"])):
        return None
    return Counted(total, usage["output_tokens"], read, written, min(long, written))


class Messages(Dialect):
    api = "anthropic"
    path = "/messages"
    limit_fields = ("max_tokens",)
    unbounded_fields = frozenset(("mcp_servers", "container"))
    tally = _MessagesTally

    def inspect(self, request: Request) -> None:
        body = request.body
        for name, listed_price in (("speed", "standard"), ("inference_geo", "global")):
            if body.get(name) not in (None, listed_price):
                raise unbounded(f"this `{name}`")
        if isinstance(management := body.get("context_management"), dict):
            for edit in objects(management, "edits"):
                if not str(edit.get("type")).startswith("clear_"):
                    raise refused_kind("a context edit", edit.get("type"))
        for tool in objects(body, "tools"):
            request.hidden_tokens = request.hidden_tokens or TOOL_USE_TOKENS
            if str(kind := tool.get("type")).startswith(_DEFINED_CLIENT_TOOLS):
                request.hidden_tokens += DEFINED_TOOL_TOKENS
            elif kind not in (None, "custom"):
                raise refused_kind("a tool that the provider runs,", kind)
        request.turns = objects(body, "messages", required=True)
        _inspect_blocks(request, body, "system")
        for message in request.turns:
            _inspect_blocks(request, message, "content")

    def outgoing(self, request: Request, profile: Profile, output_limit: int) -> Json:
        body = super().outgoing(request, profile, output_limit)
        lowered = output_limit != request.output_limit
        if lowered and count_in(body.get("thinking"), "budget_tokens") >= output_limit:
            # Thinking counts as output, and its budget must stay below the limit.
            budget = max(LEAST_THINKING_TOKENS, output_limit // 2)
            fitted = body["thinking"] | {"budget_tokens": budget}
            body["thinking"] = fitted if budget < output_limit else {"type": "disabled"}
        return body


def _inspect_blocks(request: Request, holder: Json, name: str) -> None:
    for kind, block in parts(holder, name):
        source = block.get("source")
        if kind == "tool_result":
            _inspect_blocks(request, block, "content")
        elif kind == "image" and isinstance(source, dict) and source.get("type") != "file":
            request.add_image(source)
        elif kind not in _PLAIN_BLOCKS:
            raise refused_kind("content", kind)


MESSAGES = Messages()
