"""What a data folder holds. A backup takes whatever is not named here, so nothing new is missed."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from hiclaw.files.opening import BUCKET_NOTE

BACKUPS, BODIES = "backups", "files"
HOMESERVER, MEDIA = "matrix/homeserver.db", "matrix/media"
# Where a backup keeps each part.
IN_LEDGER, IN_FOLDER, IN_BODIES = "ledger/", "folder/", "bodies/"

# These are copied in ways of their own.
_LIVE = ("ledger.db", "ledger.db-*", f"{HOMESERVER}*", BODIES)
# Made from one ledger, or tying the folder to it. They would mislead another.
_DERIVED = ("database.json", BUCKET_NOTE, "had-admin-files", "peer.pem", "memory-index", "repos")
# Caches and this machine's own, which serve any ledger.
_LOCAL = (
    *(BACKUPS, "lock", "url", "lost+found", "tmp????????", "restore-unfinished", "machine"),
    *("sandboxes", "sandbox-owner", "needs", "package-cache", "matrix/*.log*", "matrix/*.yaml"),
    "server.log",
)


def kept(folder: Path, with_media: bool) -> Iterator[Path]:
    left_out = (*_LIVE, *_DERIVED, *_LOCAL, *([] if with_media else [MEDIA]))

    def is_kept(path: Path) -> bool:
        name = path.relative_to(folder).as_posix()
        is_install = path.parent == folder / "runtimes" and path.is_dir()
        return not (is_install or any(fnmatchcase(name, pattern) for pattern in left_out))

    for place, folders, files in os.walk(folder, onerror=_fail, followlinks=True):
        folders[:] = sorted(name for name in folders if is_kept(Path(place, name)))
        paths = (Path(place, name) for name in sorted(files))
        yield from (path for path in paths if is_kept(path) and path.is_file())


def of_ledger(folder: Path, with_bodies: bool) -> list[Path]:
    """What must make way for another ledger, besides the files that it brings itself."""
    patterns = (*_LIVE, *_DERIVED, MEDIA, "secret.key")
    spared = () if with_bodies else (BODIES, MEDIA)
    return [path for each in patterns if each not in spared for path in folder.glob(each)]


def _fail(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error
