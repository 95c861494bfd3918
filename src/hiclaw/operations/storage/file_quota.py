"""How much each folder holds, counted as it is written, and the limit on that."""

from hiclaw.domain import keys
from hiclaw.domain.errors import TooLarge
from hiclaw.domain.library_records import FolderUse
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import File
from hiclaw.ledger.transaction import Tx


def use_of(tx: Tx, folder: str) -> FolderUse:
    return tx.first(FolderUse, folder=folder) or FolderUse(folder, 0, 0)


def require_room(tx: Tx, key: str, growth: int) -> None:
    """A folder that is over its quota can still shrink."""
    if growth <= 0:
        return
    use, quota = use_of(tx, keys.folder_of(key)), tx.settings.fs_quota_bytes
    if use.size + growth > quota:
        raise TooLarge(
            f"{key} does not fit: {use.folder or 'the top folder'} holds {use.size:,} of its "
            f"{quota:,} bytes. Delete files there, or raise HICLAW_FS_QUOTA_BYTES."
        )


def count(tx: Tx, last: File | None, change: Change) -> None:
    size = change.size - (last.size if last else 0)
    files = bool(change.hash) - bool(last and last.hash)
    folder = keys.folder_of(change.key)
    if use := tx.first(FolderUse, folder=folder):
        tx.ensure(use, size=use.size + size, files=use.files + files)
    else:
        tx.add(FolderUse(folder, size, files))
