"""Getting one web address for an agent. Every hop passes the rules that its sandbox has."""

import asyncio
import zlib
from dataclasses import dataclass
from email.message import Message

import h11
from yarl import URL

from hiclaw.domain.errors import Invalid, TooLarge
from hiclaw.gateway.egress import relaying
from hiclaw.gateway.egress.host_network import Unreachable
from hiclaw.gateway.egress.mirrors import Endpoint
from hiclaw.gateway.egress.proxy import EgressProxy
from hiclaw.gateway.egress.relaying import Link, Wanted
from hiclaw.gateway.gateway import Caller

MAX_BYTES = 20 << 20
MAX_REDIRECTS = 10
ANSWER_SECONDS = 60
_REDIRECTS = (301, 302, 303, 307, 308)
_HEADERS = {"User-Agent": "HiClaw", "Accept": "*/*", "Accept-Encoding": "gzip"}


@dataclass(frozen=True, slots=True)
class Fetched:
    url: URL
    status: int
    headers: Message
    body: bytes


async def follow(egress: EgressProxy, caller: Caller, address: str) -> Fetched:
    url = _parsed(URL(), address.strip())
    for _ in range(MAX_REDIRECTS + 1):
        fetched = await get(egress, caller, url)
        if fetched.status not in _REDIRECTS or not fetched.headers["location"]:
            return fetched
        url = _parsed(url, fetched.headers["location"])
    raise Unreachable(f"It redirects more than {MAX_REDIRECTS} times.")


def _parsed(base: URL, address: str) -> URL:
    try:
        url = base.join(URL(address))
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host or url.user or url.password:
        raise Invalid(f"{address[:200]!r} is not an http:// or https:// address without a login.")
    return url.with_fragment(None)


async def get(
    egress: EgressProxy, caller: Caller, url: URL, headers: dict[str, str] | None = None
) -> Fetched:
    """One request. It follows no redirect, so `headers` go to this host alone."""
    if not (place := Endpoint.parse(str(url))):
        raise Invalid(f"{url.host!r} is not a host such as example.com.")
    host_header = place.target.in_url(place.tls)
    sent = {"Host": host_header, **_HEADERS, **(headers or {})}
    request = h11.Request(method="GET", target=url.raw_path_qs, headers=list(sent.items()))
    wanted = Wanted(request, place.target, host_header, url.raw_path_qs, place.tls, place.login)
    try:
        async with egress.ask_for(caller, wanted) as host, asyncio.timeout(ANSWER_SECONDS):
            head, answered = await relaying.read_answer(host), Message()
            for name, value in head.headers:
                answered[name.decode()] = value.decode(errors="replace")
            moved = head.status_code in _REDIRECTS
            body = b"" if moved else await _body(host, answered["content-encoding"] == "gzip")
    except TimeoutError:
        raise Unreachable(f"{place.target.name} took over {ANSWER_SECONDS} seconds.") from None
    except (OSError, h11.ProtocolError, zlib.error):
        raise Unreachable(f"The answer of {place.target.name} broke off.") from None
    return Fetched(url, head.status_code, answered, body)


async def _body(host: Link, zipped: bool) -> bytes:
    body, unzip = bytearray(), zlib.decompressobj(zlib.MAX_WBITS | 16)
    while isinstance(event := await host.receive(), h11.Data):
        body += unzip.decompress(event.data, MAX_BYTES + 1) if zipped else event.data
        if len(body) > MAX_BYTES:
            raise TooLarge(f"It is over {MAX_BYTES >> 20} MiB. Download it with curl.")
    return bytes(body)
