"""Bodies on the local disk, each under its SHA-256."""

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

HASH = re.compile(r"[0-9a-f]{64}")


@dataclass(frozen=True, slots=True)
class Listed:
    hash: str
    size: int
    stored_at: float


def name_of(body_hash: str) -> str:
    return f"{body_hash[:2]}/{body_hash}"


def listing(folder: Path) -> Iterator[Listed]:
    for path in folder.glob("??/*"):
        if HASH.fullmatch(path.name):
            with suppress(FileNotFoundError):
                info = path.stat()
                yield Listed(path.name, info.st_size, info.st_mtime)


class Folder:
    """A name appears only once its content is on disk, so a crash leaves no partial body."""

    def __init__(self, root: Path, scratch: Path, pool: ThreadPoolExecutor) -> None:
        self._root, self._scratch, self._pool = root, scratch, pool
        self._unsynced: set[str] = set()

    def has(self, body_hash: str) -> bool:
        """Durably: a name that another writer has yet to sync does not count."""
        return (self._root / name_of(body_hash)).exists() and body_hash not in self._unsynced

    def keep(self, bodies: dict[str, bytes | Path]) -> None:
        """Syncs that wait together share a commit of the file system's journal."""
        new = {name: body for name, body in bodies.items() if not self.has(name)}
        if not new:
            return
        staged: dict[str, Path] = {}
        try:
            for name, body in new.items():
                staged[name] = self._scratch / secrets.token_hex(12)
                if isinstance(body, Path):
                    staged[name].hardlink_to(body)
                else:
                    staged[name].write_bytes(body)
            self._sync_all(staged.values())
            folders = {self._root / name[:2] for name in new}
            for folder in folders:
                folder.mkdir(exist_ok=True)
            self._unsynced.update(new)
            for name in new:
                staged[name].replace(self._root / name_of(name))
                del staged[name]
            self._sync_all([*folders, self._root])
            self._unsynced.difference_update(new)
        finally:
            for path in staged.values():
                path.unlink(missing_ok=True)

    def _sync_all(self, paths: Iterable[Path]) -> None:
        paths = list(paths)
        # The ledger stores one body at a time, and must not queue behind a large batch.
        list(map(sync, paths) if len(paths) <= 2 else self._pool.map(sync, paths))


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
