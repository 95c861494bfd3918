"""MCP servers: the admin's routes, and the endpoint at which agents and consumers use them."""

from typing import Annotated, Any
from urllib.parse import urlsplit

import orjson
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hiclaw.api import intake
from hiclaw.api.context import Books, Parts, Who, gateway_caller
from hiclaw.domain.errors import Forbidden, Invalid
from hiclaw.domain.fields import Body, Line, Name
from hiclaw.domain.keys import MAX_FILE_BYTES
from hiclaw.domain.mcp.definitions import MAX_TOOLS
from hiclaw.domain.mcp.servers import MAX_DOCUMENT_BYTES, Registration
from hiclaw.domain.mcp.values import select
from hiclaw.domain.records import Json
from hiclaw.operations.mcp import mcp_calls, mcp_grants, mcp_servers

router = APIRouter(tags=["mcp"])
gateway_router = APIRouter(tags=["gateway"])


class Grant(Body):
    tools: Annotated[list[Line], Field(min_length=1, max_length=MAX_TOOLS)] | None = None


@router.get("/mcp-servers")
async def list_servers(actor: Who, ledger: Books) -> Json:
    """Admin only. The registered servers."""
    servers = await ledger.read(mcp_servers.listed, actor)
    return {"servers": servers, "total": len(servers)}


@router.put("/mcp-servers/{name}", max_body_size=MAX_DOCUMENT_BYTES)
async def put_server(name: Name, body: Json, actor: Who, parts: Parts) -> Json:
    """Admin only. Registers one of `url`, `command`, `template`, `openapi` (the file's text) and
    `preset`. Credentials can be set, but never read."""
    return await parts.mcp.add(actor, name, Registration.parse(body))


@router.get("/mcp-servers/{name}")
async def get_server(name: str, actor: Who, ledger: Books) -> Json:
    """Admin only. One server, with its tools and grants."""
    return await ledger.read(mcp_servers.get, actor, name)


@router.post("/mcp-servers/{name}/refresh")
async def refresh_server(name: str, actor: Who, parts: Parts) -> Json:
    """Admin only. Asks it for its tools again."""
    return await parts.mcp.refresh(actor, name)


@router.delete("/mcp-servers/{name}", status_code=204)
async def remove_server(name: str, actor: Who, ledger: Books) -> None:
    """Admin only. Removes it."""
    await ledger.write(mcp_servers.remove, actor, name)


@router.post("/mcp-files", status_code=201, max_body_size=MAX_FILE_BYTES)
async def upload_files(request: Request, actor: Who, ledger: Books) -> Json:
    """Admin only. Takes a tar archive for a stdio server's folder, and gives the value for `files`.
    Register the server within the hour."""
    mcp_servers.require_admin(actor)
    return {"files": (await ledger.bodies.put_stream(request.stream())).hash}


@router.put("/mcp-servers/{name}/grants/{agent}")
async def grant(
    name: str, agent: str, actor: Who, ledger: Books, body: Grant | None = None
) -> Json:
    """Admin only. Grants the server, or some of its tools."""
    return await ledger.write(mcp_grants.grant, actor, name, agent, body.tools if body else None)


@router.delete("/mcp-servers/{name}/grants/{agent}")
async def revoke(
    name: str,
    agent: str,
    actor: Who,
    ledger: Books,
    tool: Annotated[list[str] | None, Query()] = None,
) -> Json:
    """Admin only. Revokes the server, or some of its tools."""
    return await ledger.write(mcp_grants.revoke, actor, name, agent, tool)


class _Handover(Response):
    """Lets another application answer a request whose body has been read."""

    def __init__(self, app: ASGIApp, received: bytes) -> None:
        super().__init__()
        self._app = app
        self._unread: list[Message] = [{"type": "http.request", "body": received}]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def replay() -> Message:
            return self._unread.pop() if self._unread else await receive()

        await self._app(scope, replay, send)


@gateway_router.api_route(
    "/mcp-servers/{name}/mcp", methods=["POST", "GET", "DELETE"], include_in_schema=False
)
async def use_server(name: str, request: Request, parts: Parts) -> Response:
    _require_local_origin(request.headers.get("origin"))
    caller = await gateway_caller(request)
    granted = await parts.ledger.read(mcp_calls.granted, caller.actor, name)
    if request.method != "POST":  # there is no session to listen to or to end
        return Response(status_code=405, headers={"Allow": "POST"})
    received = await intake.read(request)
    message = _parsed(received)
    if select(message, ["method"]) == "tools/call":
        tool = select(message, ["params", "name"])
        if any(listed["name"] == tool for listed in granted.server.tools):
            granted.require(tool)
    streams = select(message, ["params", "_meta", "progressToken"]) is not None
    return _Handover(await parts.mcp.endpoint(caller, granted, streams), received)


def _require_local_origin(origin: str | None) -> None:
    """The protocol's guard against web pages. Programs send no Origin."""
    try:
        host = urlsplit(origin or "//localhost").hostname
    except ValueError:
        raise Invalid("The Origin header is not a URL.") from None
    if host not in ("localhost", "127.0.0.1", "::1"):
        raise Forbidden("A web page on another host cannot use MCP servers.")


def _parsed(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except ValueError:
        return None  # the library words the refusal
