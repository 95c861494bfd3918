"""Making sure that a data folder fits its ledger: the same files, and the same key to the vault."""

import hashlib
import json
import secrets
import time
from pathlib import Path

import sqlalchemy as sa

from hiclaw.domain.errors import CannotStart
from hiclaw.domain.records import Json, Setting
from hiclaw.files import private, vault
from hiclaw.files.bucket_access import access_for
from hiclaw.files.opening import BUCKET_NOTE, open_store
from hiclaw.files.store import BodyStore
from hiclaw.ledger.engines import begin_write
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import Tx
from hiclaw.settings import Settings

TERMS = "shared"  # the Setting that says what every server must have in common
MARK = "database.json"  # in a data folder: its database, and its own id
UNFINISHED = "restore-unfinished"  # there too, while it is part old and part new
_SETTINGS = TABLES[Setting]


def require_whole(folder: Path) -> None:
    if (folder / UNFINISHED).exists():
        raise CannotStart(
            f"A restore into {folder} was cut off. Run `hiclaw restore --replace` again."
        )


def require_same_database(settings: Settings) -> None:
    """With another ledger, the collector would take this folder's files for unused."""
    folder = settings.data_dir
    require_whole(folder)
    if settings.shares_ledger and (folder / "ledger.db").exists():
        raise CannotStart(
            f"{folder} holds a SQLite ledger. `hiclaw store move` moves it to PostgreSQL. "
            "Otherwise unset HICLAW_DATABASE_URL, or choose another --data-dir."
        )
    is_moved = (folder / MARK).exists() and not (folder / "ledger.db").exists()
    if is_moved and not settings.shares_ledger:
        raise CannotStart(
            f"{folder} belongs to a ledger in PostgreSQL. Set HICLAW_DATABASE_URL as before, or "
            "choose another --data-dir."
        )


def open_folder(engine: sa.Engine, settings: Settings) -> BodyStore:
    if not settings.shares_ledger:
        if key := _given_key(settings):
            _keep_key(settings, key)
        return open_store(settings)
    from hiclaw.ledger.body_claims import SharedClaims

    with engine.connect() as connection:
        begin_write(connection)
        tx = Tx(connection, settings, BodyStore(settings.data_dir / "files"), time.time())
        stored = tx.first(Setting, name=TERMS) or tx.add(
            Setting(TERMS, {"id": secrets.token_hex(16)})
        )
        terms = dict(stored.value)
        folder = _folder_id(settings.data_dir / MARK, terms["id"])
        _agree_on_key(settings, terms)
        _agree_on_homeserver(settings, terms, folder)
        bodies = _agree_on_store(settings, terms, folder)
        tx.ensure(stored, value=terms)
        connection.commit()
    private.write(settings.data_dir / MARK, json.dumps({"ledger": terms["id"], "folder": folder}))
    bodies.others = SharedClaims(engine)
    return bodies


def settle(connection: sa.Connection, settings: Settings) -> None:
    """Tie a ledger that was just copied to its new folder and store, and forget the old ones."""
    folder, before = settings.data_dir, terms_of(connection)
    if not settings.shares_ledger:
        connection.execute(_SETTINGS.delete().where(_SETTINGS.c.name.in_([TERMS, "admin-files"])))
        return
    own = secrets.token_hex(16)
    terms: Json = {name: before[name] for name in ("id", "key") if name in before}
    terms.setdefault("id", secrets.token_hex(16))
    if before.get("homeserver") == "external":
        terms["homeserver"] = "external"
    elif (folder / "matrix/homeserver.db").exists():
        terms["homeserver"] = own
    if _given_key(settings):
        _agree_on_key(settings, terms)
    note = bucket_note(folder)
    terms |= {"bucket": note} if "bucket" in note else {"files": own}
    put_setting(connection, TERMS, terms)
    private.write(folder / MARK, json.dumps({"ledger": terms["id"], "folder": own}))


def terms_of(connection: sa.Connection) -> Json:
    return connection.scalar(sa.select(_SETTINGS.c.value).where(_SETTINGS.c.name == TERMS)) or {}


def put_setting(connection: sa.Connection, name: str, value: Json) -> None:
    connection.execute(_SETTINGS.delete().where(_SETTINGS.c.name == name))
    connection.execute(_SETTINGS.insert().values(name=name, value=value))


def require_own_folder(connection: sa.Connection, settings: Settings) -> None:
    """The key, and perhaps the bodies, are in the folder of one of the ledger's servers."""
    if not settings.shares_ledger:
        return
    mark = settings.data_dir / MARK
    if not mark.exists():
        raise CannotStart(
            f"No server of this database has run on {mark.parent}. Name such a folder with "
            "--data-dir."
        )
    _folder_id(mark, terms_of(connection).get("id", ""))


def require_same_key(settings: Settings, kept: str) -> None:
    try:
        _given_key(settings)
    except CannotStart:
        raise CannotStart(f"HICLAW_SECRET_KEY is not {kept}. Unset it.") from None


def bucket_note(folder: Path) -> Json:
    return private.read_json(folder / BUCKET_NOTE)


def new_bucket_note(settings: Settings, owner: str | None) -> Json:
    return {"owner": owner or secrets.token_hex(16), "bucket": str(access_for(settings))}


def _folder_id(mark: Path, ledger: str) -> str:
    known = private.read_json(mark)
    if known.get("ledger", ledger) != ledger:
        raise CannotStart(
            f"{mark.parent} belongs to another database. Check HICLAW_DATABASE_URL, or choose "
            "another --data-dir."
        )
    return str(known.get("folder") or secrets.token_hex(16))


def _given_key(settings: Settings) -> str | None:
    """The folder's key, or else the one from HICLAW_SECRET_KEY."""
    path = settings.data_dir / vault.KEY_FILE
    kept = path.read_text(encoding="utf-8").strip() if path.exists() else None
    given = settings.secret_key and vault.key_from(settings.secret_key.get_secret_value())
    if kept and given and kept != given:
        raise CannotStart(f"HICLAW_SECRET_KEY is not the key in {path}. Set it to that key.")
    return kept or given or None


def _keep_key(settings: Settings, key: str) -> None:
    private.read_or_create(settings.data_dir / vault.KEY_FILE, lambda: key)


def _agree_on_key(settings: Settings, terms: Json) -> None:
    key = _given_key(settings) or vault.key_from(secrets.token_hex(32))
    fingerprint = hashlib.sha256(f"fingerprint {key}".encode()).hexdigest()[:32]
    if terms.setdefault("key", fingerprint) != fingerprint:
        raise CannotStart(
            "This server does not have the key to the ledger's secrets. Set HICLAW_SECRET_KEY to "
            f"what the first server's {vault.KEY_FILE} holds."
        )
    _keep_key(settings, key)


def _agree_on_homeserver(settings: Settings, terms: Json, folder: str) -> None:
    if settings.matrix_url:
        terms["homeserver"] = "external"
    elif terms.setdefault("homeserver", folder) != folder:
        raise CannotStart(
            "This server would start a homeserver of its own, without the ledger's rooms. Servers "
            "that share a database need one homeserver for all: set HICLAW_MATRIX_URL."
        )


def _agree_on_store(settings: Settings, terms: Json, folder: str) -> BodyStore:
    note = settings.data_dir / BUCKET_NOTE
    if terms.get("files", folder) != folder:
        raise CannotStart(
            "The ledger's files are in another server's data folder. Servers that share a database "
            "need one bucket: set HICLAW_FS_* on that server first, and then on this one."
        )
    if not access_for(settings):
        if "bucket" in terms:
            raise CannotStart(
                f"The ledger's files are in the bucket {terms['bucket']['bucket']}. Set "
                "HICLAW_FS_* as on its other servers."
            )
        terms["files"] = folder
        return open_store(settings)
    if "bucket" in terms:
        private.write(note, json.dumps(terms["bucket"]))
    bodies = open_store(settings)
    terms.pop("files", None)
    terms["bucket"] = private.read_json(note)
    return bodies
