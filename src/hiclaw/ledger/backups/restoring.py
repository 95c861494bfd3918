"""Putting a backup in place. All of it is unpacked and checked before anything changes."""

import json
import os
import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

import sqlalchemy as sa

from hiclaw import saved_settings
from hiclaw.domain.errors import Conflict, Invalid
from hiclaw.domain.records import Json
from hiclaw.files import private
from hiclaw.files.folder import listing
from hiclaw.files.opening import BUCKET_NOTE
from hiclaw.ledger import joining, migrate
from hiclaw.ledger.backups import archive, contents, making, places, tables
from hiclaw.ledger.engines import begin_write
from hiclaw.settings import Settings

if TYPE_CHECKING:
    from hiclaw.files.bucket import BucketStore

MAX_ABOUT_BYTES = 1 << 20
_WHERE_DATA_IS = ("HICLAW_DATA_DIR", "HICLAW_DATABASE_URL", "PG", "HICLAW_STORAGE_", "HICLAW_FS_")
_ABOUT_FILES = ("HICLAW_FS_QUOTA_BYTES", "HICLAW_FS_HISTORY_DAYS", "HICLAW_FS_CACHE_BYTES")
_PLACES = {
    contents.IN_LEDGER: "ledger",
    contents.IN_FOLDER: "new",
    contents.IN_BODIES: f"new/{contents.BODIES}",
}


@dataclass(frozen=True, slots=True)
class Options:
    replace: bool = False
    paused: bool = False
    keep_format: bool = False


@dataclass(frozen=True, slots=True)
class Restored:
    about: Json
    rows: int
    lacking: list[str]
    set_aside: Path | None


def check(source: IO[bytes], passphrase: str, into: Path | None = None) -> Json:
    """Read all of a backup, and return what it says of itself."""
    about: Json = {}
    with archive.explained():
        for member in archive.members(source, passphrase):
            if member.name == archive.FIRST:
                about = _about(member.read(MAX_ABOUT_BYTES))
            elif into:
                _unpack(member, into)
    return about


def restore(settings: Settings, source: IO[bytes], passphrase: str, options: Options) -> Restored:
    folder = settings.data_dir
    with places.alone_in(folder), places.scratch(folder) as work, ExitStack() as stack:
        new = work / "new"
        new.mkdir()
        staged = settings.model_copy(update={"data_dir": new})
        engine = stack.enter_context(places.engine_of(staged))
        _require_vacant(settings, engine, options.replace)
        bucket = places.bucket_of(settings, new / contents.BODIES)
        about = check(source, passphrase, work)
        note = _claim(settings, bucket, about, options.replace)
        joining.require_same_key(staged, "the backup's key")
        _merge_settings(folder, new)
        aside = stack.enter_context(places.aside(folder))
        with engine.connect() as connection:
            begin_write(connection)
            if settings.shares_ledger:
                vacate(settings, connection, options.replace, aside)
            pages = (json.loads(path.read_bytes()) for path in sorted(work.glob("ledger/*")))
            counts = tables.load(connection, about["ledger"], pages, about["counters"])
            if not options.keep_format:
                migrate.upgrade(connection, "head")
            if options.paused:
                joining.put_setting(connection, "paused", {"on": True})
            lacking = _lacking(connection, folder, new, bucket, about["whole"])
            if bucket:
                bucket.adopt([body.hash for body in listing(new / contents.BODIES)])
                private.write(new / BUCKET_NOTE, json.dumps(note))
            joining.settle(connection, staged)
            if not settings.shares_ledger:
                connection.commit()
                connection.close()
                engine.dispose()
            os.sync()
            private.write(folder / joining.UNFINISHED, "")
            _swap(folder, new, aside, about["whole"])
            if settings.shares_ledger:
                connection.commit()
        if bucket:
            bucket.set_owner(note["owner"])
        os.sync()
        (folder / joining.UNFINISHED).unlink()
    return Restored(about, counts.total(), lacking, aside if aside.exists() else None)


def vacate(settings: Settings, connection: sa.Connection, replace: bool, aside: Path) -> None:
    """Empty a PostgreSQL database, in the caller's transaction."""
    if _holds_ledger(connection, replace):
        making.keep_ledger(settings, connection, aside / "ledger.tar.gz")
        tables.drop_all(connection)


def _holds_ledger(connection: sa.Connection, replace: bool) -> bool:
    places.require_no_server(connection)
    if (stored := migrate.stored_version(connection)) and not replace:
        raise Conflict("The database holds a ledger already. Use an empty one, or --replace.")
    return stored is not None


def _about(content: bytes) -> Json:
    try:
        about: Json = json.loads(content)
        if about["format"] == making.FORMAT and about["ledger"] in migrate.known_versions():
            return about
        release = about["hiclaw"]
    except (ValueError, KeyError, TypeError):
        raise Invalid(f"This backup is damaged: {archive.FIRST} cannot be read.") from None
    raise Invalid(f"This backup is from a newer HiClaw ({release}). Upgrade HiClaw.")


def _unpack(member: archive.Member, into: Path) -> None:
    part, _, name = member.name.partition("/")
    if f"{part}/" not in _PLACES or not name:
        raise Invalid(f"This backup is damaged: it has an entry {member.name!r}.")
    path = into / _PLACES[f"{part}/"] / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        shutil.copyfileobj(member, file)
    if f"{part}/" == contents.IN_BODIES and member.hasher.hexdigest() != path.name:
        path.unlink()  # it was damaged before it was backed up


def _require_vacant(settings: Settings, engine: sa.Engine, replace: bool) -> None:
    folder = settings.data_dir
    signs = ("ledger.db", joining.MARK, joining.UNFINISHED, contents.HOMESERVER)
    if not replace and any((folder / name).exists() for name in signs):
        raise Conflict(f"{folder} holds data already. Choose another --data-dir, or --replace.")
    if settings.shares_ledger:
        with engine.connect() as connection:
            _holds_ledger(connection, replace)


def _claim(settings: Settings, bucket: "BucketStore | None", about: Json, replace: bool) -> Json:
    """What `bucket.json` is to hold."""
    if bucket is None:
        return {}
    owner, own = bucket.owner(), joining.bucket_note(settings.data_dir).get("owner")
    if owner not in (None, own, about["bucketOwner"]):
        raise Conflict("The bucket belongs to another installation. Choose another, or a prefix.")
    if owner and not replace:
        raise Conflict(
            "The bucket belongs to the installation that was backed up, and each of the two would "
            "collect the other's files. Choose another, or if that one is stopped for good, "
            "--replace."
        )
    return joining.new_bucket_note(settings, owner)


def _merge_settings(folder: Path, new: Path) -> None:
    """The copy must not be pointed at the original's database or bucket. This folder's own win."""
    brought, own = new / saved_settings.LASTING, folder / saved_settings.LASTING
    if not brought.exists():
        return
    found = saved_settings.read(brought)
    wanted = {
        name: value
        for name, value in found.items()
        if name.upper() in _ABOUT_FILES or not name.upper().startswith(_WHERE_DATA_IS)
    } | (saved_settings.read(own) if own.exists() else {})
    if wanted != found:
        brought.unlink()
        private.write(brought, saved_settings.changed(brought, wanted))


def _lacking(
    ledger: sa.Connection, folder: Path, new: Path, bucket: "BucketStore | None", whole: bool
) -> list[str]:
    local = listing((new if whole else folder) / contents.BODIES)
    named = tables.named_bodies(ledger)
    lacking = named - {body.hash for body in local}
    if bucket and lacking:
        lacking -= {body.hash for body in bucket.listing()}
    if not whole and named and lacking == named:
        raise Conflict(
            "This backup has no file bodies, as HiClaw made it by itself before a change. Restore "
            "it with --replace where it was made."
        )
    return sorted(lacking)


def _swap(folder: Path, new: Path, aside: Path, whole: bool) -> None:
    def move(name: Path, source: Path, target: Path) -> None:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source / name, target / name)

    def bring(name: Path) -> None:
        if (folder / name).is_dir() and (new / name).is_dir():
            for path in list((new / name).iterdir()):
                bring(name / path.name)
            return
        if os.path.lexists(folder / name):
            move(name, folder, aside)
        move(name, new, folder)

    for path in contents.of_ledger(folder, with_bodies=whole):
        move(path.relative_to(folder), folder, aside)
    bring(Path())
