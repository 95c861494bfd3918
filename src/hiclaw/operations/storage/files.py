"""Versions of stored files, and the documents that code renders among them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import PurePosixPath

import sqlalchemy as sa

from hiclaw.domain import documents, keys, memory, plans
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Forbidden, Refusal
from hiclaw.domain.mounts import Change, Mount, Placed
from hiclaw.domain.records import (
    SYSTEM,
    Account,
    File,
    HandedIn,
    Project,
    Room,
    Setting,
    Task,
)
from hiclaw.files.store import digest
from hiclaw.ledger.preloaded import Preloaded
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import IS_SET, Tx, under
from hiclaw.operations import directory
from hiclaw.operations.messaging import rooms
from hiclaw.operations.storage import file_leases, file_rights, versions

MOST_NOTES_LOGGED = 20


def live(tx: Tx, prefix: str, limit: int | None = None) -> list[File]:
    return tx.find(File, current=True, key=under(prefix), hash=IS_SET, order="key", limit=limit)


def occupied(tx: Tx, prefixes: Collection[str]) -> set[str]:
    """Those of the prefixes that have a file under them, in one statement."""
    on_sqlite = tx.connection.dialect.name == "sqlite"
    elements = sa.func.json_each if on_sqlite else sa.func.json_array_elements_text
    listed = elements(sa.literal(list(prefixes), sa.JSON)).table_valued(sa.column("value", sa.Text))
    stored, prefix = TABLES[File].c, listed.c.value
    within = stored.key.between(prefix, prefix + "\U0010ffff")
    one = sa.select(stored.key).where(stored.current == sa.true(), within, stored.hash.is_not(None))
    found = sa.select(prefix).where(one.limit(1).scalar_subquery().is_not(None))
    return set(tx.connection.scalars(found))


def latest(tx: Tx, key: str) -> File | None:
    return tx.first(File, current=True, key=key)


def text_of(tx: Tx, key: str, most: int = -1) -> str | None:
    return texts_of(tx, [key], most)[0]


def texts_of(tx: Tx, wanted: list[str], most: int = -1) -> list[str | None]:
    """In that order, and None for a file that is not there."""
    texts = {
        file.key: tx.bodies.read(file.hash, most).decode("utf-8-sig", "replace")
        for file in tx.find(File, current=True, key=tuple(wanted))
        if file.hash
    }
    return [texts[key].replace("\r\n", "\n") if key in texts else None for key in wanted]


def write(tx: Tx, author: str, change: Change) -> File:
    return write_all(tx, author, [change])[0]


def write_all(tx: Tx, author: str, changes: list[Change], *, quota: bool = False) -> list[File]:
    """Add versions, whatever the last ones were. Leases and quotas bind all but the server."""
    is_server = author.partition("/")[0] == SYSTEM
    leases = [] if is_server or not changes else file_leases.of_others(tx, author)
    written = []
    with versions.adding(tx, author, (change.key for change in changes)) as stored:
        for change in _deletions_first(changes):
            if held := file_leases.obstacle(leases, change.key):
                raise Conflict(held)
            written.append(stored.add(change, quota=quota or not is_server))
    return written


def _deletions_first(changes: list[Change]) -> list[Change]:
    """So that a folder can take a file's name."""
    return sorted(changes, key=lambda change: change.hash is not None)


def empty(tx: Tx, prefix: str) -> None:
    write_all(tx, SYSTEM, [Change(file.key, 0) for file in live(tx, prefix)])


def write_text(tx: Tx, author: str, key: str, text: str) -> File:
    stored = tx.bodies.put(text.encode())
    return write(tx, author, Change(key, 0, stored.hash, stored.size))


def copy_into(tx: Tx, author: str, folder: str, handed_in: list[HandedIn]) -> None:
    write_all(tx, author, copies(folder, handed_in))


def copies(folder: str, handed_in: list[HandedIn]) -> list[Change]:
    return [
        Change(keys.checked(folder + f["path"]), 0, f["hash"], f["size"], f["executable"])
        for f in handed_in
    ]


def save_step(
    tx: Tx, actor: Actor, changes: list[Change], origin: str
) -> tuple[dict[str, int], list[str]]:
    """Commit a step's changes: the new versions, and a note on each that was not taken as it is."""
    if not changes:
        return {}, []
    saved, notes, leases = {}, [], file_leases.of_others(tx, actor.name)
    lacks_delete = cache(partial(file_rights.lacks_delete, tx, actor))

    def objection(change: Change, last: File | None) -> str | None:
        if last and last.version != change.base and last.hash != change.hash:
            if last.hash:
                return f"{last.author} changed {change.key} meanwhile."
            if change.base > 0:
                return f"{last.author} deleted {change.key} meanwhile."
        # Rights differ between folders, and never between the files of one.
        if change.hash is None and lacks_delete(keys.parent(change.key)):
            return "your accessEntries leave out `delete`."
        return file_leases.obstacle(leases, change.key)

    with versions.adding(tx, actor.name, (change.key for change in changes), origin) as stored:
        for change in _deletions_first(changes):
            try:
                if protected := memory.why_protected(actor, change.key):
                    raise Forbidden(protected)
                if not (why := objection(change, stored.latest(change.key))):
                    saved[change.key] = stored.add(change, quota=True).version
                elif change.hash is None:
                    notes.append(f"{change.key} was not deleted: {why}")
                else:
                    copy = keys.checked(keys.conflict_copy(change.key, change.hash))
                    stored.add(replace(change, key=copy), quota=True)
                    notes.append(f"{why} Yours is {PurePosixPath(copy).name}.")
            except Refusal as refusal:
                notes.append(f"Not saved: {refusal}")
    if notes:
        told = notes[:MOST_NOTES_LOGGED]
        tx.log(actor, "file.not_saved", actor.name, task=actor.task, notes=told, total=len(notes))
    return saved, notes


def as_handed_in(file: File, folder: str) -> HandedIn:
    return HandedIn(
        path=file.key.removeprefix(folder),
        hash=file.hash or "",
        size=file.size,
        executable=file.executable,
        version=file.version,
    )


def freeze(tx: Tx, task: Task, *, inputs: bool = False) -> list[HandedIn]:
    """The outputs in a task's folder as they are now, or else its inputs."""
    folder = keys.task_folder(task.id)
    found = (as_handed_in(file, folder) for file in live(tx, folder))
    return [file for file in found if keys.is_task_output(file["path"]) != inputs]


def snapshot(tx: Tx, mounts: list[Mount]) -> dict[str, Placed]:
    placed = {}
    for mount in mounts:
        # Of a frozen task's folder, only the inputs are read as they are now.
        prefix = mount.prefix if mount.frozen is None else mount.prefix + keys.INPUTS
        for file in live(tx, prefix):
            if not file.key.startswith(mount.hidden):
                placed[file.key] = Placed(file.hash or "", file.size, file.executable, file.version)
        for item in mount.frozen or ():
            placed[mount.prefix + item["path"]] = Placed(
                item["hash"], item["size"], item["executable"], item["version"]
            )
        for name, content in rendered(tx, mount.prefix).items():
            placed[mount.prefix + name] = Placed(digest(content), len(content), content=content)
    return placed


def rendered_in_each(tx: Tx, folders: Sequence[str]) -> Iterator[tuple[str, dict[str, bytes]]]:
    tx = Preloaded(tx)
    tasks = tx.load(Task, "id", id=tuple(PurePosixPath(folder).name for folder in folders))
    tx.load(Room, "id", id=tuple({task.work_room for task in tasks}))
    needs = directory.needs_by_task(tx, tasks)
    return ((folder, rendered(tx, folder, needs)) for folder in folders)


def rendered(tx: Tx, folder: str, needs: dict[str, list[str]] | None = None) -> dict[str, bytes]:
    """The documents of a task's or a project's folder, by name."""
    texts: dict[str, str | None] = {}
    owner = PurePosixPath(folder).name
    if folder == keys.task_folder(owner) and (task := tx.first(Task, id=owner)):
        room_id = tx.one(Room, id=task.work_room).matrix_id
        needed = directory.needs_of(tx, task.id) if needs is None else needs[task.id]
        texts = {
            "spec.md": documents.spec_markdown(task),
            "meta.json": documents.meta_json(task, needed, room_id),
            "result.md": documents.result_markdown(task),
        }
    elif folder == keys.project_folder(owner) and (project := tx.first(Project, id=owner)):
        tasks = directory.plan_tasks(tx, project, only=plans.FIELDS_SHOWN)
        room_id = tx.one(Room, id=rooms.project_room(project.id)).matrix_id
        names = {name for task in tasks for name in (task.assignee, task.reassign_to) if name}
        known = Preloaded(tx)
        known.load(Account, "name", name=tuple(names))
        known.load(Setting, "name", name="matrix")
        user_ids = {name: directory.user_id(known, name) for name in names}
        needs = directory.needs_by_task(tx, tasks)
        texts = {
            "plan.md": plans.plan_markdown(project, tasks, needs, room_id, user_ids.__getitem__),
            "meta.json": plans.project_json(project, tasks, room_id),
        }
    return {name: text.encode() for name, text in texts.items() if text is not None}
