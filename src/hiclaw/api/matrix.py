"""Matrix on our port: clients are passed to the homeserver, and it calls us back."""

import secrets
from collections.abc import AsyncIterator

import aiohttp
import orjson
from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from yarl import URL

from hiclaw.api.context import API_PREFIX, Books, Parts, Who, bearer_token
from hiclaw.api.sessions import Login
from hiclaw.domain.chat import MAX_ATTACHMENT_BYTES
from hiclaw.domain.errors import Refusal, Unauthenticated
from hiclaw.domain.fields import Body, Line
from hiclaw.domain.records import Json
from hiclaw.matrix import bridge, inbound, receipts
from hiclaw.matrix.synapse import client_defaults
from hiclaw.operations.messaging import matrix_links

_METHODS = ["GET", "POST", "PUT", "DELETE", "OPTIONS"]
_REQUEST_HEADERS = ("authorization", "content-type", "content-length", "user-agent", "range")
_NOT_PASSED_BACK = ("connection", "transfer-encoding", "content-encoding", "date", "server")
_ANY_ORIGIN = {"Access-Control-Allow-Origin": "*"}
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_read=600)


async def _is_homeserver(request: Request, parts: Parts) -> None:
    if not secrets.compare_digest(
        bearer_token(request).encode(), parts.homeserver.hs_token.encode()
    ):
        raise Unauthenticated("Only the homeserver may call this.")


router = APIRouter(include_in_schema=False)
links_router = APIRouter(prefix=f"{API_PREFIX}/matrix/links", tags=["matrix"])
callbacks = APIRouter(include_in_schema=False, dependencies=[Depends(_is_homeserver)])


@callbacks.put("/_matrix/app/v1/transactions/{transaction}", max_body_size=32 << 20)
async def transaction(request: Request, parts: Parts) -> Json:
    sent = orjson.loads(await request.body())
    await inbound.receive(parts.ledger, sent["events"])
    await receipts.receive(parts.ledger, sent.get("ephemeral", []))
    return {}


@callbacks.post("/_matrix/app/v1/ping")
async def ping() -> Json:
    return {}


@callbacks.post("/_hiclaw/matrix-login")
async def log_in(body: Json, parts: Parts) -> Json:
    if parts.homeserver.prefix:
        return {}  # another's homeserver has no business with our passwords
    try:
        login = Login.parse(body)
        account = await parts.logins.check(login.name, login.password)
    except Refusal:
        return {}
    await parts.matrix.ensure_user(account.handle, account.display_name or account.name)
    return {"user_id": parts.matrix.user_id(account.handle)}


class Unlinking(Body):
    user_id: Line


class Linking(Unlinking):
    name: Line


@links_router.get("")
async def links(actor: Who, ledger: Books) -> Json:
    """Admin only. People's own Matrix accounts."""
    return {"links": await ledger.read(matrix_links.listing, actor)}


@links_router.post("")
async def link(body: Linking, actor: Who, ledger: Books) -> Json:
    """Admin only. Lets a Matrix account count as that person."""
    return await ledger.write(matrix_links.link, actor, body.name, body.user_id)


@links_router.post("/remove", status_code=204)
async def unlink(body: Unlinking, actor: Who, ledger: Books) -> None:
    """Admin only. Unlinks the account, and removes it from the rooms."""
    await ledger.write(matrix_links.unlink, actor, body.user_id)


@router.get("/.well-known/matrix/client")
async def discovery(request: Request, parts: Parts) -> Response:
    if parts.homeserver.prefix:
        return _elsewhere(parts.homeserver.domain)
    return JSONResponse(await _discovered(request, parts), headers=_ANY_ORIGIN)


async def _discovered(request: Request, parts: Parts) -> Json:
    url = parts.ledger.settings.public_url or str(request.base_url)
    defaults = client_defaults(await parts.ledger.read(bridge.is_encrypted))
    return {"m.homeserver": {"base_url": url.rstrip("/")}} | defaults


def _elsewhere(domain: str) -> Response:
    return _matrix_error(404, "M_UNRECOGNIZED", f"This is no homeserver. Log in at {domain}.")


@router.api_route(
    "/_matrix/client/{path:path}", methods=_METHODS, max_body_size=MAX_ATTACHMENT_BYTES
)
@router.api_route(
    "/_matrix/media/{path:path}", methods=_METHODS, max_body_size=MAX_ATTACHMENT_BYTES
)
async def pass_on(path: str, request: Request, parts: Parts) -> Response:
    """Only the client and media APIs. The admin and federation APIs stay out of reach."""
    if parts.homeserver.prefix:
        return _elsewhere(parts.homeserver.domain)
    if ".." in path.split("/"):
        return _matrix_error(404, "M_UNRECOGNIZED", "Unrecognized request")
    target = request.scope["raw_path"].decode("latin-1") + "?" + request.url.query
    has_body = "content-length" in request.headers or "transfer-encoding" in request.headers
    try:
        if not parts.homeserver.serving.is_set():
            raise aiohttp.ClientError
        response = await parts.session.request(
            request.method,
            URL(parts.homeserver.url + target, encoded=True),
            headers={k: v for k, v in request.headers.items() if k in _REQUEST_HEADERS}
            | {"Accept-Encoding": "identity"},
            data=request.stream() if has_body else None,
            timeout=_TIMEOUT,
            allow_redirects=False,
        )
    except (aiohttp.ClientError, TimeoutError):
        return _matrix_error(503, "M_UNKNOWN", "The homeserver is starting. Try again.")
    headers = {k: v for k, v in response.headers.items() if k.lower() not in _NOT_PASSED_BACK}
    if (request.method, path.partition("/")[2], response.status) == ("POST", "login", 200):
        # Clients look for discovery at the server name, which need not be an address at all.
        found = {"well_known": await _discovered(request, parts)}
        return JSONResponse(await response.json() | found, headers=_ANY_ORIGIN)
    return StreamingResponse(_body(response), response.status, headers)


async def _body(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    async with response:
        async for chunk in response.content.iter_any():
            yield chunk


def _matrix_error(status: int, code: str, message: str) -> Response:
    return JSONResponse({"errcode": code, "error": message}, status, _ANY_ORIGIN)
