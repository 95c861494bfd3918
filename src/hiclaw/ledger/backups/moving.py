"""Moving a data folder's ledger from SQLite to PostgreSQL, and its bodies to a bucket."""

from dataclasses import dataclass
from pathlib import Path

from hiclaw.domain.errors import Conflict, NotFound
from hiclaw.files.folder import sync
from hiclaw.ledger import joining, migrate
from hiclaw.ledger.backups import places, restoring, tables
from hiclaw.ledger.engines import begin_write
from hiclaw.settings import Settings


@dataclass(frozen=True, slots=True)
class Moved:
    rows: int
    old_ledger: Path | None
    bucket: str | None


def move(settings: Settings, replace: bool) -> Moved:
    """Nothing is lost if it is cut off at any point."""
    folder, rows, old = settings.data_dir, 0, None
    if not any((folder / name).exists() for name in ("ledger.db", joining.MARK)):
        raise NotFound(f"{folder} holds no HiClaw data. Name the folder with --data-dir.")
    with places.alone_in(folder), places.scratch(folder) as work:
        joining.require_whole(folder)
        bucket = places.bucket_of(settings, work)
        if not (bucket or settings.shares_ledger):
            raise Conflict("Set HICLAW_DATABASE_URL, HICLAW_FS_* or both to where the data goes.")
        note = joining.bucket_note(folder)
        owner = bucket and bucket.owner()
        if owner not in (None, note.get("owner")):
            raise Conflict(
                "The bucket belongs to another data folder. Choose another, or a prefix."
            )
        if "bucket" in note and not owner:
            raise Conflict(f"The files are in the bucket {note['bucket']}. Set HICLAW_FS_* to it.")
        if settings.shares_ledger and (folder / "ledger.db").exists():
            with places.aside(folder) as aside:
                rows = _copy_ledger(settings, replace, aside)
                old = (folder / "ledger.db").rename(aside / "ledger.db")
            sync(folder)
        joining.require_same_database(settings)
        with places.engine_of(settings) as engine:
            with engine.connect() as connection:
                migrate.stored_version(connection)  # a newer release's bodies stay too
            joining.open_folder(engine, settings)
    return Moved(rows, old, joining.bucket_note(folder).get("bucket"))


def _copy_ledger(settings: Settings, replace: bool, aside: Path) -> int:
    joining.require_same_key(settings, "this data folder's key")
    with (
        places.engine_of(places.on_sqlite(settings)) as sqlite,
        places.engine_of(settings) as postgres,
        sqlite.connect() as source,
        postgres.connect() as target,
    ):
        version = migrate.stored_version(source)
        if version is None:
            raise NotFound(f"{settings.data_dir / 'ledger.db'} holds no ledger.")
        # The file is about to be renamed, and must not leave its log behind.
        if source.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
            raise Conflict("Another program is reading ledger.db. Try again when it has finished.")
        begin_write(source)
        begin_write(target)
        restoring.vacate(settings, target, replace, aside)
        counts = tables.load(target, version, tables.dump(source), tables.counters(source))
        migrate.upgrade(target, "head")
        joining.settle(target, settings)
        target.commit()
    return counts.total()
