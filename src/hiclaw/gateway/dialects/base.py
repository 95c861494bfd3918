"""What every dialect has: a request that can be bounded, and a reply that can be counted."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, TypeGuard

import orjson

from hiclaw.domain.errors import Invalid
from hiclaw.domain.records import Json
from hiclaw.operations.spending.provider_profiles import Api, Profile

MAX_REQUEST_BYTES = 32 << 20
# What some provider or proxy reads as more output, a paid search, another model or another host.
_VENDOR_FIELDS = frozenset(
    (
        *("best_of", "n_predict", "num_predict", "max_new_tokens", "thinking_budget"),
        *("enable_search", "search_parameters", "web_search_options", "plugins"),
        *("models", "fallbacks", "model_list", "api_base", "base_url"),
        *("extra_body", "n_cmpl", "generation_config", "user_config"),
        # A dialect's own limits are taken out first. Proxies read the other dialects' too.
        *("max_tokens", "max_completion_tokens", "max_output_tokens"),
    )
)
# Servers written in Go, such as Ollama, read a field's name in any case, and take the last.
_CHECKED_FIELDS = _VENDOR_FIELDS | {"model", "n", "messages", "input", "tools", "stream"}
_LISTED_PRICE_TIERS = (None, "auto", "default", "flex", "standard_only")


class Counted(NamedTuple):
    """The input includes the cache's reads and writes, and the writes include the long ones."""

    input_tokens: int
    output_tokens: int
    cache_reads: int = 0
    cache_writes: int = 0
    long_cache_writes: int = 0


@dataclass(slots=True)
class Request:
    body: Json  # without its output limit
    model: str
    size: int  # in bytes, without the images' data
    streams: bool
    output_limit: int | None
    writes_cache: bool
    turns: list[Any] = field(default_factory=list)
    images: int = 0
    hidden_tokens: int = 0  # that the provider adds to the prompt

    def add_image(self, source: object) -> None:
        self.images += 1
        self.size -= len(orjson.dumps(source))


class Tally(ABC):
    """Reads one reply, whole or event by event."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.counted: Counted | None = None
        self.finished = False  # the content is whole, though usage may follow
        self.closed = False  # the last event has come, on which clients hang up

    @abstractmethod
    def take(self, event: Json) -> bool:
        """Whether the client should get it."""


class Dialect(ABC):
    api: ClassVar[Api] = "openai"
    path: ClassVar[str]
    turns_field: ClassVar[str] = "messages"
    limit_fields: ClassVar[tuple[str, ...]]  # none if it writes no tokens
    unbounded_fields: ClassVar[frozenset[str]] = frozenset()
    tally: ClassVar[type[Tally]]

    def parse(self, raw: bytes) -> Request:
        try:
            body = orjson.loads(raw)
            sent = orjson.dumps(body)
        except (ValueError, TypeError) as error:
            raise Invalid(f"The body is not JSON: {error}") from None
        if not isinstance(body, dict):
            raise Invalid("The body must be a JSON object.")
        return self.request(body, sent)

    def request(self, body: Json, sent: bytes) -> Request:
        """`sent` is the body as JSON. Its output limit is taken out of `body`."""
        model = body.get("model")
        if not isinstance(model, str) or not 0 < len(model) <= 200 or not model.isprintable():
            raise Invalid("`model` must be a model's name.")
        if body.get("n") not in (None, 1):
            raise Invalid("The gateway takes one choice per call, so `n` must be 1.")
        if body.get("service_tier") not in _LISTED_PRICE_TIERS:
            raise unbounded("this `service_tier`")
        limits = [
            limit for name in self.limit_fields if (limit := body.pop(name, None)) is not None
        ]
        if not all(is_count(limit) and limit for limit in limits):
            raise Invalid("The output limit must be a positive whole number.")
        for name, value in body.items():
            if (name in _VENDOR_FIELDS or name in self.unbounded_fields) and not _is_off(value):
                raise unbounded(f"`{name}`")
            if name != (folded := name.casefold()) and folded in _CHECKED_FIELDS:
                raise unbounded(f"`{name}`. Write `{folded}`")
        streams, caches = bool(body.get("stream")), b'"cache_control"' in sent
        request = Request(body, model, len(sent), streams, min(limits, default=None), caches)
        self.inspect(request)
        return request

    @abstractmethod
    def inspect(self, request: Request) -> None:
        """Find its turns and images, and refuse what cannot be bounded."""

    def outgoing(self, request: Request, profile: Profile, output_limit: int) -> Json:
        """The body for a provider, as a copy."""
        return request.body | dict.fromkeys(self.limit_fields, output_limit)


def unbounded(what: str) -> Invalid:
    return Invalid(f"The gateway cannot bound the cost of {what}.")


def refused_kind(noun: str, kind: object) -> Invalid:
    return unbounded(f"{noun} of type {str(kind)[:60]!r}")


def objects(holder: Json, name: str, *, required: bool = False) -> list[Json]:
    items = holder.get(name)
    if items is None and not required:
        return []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise Invalid(f"`{name}` must be a list of objects.")
    return items


def parts(holder: Json, name: str = "content") -> Iterable[tuple[object, Json]]:
    """The typed parts of a field that is either text or a list of them."""
    if (content := holder.get(name)) is None or isinstance(content, str):
        return ()
    return [(part.get("type"), part) for part in objects(holder, name)]


def is_count(value: object) -> TypeGuard[int]:
    return type(value) is int and 0 <= value < 1 << 31


def count_in(holder: object, name: str) -> int:
    value = holder.get(name) if isinstance(holder, dict) else None
    return value if is_count(value) else 0


def _is_off(value: object) -> bool:
    return value is None or value is False or value == []
