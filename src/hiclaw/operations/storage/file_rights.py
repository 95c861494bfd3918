"""Who may read, write and delete each key of the store."""

from typing import Literal

from hiclaw.domain import access, file_grants, keys, memory, skills
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Forbidden, NotFound
from hiclaw.domain.lifecycle import UNFINISHED
from hiclaw.domain.mounts import Mount
from hiclaw.domain.package_uris import STORE_ROOT
from hiclaw.domain.records import MANAGER, Account, Dependency, Project, Room, Task
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.materials import knowledge_rights
from hiclaw.operations.messaging import rooms

Right = Literal["none", "read", "write"]


def right_to(tx: Tx, actor: Actor, key: str) -> Right:
    if _is_closed_knowledge(tx, actor, key):
        return "none"
    right = _by_role(tx, actor, key)
    if right != "write" and (added := granted(tx, actor, key)) & {"read", "write"}:
        right = "write" if "write" in added else "read"
    if right == "write" and not key.startswith((keys.TASKS, keys.PROJECTS, keys.PRIVATE)):
        is_closed = memory.why_protected(actor, key) or works_in_private(tx, actor)
        return "read" if is_closed else "write"
    return right


def may_list(tx: Tx, actor: Actor, key: str) -> bool:
    return right_to(tx, actor, key) != "none" or "list" in granted(tx, actor, key)


def lacks_delete(tx: Tx, actor: Actor, key: str) -> bool:
    """Whether the right to write comes from an access entry that leaves out `delete`."""
    added = granted(tx, actor, key)
    if "write" not in added or "delete" in added or _by_role(tx, actor, key) == "write":
        return False
    project = actor.task and tx.one(Task, id=actor.task).project
    return not (project and key.startswith(keys.project_folder(project)))


def require(tx: Tx, actor: Actor, key: str, wanted: Right) -> None:
    right = right_to(tx, actor, keys.checked(key))
    if right == "none" and access.is_admin(actor) and not key.startswith(keys.ROOM_FILES):
        raise NotFound(f"{key} is in the folder of a task or project that does not exist.")
    if right == "none":
        raise Forbidden(f"{actor.name} has no access to {key}.")
    if (right, wanted) == ("read", "write"):
        raise Forbidden(f"{key} is read-only for {actor.name}.")


def granted(tx: Tx, actor: Actor, key: str) -> frozenset[str]:
    """What the agent's access entries allow here, short of what they can never reach."""
    permissions = file_grants.permissions_on(actor.account, key)
    if not permissions or key.startswith((keys.PRIVATE, keys.QUARANTINE, keys.ROOM_FILES)):
        return frozenset()
    if _is_closed_knowledge(tx, actor, key):
        return frozenset()
    most: Right = "write"
    if key.startswith(keys.OWNED):
        # Nobody reaches through an agent what is another's and closed to themselves.
        person = actor.person if actor.person.is_person else access.SERVER.account
        most = "none" if _is_private(tx, key) else _by_role(tx, access.acting_alone(person), key)
    in_task = keys.split_owner(key, keys.TASKS)
    is_input = in_task and not keys.is_task_output(in_task[1])
    is_fixed = is_input or is_skill(key) or key.startswith(STORE_ROOT)
    if most == "none":
        return frozenset()
    if is_fixed or (in_task and most == "read"):
        return permissions - {"write", "delete"} | ({"read"} if "write" in permissions else set())
    return permissions


def closed_knowledge(tx: Tx, actor: Actor) -> tuple[str, ...]:
    return knowledge_rights.closed_to(tx, actor, lambda: works_in_private(tx, actor))


def _is_closed_knowledge(tx: Tx, actor: Actor, key: str) -> bool:
    # With the slash, no file can take the name of a closed folder either.
    return key.startswith(keys.KNOWLEDGE) and f"{key}/".startswith(closed_knowledge(tx, actor))


def is_skill(key: str) -> bool:
    return f"{key}/".startswith(skill_folders(keys.folder_of(key)))


def skill_folders(folder: str) -> tuple[str, ...]:
    """Those that belong to everyone, and this folder's own."""
    has_own = folder.startswith(("agents/", "teams/", "manager/"))
    common = (skills.SHARED_SKILLS, skills.ASSIGNED_SKILLS, keys.RUNTIMES)
    return (*common, f"{folder}skills/") if has_own else common


def inputs_of(tx: Tx, task: Task) -> list[Mount]:
    """The folders that a task builds on: its dependencies' hand-ins, and its parents'."""
    needs = tuple(edge.needs for edge in tx.find(Dependency, task=task.id))
    needed = tx.find(Task, id=needs) if needs else []
    mounts = [Mount(keys.task_folder(other.id), frozen=other.files) for other in needed]
    if task.parent:
        parent = tx.one(Task, id=task.parent)
        mounts += [Mount(keys.task_folder(parent.id)), *inputs_of(tx, parent)]
    return list({mount.prefix: mount for mount in mounts}.values())


def _by_role(tx: Tx, actor: Actor, key: str) -> Right:
    if in_task := keys.split_owner(key, keys.TASKS):
        return _in_task(tx, actor, *in_task)
    if in_project := keys.split_owner(key, keys.PROJECTS):
        project = tx.first(Project, id=in_project[0])
        room = project and tx.one(Room, id=rooms.project_room(project.id))
        return "write" if project and room and access.sees_project(actor, project, room) else "none"
    if in_room := keys.split_owner(key, keys.ROOM_FILES):
        room = tx.first(Room, id=in_room[0])
        return "read" if room and access.reads_room(actor, room) else "none"
    if access.is_admin(actor):
        return "write"
    if in_private := keys.split_owner(key, keys.PRIVATE):
        return _in_private(actor, in_private[0])
    if in_home := keys.split_owner(key, "agents/"):
        owner = tx.first(Account, handle=in_home[0])
        if owner and owner.is_agent and owner.name == actor.name:
            return "write"
        return "read" if owner and owner.is_agent and access.sees_agent(actor, owner) else "none"
    if in_team := keys.split_owner(key, "teams/"):
        team = in_team[0]
        if is_skill(key) and actor.account.team == team:
            return "read"
        if not all(who.team == team or access.covers(who, "", team) for who in actor.both):
            return "none"
        return "read" if is_skill(key) else "write"
    return _elsewhere(tx, actor, key)


def _elsewhere(tx: Tx, actor: Actor, key: str) -> Right:
    account = actor.account
    if account.role == "consumer" or key.startswith(keys.QUARANTINE):
        return "none"
    if in_runtime := keys.split_owner(key, keys.RUNTIMES):
        is_others = account.role in ("worker", "leader") and account.runtime != in_runtime[0]
        return "none" if is_others else "read"
    if assigned := keys.split_owner(key, skills.ASSIGNED_SKILLS):
        return "read" if assigned[0] in account.skills or access.governs(actor) else "none"
    if key.startswith(skills.SHARED_SKILLS):
        return "read"
    if access.governs(actor):
        # An approval names a package, which must still be the same when it is fetched.
        return "read" if key.startswith(STORE_ROOT) else "write"
    is_own_skill = account.name == MANAGER and is_skill(key)
    return "read" if key.startswith(keys.KNOWLEDGE) or is_own_skill else "none"


def _in_private(actor: Actor, owner: str) -> Right:
    """`owner` is a person's own room, or one of their private ones, which its agent works in."""
    person = actor.person
    is_theirs = person.role == "admin" or owner.partition(".")[0] == person.room
    if actor.account.is_agent:
        return "write" if is_theirs and owner == actor.room and "." in owner else "none"
    return "read" if person.is_person and is_theirs else "none"


def _in_task(tx: Tx, actor: Actor, task_id: str, path: str) -> Right:
    task = tx.first(Task, id=task_id)
    if task is None:
        return "none"
    if not access.sees_task(actor, task):
        own = actor.task and tx.one(Task, id=actor.task)
        inputs = [mount.prefix for mount in inputs_of(tx, own)] if own else []
        return "read" if keys.task_folder(task_id) in inputs else "none"
    if task.state not in UNFINISHED:
        return "read"
    if actor.name == task.assignee and actor.account.is_agent:
        return "write" if keys.is_task_output(path) else "read"
    return "write" if access.steers_task(actor, task) else "read"


def _is_private(tx: Tx, key: str) -> bool:
    if in_task := keys.split_owner(key, keys.TASKS):
        return bool(tx.first(Task, id=in_task[0], private=True))
    in_project = keys.split_owner(key, keys.PROJECTS)
    return bool(in_project and tx.first(Project, id=in_project[0], private=True))


def works_in_private(tx: Tx, actor: Actor) -> bool:
    """Others can read the shared folders, so private work leaves nothing there."""
    if not actor.account.is_agent:
        return False
    if actor.task:
        return tx.one(Task, id=actor.task, only="private").private
    room = tx.first(Room, id=actor.room) if actor.room else None
    if room and room.kind == "project":
        return _is_private(tx, project_folder_of(room))
    return bool(room and room.kind == "private")


def project_folder_of(room: Room) -> str:
    return keys.project_folder(rooms.project_id_of(room.id))
