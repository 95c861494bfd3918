"""Published services, and the console's half of logging in to one."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from hiclaw.api.context import Books, Parts, Who, caller, secret_of
from hiclaw.api.published import ENTRANCE, PRIVATE_HEADERS, browses
from hiclaw.domain.errors import Forbidden, Unauthenticated
from hiclaw.domain.fields import Body
from hiclaw.domain.publishing import UPSTREAM_SUFFIX, ServiceRequest, address
from hiclaw.domain.records import Json
from hiclaw.operations.authority import credentials
from hiclaw.operations.network import publishing, services

router = APIRouter(prefix="/services", tags=["services"])


class Audience(Body):
    public: bool


@router.post("", status_code=201)
async def publish(body: ServiceRequest, actor: Who, ledger: Books) -> Json:
    """Publishes a done task's hand-in."""
    return await ledger.write(publishing.publish, actor, body)


@router.get("")
async def listing(actor: Who, ledger: Books) -> Json:
    """The services that the caller sees."""
    found = await ledger.read(services.listing, actor)
    return {"services": found, "total": len(found)}


@router.get("/{name}")
async def get(name: str, actor: Who, ledger: Books) -> Json:
    """One service. `state` is `starting`, `running`, `failing` or `paused`."""
    return await ledger.read(services.get, actor, name)


@router.patch("/{name}")
async def set_public(name: str, body: Audience, actor: Who, ledger: Books) -> Json:
    """Only the admin makes one public."""
    return await ledger.write(services.set_public, actor, name, body.public)


@router.delete("/{name}", status_code=204)
async def remove(name: str, actor: Who, ledger: Books) -> None:
    """Stops and removes it."""
    await ledger.write(services.remove, actor, name)


@router.post("/{name}/restart")
async def restart(name: str, actor: Who, ledger: Books) -> Json:
    """Starts it afresh from its published files."""
    return await ledger.write(services.restart, actor, name)


@router.get("/{name}/logs")
async def logs(name: str, actor: Who, parts: Parts) -> Json:
    """The last 64 KiB of its output."""
    service = await parts.ledger.read(services.visible, actor, name)
    return {"name": name, "output": await parts.publisher.output_of(service)}


@router.get("/{name}/open")
async def open_in_browser(
    name: str,
    request: Request,
    parts: Parts,
    path: Annotated[str, Query(pattern="^/", max_length=8000)] = "/",
    upstream: bool = False,
) -> Response:
    """Send a browser to the service with a one-time ticket, by way of the login page if need be."""
    try:
        actor = await caller(request)
    except Unauthenticated:
        if not browses(request):
            raise
        back = urlencode({"next": f"{request.url.path}?{request.url.query}"})
        return RedirectResponse(f"/login?{back}", 303, PRIVATE_HEADERS)
    if not actor.account.is_person:
        raise Forbidden("An agent sends its key to the service itself.")
    service = await parts.ledger.read(services.visible, actor, name)
    grants = services.Pass(service.config["id"], credentials.fingerprint(secret_of(request)))
    ticket, settings = await parts.publisher.issue(name, grants, path), parts.ledger.settings
    host = name + UPSTREAM_SUFFIX if upstream else services.host_of(settings, name)
    entrance = f"{address(host, settings.url)}{ENTRANCE}?ticket={ticket}"
    return RedirectResponse(entrance, 303, PRIVATE_HEADERS)
