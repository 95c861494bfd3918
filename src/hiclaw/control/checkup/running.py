"""Checks that a running server makes of itself, with its own settings and rights."""

import asyncio

import aiohttp

from hiclaw.control.checkup import machine, models
from hiclaw.control.checkup.findings import Finding, doubtful, failed, fine, gathered
from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.records import AGENT_ROLES, Account, Json
from hiclaw.gateway.providers import Providers
from hiclaw.ledger.database import Ledger
from hiclaw.matrix.client import Homeserver
from hiclaw.matrix.homeserver import Remote
from hiclaw.operations.upkeep import census
from hiclaw.sandbox.sandboxes import Sandboxes

LONG_OUTBOX = 1000


async def examine(
    actor: Actor,
    ledger: Ledger,
    sandboxes: Sandboxes,
    homeserver: Homeserver,
    providers: Providers,
    session: aiohttp.ClientSession,
) -> list[Json]:
    access.require_admin(actor, "examine the server")
    settings, now = ledger.settings, await ledger.read(census.take)
    agents = await ledger.read(lambda tx: tx.find(Account, role=AGENT_ROLES, order="name"))

    async def server() -> Finding:
        if now.paused:
            return doubtful("Everything is paused.", "Run `hiclaw resume`.")
        return fine(f"It serves at {settings.url}.")

    async def database() -> Finding:
        await ledger.write(lambda _: None)
        return fine(f"{'PostgreSQL' if settings.shares_ledger else 'SQLite'} takes writes.")

    async def sandbox() -> list[Finding]:
        await sandboxes.prove()
        return machine.sandbox(sandboxes.backend.name)

    async def matrix() -> Finding:
        if isinstance(homeserver, Remote):
            is_up, fix = await homeserver.answers(), "Start it, or correct HICLAW_MATRIX_URL."
        else:
            is_up = homeserver.serving.is_set()
            fix = f"Read its log in {settings.data_dir / 'matrix'}."
        if not is_up:
            return failed("It does not answer.", fix)
        if now.outbox > LONG_OUTBOX:
            return doubtful(f"It is {now.outbox:,} messages behind.", "Wait, or read the log.")
        return fine(f"It serves {homeserver.domain}.")

    return await gathered(
        {
            "server": server(),
            **machine.checks(settings),
            "sandbox": sandbox(),
            "database": database(),
            "store": asyncio.to_thread(machine.store, settings, ledger.bodies),
            "homeserver": matrix(),
            "provider": models.providers(session, list(providers.routes.providers.values())),
            "runtimes": asyncio.to_thread(machine.runtimes, settings, agents),
        }
    )
