"""How providers differ, as data. A preset fills in what a person leaves out."""

from typing import Annotated, Literal

import orjson
from pydantic import AfterValidator, Field

from hiclaw.domain.fields import Body, Line
from hiclaw.domain.records import Json

Api = Literal["openai", "anthropic"]
ModelName = Annotated[str, Field(pattern=r"^[^\s\x00-\x1f]{1,200}$")]
Dollars = Annotated[float, Field(ge=0, le=100_000)]


class Price(Body):
    """Dollars per million tokens. Cached input costs the same as input unless stated."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


def _sendable(fields: Json) -> Json:
    try:
        orjson.dumps(fields)
    except TypeError as error:
        raise ValueError(str(error)) from None
    return fields


class Profile(Body):
    preset: Line = ""
    base_url: Annotated[str, Field(max_length=2000)] = ""
    model: Line = ""  # the one that it is tested with, and that `name/` means
    models: Annotated[list[ModelName], Field(max_length=1000)] = []  # routed here by name
    apis: Annotated[list[Api], Field(min_length=1, max_length=2)] = ["openai"]
    context_window: Annotated[int, Field(ge=0, le=100_000_000)] = 0  # 0: the provider checks
    calls_at_once: Annotated[int, Field(ge=0, le=10_000)] = 0  # 0: until it answers 429
    limit_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    stream_options: bool = True  # whether it takes the field that asks for a stream's usage
    # These shape the native agents' requests only.
    reasoning_field: Literal["", "reasoning", "reasoning_content"] = ""  # on every replayed turn
    short_call_ids: bool = False
    cached_models: list[Line] = []  # patterns of those that cache a prompt only if asked to
    vision: bool | None = None  # whether its models take images
    extra_body: Annotated[Json, AfterValidator(_sendable)] = {}


PRESETS: dict[str, Json] = {
    "openai": {
        "baseUrl": "https://api.openai.com/v1",
        "limitField": "max_completion_tokens",
        "vision": True,
    },
    "anthropic": {
        "vision": True,
        "baseUrl": "https://api.anthropic.com/v1",
        "apis": ["anthropic"],
        "cachedModels": ["*"],
    },
    "qwen": {
        "baseUrl": "https://dashscope.aliyuncs.com/compatible-mode/v1",
        # Its thinking has a limit apart from the one that budgets set.
        "extraBody": {"enable_thinking": False},
    },
    "deepseek": {
        "baseUrl": "https://api.deepseek.com/v1",
        "reasoningField": "reasoning_content",
        "vision": False,
    },
    "gemini": {
        "baseUrl": "https://generativelanguage.googleapis.com/v1beta/openai",
        "vision": True,
    },
    "openrouter": {"baseUrl": "https://openrouter.ai/api/v1", "cachedModels": ["anthropic/*"]},
    # It queues what it cannot serve, so a person's call would wait behind every task's.
    "ollama": {"baseUrl": "http://127.0.0.1:11434/v1", "contextWindow": 4096, "callsAtOnce": 4},
    "llama.cpp": {"baseUrl": "http://127.0.0.1:8080/v1"},
    "azure": {"limitField": "max_completion_tokens"},
    "higress": {"apis": ["openai", "anthropic"]},
    "litellm": {"apis": ["openai", "anthropic"]},
}
PRESET_URLS: dict[str, str] = {
    name: preset["baseUrl"] for name, preset in PRESETS.items() if "baseUrl" in preset
}


def completed(given: Json) -> Profile:
    return Profile.parse(PRESETS.get(given.get("preset", ""), {}) | given)
