"""The gateway's model routes, for sandboxes and for outside clients with a key."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from functools import partial
from math import ceil

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from hiclaw.agents.outside.desk import Desk
from hiclaw.agents.outside.home import KEY
from hiclaw.api import intake
from hiclaw.api.context import bearer_token, gateway_caller, sandbox_caller, services_of
from hiclaw.domain.errors import Refusal
from hiclaw.domain.records import Account
from hiclaw.gateway.dialects.anthropic import MESSAGES
from hiclaw.gateway.dialects.base import MAX_REQUEST_BYTES, Dialect
from hiclaw.gateway.dialects.openai import CHAT, EMBEDDINGS, RESPONSES
from hiclaw.gateway.gateway import Caller, Completion
from hiclaw.gateway.limits import KeyBusy, KeyLimits
from hiclaw.gateway.provider import ProviderError, error_body
from hiclaw.operations import directory

router = APIRouter(prefix="/v1", tags=["gateway"])

_PASSED_ON = ("anthropic-version", "anthropic-beta")
_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    429: "rate_limit_error",
}


@router.post(CHAT.path, max_body_size=MAX_REQUEST_BYTES)
async def chat_completions(request: Request) -> Response:
    """OpenAI's Chat Completions."""
    return await _answer(request, CHAT)


@router.post(MESSAGES.path, max_body_size=MAX_REQUEST_BYTES)
async def messages(request: Request) -> Response:
    """Anthropic's Messages."""
    return await _answer(request, MESSAGES)


@router.post(RESPONSES.path, max_body_size=MAX_REQUEST_BYTES)
async def responses(request: Request) -> Response:
    """OpenAI's Responses."""
    return await _answer(request, RESPONSES)


@router.post(EMBEDDINGS.path, max_body_size=MAX_REQUEST_BYTES)
async def embeddings(request: Request) -> Response:
    """OpenAI's embeddings."""
    return await _answer(request, EMBEDDINGS)


@router.get("/models")
async def models(request: Request) -> Response:
    """The models that the caller may use, in a shape that both SDKs read."""
    routes = (await services_of(request)).providers.routes
    try:
        holder = await _holder(request, await gateway_caller(request))
    except Refusal as refusal:
        return _refused(refusal)
    granted = [name for name in routes.grants(holder) if name and "*" not in name]
    listed = [
        {"id": name, "object": "model", "type": "model", "owned_by": "hiclaw", "created": 0}
        for name in dict.fromkeys([*granted, *routes.names()])
        if name in granted or routes.allows(holder, name)
    ]
    body = orjson.dumps({"object": "list", "data": listed, "has_more": False})
    return Response(body, media_type="application/json")


async def _answer(request: Request, dialect: Dialect) -> Response:
    gateway = (await services_of(request)).gateway
    try:
        caller = await gateway_caller(request)
        gateway.limits.enter(caller.actor.name)
    except Refusal as refusal:
        return _refused(refusal)
    stream, desk = None, _desk_of(request)
    try:
        names = _PASSED_ON if dialect is MESSAGES else ()
        headers = {
            name: ",".join(sent) for name in names if (sent := request.headers.getlist(name))
        }
        raw, holder = await intake.read(request), await _holder(request, caller)
        ask = partial(gateway.pass_on, caller, holder, dialect, headers=headers)
        completion = await (
            desk.attend(ask, raw) if desk and dialect is not EMBEDDINGS else ask(raw)
        )
        if completion.content_type == "application/json":
            rest = [chunk async for chunk in completion.chunks]
            return Response(b"".join([completion.first, *rest]), media_type="application/json")
        stream = _Stream(completion, dialect, gateway.limits, caller.actor.name)
        return stream
    except Refusal as refusal:
        return _refused(refusal)
    finally:
        if stream is None:
            gateway.limits.leave(caller.actor.name)


def _desk_of(request: Request) -> Desk | None:
    """That of the turn whose step this call is."""
    desk: Desk | None = request.scope.get("state", {}).get("desk")
    if desk and KEY in (bearer_token(request), request.headers.get("x-api-key")):
        return desk
    return None


async def _holder(request: Request, caller: Caller) -> Account:
    """A sandbox's caller dates from when it opened, and its grants may have changed since."""
    if not sandbox_caller(request):
        return caller.actor.account
    return await (await services_of(request)).ledger.read(directory.account, caller.actor.name)


def _refused(refusal: Refusal) -> Response:
    refusal.__traceback__ = None  # or a cycle would hold the body until the collector runs
    # The gateway has done the retrying, so a client should only when it is told how long to wait.
    status, headers = refusal.status, {"x-should-retry": "false"}
    if isinstance(refusal, ProviderError | KeyBusy) and refusal.retry_after:
        headers = {"Retry-After": str(ceil(refusal.retry_after))}
    if isinstance(refusal, ProviderError):
        # A 401 here would blame the client's own key.
        status, body = 502 if status in (401, 403) else status, refusal.body
    else:
        body = error_body(str(refusal), _ERROR_TYPES.get(status, "invalid_request_error"))
    return Response(body, status, headers, "application/json")


class _Stream(StreamingResponse):
    """However it ends, the provider is hung up on and the call is charged."""

    def __init__(self, completion: Completion, dialect: Dialect, limits: KeyLimits, name: str):
        self._completion, self._limits, self._name = completion, limits, name
        unbuffered = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        super().__init__(self._relay(dialect), 200, unbuffered, completion.content_type)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._completion.chunks):
            try:
                await super().__call__(scope, receive, send)
            finally:
                self._limits.leave(self._name)

    async def _relay(self, dialect: Dialect) -> AsyncIterator[bytes]:
        yield self._completion.first
        try:
            async for chunk in self._completion.chunks:
                yield chunk
        except ProviderError as error:
            name = b"" if dialect is CHAT else b"event: error\n"
            yield b"\n%bdata: %b\n\n" % (name, error.body)
