"""Bodies that are read whole: only from a known caller, and within the server's memory for them.

FastAPI reads and parses a body before it asks who sent it, so this stands in front of it.
"""

from collections.abc import Awaitable, Sequence
from functools import partial

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY, RequestBodyLimitMiddleware
from starlette.middleware.errors import ServerErrorMiddleware
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hiclaw.api import admission
from hiclaw.api.context import gateway_caller
from hiclaw.domain import access
from hiclaw.domain.errors import Refusal
from hiclaw.domain.json_weight import JsonWeigher
from hiclaw.gateway.held_bodies import HeldBodies

# Logging in, stopping and approving must work however full the server is.
FREE_BYTES, FREE_WEIGHT = 64 << 10, 128 << 10
_COUNTED, _SENDER = "hiclaw.counted", "hiclaw.sender"


async def read(request: Request, *, is_json: bool = True) -> bytes:
    """For a route that reads its body itself. Streamed bodies are not held, so do not count."""
    request.scope[_COUNTED] = is_json
    return await request.body()


def count_text(request: Request, sender: access.Actor) -> None:
    """For a route that gathers the pieces itself, and knows its caller in its own way."""
    request.scope.update({_COUNTED: False, _SENDER: sender})


class GuardedApp(FastAPI):
    # Included routes at fixed paths that take only the request. Their POSTs keep every guard, and
    # skip FastAPI's routing and injection, which would cost a fifth of a model call.
    direct: Sequence[BaseRoute] = ()

    def build_middleware_stack(self) -> ASGIApp:
        """Middleware that is added would sit inside the size limit, and miss its refusal."""
        usual = super().build_middleware_stack()
        bare = {
            route.path: self._stack_of(route)
            for route in self.direct
            if isinstance(route, APIRoute) and route.methods == {"POST"}
        }

        def choose(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
            app = bare.get(scope["path"], usual) if scope.get("method") == "POST" else usual
            return app(scope, receive, send)

        return admission.in_front_of(partial(_guard, choose))

    def _stack_of(self, route: APIRoute) -> ASGIApp:
        async def answer(scope: Scope, receive: Receive, send: Send) -> None:
            response = await route.endpoint(Request(scope, receive, send))
            await response(scope, receive, send)

        expected = dict(self.exception_handlers)
        unexpected = expected.pop(Exception)
        assert route.max_body_size
        limited = RequestBodyLimitMiddleware(
            ExceptionMiddleware(answer, expected), route.max_body_size
        )
        return ServerErrorMiddleware(limited, unexpected)


async def _guard(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] != "http" or scope["method"] == "GET":
        await app(scope, receive, send)
        return
    body = _Body(scope, receive, send)
    try:
        await app(scope, body.receive, body.send)
    finally:
        body.release()


class _Body:
    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._answered = False
        self._bodies: HeldBodies = scope["app"].state.services.held_bodies
        self._weigher = JsonWeigher()
        self._sender: access.Actor | None = None
        self._size = self._uncounted = self._held = 0

    async def receive(self) -> Message:
        message = await self._receive()
        chunk = message.get("body", b"")
        self._size += len(chunk)
        if _COUNTED in self._scope:
            await self._count(chunk, self._scope[_COUNTED])
        elif getattr(self._scope.get("route"), "body_field", None):
            try:
                await self._count(chunk, True)
            except Refusal as refusal:  # FastAPI would report it as a malformed body
                raise HTTPException(refusal.status, str(refusal)) from None
        return message

    async def send(self, message: Message) -> None:
        """The library's refusal is plain text, and does not say what the limit is."""
        if message.get("status") == 413 and (most := self._passed_limit()):
            self._answered = True
            refusal = {"message": f"The body is too large: this route takes {most >> 20} MiB."}
            await JSONResponse(refusal, 413)(self._scope, self._receive, self._send)
        elif not self._answered:
            await self._send(message)

    def _passed_limit(self) -> int | None:
        most: int | None = self._scope.get(MAX_BODY_SIZE_SCOPE_KEY)
        size = max(self._size, int(Request(self._scope).headers.get("Content-Length", 0)))
        return most if most and size > most else None

    async def _count(self, chunk: bytes, is_json: bool) -> None:
        self._uncounted += self._weigher.weigh(chunk) if is_json else len(chunk)
        is_small = self._size <= FREE_BYTES and self._uncounted <= FREE_WEIGHT
        if (is_small and not self._sender) or not self._uncounted:
            return
        self._sender = self._sender or self._scope.get(_SENDER)
        self._sender = self._sender or (await gateway_caller(Request(self._scope))).actor
        is_admin = access.is_admin(self._sender)
        self._bodies.take(self._sender.name, self._uncounted, self._held, is_admin=is_admin)
        self._held, self._uncounted = self._held + self._uncounted, 0

    def release(self) -> None:
        if self._sender:
            self._bodies.release(self._sender.name, self._held)
