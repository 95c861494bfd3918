"""A homeserver that runs elsewhere, and the registration by which any homeserver knows us."""

import asyncio
import re
import secrets
from collections.abc import Awaitable, Callable
from importlib.util import find_spec

import aiohttp
import structlog

from hiclaw.domain.errors import CannotStart
from hiclaw.domain.extras import install_hint
from hiclaw.domain.records import SYSTEM, Json
from hiclaw.files import private
from hiclaw.matrix.client import UNREACHABLE, MatrixClient, MatrixError
from hiclaw.settings import Settings

log = structlog.get_logger()
SERVICE_ID = "hiclaw"


def secret(settings: Settings, name: str) -> str:
    folder = settings.data_dir / "matrix"
    folder.mkdir(parents=True, exist_ok=True)
    return private.read_or_create(folder / name, lambda: secrets.token_hex(32))


def tokens(settings: Settings) -> tuple[str, str]:
    """Ours for calling the homeserver, and its own for calling us."""
    return (
        settings.matrix_as_token.get_secret_value() or secret(settings, "as-token"),
        settings.matrix_hs_token.get_secret_value() or secret(settings, "hs-token"),
    )


def registration(settings: Settings, domain: str, url: str, prefix: str) -> Json:
    """Without a prefix every user is ours to act for, so that console words show as theirs."""
    as_token, hs_token = tokens(settings)
    users = f"@{prefix}.*:{re.escape(domain)}"
    return {
        "id": SERVICE_ID,
        "url": url.rstrip("/"),
        "as_token": as_token,
        "hs_token": hs_token,
        "sender_localpart": f"{prefix}{SYSTEM}-bridge",
        "rate_limited": False,
        "receive_ephemeral": True,  # for read receipts
        "namespaces": {
            "users": [{"exclusive": bool(prefix), "regex": users}],
            "aliases": [{"exclusive": True, "regex": "#hiclaw-.*"}],
            "rooms": [],
        },
    }


def require_encryption_support() -> None:
    if not (find_spec("nio") and find_spec("vodozemac")):
        raise CannotStart(f"Encrypted rooms need matrix-nio. {install_hint('e2ee')}")


async def check(settings: Settings) -> None:
    """Before the first start fixes the domain for good."""
    if settings.matrix_e2ee:
        require_encryption_support()
    if not settings.matrix_url:
        return
    if not settings.matrix_domain:
        raise CannotStart("With HICLAW_MATRIX_URL, set HICLAW_MATRIX_DOMAIN to its server name.")
    async with aiohttp.ClientSession() as session:
        await Remote(settings, session).answers()


class Remote:
    """Only the specification's client and application-service APIs are used on it."""

    def __init__(self, settings: Settings, session: aiohttp.ClientSession) -> None:
        self.url, self.domain = settings.matrix_url.rstrip("/"), settings.matrix_domain
        self.prefix = settings.matrix_prefix
        self.as_token, self.hs_token = tokens(settings)
        self.serving = asyncio.Event()
        self._client = MatrixClient(self, session)

    async def run(self, on_start: Callable[[], Awaitable[None]]) -> None:
        """Later outages are the outbox's to sit out."""
        pause = 0.25
        while not await self.answers():
            await asyncio.sleep(pause := min(pause * 2, 15))
        self.serving.set()
        await on_start()
        await asyncio.Event().wait()

    async def answers(self) -> bool:
        try:
            async with asyncio.timeout(5):
                known_as = await self._client.call("GET", "account", "whoami", user=None)
        except (MatrixError, *UNREACHABLE) as error:
            if isinstance(error, MatrixError) and error.status in (401, 403):
                raise CannotStart(
                    f"{self.url} does not know our token. Give it the file that `hiclaw matrix "
                    "registration` prints and restart it, or set HICLAW_MATRIX_AS_TOKEN."
                ) from None
            log.warning("waiting for the homeserver", url=self.url, error=str(error))
            return False
        localpart, _, domain = known_as["user_id"].partition(":")
        if domain != self.domain:
            raise CannotStart(f"The server name of {self.url} is {domain}, not {self.domain}.")
        if localpart != f"@{self.prefix}{SYSTEM}-bridge":
            raise CannotStart(
                "Set HICLAW_MATRIX_LOGIN=ledger if `hiclaw matrix homeserver` runs the "
                "homeserver, and leave it unset for any other."
            )
        return True
