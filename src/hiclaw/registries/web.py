"""Bounded requests to a registry, and URIs that may carry a login."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

import aiohttp
import orjson

from hiclaw.domain.errors import Invalid, Refusal, TooLarge
from hiclaw.domain.records import Json
from hiclaw.registries.host_proxy import proxied_session

TIMEOUT_SECONDS = 30
MAX_LISTING_BYTES = 2 << 20


class Unavailable(Refusal):
    """The other side failed, so the same request may work later."""

    status = 502


@dataclass(frozen=True, slots=True)
class Login:
    user: str
    password: str = field(repr=False)

    @property
    def basic(self) -> str:
        return "Basic " + base64.b64encode(f"{self.user}:{self.password}".encode()).decode()


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    content: bytes

    def document(self) -> Json:
        """Empty unless the content is a JSON object."""
        try:
            document = orjson.loads(self.content)
        except ValueError:
            return {}
        return document if isinstance(document, dict) else {}


@dataclass(frozen=True, slots=True)
class Listed:
    """A search result. `reference` is what installs it."""

    reference: str
    name: str
    description: str = ""
    installs: int | None = None
    repository: str = field(default="", repr=False)


def split_login(uri: str) -> tuple[SplitResult, Login | None]:
    """The URI without its login, and the login. No error repeats the URI."""
    try:
        parts = urlsplit(uri.strip())
        valid = parts.hostname and parts.port != 0 and "@" not in parts.query + parts.fragment
    except ValueError:
        valid = False
    if not valid or "@" in parts.path or not uri.strip().isprintable():
        raise Invalid(
            "The address needs a host and a valid port, with special characters percent-encoded."
        )
    login = Login(unquote(parts.username or ""), unquote(parts.password or ""))
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2])
    return bare, login if "@" in parts.netloc else None


async def request(
    url: str,
    most_bytes: int,
    *,
    query: Mapping[str, str] | None = None,
    form: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
) -> Answer:
    """It follows no redirect, so words and logins reach only the host that was named."""
    host, timeout = urlsplit(url).netloc, aiohttp.ClientTimeout(TIMEOUT_SECONDS)
    method = "POST" if form else "GET"
    try:
        async with (
            proxied_session(timeout) as session,
            session.request(
                method, url, params=query, data=form, headers=headers, allow_redirects=False
            ) as response,
        ):
            body = await bounded_body(response, most_bytes, f"The answer of {host}")
            return Answer(response.status, body)
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        why = getattr(error, "strerror", None) or type(error).__name__
        raise Unavailable(f"No answer from the registry at {host} ({why}).") from None


async def bounded_body(response: aiohttp.ClientResponse, most_bytes: int, shown: str) -> bytes:
    too_large = TooLarge(f"{shown} is larger than the limit of {most_bytes:,} bytes.")
    if (response.content_length or 0) > most_bytes:
        raise too_large
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > most_bytes:
            raise too_large
    return bytes(body)


def objects_in(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
