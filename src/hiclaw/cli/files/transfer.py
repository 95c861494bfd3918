"""Streaming one file to or from the store."""

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from hiclaw.cli import output, rest
from hiclaw.cli.failures import Unreachable
from hiclaw.cli.output import Json
from hiclaw.cli.paths import checked
from hiclaw.domain import keys
from hiclaw.domain.syncing import Content

CHUNK_BYTES = 1 << 20
# A refusal that arrives while a larger body is being sent is lost with the connection.
ASK_FIRST_BYTES = 32 << 10


def route(key: str, collection: str = "files") -> list[str]:
    return [collection, *checked(key).split("/")]


def listing(prefix: str, **query: bool) -> list[Json]:
    return list(rest.get("files", prefix=prefix, **query)["files"])


def below(path: str, **query: bool) -> list[Json]:
    """The file `path`, or the files in the folder of that name."""
    return [file for file in listing(path, **query) if keys.is_within(file["key"], path)]


def unless_changed(known_hash: str | None) -> dict[str, str]:
    return {"If-Match": f'"{known_hash}"'} if known_hash else {"If-None-Match": "*"}


def upload(
    key: str, source: IO[bytes], executable: bool | None, headers: dict[str, str] | None = None
) -> Json:
    """Sent in chunks, since the file may grow or shrink meanwhile."""
    size = os.fstat(source.fileno()).st_size
    if size > ASK_FIRST_BYTES or not source.seekable():
        rest.call("PUT", route(key), query={"wouldFit": size}, headers=headers)
    return rest.call("PUT", route(key), source, query={"executable": executable}, headers=headers)


def download(key: str, target: IO[bytes], version: int | None = None) -> Content:
    hasher = hashlib.sha256()
    showing = nullcontext() if target.isatty() else output.busy(f"Fetching {key}")
    with showing, rest.opened("GET", route(key), query={"version": version}) as response:
        while chunk := response.read(CHUNK_BYTES):
            hasher.update(chunk)
            target.write(chunk)
    if hasher.hexdigest() not in response.headers.get("ETag", ""):
        raise Unreachable(f"The download of {key} broke off. Try again.")
    return Content(hasher.hexdigest(), response.headers.get("X-HiClaw-Executable") == "true")


@contextmanager
def staged(key: str, folder: Path, version: int | None = None) -> Iterator[tuple[Path, Content]]:
    """The whole file under a passing name in `folder`, for the caller to move into place."""
    path = folder / f".hiclaw-{secrets.token_hex(8)}.part"
    try:
        with path.open("xb") as file:
            content = download(key, file, version)
            file.flush()
            os.fsync(file.fileno())
        set_executable(path, content.executable)
        yield path, content
    finally:
        path.unlink(missing_ok=True)


def set_executable(path: Path, executable: bool, mode: int | None = None) -> None:
    """Whoever may read it may run it, or nobody."""
    mode = (path.stat().st_mode if mode is None else mode) & 0o666
    path.chmod(mode | ((mode & 0o444) >> 2) * executable)
