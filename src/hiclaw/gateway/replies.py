"""Passing a provider's reply on, while reading its usage."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, TypeGuard

import aiohttp
import orjson

from hiclaw.gateway.provider import Provider, ProviderError, error_text

MAX_REPLY_BYTES = 64 << 20
MAX_LINE_BYTES = 4 << 20


@dataclass(frozen=True, slots=True)
class Counted:
    input_tokens: int
    cached_tokens: int
    output_tokens: int


class ReplyReader:
    """`counted` is set only once the reply is whole, as a broken one may have cost more."""

    def __init__(self, provider: Provider, response: aiohttp.ClientResponse, usage_wanted: bool):
        self._provider, self._response, self._usage_wanted = provider, response, usage_wanted
        self._latest: Counted | None = None
        self._finished = False
        self.is_stream = response.content_type == "text/event-stream"
        self.counted: Counted | None = None

    async def chunks(self) -> AsyncGenerator[bytes]:
        pending, total = bytearray(), 0
        async for chunk in self._response.content.iter_any():
            total += len(chunk)
            pending += chunk
            if total > MAX_REPLY_BYTES or (self.is_stream and len(pending) > MAX_LINE_BYTES):
                raise ProviderError("The provider's reply is past the gateway's size limit.")
            if self.is_stream and b"\n" in chunk:
                *lines, rest = bytes(pending).split(b"\n")
                pending = bytearray(rest)
                if kept := b"".join(line + b"\n" for line in lines if self._take_line(line)):
                    yield kept
        last = bytes(pending)
        if self.is_stream:
            keep = self._take_line(last)
            if not self._finished:
                raise ProviderError("The provider's reply broke off.", transient=True)
        else:
            keep = self._take(last)
        self.counted = self._latest
        if keep and last:
            yield last

    def _take_line(self, line: bytes) -> bool:
        if not line.startswith(b"data:"):
            return True
        data = line[5:].strip()
        if data == b"[DONE]":
            # Clients hang up on this, so the count is final here.
            self._finished, self.counted = True, self._latest
            return True
        return not data or self._take(data)

    def _take(self, data: bytes) -> bool:
        """Whether the client should get it: the chunk with usage alone may be only ours."""
        try:
            event = orjson.loads(data)
            choices = event.get("choices") or []
            usage = event.get("usage") or (choices and choices[0].get("usage"))
            self._finished |= any(choice.get("finish_reason") for choice in choices)
        except (ValueError, AttributeError, TypeError, LookupError):
            raise ProviderError("The provider's reply is not a chat completion.") from None
        if event.get("error"):
            cause = error_text(self._provider.without_key(data))
            raise ProviderError(f"The provider reported: {cause}", transient=True)
        self._latest = _counted(usage) or self._latest
        return bool(choices) or not usage or self._usage_wanted or not self.is_stream


def _counted(usage: Any) -> Counted | None:
    if not isinstance(usage, dict):
        return None
    prompt, completion = usage.get("prompt_tokens"), usage.get("completion_tokens")
    if not (_is_count(prompt) and _is_count(completion) and prompt):
        return None
    details, total = usage.get("prompt_tokens_details"), usage.get("total_tokens")
    cached = details.get("cached_tokens") if isinstance(details, dict) else None
    # Some providers leave reasoning out of the completion count, but not out of the total.
    output = max(completion, total - prompt if _is_count(total) else 0)
    return Counted(prompt, min(cached, prompt) if _is_count(cached) else 0, output)


def _is_count(value: object) -> TypeGuard[int]:
    return type(value) is int and 0 <= value < 1 << 32
