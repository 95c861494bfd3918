"""Writing thousands of files into one task's folder, while every other write waits."""

from hiclaw.domain import keys
from hiclaw.domain.errors import Conflict
from hiclaw.domain.library_records import FolderUse
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import File, HandedIn
from hiclaw.ledger.transaction import Tx, under
from hiclaw.operations.storage import file_quota


def changes(folder: str, files: list[HandedIn]) -> list[Change]:
    return [
        Change(keys.checked(folder + f["path"]), 0, f["hash"], f["size"], f["executable"])
        for f in files
    ]


def write(tx: Tx, author: str, folder: str, changes: list[Change], *, quota: bool = True) -> None:
    """As `files.write` would for each, with one look at what is there, and heeding no lease."""
    if not changes:
        return
    top = keys.folder_of(folder)
    before = {file.key: file for file in tx.find(File, current=True, key=under(top))}
    wanted = {change.key: change for change in changes}
    after: dict[str, File | Change] = {**before, **wanted}
    sizes = {key: file.size for key, file in after.items() if file.hash}
    for name in {key[:end] for key in sizes for end in _slashes(key, len(top))} & sizes.keys():
        raise Conflict(f"{name} cannot be both a file and a folder.")
    if quota:
        file_quota.require_room(tx, folder, sum(sizes.values()) - file_quota.use_of(tx, top).size)
    for key, new in wanted.items():
        last = before.get(key)
        if last and (last.hash, last.executable) == (new.hash, new.executable):
            continue
        if last:
            tx.change(last, current=False)
        version = last.version + 1 if last else 1
        tx.add(File(key, version, new.hash, new.size, new.executable, author, tx.now))
    tx.remove(FolderUse, folder=top)
    tx.add(FolderUse(top, sum(sizes.values()), len(sizes)))
    tx.signal("files", folder)


def _slashes(key: str, start: int) -> list[int]:
    found = []
    while (start := key.find("/", start + 1)) > 0:
        found.append(start)
    return found
