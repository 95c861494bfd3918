"""Fetching one file over HTTP, through the host's proxy if it has one."""

import aiohttp
from yarl import URL

from hiclaw.domain.errors import Invalid, NotFound
from hiclaw.registries.host_proxy import proxied_session
from hiclaw.registries.web import Unavailable, bounded_body

TIMEOUT = aiohttp.ClientTimeout(total=120, connect=10, sock_read=30)
MAX_REDIRECTS = 5


async def download(url: str, most_bytes: int) -> bytes:
    """Errors name the address without its login and query, which may be secrets."""
    try:
        address = URL(url)
    except ValueError:
        address = URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise Invalid("The address must be a valid http:// or https:// URL.")
    shown = str(address.with_user(None).with_query(None).with_fragment(None))
    try:
        async with (
            proxied_session(TIMEOUT) as session,
            session.get(address, max_redirects=MAX_REDIRECTS) as response,
        ):
            if response.status != 200:
                kind = NotFound if response.status == 404 else Unavailable
                raise kind(f"{shown} answered HTTP {response.status}.")
            return await bounded_body(response, most_bytes, shown)
    except TimeoutError:
        raise Unavailable(f"{shown} did not answer in time.") from None
    except (aiohttp.ClientError, ValueError) as error:
        why = getattr(error, "strerror", None) or type(error).__name__
        raise Unavailable(f"{shown} could not be fetched ({why}).") from None
