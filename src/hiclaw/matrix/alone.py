"""Our configured Synapse by itself, for servers that run elsewhere."""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec

import aiohttp

from hiclaw.domain.errors import CannotStart
from hiclaw.domain.extras import install_hint
from hiclaw.matrix.synapse import Placement, Synapse
from hiclaw.settings import Settings


async def serve(
    settings: Settings, server_url: str, database: str, on_ready: Callable[[str], None]
) -> None:
    """Run until SIGINT or SIGTERM."""
    if not (settings.matrix_domain and settings.matrix_as_token and settings.matrix_hs_token):
        raise CannotStart(
            "Set HICLAW_MATRIX_DOMAIN, HICLAW_MATRIX_AS_TOKEN and HICLAW_MATRIX_HS_TOKEN, to the "
            "same values as for the servers."
        )
    if database and not database.startswith(("postgresql://", "postgres://")):
        raise CannotStart("The database is a postgresql:// address. Without one, it is SQLite.")
    if database and not find_spec("psycopg2"):
        raise CannotStart(f"Synapse needs psycopg2. {install_hint('postgres')}")
    os.umask(0o077)
    placement = Placement(server_url.rstrip("/"), settings.host, settings.port_gateway, database)
    async with aiohttp.ClientSession() as session:
        synapse = Synapse(settings, settings.matrix_domain, session, placement)

        async def announce() -> None:
            on_ready(synapse.url)

        running = asyncio.create_task(synapse.run(announce))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
        with suppress(asyncio.CancelledError):
            await running
