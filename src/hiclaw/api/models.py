"""The gateway's routes, for outside clients with a key."""

from collections.abc import AsyncIterator
from contextlib import aclosing

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from hiclaw.api.context import Parts, gateway_caller
from hiclaw.domain.errors import Refusal
from hiclaw.domain.records import Json
from hiclaw.gateway.chat_requests import MAX_REQUEST_BYTES
from hiclaw.gateway.gateway import Completion
from hiclaw.gateway.provider import ProviderError

router = APIRouter(prefix="/v1", tags=["gateway"])


@router.post("/chat/completions", max_body_size=MAX_REQUEST_BYTES)
async def chat_completions(request: Request, parts: Parts) -> Response:
    try:
        caller = await gateway_caller(request)
        completion = await parts.gateway.chat(caller, await request.body())
    except ProviderError as error:
        # The gateway has done the retrying. A 401 here would blame the client's own key.
        headers = {"x-should-retry": "false"}
        if error.retry_after:
            headers = {"Retry-After": f"{error.retry_after:g}"}
        status = 502 if error.status in (401, 403) else error.status
        return Response(error.body, status, headers, "application/json")
    except Refusal as refusal:
        body = {"error": {"message": str(refusal), "type": type(refusal).__name__}}
        return Response(orjson.dumps(body), refusal.status, media_type="application/json")
    if completion.content_type == "application/json":
        rest = [chunk async for chunk in completion.chunks]
        return Response(b"".join([completion.first, *rest]), media_type="application/json")
    return StreamingResponse(_relay(completion), media_type=completion.content_type)


async def _relay(completion: Completion) -> AsyncIterator[bytes]:
    async with aclosing(completion.chunks) as chunks:
        yield completion.first
        try:
            async for chunk in chunks:
                yield chunk
        except ProviderError as error:
            yield b"\ndata: %b\n\n" % error.body


@router.get("/models")
async def models(request: Request, parts: Parts) -> Json:
    await gateway_caller(request)
    current = parts.providers.current
    listed = [{"id": current.model, "object": "model", "owned_by": "hiclaw"}] if current else []
    return {"object": "list", "data": listed}
