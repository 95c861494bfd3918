"""Reaching a data folder's ledger and bucket from outside its server."""

import fcntl
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa
from pydantic import SecretStr

from hiclaw.domain.errors import Conflict
from hiclaw.domain.extras import install_hint
from hiclaw.files.bucket_access import access_for
from hiclaw.files.cache import Cache
from hiclaw.ledger.backups import contents
from hiclaw.ledger.engines import open_engine
from hiclaw.settings import Settings

if TYPE_CHECKING:
    from hiclaw.files.bucket import BucketStore


def on_sqlite(settings: Settings) -> Settings:
    return settings.model_copy(update={"database_url": SecretStr("")})


@contextmanager
def engine_of(settings: Settings) -> Iterator[sa.Engine]:
    engine = open_engine(settings)
    try:
        yield engine
    finally:
        engine.dispose()


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """On the data folder's disk, which has the room and keeps secrets where they belong."""
    (folder / contents.BACKUPS).mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".work-", dir=folder / contents.BACKUPS) as place:
        yield Path(place)


@contextmanager
def aside(folder: Path) -> Iterator[Path]:
    """A new folder for what makes way, so that nothing set aside earlier is overwritten."""
    prefix = time.strftime("replaced-%Y%m%d-%H%M%S-")
    place = Path(tempfile.mkdtemp(prefix=prefix, dir=folder / contents.BACKUPS))
    try:
        yield place
    finally:
        if not any(place.iterdir()):
            place.rmdir()


def bucket_of(settings: Settings, work: Path) -> "BucketStore | None":
    """With a folder of its own, since opening a store empties its `incoming`."""
    if not (access := access_for(settings)):
        return None
    try:
        from hiclaw.files.bucket import BucketStore
    except ImportError:
        raise Conflict(f"A bucket needs the extra s3. {install_hint('s3')}") from None
    return BucketStore(work, access, Cache(work / "cache", 0))


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Holds the lock that a server takes."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with (folder / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict(f"HiClaw is running on {folder}. Stop it first.") from None
        lock.truncate(0)
        print(os.getpid(), file=lock, flush=True)
        yield


def require_no_server(connection: sa.Connection) -> None:
    """Each server on PostgreSQL holds a lock for as long as it is connected."""
    others = """SELECT count(*) FROM pg_locks JOIN pg_database ON database = pg_database.oid
        WHERE locktype = 'advisory' AND datname = current_database() AND pid <> pg_backend_pid()"""
    if connection.exec_driver_sql(others).scalar():
        raise Conflict("A HiClaw server is using this database. Stop every one first.")
