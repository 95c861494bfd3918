"""Serving what agents and people wrote, so that a browser saves it and never runs it."""

from urllib.parse import quote

from fastapi import Response
from fastapi.responses import FileResponse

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
    return FileResponse(bodies.path(file.hash), media_type=_BYTES, headers=headers)
