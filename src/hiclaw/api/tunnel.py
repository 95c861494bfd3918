"""The gateway as a sandbox reaches it. The connection itself says who is calling."""

import asyncio
import socket
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState

from hiclaw.gateway.gateway import Caller


class _Protocol(HttpToolsProtocol):
    closed: asyncio.Event

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.closed.set()


class Tunnel:
    def serve_app(self, app: ASGIApp) -> None:
        async def quietly(scope: Scope, receive: Receive, send: Send) -> None:
            with suppress(asyncio.CancelledError):  # its sandbox has ended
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
        protocol = _Protocol(self._config, state, {"caller": caller})
        protocol.closed = asyncio.Event()
        loop = asyncio.get_running_loop()
        transport, _ = await loop.connect_accepted_socket(lambda: protocol, connection)
        try:
            await protocol.closed.wait()
        finally:
            transport.abort()
            for request in state.tasks:
                request.cancel()
