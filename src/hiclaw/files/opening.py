"""Choosing the store at the start, without leaving a body where the ledger cannot find it."""

import json
import secrets
from pathlib import Path

import structlog

from hiclaw.domain.errors import CannotStart
from hiclaw.domain.extras import install_hint
from hiclaw.files import private
from hiclaw.files.bucket_access import Access, access_for
from hiclaw.files.cache import Cache
from hiclaw.files.folder import listing
from hiclaw.files.store import BodyStore, StoreUnavailable
from hiclaw.settings import Settings

log = structlog.get_logger()
BUCKET_NOTE = "bucket.json"  # in a data folder: its bucket, and the mark by which it owns that


def open_store(settings: Settings) -> BodyStore:
    note = settings.data_dir / BUCKET_NOTE
    known = private.read_json(note)
    if access := access_for(settings):
        try:
            return _open_bucket(settings, access, note, known)
        except StoreUnavailable as error:
            raise CannotStart(str(error)) from None
    if "bucket" in known:
        raise CannotStart(
            f"This data folder's files are in the bucket {known['bucket']}. Set HICLAW_FS_* as "
            f"before, or copy its bodies/ into {settings.data_dir / 'files'} and delete {note}."
        )
    return BodyStore(settings.data_dir / "files")


def _open_bucket(
    settings: Settings, access: Access, note: Path, known: dict[str, str]
) -> BodyStore:
    try:
        from hiclaw.files.bucket import OWNER, BucketStore
    except ImportError:
        raise CannotStart(f"A bucket needs the extra s3. {install_hint('s3')}") from None
    folder = settings.data_dir / "files"
    store = BucketStore(folder, access, Cache(folder / "cache", settings.fs_cache_bytes))
    owner, ours = store.owner(), known.get("owner") or secrets.token_hex(16)
    if owner is None and "bucket" in known:
        raise CannotStart(
            f"This data folder's files are in the bucket {known['bucket']}, and {access} does not "
            "hold them. Go back to that bucket, or copy all of it to this one first."
        )
    # Two ledgers in one place would each collect the other's bodies.
    if owner not in (None, ours):
        raise CannotStart(
            f"The bucket {access} belongs to another data folder. Choose another bucket or "
            f"HICLAW_STORAGE_PREFIX, or if that one is gone for good, delete the object `{OWNER}`."
        )
    private.write(note, json.dumps(known | {"owner": ours}))
    store.set_owner(ours)  # also proves the right to write
    private.write(note, json.dumps({"owner": ours, "bucket": str(access)}))
    if local := [body.hash for body in listing(folder)]:
        log.warning("moving file bodies into the bucket", bodies=len(local), bucket=str(access))
        store.adopt(local)
    return store
