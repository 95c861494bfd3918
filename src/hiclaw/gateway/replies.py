"""Passing a provider's reply on, while reading its usage."""

from collections.abc import AsyncGenerator

import aiohttp
import orjson

from hiclaw.domain.json_weight import outweighs
from hiclaw.gateway.dialects.base import Counted, Tally
from hiclaw.gateway.provider import Provider, ProviderError

MAX_REPLY_BYTES = 64 << 20
MAX_REPLY_WEIGHT = 320 << 20  # enough for a full reply of embeddings
MAX_LINE_BYTES = 4 << 20
# A shorter key may be a placeholder, such as `sk-no-key-required`, that a model has cause to write.
REAL_KEY_CHARS = 20


class ReplyReader:
    def __init__(self, provider: Provider, response: aiohttp.ClientResponse, tally: Tally):
        self._provider, self._response, self._tally = provider, response, tally
        self._event_name = b""
        self._begun = False
        self.is_stream = response.content_type == "text/event-stream"

    @property
    def counted(self) -> Counted | None:
        """Only once the reply is whole, as a broken one may have cost more."""
        return self._tally.counted if self._tally.closed else None

    async def chunks(self) -> AsyncGenerator[bytes]:
        pending, total = bytearray(), 0
        async for chunk in self._response.content.iter_any():
            total += len(chunk)
            pending += chunk
            if self.is_stream and b"\n" in chunk:
                *lines, rest = bytes(pending).split(b"\n")
                pending = bytearray(rest)
                if kept := b"".join(map(self._passed_on, lines)):
                    yield self._provider.without_key(kept, REAL_KEY_CHARS)
            if total > MAX_REPLY_BYTES or (self.is_stream and len(pending) > MAX_LINE_BYTES):
                raise ProviderError("The provider's reply is past the gateway's size limit.")
        last = bytes(pending)
        del pending
        if not self.is_stream:
            if outweighs(last, MAX_REPLY_WEIGHT):
                raise ProviderError("The provider's reply has too many values for the gateway.")
            self._take(last)
        elif last and not self._tally.finished and not last.rstrip().endswith((b"}", b"]")):
            last = b""  # it broke off within a line
        else:
            last = last and self._passed_on(last) + b"\n"
        if self.is_stream and not self._tally.finished:
            raise ProviderError("The provider's reply broke off.", transient=True)
        self._tally.closed = True
        if last:
            yield self._provider.without_key(last, REAL_KEY_CHARS)

    def _passed_on(self, line: bytes) -> bytes:
        """Nothing goes out before the first data, so that an early error can still fail over."""
        if line.startswith(b"event:"):
            self._event_name = line + b"\n"
            return b""
        if not line.startswith(b"data:"):
            return line + b"\n" if self._begun else b""
        data, name, self._event_name = line[5:].strip(), self._event_name, b""
        if data == b"[DONE]":
            self._tally.finished = self._tally.closed = True
        elif not data or not self._take(data):
            return b""
        self._begun = True
        return name + line + b"\n"

    def _take(self, data: bytes) -> bool:
        try:
            event = orjson.loads(data)
            if event.get("error") or event.get("type") in ("error", "response.failed"):
                raise self._provider.error_in_reply(data)
            return self._tally.take(event)
        except (ValueError, AttributeError, TypeError, LookupError):
            raise ProviderError("The provider's reply is not in the API's format.") from None
