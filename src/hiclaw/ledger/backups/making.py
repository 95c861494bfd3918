"""Writing a backup, while servers work or not."""

import json
import secrets
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import IO

import sqlalchemy as sa
import structlog

from hiclaw.domain.errors import CannotStart, Conflict, Invalid, NotFound, Refusal
from hiclaw.domain.records import Setting
from hiclaw.domain.text import timestamp
from hiclaw.files.folder import listing, name_of, sync
from hiclaw.files.store import AT_ONCE, BodyStore, StoreUnavailable
from hiclaw.ledger import joining, migrate
from hiclaw.ledger.backups import archive, contents, places, tables
from hiclaw.ledger.engines import begin_read, begin_write
from hiclaw.ledger.schema import TABLES
from hiclaw.settings import Settings

log = structlog.get_logger()
FORMAT = 1
HOLD_SECONDS = 86400


@dataclass(slots=True)
class Summary:
    rows: int = 0
    bodies: int = 0
    has_homeserver: bool = False
    lacking: list[str] = field(default_factory=list)  # bodies of files, missing or damaged


def write(settings: Settings, output: IO[bytes], passphrase: str) -> Summary:
    folder = settings.data_dir
    if (folder / "ledger.db").exists():
        settings = places.on_sqlite(settings)  # the variable may be set for a move to come
    elif not settings.shares_ledger and not (folder / joining.MARK).exists():
        raise NotFound(f"{folder} holds no HiClaw data. Name the folder with --data-dir.")
    joining.require_same_database(settings)
    if settings.matrix_container and (folder / contents.HOMESERVER).exists():
        with places.alone_in(folder):  # SQLite's locks do not reach into a container's machine
            return _write_whole(settings, output, passphrase)
    return _write_whole(settings, output, passphrase)


def _write_whole(settings: Settings, output: IO[bytes], passphrase: str) -> Summary:
    folder = settings.data_dir
    with ExitStack() as stack:
        engine = stack.enter_context(places.engine_of(settings))
        with engine.connect() as connection:
            if not migrate.stored_version(connection):
                raise NotFound("The database holds no ledger. Check HICLAW_DATABASE_URL.")
            joining.require_own_folder(connection, settings)
        work = stack.enter_context(places.scratch(folder))
        bucket, owner = _bucket(settings, work), joining.bucket_note(folder).get("owner")
        stack.enter_context(_collection_held(engine))
        writer = stack.enter_context(archive.writing(output, passphrase))
        with engine.connect() as reading, ExitStack() as snapshots:
            # While no write can commit, both snapshots show what a crash just now would leave.
            # The bridge takes up from there without losing or repeating a message.
            with engine.connect() as gate:
                begin_write(gate)
                begin_read(reading)
                migrate.stored_version(reading)
                homeserver = snapshots.enter_context(_homeserver(folder))
            summary = _write_databases(writer, reading, homeserver, work, owner, whole=True)
            named = tables.named_bodies(reading)
        _write_folder(writer, folder, whole=True)
        intact = _write_bodies(writer, folder / contents.BODIES, bucket)
        summary.bodies, summary.lacking = len(intact), sorted(named - intact)
    return summary


def to_file(path: Path, make: Callable[[IO[bytes]], Summary], passphrase: str = "") -> Summary:
    """The name appears only once the archive is on disk and has been read back."""
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", suffix=".partial") as file:
        summary = make(file)
        file.flush()
        sync(written := Path(file.name))
        file.seek(0)
        for _ in archive.members(file, passphrase):
            pass
        written.replace(path)
        written.touch()  # for the block's end to remove
    sync(path.parent)
    return summary


def keep_ledger(settings: Settings, connection: sa.Connection, path: Path) -> None:
    """All but bodies and media, from within the caller's write transaction."""
    folder = settings.data_dir
    owner = joining.terms_of(connection).get("bucket", joining.bucket_note(folder)).get("owner")

    def make(output: IO[bytes]) -> Summary:
        with archive.writing(output, "") as writer, _homeserver(folder) as homeserver:
            summary = _write_databases(writer, connection, homeserver, work, owner, whole=False)
            _write_folder(writer, folder, whole=False)
        return summary

    with places.scratch(folder) as work:
        to_file(path, make)


def before_upgrade(settings: Settings, connection: sa.Connection) -> None:
    """One name for each format, so that a start that keeps failing does not fill the disk."""
    name = f"format-{migrate.stored_version(connection)}.tar.gz"
    path = settings.data_dir / contents.BACKUPS / name
    try:
        keep_ledger(settings, connection, path)
    except (OSError, sqlite3.Error, Refusal) as error:
        raise CannotStart(
            f"The ledger was not upgraded, as it could not be backed up to {path}: {error}"
        ) from None
    log.warning("upgrading the ledger, after a backup", backup=str(path))


def _bucket(settings: Settings, work: Path) -> BodyStore | None:
    if "bucket" not in (note := joining.bucket_note(settings.data_dir)):
        return None
    bucket = places.bucket_of(settings, work)
    if bucket is None or bucket.owner() != note["owner"]:
        raise Conflict(
            f"This data folder's files are in the bucket {note['bucket']}. Set HICLAW_FS_* as for "
            "its server."
        )
    return bucket


@contextmanager
def _collection_held(engine: sa.Engine) -> Iterator[None]:
    """A removal that is under way takes only bodies that no later snapshot names."""
    held, name = TABLES[Setting], tables.OWN_HOLD + secrets.token_hex(4)

    def commit(statement: sa.Executable) -> None:
        with engine.connect() as connection:
            begin_write(connection)
            connection.execute(statement)
            connection.commit()

    commit(held.insert().values(name=name, value={"until": time.time() + HOLD_SECONDS}))
    try:
        yield
    finally:
        commit(held.delete().where(held.c.name == name))


@contextmanager
def _homeserver(folder: Path) -> Iterator[sqlite3.Connection | None]:
    """Synapse's database as it is now, however long it is read."""
    if not (path := folder / contents.HOMESERVER).exists():
        yield None
        return
    with closing(sqlite3.connect(path, isolation_level=None, timeout=10)) as database:
        database.execute("BEGIN")
        database.execute("SELECT count(*) FROM sqlite_master").fetchall()
        yield database


def _write_databases(
    writer: archive.Writer,
    ledger: sa.Connection,
    homeserver: sqlite3.Connection | None,
    work: Path,
    bucket_owner: str | None,
    whole: bool,
) -> Summary:
    about = {
        "format": FORMAT,
        "hiclaw": version("hiclaw"),
        "ledger": migrate.stored_version(ledger),
        "madeAt": timestamp(time.time()),
        "whole": whole,
        "bucketOwner": bucket_owner,
        "counters": tables.counters(ledger),
    }
    writer.add(archive.FIRST, json.dumps(about, indent=1).encode())
    summary = Summary(has_homeserver=homeserver is not None)
    for number, page in enumerate(tables.dump(ledger)):
        writer.add(f"{contents.IN_LEDGER}{number:08}-{page['table']}.json", tables.encoded(page))
        summary.rows += len(page["rows"])
    if homeserver:
        with closing(sqlite3.connect(path := work / "homeserver.db")) as copy:
            homeserver.backup(copy)
        with path.open("rb") as file:
            writer.add_file(contents.IN_FOLDER + contents.HOMESERVER, file)
        path.unlink()
    return summary


def _write_folder(writer: archive.Writer, folder: Path, whole: bool) -> None:
    for path in contents.kept(folder, with_media=whole):
        with suppress(FileNotFoundError), path.open("rb") as file:
            writer.add_file(contents.IN_FOLDER + path.relative_to(folder).as_posix(), file)


def _write_bodies(writer: archive.Writer, local: Path, bucket: BodyStore | None) -> set[str]:
    """Every stored one, since only the collector knows which are in use. Returns the intact."""
    intact: set[str] = set()

    def add(body_hash: str, file: IO[bytes]) -> None:
        with file:
            if writer.add_file(contents.IN_BODIES + name_of(body_hash), file) == body_hash:
                intact.add(body_hash)

    for body in listing(local):
        with suppress(FileNotFoundError):
            add(body.hash, (local / name_of(body.hash)).open("rb"))
    if bucket:
        wanted = iter([body.hash for body in bucket.listing() if body.hash not in intact])
        with ThreadPoolExecutor(AT_ONCE) as pool:
            while batch := list(islice(wanted, AT_ONCE)):
                fetched = pool.map(lambda name: _fetched(bucket, name), batch)
                for body_hash, file in zip(batch, fetched, strict=True):
                    if file:
                        add(body_hash, file)
    return intact


def _fetched(bucket: BodyStore, body_hash: str) -> IO[bytes] | None:
    """A fault of one body, which its message names, must not cost the backup of the rest."""
    try:
        return bucket.open(body_hash)
    except StoreUnavailable as error:
        if body_hash in str(error):
            return None
        raise


def require_outside(settings: Settings, path: Path) -> None:
    folder = settings.data_dir
    if path.is_relative_to(folder) and not path.is_relative_to(folder / contents.BACKUPS):
        raise Invalid(f"A backup in {folder} would be part of the next. Choose another place.")
