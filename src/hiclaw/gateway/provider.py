"""One provider: its address, its key and its errors."""

import email.utils
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import aiohttp
import orjson
from yarl import URL

from hiclaw.domain.errors import Invalid, Refusal
from hiclaw.domain.records import Json
from hiclaw.domain.text import one_line, storable
from hiclaw.operations.spending.provider_profiles import PRESET_URLS, Api, Price, Profile, completed
from hiclaw.registries.host_proxy import proxy_for_url

MAX_ERROR_BYTES = 64 * 1024
ANTHROPIC_VERSION = "2023-06-01"
_TRANSIENT_STATUSES = (408, 409, 429)
_OUT_OF_CREDIT = re.compile(rb"insufficient_quota|spend (limit|cap)|usage limits", re.I)
_OVERFLOW = re.compile(
    rb"context_length_exceeded|prompt is too long|exceeds the context window"
    rb"|maximum context length is|exceeds the available context size"
    rb"|range of input length should be|exceeds the maximum allowed input length",
    re.I,
)


class ProviderError(Refusal):
    """`transient` says that the same call may work later."""

    def __init__(self, message: str, status: int = 502, *, transient: bool = False) -> None:
        super().__init__(message)
        self.status, self.transient = status, transient
        self.body = error_body(message, "api_error" if status >= 500 else "invalid_request_error")
        self.retry_after: float | None = None
        self.crowded_out = False  # by other calls of ours, so it is worth waiting for a seat

    @property
    def is_busy(self) -> bool:
        return self.status == 429 and self.transient


class ContextOverflow(ProviderError):
    def __init__(self, detail: str) -> None:
        super().__init__(f"The prompt is too long for the model's context window. {detail}", 400)
        self.body = error_body(str(self), "invalid_request_error", code="context_length_exceeded")


@dataclass(frozen=True, eq=False)
class Provider:
    name: str
    given: Json  # its profile, without what the preset fills in
    key: str = field(repr=False)
    prices: dict[str, Price] = field(default_factory=dict)
    offered: list[str] = field(default_factory=list)  # what it listed when it was last tested

    @cached_property
    def profile(self) -> Profile:
        return completed(self.given)

    @property
    def base_url(self) -> str:
        return self.profile.base_url

    @property
    def model(self) -> str:
        return self.profile.model

    def options(self, api: Api, passed_on: Mapping[str, str] | None = None) -> dict[str, Any]:
        """A redirect could carry the key and the prompt elsewhere, so none is followed."""
        headers = {"Content-Type": "application/json"}
        if api == "anthropic":
            headers |= {"anthropic-version": ANTHROPIC_VERSION, **(passed_on or {})}
        if self.key and api == "anthropic":
            headers["x-api-key"] = self.key
        if self.key and "openai" in self.profile.apis:
            headers["Authorization"] = f"Bearer {self.key}"
        return {"headers": headers, "proxy": self._proxy, "allow_redirects": False}

    @cached_property
    def _proxy(self) -> str | None:
        return proxy_for_url(self.base_url)

    def without_key(self, data: bytes, shortest: int = 8) -> bytes:
        # A placeholder as short as a common word would mangle the text around it.
        if len(self.key) < shortest:
            return data
        escaped = orjson.dumps(self.key)[1:-1]
        for form in (self.key.encode(), escaped, escaped.replace(b"/", rb"\/")):
            data = data.replace(form, b"[key]")
        return data

    @property
    def key_advice(self) -> str:
        return (
            f" Set the right key with `hiclaw provider update {self.name} --ask-key` (`add`, if it"
            " is new), in HICLAW_LLM_API_KEY or in the console's settings."
        )

    async def error_from(self, response: aiohttp.ClientResponse) -> ProviderError:
        raw, status = self.without_key(await read_some(response, MAX_ERROR_BYTES)), response.status
        message = f"The provider {self.name} answered {status}: {error_text(raw)}"
        if status in (401, 403):
            message = f"{message.rstrip('.: ')}.{self.key_advice}"
        transient = status >= 500 or status in _TRANSIENT_STATUSES
        if (advice := response.headers.get("x-should-retry")) in ("true", "false"):
            transient = advice == "true"
        wait = retry_after(response.headers)
        if status == 429 and wait is None and _OUT_OF_CREDIT.search(raw):
            transient = False
        error = ProviderError(message, status if 400 <= status < 600 else 502, transient=transient)
        if status == 413 or (status != 429 and _OVERFLOW.search(raw)):
            error = ContextOverflow(message)
        if raw.startswith(b"{") and status not in (401, 403):
            error.body = raw
        error.retry_after = wait
        return error

    def error_in_reply(self, event: bytes) -> ProviderError:
        event = self.without_key(event)
        message = f"The provider {self.name} reported: {error_text(event)}"
        if _OVERFLOW.search(event):
            return ContextOverflow(message)
        return ProviderError(message, transient=b"invalid_request" not in event)

    def unreachable(self, error: Exception) -> ProviderError:
        cause = self.without_key(str(error).encode(errors="replace")).decode()
        cause = one_line(cause, 200) or "no answer in time"
        if self._proxy:
            cause = f"{type(error).__name__} through the proxy; NO_PROXY can exempt this host"
        return ProviderError(f"The provider at {self.base_url} failed: {cause}.", transient=True)


def checked_address(pasted: str) -> str:
    """Takes the address as people paste it, with or without a route at its end."""
    address = re.sub(r"/(chat/completions|messages)$", "", pasted.strip().rstrip("/"))
    try:
        url = URL(address)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host or re.search(r"[@?#\s]", address):
        raise Invalid(
            "The provider's address must look like https://host/v1, with no login or query."
        )
    return f"{address}/v1" if f"{address}/v1" in PRESET_URLS.values() else address


def checked_key(pasted: str) -> str:
    key = pasted.strip()
    if not (key.isascii() and key.isprintable()):
        raise Invalid("The provider's key has a character that no key has. Paste it again.")
    return key


def preset_at(address: str) -> str:
    if (URL(address).host or "").endswith(".openai.azure.com"):
        return "azure"
    address = address.replace("//localhost:", "//127.0.0.1:")
    return next((name for name, url in PRESET_URLS.items() if url == address), "")


async def read_some(response: aiohttp.ClientResponse, most: int) -> bytes:
    raw = b""
    while len(raw) < most and (chunk := await response.content.read(most)):
        raw += chunk
    return raw


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", wait := headers.get(name, "")):
            return float(wait) * unit
    with suppress(ValueError, OverflowError):
        return max(0, email.utils.parsedate_to_datetime(wait).timestamp() - time.time())
    return None


def error_body(message: str, kind: str, **more: str) -> bytes:
    """In a shape that the clients of every dialect read."""
    error = {"message": storable(message), "type": kind, **more}
    return orjson.dumps({"type": "error", "error": error})


def error_text(raw: bytes) -> str:
    try:
        detail = orjson.loads(raw)
    except ValueError:
        detail = raw.decode(errors="replace")
    for name in ("response", "error", "message"):
        if isinstance(detail, dict):
            detail = detail.get(name, detail)
    return one_line(storable(str(detail)), 500)
