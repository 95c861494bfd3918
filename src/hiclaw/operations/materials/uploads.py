"""Files that are sent ahead of the task whose inputs they will be."""

import sqlalchemy as sa

from hiclaw.domain import keys
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Invalid, TooLarge
from hiclaw.domain.material_records import Upload
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import Json, Task
from hiclaw.domain.requests import UploadedInput
from hiclaw.files.store import Stored
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import Tx, above, below
from hiclaw.operations.storage import files

KEPT_SECONDS = 86400
_UPLOADS = TABLES[Upload].c
_HELD = sa.select(sa.func.coalesce(sa.func.sum(_UPLOADS.size), 0)).where(
    _UPLOADS.owner == sa.bindparam("owner"), _UPLOADS.at > sa.bindparam("since")
)


def require_room(tx: Tx, actor: Actor, size: int) -> None:
    if size > keys.MAX_FILE_BYTES:
        raise TooLarge(f"A file has at most {keys.MAX_FILE_BYTES >> 20} MiB.")
    held = tx.rows(_HELD, {"owner": actor.name, "since": tx.now - KEPT_SECONDS})[0][0]
    if held + size > tx.settings.fs_quota_bytes:
        raise TooLarge("Your uploads of the last day fill HICLAW_FS_QUOTA_BYTES.")


def record(tx: Tx, actor: Actor, body: Stored) -> Json:
    tx.remove(Upload, at=below(tx.now - KEPT_SECONDS))
    tx.remove(Upload, owner=actor.name, hash=body.hash)
    require_room(tx, actor, body.size)
    tx.add(Upload(actor.name, body.hash, body.size, tx.now))
    return {"hash": body.hash, "size": body.size}


def place(tx: Tx, actor: Actor, task: Task, inputs: list[UploadedInput]) -> None:
    if not inputs:
        return
    recent = tx.find(Upload, owner=actor.name, at=above(tx.now - KEPT_SECONDS))
    sizes = {upload.hash: upload.size for upload in recent}
    folder = keys.task_folder(task.id) + keys.INPUTS
    taken, changes = {file.key for file in files.live(tx, folder)}, []
    for given in inputs:
        if given.hash not in sizes:
            raise Invalid(f"uploads: you sent no file with {given.path}'s hash in the last day.")
        if (key := keys.checked(folder + given.path)) in taken:
            raise Invalid(f"uploads: {given.path} is given twice.")
        taken.add(key)
        changes.append(Change(key, 0, given.hash, sizes[given.hash], given.executable))
    files.write_all(tx, actor.name, changes)
