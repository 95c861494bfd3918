"""Reading and writing the store on someone's behalf."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import sqlalchemy as sa

from hiclaw.domain import access, keys, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Forbidden, NotFound
from hiclaw.domain.library_records import FolderUse
from hiclaw.domain.mounts import Change, Placed
from hiclaw.domain.records import Account, File, Json, Project
from hiclaw.files.store import Stored, digest
from hiclaw.ledger.preloaded import Preloaded
from hiclaw.ledger.transaction import Tx, above, below, under
from hiclaw.operations.overview import task_search
from hiclaw.operations.storage import file_leases, file_quota, file_rights, files

HISTORY_PAGE = 1000
_FOLDERS_AT_ONCE = 500
NO_FILE = ""  # as an expected hash: the key must be free


@dataclass(frozen=True, slots=True)
class Upload:
    key: str
    size: int = 0
    expected: str | None = None


def fetch(tx: Tx, actor: Actor, key: str, version: int | None = None) -> Placed:
    file_rights.require(tx, actor, key, "read")
    folder, _, name = key.rpartition("/")
    content = files.rendered(tx, f"{folder}/").get(name) if keys.is_document(key) else None
    if content is not None:
        return Placed(digest(content), len(content), content=content)
    file = files.latest(tx, key) if version is None else tx.first(File, key=key, version=version)
    if file is None or file.hash is None or file.version < _first_visible(tx, actor, key):
        raise NotFound(f"There is no {f'version {version} of' if version else 'file'} {key}.")
    return Placed(file.hash, file.size, file.executable, file.version)


def history(tx: Tx, actor: Actor, key: str, before: int | None = None) -> list[Json]:
    """The newest versions first, deletions among them."""
    file_rights.require(tx, actor, key, "read")
    if keys.is_document(key):
        raise NotFound(f"{key} is written by the server, and has no versions.")
    older = below(before or 1 << 62)
    versions = tx.find(File, key=key, version=older, order="-version", limit=HISTORY_PAGE)
    if not versions and not before:
        raise NotFound(f"There is no file {key}.")
    first = _first_visible(tx, actor, key)
    return [view(file) for file in versions if file.version >= first]


def _first_visible(tx: Tx, actor: Actor, key: str) -> int:
    """What was deleted from a folder that goes by a name may be from that name's last holder."""
    if access.is_admin(actor) or not key.startswith(("agents/", "teams/", keys.PRIVATE)):
        return 0
    deletion = tx.first(File, key=key, hash=None, order="-version")
    return deletion.version if deletion else 0


def listing(tx: Tx, actor: Actor, prefix: str, deleted: bool = False) -> list[Json]:
    """With `deleted`, also what was deleted: such an entry has no hash."""
    visible = sieve(tx, actor, prefix)
    if deleted:
        stored = tx.find(File, current=True, key=under(prefix), order="key")
    else:
        stored = files.live(tx, prefix)
    found = [view(file) for file in stored if visible(file.key)]
    folders = filter(visible, _folders_with_documents(tx, prefix))
    while batch := list(islice(folders, _FOLDERS_AT_ONCE)):
        found += [file for file in documents_in(tx, *batch) if file["key"].startswith(prefix)]
    return sorted(found, key=lambda file: file["key"])


def documents_in(tx: Tx, *folders: str) -> list[Json]:
    return [
        view(File(folder + name, 0, digest(content), len(content), False, "", 0))
        for folder, documents in files.rendered_in_each(tx, folders)
        for name, content in sorted(documents.items())
    ]


def _folders_with_documents(tx: Tx, prefix: str) -> list[str]:
    if prefix.startswith((keys.TASKS, keys.PROJECTS)) and prefix.count("/") > 2:
        return [keys.folder_of(prefix)]
    folders: list[str] = []
    if prefix.startswith(keys.TASKS) or keys.TASKS.startswith(prefix):
        folders += map(keys.task_folder, _task_ids(tx, prefix))
    if prefix.startswith(keys.PROJECTS) or keys.PROJECTS.startswith(prefix):
        projects = tx.find(Project, id=under(prefix[len(keys.PROJECTS) :]))
        folders += [keys.project_folder(project.id) for project in projects]
    return folders


def _task_ids(tx: Tx, prefix: str, *where: task_search.Condition) -> Sequence[str]:
    begun, ids = prefix[len(keys.TASKS) :], task_search.TASKS.c.id
    within = ids.between(begun, begun + "\U0010ffff")
    return tx.connection.scalars(sa.select(ids).where(within, *where)).all()


def visible_among(tx: Tx, actor: Actor, candidates: Iterable[str]) -> list[str]:
    return sorted(filter(sieve(tx, actor), candidates))


def sieve(tx: Tx, actor: Actor, prefix: str | None = None) -> Callable[[str], bool]:
    """`prefix` says that every key under it will be asked about."""
    known: dict[str, bool] = {}
    seen_tasks = None
    if prefix is not None and "agents/".startswith(prefix):
        tx = Preloaded(tx)
        tx.load(Account, "handle")
    # An agent also reads the folders of tasks that its own builds on.
    if prefix is not None and keys.TASKS.startswith(prefix) and actor.account.is_person:
        seen = task_search.conditions(tx, actor, task_search.Filter())
        seen_tasks = set(_task_ids(tx, keys.TASKS, *seen))

    def visible(key: str) -> bool:
        if seen_tasks is not None and (in_task := keys.split_owner(key, keys.TASKS)):
            return in_task[0] in seen_tasks
        # Rights differ between folders, and never between the files of one.
        folder = keys.parent(key)
        if folder not in known:
            known[folder] = file_rights.may_list(tx, actor, folder)
        return known[folder]

    return visible


def usage(tx: Tx, actor: Actor, prefix: str) -> list[Json]:
    quota, visible = tx.settings.fs_quota_bytes, sieve(tx, actor, prefix)
    return [
        {"folder": use.folder, "size": use.size, "files": use.files, "quota": quota}
        for use in tx.find(FolderUse, folder=under(prefix), files=above(0), order="folder")
        if visible(use.folder)
    ]


def require_writable(tx: Tx, actor: Actor, key: str) -> None:
    file_rights.require(tx, actor, key, "write")
    if keys.is_document(key):
        raise Conflict(f"{key} is written by the server. Change the task or project itself.")


def admit(tx: Tx, actor: Actor, upload: Upload) -> File | None:
    """Refuse what would be refused later, before its body is sent. Returns the last version."""
    key = upload.key
    require_writable(tx, actor, key)
    last = files.latest(tx, key)
    if upload.expected not in (None, (last and last.hash) or NO_FILE):
        raise Conflict(f"{key} changed since you read it. Fetch it again.")
    file_leases.require_free(tx, actor.name, key)
    file_quota.require_room(tx, key, upload.size - (last.size if last else 0))
    return last


def store(
    tx: Tx,
    actor: Actor,
    key: str,
    body: Stored,
    expected: str | None = None,
    executable: bool | None = None,
) -> Json:
    """With `expected`, write only over the body with that hash. The mode stays unless given."""
    last = admit(tx, actor, Upload(key, body.size, expected))
    if executable is None:
        executable = bool(last and last.executable)
    file = files.write(tx, actor.name, Change(key, 0, body.hash, body.size, executable))
    tx.log(actor, "file.written", key, version=file.version)
    return view(file)


def delete(tx: Tx, actor: Actor, key: str, expected: str | None = None) -> None:
    admit(tx, actor, Upload(key, 0, expected))
    fetch(tx, actor, key)
    if file_rights.lacks_delete(tx, actor, key):
        raise Forbidden(f"{actor.name}'s accessEntries leave out `delete` for {key}.")
    files.write(tx, actor.name, Change(key, 0))
    tx.log(actor, "file.deleted", key)


def view(file: File) -> Json:
    return {
        "key": file.key,
        "size": file.size,
        "hash": file.hash,
        "version": file.version,
        "executable": file.executable,
        "author": file.author,
        "at": text.timestamp(file.at),
    }
