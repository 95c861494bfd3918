"""Telling a full disk from other errors. Work waits for room, and a request is refused."""

import errno
import shutil
import sqlite3
from pathlib import Path

from hiclaw.domain.words import phrase
from hiclaw.files.store import StoreUnavailable

LEAST_FREE_BYTES = 1 << 20
_SQLITE_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)


class DiskFull(StoreUnavailable):
    status = 507

    def __init__(self) -> None:
        super().__init__(phrase("The server's disk is full. Free some space there."))


def is_full(error: BaseException | None) -> bool:
    cause = getattr(error, "orig", error)  # SQLAlchemy wraps the driver's
    return (
        isinstance(cause, DiskFull)
        or getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(cause, "sqlite_errorcode", None) in _SQLITE_FULL
    )


def require_room(folder: Path) -> None:
    """For after a sandbox's work, whose failures do not say whether the disk caused them."""
    total, _, free = shutil.disk_usage(folder)
    if total and free < LEAST_FREE_BYTES:  # some file systems report no size
        raise DiskFull
