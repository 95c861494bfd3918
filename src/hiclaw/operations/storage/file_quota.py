"""How much each folder holds, counted as it is written, and the limit on that."""

from hiclaw.domain import keys
from hiclaw.domain.errors import TooLarge
from hiclaw.domain.library_records import FolderUse
from hiclaw.ledger.transaction import Tx


def use_of(tx: Tx, folder: str) -> FolderUse:
    return tx.first(FolderUse, folder=folder) or FolderUse(folder, 0, 0)


def require_room(tx: Tx, key: str, growth: int) -> None:
    require_fit(tx, use_of(tx, keys.folder_of(key)), key, growth)


def require_fit(tx: Tx, use: FolderUse, key: str, growth: int) -> None:
    """A folder that is over its quota can still shrink."""
    quota = tx.settings.fs_quota_bytes
    if growth > 0 and use.size + growth > quota:
        raise TooLarge(
            f"{key} does not fit: {use.folder or 'the top folder'} holds {use.size:,} of its "
            f"{quota:,} bytes. Delete files there, or raise HICLAW_FS_QUOTA_BYTES."
        )
