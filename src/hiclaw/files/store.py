"""File bodies in a local folder, each under its SHA-256."""

import asyncio
import hashlib
import os
import shutil
import tempfile
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hiclaw.domain.errors import TooLarge
from hiclaw.domain.keys import MAX_FILE_BYTES

CHUNK_BYTES = 256 * 1024


@dataclass(frozen=True, slots=True)
class Stored:
    hash: str
    size: int


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class BodyStore:
    """A body is on disk before its hash is returned, so the ledger never names a missing one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.scratch = folder / "incoming"
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(parents=True)

    def path(self, body_hash: str) -> Path:
        return self._folder / body_hash[:2] / body_hash

    def read(self, body_hash: str, most: int = -1) -> bytes:
        with self.path(body_hash).open("rb") as body:
            return body.read(most)

    def put(self, content: bytes) -> Stored:
        stored = Stored(digest(content), len(content))
        if not self.path(stored.hash).exists():
            with tempfile.NamedTemporaryFile(dir=self.scratch) as incoming:
                incoming.write(content)
                incoming.flush()
                self._keep(incoming.fileno(), incoming.name, stored.hash)
        return stored

    async def put_stream(self, chunks: AsyncIterable[bytes]) -> Stored:
        hasher, size = hashlib.sha256(), 0
        with tempfile.NamedTemporaryFile(dir=self.scratch) as incoming:
            async for chunk in chunks:
                size += len(chunk)
                if size > MAX_FILE_BYTES:
                    raise TooLarge(f"A file has at most {MAX_FILE_BYTES >> 20} MiB.")
                hasher.update(chunk)
                incoming.write(chunk)
            stored = Stored(hasher.hexdigest(), size)
            if not self.path(stored.hash).exists():
                incoming.flush()
                await asyncio.to_thread(self._keep, incoming.fileno(), incoming.name, stored.hash)
        return stored

    async def stream(self, body_hash: str) -> AsyncIterator[bytes]:
        with self.path(body_hash).open("rb") as body:
            while chunk := body.read(CHUNK_BYTES):
                yield chunk

    def _keep(self, descriptor: int, name: str, body_hash: str) -> None:
        os.fsync(descriptor)
        target = self.path(body_hash)
        if not target.parent.exists():
            target.parent.mkdir(exist_ok=True)
            _sync_folder(self._folder)
        with suppress(FileExistsError):  # another writer stored the same bytes first
            target.hardlink_to(name)
        _sync_folder(target.parent)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
