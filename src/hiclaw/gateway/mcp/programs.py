"""A stdio server's program, in a sandbox of its own that has only its files and variables."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from hiclaw.domain.egress import MCP_PREFIX
from hiclaw.domain.mcp.servers import MAX_RESULT_BYTES, ServerFailed
from hiclaw.gateway.doors import Doors
from hiclaw.gateway.gateway import Caller
from hiclaw.gateway.mcp.links import Link
from hiclaw.ledger.database import Ledger
from hiclaw.operations import directory
from hiclaw.operations.network import egress_rules
from hiclaw.sandbox.sandboxes import Sandbox, Sandboxes
from hiclaw.sandbox.stream import GuestError, SandboxLost

FOLDER = "/root/server"
UNPACK_SECONDS = 300
_ARCHIVE, _ERRORS = "/tmp/files.tar", "/tmp/errors.log"


class Programs:
    def __init__(self, ledger: Ledger, sandboxes: Sandboxes, doors: Doors) -> None:
        self._ledger, self._sandboxes, self._doors = ledger, sandboxes, doors

    @asynccontextmanager
    async def running(
        self, link: Link
    ) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
        connection, name, words = link.connection, MCP_PREFIX + link.name, ""

        async def last_words() -> str:
            nonlocal words
            with suppress(SandboxLost, GuestError):
                words = (await sandbox.run(f"tail -n 20 {_ERRORS} 2>&-", "/", {}, 5)).output
            return words

        actor = egress_rules.program(name, await self._ledger.read(directory.admin))
        async with self._sandboxes.temporary() as sandbox:
            env = await self._doors.open(sandbox, Caller(actor), gateway=False) | connection.env
            if connection.files:
                await self._unpack(sandbox, connection.files)
            program = await sandbox.connections.spawn(connection.command, FOLDER, env, _ERRORS)
            reader, writer = await asyncio.open_connection(sock=program, limit=MAX_RESULT_BYTES)
            link.last_words = last_words
            try:
                yield reader, writer
            except Exception:
                await last_words()
                raise
            finally:
                writer.close()

    async def _unpack(self, sandbox: Sandbox, archive: str) -> None:
        bodies = self._ledger.bodies
        if (size := await bodies.size(archive)) is None:
            raise ServerFailed("its files have not been uploaded")
        await sandbox.put(_ARCHIVE, size, bodies.stream(archive), 0o600)
        command = f"tar --no-same-owner -xf {_ARCHIVE} && rm {_ARCHIVE}"
        ran = await sandbox.run(command, FOLDER, {}, UNPACK_SECONDS)
        if ran.status:
            raise ServerFailed(f"its files could not be unpacked: {ran.output}")
