"""One OpenAI-compatible provider: its address, its key and its errors."""

import ipaddress
import urllib.request
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import aiohttp
import orjson
from yarl import URL

from hiclaw.domain.errors import Invalid, Refusal
from hiclaw.domain.text import one_line, storable

PRESETS = {
    "openai": "https://api.openai.com/v1",
    "qwen": "https://dashscope.aliyuncs.com/compatible-mode/v1",
    "deepseek": "https://api.deepseek.com/v1",
    "gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
    "openrouter": "https://openrouter.ai/api/v1",
    "ollama": "http://127.0.0.1:11434/v1",
    "llama.cpp": "http://127.0.0.1:8080/v1",
}
MAX_ERROR_BYTES = 64 * 1024
_TRANSIENT_STATUSES = (408, 409, 429)


class ProviderError(Refusal):
    """`transient` says that the same call may work later."""

    def __init__(self, message: str, status: int = 502, *, transient: bool = False) -> None:
        super().__init__(message)
        self.status, self.transient = status, transient
        self.body = orjson.dumps({"error": {"message": message, "type": "gateway_error"}})
        self.retry_after: float | None = None


@dataclass(frozen=True)
class Provider:
    base_url: str
    model: str
    key: str = field(repr=False)

    @classmethod
    def from_input(cls, base_url: str, model: str, key: str) -> "Provider":
        """Takes the address as people paste it, with or without the route at its end."""
        address = base_url.strip().rstrip("/").removesuffix("/chat/completions")
        try:
            url = URL(address)
        except ValueError:
            url = URL()
        if url.scheme not in ("http", "https") or not url.host or url.user or url.query_string:
            raise Invalid(
                "The provider's address must look like https://host/v1, with no login or query."
            )
        if not (key.strip().isascii() and key.strip().isprintable()):
            raise Invalid("The provider's key has a character that no key has. Paste it again.")
        return cls(address, model.strip(), key.strip())

    @cached_property
    def request_options(self) -> dict[str, Any]:
        """A redirect could carry the key and the prompt elsewhere, so none is followed."""
        headers = {"Content-Type": "application/json"}
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
        return {
            "headers": headers,
            "proxy": _proxy_for(URL(self.base_url)),
            "allow_redirects": False,
        }

    @cached_property
    def limit_field(self) -> str:
        """OpenAI's newer models refuse `max_tokens`; many other servers know nothing else."""
        host = URL(self.base_url).host or ""
        is_openai = host == "api.openai.com" or host.endswith(".openai.azure.com")
        return "max_completion_tokens" if is_openai else "max_tokens"

    def without_key(self, data: bytes) -> bytes:
        # A placeholder as short as a common word would mangle the text around it.
        return data.replace(self.key.encode(), b"[key]") if len(self.key) >= 8 else data

    async def error_from(self, response: aiohttp.ClientResponse) -> ProviderError:
        raw = b""
        while len(raw) < MAX_ERROR_BYTES and (
            chunk := await response.content.read(MAX_ERROR_BYTES)
        ):
            raw += chunk
        raw, status = self.without_key(raw), response.status
        message = f"The provider answered {status}: {error_text(raw)}"
        if status in (401, 403):
            message += " Set the right key in HICLAW_LLM_API_KEY or the console's settings."
        transient = status >= 500 or status in _TRANSIENT_STATUSES
        error = ProviderError(message, status if status >= 400 else 502, transient=transient)
        if raw.startswith(b"{") and status not in (401, 403):
            error.body = raw
        if (wait := response.headers.get("Retry-After", "")).replace(".", "", 1).isdecimal():
            error.retry_after = float(wait)
        return error

    def unreachable(self, error: Exception) -> ProviderError:
        cause = one_line(self.without_key(str(error).encode()).decode(), 200) or "no answer in time"
        if self.request_options["proxy"]:
            cause = f"{type(error).__name__} through the proxy; NO_PROXY can exempt this host"
        return ProviderError(f"The provider at {self.base_url} failed: {cause}.", transient=True)


def error_text(raw: bytes) -> str:
    try:
        detail = orjson.loads(raw)
    except ValueError:
        detail = raw.decode(errors="replace")
    for name in ("error", "message"):
        if isinstance(detail, dict):
            detail = detail.get(name, detail)
    return one_line(storable(str(detail)), 500)


def _proxy_for(url: URL) -> str | None:
    """The host's proxy settings, which never apply to this machine itself."""
    host = url.host or ""
    try:
        local = ipaddress.ip_address(host).is_loopback
    except ValueError:
        local = host == "localhost" or host.endswith(".localhost")
    if local or urllib.request.proxy_bypass(host):
        return None
    proxy = urllib.request.getproxies().get(url.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
