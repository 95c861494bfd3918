"""The host names of published services. They serve nothing of the console or the API."""

import asyncio
from collections import Counter
from contextlib import suppress
from functools import cached_property
from urllib.parse import urlencode, urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hiclaw.api import forwarding
from hiclaw.api.context import Services
from hiclaw.domain import publishing, service_headers
from hiclaw.domain.errors import CannotStart, Forbidden, Invalid, Refusal, Unauthenticated
from hiclaw.files.vault import Vault
from hiclaw.operations.network.services import Pass, admit

ENTRANCE = "/.hiclaw/enter"
MAX_CONNECTIONS = 64
MAX_CONNECTION_SECONDS = 12 * 3600
RECHECK_SECONDS = 10
PRIVATE_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
_PASS_PREFIX = "service-pass"


class Unavailable(Refusal):
    status = 503


def in_front_of(app: ASGIApp, services: Services) -> ASGIApp:
    settings, front = services.ledger.settings, _Front(services)
    match = publishing.host_pattern(settings.services_domain).fullmatch
    console = (urlsplit(settings.url).hostname or "").encode()

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        for header, value in scope["headers"]:
            if header == b"host" and (host := match(value)) and host[1] + host[2] != console:
                return await front.serve(host[1].decode().lower(), scope, receive, send)
        return await app(scope, receive, send)

    return route


class _Front:
    def __init__(self, services: Services) -> None:
        self._ledger, self._publisher = services.ledger, services.publisher
        self._settings = settings = services.ledger.settings
        self._scheme = urlsplit(settings.url).scheme
        prefix = "__Host-" if self._scheme == "https" else ""
        self._cookie = f"{prefix}hiclaw_pass_{settings.cookie_port}"
        self._connections: Counter[str] = Counter()

    @cached_property
    def _vault(self) -> Vault:
        return Vault(self._settings.data_dir)

    async def serve(self, name: str, scope: Scope, receive: Receive, send: Send) -> None:
        visitor, answered = HTTPConnection(scope), False

        async def answer(message: Message) -> None:
            nonlocal answered
            answered = True
            await send(message)

        try:
            if not scope["raw_path"].startswith(b"/"):
                raise Invalid("The path must start with a slash.")
            if scope["path"] == ENTRANCE:
                await (await self._enter(name, visitor))(scope, receive, answer)
            else:
                await self._visit(name, visitor, receive, answer)
        except Refusal as refusal:
            with suppress(OSError, RuntimeError):  # the visitor has left
                if not answered:
                    await self._refuse(name, visitor, refusal)(scope, receive, send)
                elif scope["type"] == "websocket":
                    await send({"type": "websocket.close", "code": 1008})

    async def _visit(
        self, name: str, visitor: HTTPConnection, receive: Receive, send: Send
    ) -> None:
        proof, scope = self._proof(visitor), visitor.scope
        service, state = await self._ledger.read(admit, name, proof)
        if isinstance(proof, Pass) and _is_from_elsewhere(visitor):
            proof = None
            if not service.config["public"]:
                raise Forbidden("Another site's page cannot use your login to this service.")
        if self._connections[name] >= MAX_CONNECTIONS:
            raise Unavailable(f"A service takes {MAX_CONNECTIONS} connections at once.")
        self._connections[name] += 1
        try:
            run = None if state in ("paused", "failing") else await self._publisher.reach(service)
            if run is None:
                why = state if state != "running" else "starting"
                raise Unavailable(f"This service is {why}. See `hiclaw service get {name}`.")
            forward = forwarding.http if scope["type"] == "http" else forwarding.websocket
            await forwarding.first_of(
                forward(run, self._scheme, scope, receive, send), self._watch(name, proof)
            )
        finally:
            self._connections[name] -= 1

    async def _watch(self, name: str, proof: str | Pass | None) -> None:
        """Raises once an open connection would no longer be let in."""
        deadline = self._ledger.clock() + MAX_CONNECTION_SECONDS
        with self._ledger.signals.flag("service") as changed:
            while self._ledger.clock() < deadline:
                with suppress(TimeoutError):
                    async with asyncio.timeout(RECHECK_SECONDS):
                        await changed.wait()
                changed.clear()
                await self._ledger.read(admit, name, proof)
        raise Unavailable(f"A connection lasts at most {MAX_CONNECTION_SECONDS // 3600} hours.")

    def _proof(self, visitor: HTTPConnection) -> str | Pass | None:
        """Any other Authorization header is the service's own business."""
        authorization = visitor.headers.get("authorization", "")
        if service_headers.is_our_token(authorization.encode()):
            return authorization.split()[-1]
        if sealed := visitor.cookies.get(self._cookie):
            with suppress(CannotStart, ValueError):  # not sealed by us
                prefix, service_id, login = self._vault.open(sealed).split()
                return Pass(service_id, login) if prefix == _PASS_PREFIX else None
        return None

    async def _enter(self, name: str, visitor: HTTPConnection) -> Response:
        ticket = await self._publisher.redeem(name, visitor.query_params.get("ticket", ""))
        # With the origin in front, no path can lead to another host.
        back = f"{self._scheme}://{visitor.headers['host']}{ticket.path}"
        response = RedirectResponse(back, 303, PRIVATE_HEADERS)
        sealed = self._vault.seal(
            f"{_PASS_PREFIX} {ticket.grants.service_id} {ticket.grants.login}"
        )
        secure = self._scheme == "https"
        response.set_cookie(self._cookie, sealed, httponly=True, samesite="lax", secure=secure)
        return response

    def _refuse(self, name: str, visitor: HTTPConnection, refusal: Refusal) -> Response:
        can_log_in = browses(visitor) and visitor.url.path != ENTRANCE
        if isinstance(refusal, Unauthenticated) and can_log_in:
            query = {"path": forwarding.target_of(visitor.scope)}
            if publishing.UPSTREAM_SUFFIX in visitor.headers["host"].lower():
                query["upstream"] = "true"
            login = f"{self._settings.url}/api/v1/services/{name}/open?{urlencode(query)}"
            return RedirectResponse(login, 303, PRIVATE_HEADERS)
        return JSONResponse({"message": str(refusal)}, refusal.status, PRIVATE_HEADERS)


def browses(visitor: HTTPConnection) -> bool:
    """Whether it is a browser that opens a page. A program is better served by a 401."""
    return visitor.get("method") == "GET" and "text/html" in visitor.headers.get("accept", "")


def _is_from_elsewhere(visitor: HTTPConnection) -> bool:
    return service_headers.is_from_elsewhere(visitor.get("method", ""), visitor.headers)
