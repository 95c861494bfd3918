"""The gateway as a sandbox reaches it. The connection itself says who is calling."""

import asyncio
import socket
from contextlib import suppress
from importlib import import_module

import uvicorn
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.server import ServerState

from hiclaw.agents.outside.desk import OPEN_DESKS, Desk
from hiclaw.agents.outside.home import TOOLS_PATH
from hiclaw.api.connections import Connection
from hiclaw.gateway.gateway import Caller


class _Protocol(Connection):
    closed: asyncio.Event

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.closed.set()


async def _serve_tools(desk: Desk, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["method"] != "POST":  # there is no session to listen to or to end
        await Response(status_code=405, headers={"Allow": "POST"})(scope, receive, send)
        return
    server = await asyncio.to_thread(import_module, "hiclaw.agents.outside.tool_server")
    await server.serve(desk, scope, receive, send)


class Tunnel:
    def serve_app(self, app: ASGIApp) -> None:
        async def quietly(scope: Scope, receive: Receive, send: Send) -> None:
            with suppress(asyncio.CancelledError):  # its sandbox has ended
                if (desk := scope["state"]["desk"]) and scope["path"] == TOOLS_PATH:
                    await _serve_tools(desk, scope, receive, send)
                else:
                    await app(scope, receive, send)

        self._config = uvicorn.Config(
            quietly,
            interface="asgi3",
            lifespan="off",
            log_level="warning",
            access_log=False,
            ws="none",
        )
        self._config.load()

    async def handle(self, connection: socket.socket, caller: Caller) -> None:
        state = ServerState()
        desk = OPEN_DESKS.get(caller.lease.token) if caller.lease else None
        protocol = _Protocol(self._config, state, {"caller": caller, "desk": desk})
        protocol.closed = asyncio.Event()
        loop = asyncio.get_running_loop()
        transport, _ = await loop.connect_accepted_socket(lambda: protocol, connection)
        try:
            await protocol.closed.wait()
        finally:
            transport.abort()
            for request in state.tasks:
                request.cancel()
