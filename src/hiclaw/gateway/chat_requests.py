"""Reading a chat request far enough to bound what it can cost."""

import hashlib
from collections import OrderedDict
from dataclasses import dataclass

import orjson

from hiclaw.domain.errors import Invalid
from hiclaw.domain.records import Json

MAX_REQUEST_BYTES = 32 << 20
MAX_IMAGE_TOKENS = 50_000
# Chat templates add text of their own, such as instructions on calling tools.
TEMPLATE_TOKENS = 512
REMEMBERED_CONVERSATIONS = 4096
_UNBOUNDED_FIELDS = ("audio", "web_search_options", "prediction", "best_of", "n_predict")


@dataclass(frozen=True, slots=True)
class ChatRequest:
    body: Json
    model: str
    messages: list[Json]
    streams: bool
    wants_usage: bool
    output_limit: int | None
    images: int
    size: int  # in bytes, without the images' data

    @classmethod
    def parse(cls, raw: bytes) -> "ChatRequest":
        try:
            body = orjson.loads(raw)
            size = len(orjson.dumps(body))
        except (ValueError, TypeError) as error:
            raise Invalid(f"The body is not JSON: {error}") from None
        if not isinstance(body, dict):
            raise Invalid("The body must be a JSON object.")
        model, messages = body.get("model"), body.get("messages")
        if not isinstance(model, str) or not 0 < len(model) <= 200:
            raise Invalid("`model` must be a model's name.")
        if not isinstance(messages, list) or not all(isinstance(m, dict) for m in messages):
            raise Invalid("`messages` must be a list of objects.")
        if body.get("n") not in (None, 1):
            raise Invalid("The gateway takes one choice per call, so `n` must be 1.")
        if name := next((name for name in _UNBOUNDED_FIELDS if body.get(name) is not None), None):
            raise Invalid(f"The gateway cannot bound the cost of `{name}`.")
        asked = [body.pop(name, None) for name in ("max_tokens", "max_completion_tokens")]
        limits = [limit for limit in asked if limit is not None]
        if any(type(limit) is not int or not 0 < limit < 1 << 31 for limit in limits):
            raise Invalid("The output limit must be a positive whole number.")
        options = body.get("stream_options")
        wants_usage = isinstance(options, dict) and bool(options.get("include_usage"))
        images = _image_sizes(messages)
        limit, streams = min(limits, default=None), bool(body.get("stream"))
        return cls(
            body, model, messages, streams, wants_usage, limit, len(images), size - sum(images)
        )

    def encoded(self, limit_field: str, output_limit: int) -> bytes:
        usage = {"stream_options": {"include_usage": True}} if self.streams else {}
        return orjson.dumps(self.body | usage | {limit_field: output_limit})

    def fingerprint(self, count: int) -> bytes:
        """Of the request as it was with only its first `count` messages."""
        return hashlib.blake2b(
            orjson.dumps(self.body | {"messages": self.messages[:count]})
        ).digest()


def _image_sizes(messages: list[Json]) -> list[int]:
    sizes = []
    for message in messages:
        content = message.get("content")
        for part in content if isinstance(content, list) else ():
            kind = part.get("type") if isinstance(part, dict) else None
            if kind == "image_url":
                sizes.append(len(orjson.dumps(part.get("image_url"))))
            elif kind not in ("text", "refusal"):
                raise Invalid("The gateway can bound the cost of text and images only.")
    return sizes


class InputBounds:
    """No token is shorter than a byte. A request that extends a counted one is bound tighter."""

    def __init__(self) -> None:
        self._counted: OrderedDict[str, tuple[int, bytes, int]] = OrderedDict()

    def of(self, conversation: str, request: ChatRequest) -> int:
        loose = _loose_bound(request)
        if counted := self._counted.get(conversation):
            messages, fingerprint, slack = counted
            if request.fingerprint(messages) == fingerprint:
                return loose - slack + TEMPLATE_TOKENS
        return loose + TEMPLATE_TOKENS

    def learn(self, conversation: str, request: ChatRequest, input_tokens: int) -> None:
        count = len(request.messages)
        slack = _loose_bound(request) - input_tokens
        self._counted[conversation] = (count, request.fingerprint(count), slack)
        self._counted.move_to_end(conversation)
        if len(self._counted) > REMEMBERED_CONVERSATIONS:
            self._counted.popitem(last=False)


def _loose_bound(request: ChatRequest) -> int:
    return request.size + request.images * MAX_IMAGE_TOKENS
