"""Which headers pass between a visitor and a published service. None of ours ever does."""

import re
from collections.abc import Iterable, Iterator, Mapping

Header = tuple[bytes, bytes]

_OF_ONE_HOP = {b"connection", b"keep-alive", b"te", b"trailer", b"transfer-encoding", b"upgrade"}
_NOT_INWARD = {b"expect", b"forwarded", b"x-real-ip"}
# All but the first reach beyond the service's own host name.
_NOT_OUTWARD = {b"date", b"clear-site-data", b"strict-transport-security", b"alt-svc"}
# A cookie without a name is sent back as its value alone, which can pass for a name.
_OUR_COOKIE = re.compile(rb"[\s=]*(__host-|__secure-)?hiclaw_", re.IGNORECASE)
_OUR_TOKEN = re.compile(rb"\s*(bearer\s+)?hc-(token|session|key)-", re.IGNORECASE)
_NAME = re.compile(rb"[a-z0-9!#$%&'*+.^_`|~-]+")
_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")


def is_our_token(value: bytes) -> bool:
    return bool(_OUR_TOKEN.match(value))


def inward(headers: Iterable[Header]) -> list[Header]:
    kept = []
    for name, value in _end_to_end(headers):
        if name == b"cookie":
            cookies = [pair.strip() for pair in value.split(b";") if not _OUR_COOKIE.match(pair)]
            if cookies:
                kept.append((name, b"; ".join(cookies)))
        elif not (name in _NOT_INWARD or name.startswith(b"x-forwarded-") or is_our_token(value)):
            kept.append((name, value))
    return kept


def outward(headers: Iterable[Header]) -> list[Header]:
    """A service's cookies are for its own host alone."""
    kept = []
    for name, value in _end_to_end(headers):
        if name == b"set-cookie":
            pair, *attributes = value.split(b";")
            narrow = [a for a in attributes if a.partition(b"=")[0].strip().lower() != b"domain"]
            if not _OUR_COOKIE.match(pair):
                kept.append((name, b";".join([pair, *narrow])))
        elif name not in _NOT_OUTWARD:
            kept.append((name, value))
    return kept


def _end_to_end(headers: Iterable[Header]) -> Iterator[Header]:
    lowered = [(name.lower(), value) for name, value in headers]
    dropped = set(_OF_ONE_HOP)
    for name, value in lowered:
        if name == b"connection":
            dropped.update(word.strip().lower() for word in value.split(b","))
        elif name == b"transfer-encoding":
            dropped.add(b"content-length")
    for name, value in lowered:
        own = name in dropped or name.startswith((b"proxy-", b"sec-websocket-"))
        if not own and _NAME.fullmatch(name) and not _CONTROL.search(value):
            yield name, value


def is_from_elsewhere(method: str, headers: Mapping[str, str]) -> bool:
    """Whether another site's page, such as another service's, made a browser send this.

    Following a link is fine. SameSite is not enough, as services can share a site.
    """
    if site := headers.get("sec-fetch-site"):
        follows_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
        return site not in ("same-origin", "none") and not follows_link
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")
