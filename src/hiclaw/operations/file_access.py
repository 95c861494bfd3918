"""Reading and writing the store on someone's behalf."""

from typing import Literal

from hiclaw.domain import access, keys
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Forbidden, NotFound
from hiclaw.domain.lifecycle import OPEN
from hiclaw.domain.mounts import Change, Mount, Placed
from hiclaw.domain.records import Account, Conversation, File, Json, Project, Room, Task
from hiclaw.files.store import Stored, digest
from hiclaw.ledger.transaction import Tx, above
from hiclaw.operations import files, rooms

Right = Literal["none", "read", "write"]


def mounts_for(tx: Tx, conversation: Conversation) -> list[Mount]:
    """What a conversation's sandbox holds. The first is its working directory."""
    agent = tx.one(Account, name=conversation.agent)
    task = tx.one(Task, id=conversation.task) if conversation.task else None
    room = tx.one(Room, id=conversation.room)
    # Others can read the agent's and the Team's folders, so private work leaves nothing there.
    is_public = room.kind != "private" and not (task and task.private)
    shared = [Mount(keys.home(agent), is_public), Mount(keys.KNOWLEDGE)]
    if agent.team:
        shared.append(Mount(keys.team_folder(agent.team), is_public))
    if task is None:
        return shared if is_public else [Mount(f"private/{room.id}/", writable=True), *shared]
    if conversation.kind == "review":
        return [*check_mounts(tx, task), *shared]
    if task.project:
        shared.append(Mount(keys.project_folder(task.project), writable=True))
    return [Mount(keys.task_folder(task.id), writable=True), *_inputs(tx, task), *shared]


def check_mounts(tx: Tx, task: Task) -> list[Mount]:
    """The frozen hand-in, which may be built on but is never saved, and what it depends on."""
    return [Mount(keys.task_folder(task.id), True, task.files), *_inputs(tx, task)]


def _inputs(tx: Tx, task: Task) -> list[Mount]:
    needed = tx.find(Task, id=tuple(files.needs_of(tx, task.id)))
    mounts = [Mount(keys.task_folder(other.id), frozen=other.files) for other in needed]
    if task.parent:
        parent = tx.one(Task, id=task.parent)
        mounts += [Mount(keys.task_folder(parent.id)), *_inputs(tx, parent)]
    return list({mount.prefix: mount for mount in mounts}.values())


def right_to(tx: Tx, actor: Actor, key: str) -> Right:
    if in_task := keys.split_owner(key, keys.TASKS):
        return _right_in_task(tx, actor, *in_task)
    if in_project := keys.split_owner(key, keys.PROJECTS):
        project = tx.first(Project, id=in_project[0])
        room = project and tx.one(Room, id=rooms.project_room(project.id))
        return "write" if project and room and access.sees_project(actor, project, room) else "none"
    if access.is_admin(actor):
        return "write"
    if in_home := keys.split_owner(key, "agents/"):
        owner = tx.first(Account, handle=in_home[0])
        if owner and owner.is_agent and owner.name == actor.name:
            return "write"
        return "read" if owner and owner.is_agent and access.sees_agent(actor, owner) else "none"
    if in_team := keys.split_owner(key, "teams/"):
        team = in_team[0]
        inside = all(who.team == team or access.covers(who, "", team) for who in actor.both)
        return "write" if inside else "none"
    if access.governs(actor):
        return "write"
    knows = key.startswith(keys.KNOWLEDGE) and actor.account.role != "consumer"
    return "read" if knows else "none"


def _right_in_task(tx: Tx, actor: Actor, task_id: str, path: str) -> Right:
    task = tx.first(Task, id=task_id)
    if task is None:
        return "none"
    if not access.sees_task(actor, task):
        own = actor.task and tx.one(Task, id=actor.task)
        inputs = [mount.prefix for mount in _inputs(tx, own)] if own else []
        return "read" if keys.task_folder(task_id) in inputs else "none"
    if task.state not in (*OPEN, "failed"):
        return "read"
    if actor.name == task.assignee and actor.account.is_agent:
        return "write" if keys.is_task_output(path) else "read"
    return "write" if access.steers_task(actor, task) else "read"


def fetch(tx: Tx, actor: Actor, key: str, version: int | None = None) -> Placed:
    _require(tx, actor, key, "read")
    folder, _, name = key.rpartition("/")
    if is_document(key) and (content := files.rendered(tx, f"{folder}/").get(name)) is not None:
        return Placed(digest(content), len(content), content=content)
    file = files.latest(tx, key) if version is None else tx.first(File, key=key, version=version)
    if file is None or file.hash is None or _is_a_predecessors(tx, actor, file):
        raise NotFound(f"There is no file {key}.")
    return Placed(file.hash, file.size, file.executable, file.version)


def _is_a_predecessors(tx: Tx, actor: Actor, file: File) -> bool:
    """What was deleted from a folder that goes by a name may be from that name's last holder."""
    if file.current or access.is_admin(actor) or not file.key.startswith(("agents/", "teams/")):
        return False
    return tx.first(File, key=file.key, version=above(file.version), hash=None) is not None


def listing(tx: Tx, actor: Actor, prefix: str) -> list[Json]:
    rights: dict[str, Right] = {}

    def readable(key: str) -> bool:
        # The right to read is the same throughout a task's, project's, Team's or agent's folder.
        folder = "/".join(key.split("/")[:3])
        if folder not in rights:
            rights[folder] = right_to(tx, actor, key)
        return rights[folder] != "none"

    return [
        {"key": key, "size": file.size, "hash": file.hash, "version": file.version}
        for key, file in sorted(files.snapshot(tx, [Mount(prefix)]).items())
        if readable(key)
    ]


def require_writable(tx: Tx, actor: Actor, key: str) -> None:
    _require(tx, actor, key, "write")
    if is_document(key):
        raise Conflict(f"{key} is written by the server. Change the task or project itself.")


def store(tx: Tx, actor: Actor, key: str, body: Stored, expected: str | None = None) -> Json:
    """With `expected`, write only over the body with that hash."""
    require_writable(tx, actor, key)
    last = files.latest(tx, key)
    if expected is not None and expected != (last and last.hash):
        raise Conflict(f"{key} changed since you read it. Fetch it again.")
    executable = bool(last and last.executable)
    file = files.write(tx, actor.name, Change(key, 0, body.hash, body.size, executable))
    tx.log(actor, "file.written", key, version=file.version)
    return {"key": key, "size": file.size, "hash": file.hash, "version": file.version}


def delete(tx: Tx, actor: Actor, key: str) -> None:
    require_writable(tx, actor, key)
    fetch(tx, actor, key)
    files.write(tx, actor.name, Change(key, 0))
    tx.log(actor, "file.deleted", key)


def is_document(key: str) -> bool:
    if in_task := keys.split_owner(key, keys.TASKS):
        return in_task[1].partition("/")[0] in keys.TASK_DOCUMENTS or in_task[1] == "base"
    in_project = keys.split_owner(key, keys.PROJECTS)
    return bool(in_project and in_project[1].partition("/")[0] in keys.PROJECT_DOCUMENTS)


def _require(tx: Tx, actor: Actor, key: str, wanted: Right) -> None:
    right = right_to(tx, actor, keys.checked(key))
    if right == "none" and access.is_admin(actor):
        raise NotFound(f"{key} is in the folder of a task or project that does not exist.")
    if right == "none":
        raise Forbidden(f"{actor.name} has no access to {key}.")
    if (right, wanted) == ("read", "write"):
        raise Forbidden(f"{key} is read-only for {actor.name}.")
