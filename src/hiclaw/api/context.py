"""What routes share: the running parts of the server, and who is calling."""

from dataclasses import dataclass, field
from typing import Annotated

import aiohttp
from fastapi import Depends, Header, Request

from hiclaw.api.logins import Logins
from hiclaw.control.service_relay import ServiceRelay
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Forbidden, Unauthenticated
from hiclaw.domain.words import Reader
from hiclaw.gateway.egress.proxy import EgressProxy
from hiclaw.gateway.gateway import Caller, Gateway
from hiclaw.gateway.git.repositories import Repositories
from hiclaw.gateway.held_bodies import HeldBodies
from hiclaw.gateway.mcp.hub import McpHub
from hiclaw.gateway.providers import Providers
from hiclaw.kube.mode import Embedded
from hiclaw.ledger.database import Ledger
from hiclaw.matrix.client import Homeserver, MatrixClient
from hiclaw.operations.authority import credentials, sandbox_callers
from hiclaw.operations.personal import readers
from hiclaw.sandbox.remote import Machines
from hiclaw.sandbox.sandboxes import Sandboxes
from hiclaw.settings import Settings

API_PREFIX = "/api/v1"
# Browsers let another site's page send our cookie, but never with a header of its choosing.
CSRF_HEADER = "X-HiClaw-Console"


@dataclass(slots=True)
class Services:
    ledger: Ledger
    providers: Providers
    gateway: Gateway
    homeserver: Homeserver
    matrix: MatrixClient
    session: aiohttp.ClientSession
    logins: Logins
    egress: EgressProxy
    mcp: McpHub
    publisher: ServiceRelay
    sandboxes: Sandboxes
    machines: Machines
    cluster: Embedded
    repositories: Repositories
    started: bool = False
    held_bodies: HeldBodies = field(default_factory=HeldBodies)


async def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def ledger_of(request: Request) -> Ledger:
    return (await services_of(request)).ledger


def session_cookie(request: Request) -> str:
    """Cookies ignore ports, so the name tells two servers on one host apart."""
    settings = request.app.state.services.ledger.settings
    # With this prefix, no page of a sibling host, such as a published service, can plant one.
    prefix = "__Host-" if settings.url.startswith("https:") else ""
    return f"{prefix}hiclaw_session_{settings.cookie_port}"


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def secret_of(request: Request) -> str:
    if token := bearer_token(request):
        return token
    cookie = request.cookies.get(session_cookie(request))
    if not cookie:
        raise Unauthenticated(
            "Log in, or send `Authorization: Bearer <token>`. The admin's token is in the data "
            "folder's cli-token file."
        )
    if request.method not in ("GET", "HEAD") and CSRF_HEADER not in request.headers:
        raise Forbidden(f"A request that relies on the cookie needs the {CSRF_HEADER} header.")
    return cookie


def sandbox_caller(request: Request) -> Caller | None:
    found: Caller | None = request.scope.get("state", {}).get("caller")
    return found


async def gateway_caller(request: Request) -> Caller:
    """A sandbox is known by its stream, and anyone else by a key."""
    if from_sandbox := sandbox_caller(request):
        return from_sandbox
    secret = request.headers.get("x-api-key") or secret_of(request)
    return Caller(await (await ledger_of(request)).peek_along(credentials.authenticate, secret))


async def caller(request: Request) -> Actor:
    ledger = await ledger_of(request)
    if from_sandbox := sandbox_caller(request):
        path = request.scope["path"].removeprefix(f"{API_PREFIX}/")
        changes = None if request.method in ("GET", "HEAD") else path
        actor = await ledger.read(sandbox_callers.admit, from_sandbox.lease, changes)
    else:
        actor = await ledger.read(credentials.authenticate, secret_of(request))
    if actor.account.role == "consumer":
        raise Forbidden("This key is for model calls only.")
    request.state.actor = actor
    return actor


def reader_of(request: Request) -> Reader:
    """Refusals are English for programs. Before a login, the browser may ask for Chinese."""
    if CSRF_HEADER not in request.headers:
        return readers.MODELS
    settings = request.app.state.services.ledger.settings
    if actor := getattr(request.state, "actor", None):
        return readers.of(actor.account, settings)
    return Reader(visitors_language(request, settings), settings.zone_name)


def visitors_language(request: Request, settings: Settings) -> str:
    asks_chinese = request.headers.get("Accept-Language", "").startswith("zh")
    return "zh" if asks_chinese else settings.language_code


Parts = Annotated[Services, Depends(services_of)]
Books = Annotated[Ledger, Depends(ledger_of)]
Who = Annotated[Actor, Depends(caller)]
RepeatKey = Annotated[str | None, Header(alias="idempotency-key", max_length=255)]
