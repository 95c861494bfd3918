"""Serving what agents and people wrote, so that a browser saves it and never runs it."""

from collections.abc import AsyncIterator
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import FileResponse, StreamingResponse
from starlette.types import Receive, Scope, Send

from hiclaw.domain.mounts import Placed
from hiclaw.files.store import BodyStore

_BYTES = "application/octet-stream"


def download_headers(path: str) -> dict[str, str]:
    return {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(path.rpartition('/')[2])}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-cache",
    }


def download(bodies: BodyStore, path: str, file: Placed) -> Response:
    headers = download_headers(path) | {"ETag": f'"{file.hash}"'}
    if file.content is not None:
        return Response(file.content, media_type=_BYTES, headers=headers)
    if bodies.is_local:
        return FileResponse(bodies.path(file.hash), media_type=_BYTES, headers=headers)
    headers["Content-Length"] = str(file.size)
    return _FromBucket(bodies.stream(file.hash), media_type=_BYTES, headers=headers)


class _FromBucket(StreamingResponse):
    """Waits for the first chunk, so that a bucket that is down is an error with a message."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        rest = aiter(self.body_iterator)
        first = await anext(rest, b"")

        async def chunks() -> AsyncIterator[str | bytes | memoryview]:
            yield first
            async for chunk in rest:
                yield chunk

        self.body_iterator = chunks()
        await super().__call__(scope, receive, send)
