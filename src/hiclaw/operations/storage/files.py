"""Versions of stored files, and the documents that code renders among them."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import PurePosixPath

from hiclaw.domain import documents, keys, memory, plans
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Forbidden, Refusal
from hiclaw.domain.mounts import Change, Mount, Placed
from hiclaw.domain.records import SYSTEM, Dependency, File, HandedIn, Project, Room, Task
from hiclaw.files.store import digest
from hiclaw.ledger.transaction import IS_SET, Tx, under
from hiclaw.operations import directory
from hiclaw.operations.materials import task_folders
from hiclaw.operations.messaging import rooms
from hiclaw.operations.storage import file_leases, file_quota, file_rights

MOST_NOTES_LOGGED = 20
# The layout's own folders. A file that took the name of an empty one would block all writes there.
_FOLDER = re.compile(
    r"shared(/(knowledge|skills|tasks|projects|runtimes))?|shared/(tasks|projects|runtimes)/[^/.]+"
    r"|agents|teams|private|quarantine|room-files(/[^/]+)?|manager(/(memory|skills|worker-skills))?"
    r"|agents/[^/.]+(/(memory|skills))?|teams/[^/.]+(/(shared|skills))?"
    r"|private/[^/.][^/]*|private/[^/.]+/[^/.]+(/memory)?"
)


def live(tx: Tx, prefix: str, limit: int | None = None) -> list[File]:
    return tx.find(File, current=True, key=under(prefix), hash=IS_SET, order="key", limit=limit)


def latest(tx: Tx, key: str) -> File | None:
    return tx.first(File, current=True, key=key)


def text_of(tx: Tx, key: str, most: int = -1) -> str | None:
    file = latest(tx, key)
    if file is None or file.hash is None:
        return None
    return tx.bodies.read(file.hash, most).decode("utf-8-sig", "replace").replace("\r\n", "\n")


def write(tx: Tx, author: str, change: Change, origin: str = "") -> File:
    """Add a version, whatever the last one was. Leases and quotas bind all but the server."""
    if not _is_server(author):
        file_leases.require_free(tx, author, change.key)
    return _add_version(tx, author, change, origin)


def _is_server(author: str) -> bool:
    return author.partition("/")[0] == SYSTEM


def _add_version(tx: Tx, author: str, change: Change, origin: str = "") -> File:
    last = latest(tx, change.key)
    if last and (last.hash, last.executable) == (change.hash, change.executable):
        return last
    if change.hash and not (last and last.hash):
        _require_free_path(tx, change.key)
    if not _is_server(author):
        file_quota.require_room(tx, change.key, change.size - (last.size if last else 0))
    file_quota.count(tx, last, change)
    if last:
        tx.change(last, current=False)
    tx.signal("files", change.key, origin)
    version = last.version + 1 if last else 1
    return tx.add(
        File(change.key, version, change.hash, change.size, change.executable, author, tx.now)
    )


def write_text(tx: Tx, author: str, key: str, text: str) -> File:
    stored = tx.bodies.put(text.encode())
    return write(tx, author, Change(key, 0, stored.hash, stored.size))


def copy_into(tx: Tx, author: str, folder: str, handed_in: list[HandedIn]) -> None:
    changes = task_folders.changes(folder, handed_in)
    if _is_server(author) and folder.startswith(keys.TASKS):
        task_folders.write(tx, author, folder, changes, quota=False)
    else:
        for change in changes:
            write(tx, author, change)


def save_step(
    tx: Tx, actor: Actor, changes: list[Change], origin: str
) -> tuple[dict[str, int], list[str]]:
    """Commit a step's changes: the new versions, and a note on each that was not taken as it is."""
    versions, notes = {}, []
    # Deletions go first, so that a folder can take a file's name in one step.
    for change in sorted(changes, key=lambda change: change.hash is not None):
        try:
            if protected := memory.why_protected(actor, change.key):
                raise Forbidden(protected)
            if not (why := _objection(tx, actor, change)):
                versions[change.key] = _add_version(tx, actor.name, change, origin).version
            elif change.hash is None:
                notes.append(f"{change.key} was not deleted: {why}")
            else:
                copy = keys.checked(keys.conflict_copy(change.key, change.hash))
                _add_version(tx, actor.name, replace(change, key=copy))
                notes.append(f"{why} Yours is {PurePosixPath(copy).name}.")
        except Refusal as refusal:
            notes.append(f"Not saved: {refusal}")
    if notes:
        told = notes[:MOST_NOTES_LOGGED]
        tx.log(actor, "file.not_saved", actor.name, task=actor.task, notes=told, total=len(notes))
    return versions, notes


def _objection(tx: Tx, actor: Actor, change: Change) -> str | None:
    last = latest(tx, change.key)
    if last and last.version != change.base and last.hash != change.hash:
        if last.hash:
            return f"{last.author} changed {change.key} meanwhile."
        if change.base > 0:
            return f"{last.author} deleted {change.key} meanwhile."
    if change.hash is None and file_rights.lacks_delete(tx, actor, change.key):
        return "your accessEntries leave out `delete`."
    return file_leases.obstacle(tx, actor.name, change.key)


def freeze(tx: Tx, task: Task, *, inputs: bool = False) -> list[HandedIn]:
    """The outputs in a task's folder as they are now, or else its inputs."""
    folder = keys.task_folder(task.id)
    return [
        HandedIn(
            path=path,
            hash=file.hash,
            size=file.size,
            executable=file.executable,
            version=file.version,
        )
        for file in live(tx, folder)
        if keys.is_task_output(path := file.key.removeprefix(folder)) != inputs and file.hash
    ]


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


def rendered(tx: Tx, folder: str) -> dict[str, bytes]:
    """The documents of a task's or a project's folder, by name."""
    texts: dict[str, str | None] = {}
    owner = PurePosixPath(folder).name
    if folder == keys.task_folder(owner) and (task := tx.first(Task, id=owner)):
        room_id = tx.one(Room, id=task.work_room).matrix_id
        texts = {
            "spec.md": documents.spec_markdown(task),
            "meta.json": documents.meta_json(task, needs_of(tx, task.id), room_id),
            "result.md": documents.result_markdown(task),
        }
    elif folder == keys.project_folder(owner) and (project := tx.first(Project, id=owner)):
        tasks = plan_tasks(tx, project)
        room_id = tx.one(Room, id=rooms.project_room(project.id)).matrix_id
        names = {name for task in tasks for name in (task.assignee, task.reassign_to) if name}
        user_ids = {name: directory.user_id(tx, name) for name in names}
        needs = needs_by_task(tx, tasks)
        texts = {
            "plan.md": plans.plan_markdown(project, tasks, needs, room_id, user_ids.__getitem__),
            "meta.json": plans.project_json(project, tasks, room_id),
        }
    return {name: text.encode() for name, text in texts.items() if text is not None}


def plan_tasks(tx: Tx, project: Project) -> list[Task]:
    return tx.find(Task, project=project.id, parent=None, order="seq")


def needs_of(tx: Tx, task_id: str) -> list[str]:
    return [edge.needs for edge in tx.find(Dependency, task=task_id)]


def needs_by_task(tx: Tx, tasks: list[Task]) -> defaultdict[str, list[str]]:
    needs = defaultdict(list)
    for edge in tx.find(Dependency, task=tuple(task.id for task in tasks)):
        needs[edge.task].append(edge.needs)
    return needs


def _require_free_path(tx: Tx, key: str) -> None:
    parents = tuple(map(str, PurePosixPath(key).parents))
    if blocker := tx.first(File, current=True, key=parents, hash=IS_SET):
        raise Conflict(f"{key} cannot exist, because {blocker.key} is a file.")
    if _FOLDER.fullmatch(key) or live(tx, f"{key}/", limit=1):
        raise Conflict(f"{key} is a folder. Name a file in it.")
