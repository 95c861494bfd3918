"""The connections of the machines that dialled into this server."""

import asyncio
import secrets
from collections.abc import AsyncIterable, Awaitable, Callable

from hiclaw.domain.errors import Unauthenticated
from hiclaw.domain.machine_records import REPLACED, REVOKED
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.signals import Signal
from hiclaw.operations.authority.credentials import fingerprint
from hiclaw.operations.sandboxing import machines
from hiclaw.sandbox.connections import Connections
from hiclaw.sandbox.remote import Machines, stream_over
from hiclaw.sandbox.stream import SandboxLost

GREETING_SECONDS = 30
ENDED = 1000


async def keep_link(
    ledger: Ledger,
    backend: Machines,
    key: str,
    incoming: AsyncIterable[bytes],
    send: Callable[[bytes], Awaitable[None]],
    welcome: Callable[[str], Awaitable[None]],
) -> int:
    """Until the connection ends or may no longer work. Returns the code to close it with."""
    link = secrets.token_hex(8)
    try:
        agent = (await ledger.read(machines.holder_of, key)).agent
    except Unauthenticated:
        return REVOKED
    async with stream_over(incoming, send) as (stream, ended):
        connections = Connections(stream)
        try:
            await asyncio.wait_for(stream.greet(b""), GREETING_SECONDS)
            await ledger.write(machines.connect, key, link)
            backend.links[agent] = connections
            await welcome(agent)
            return await _until_dismissed(ledger, agent, key, link, ended)
        except Unauthenticated:
            return REVOKED
        except (SandboxLost, TimeoutError):
            return ENDED
        finally:
            try:
                # First, so that its turns are put back and do not go on without a sandbox.
                await ledger.write(machines.disconnect, agent, link)
            finally:
                if backend.links.get(agent) is connections:
                    del backend.links[agent]
                connections.close()


async def _until_dismissed(
    ledger: Ledger, agent: str, key: str, link: str, ended: asyncio.Event
) -> int:
    changed = asyncio.Event()

    def notice(signal: Signal) -> None:
        if signal.key in (agent, ""):
            changed.set()

    ending = asyncio.create_task(ended.wait())
    ending.add_done_callback(lambda _: changed.set())
    try:
        with ledger.signals.listening(notice, "machine"):
            while not ended.is_set():
                changed.clear()
                machine = await ledger.read(machines.current, agent)
                if machine is None or not machine.key_hash:
                    return REVOKED
                if machine.link != link:
                    # With no link at all, this server was only taken for dead.
                    is_taken = machine.link or machine.key_hash != fingerprint(key)
                    return REPLACED if is_taken else ENDED
                await changed.wait()
    finally:
        ending.cancel()
    return ENDED
