"""Which folders of the store a sandbox holds."""

from collections.abc import Iterator
from dataclasses import replace

from hiclaw.domain import file_grants, keys
from hiclaw.domain.access import Actor
from hiclaw.domain.mounts import Mount, widened
from hiclaw.domain.records import Account, Conversation, File, Project, Room, Task
from hiclaw.ledger.transaction import Tx, above
from hiclaw.operations import directory
from hiclaw.operations.library import skills
from hiclaw.operations.messaging import attachments
from hiclaw.operations.remembering import memory
from hiclaw.operations.storage import file_rights

# A grant on all tasks, projects or agents would otherwise copy the whole store into each sandbox.
MOST_GRANTED_FOLDERS = 100


def mounts_for(tx: Tx, conversation: Conversation) -> list[Mount]:
    """What a conversation's sandbox holds. The first is its working directory."""
    agent = tx.one(Account, name=conversation.agent)
    task = tx.one(Task, id=conversation.task) if conversation.task else None
    room = tx.one(Room, id=conversation.room)
    is_public = not file_rights.works_in_private(
        tx, Actor(agent, agent, conversation.task, room=room.id)
    )
    mounts = [Mount(keys.home(agent), is_public), Mount(keys.KNOWLEDGE)]
    if agent.team:
        mounts.append(Mount(keys.team_folder(agent.team), is_public))
    if task and conversation.kind == "review":
        mounts = [*check_mounts(tx, task), *mounts]
    elif task:
        if task.project:
            mounts.append(Mount(keys.project_folder(task.project), writable=True))
        own = Mount(keys.task_folder(task.id), writable=True)
        mounts = [own, *file_rights.inputs_of(tx, task), *mounts]
    elif not is_public and room.kind == "project":
        mounts.insert(0, Mount(file_rights.project_folder_of(room), writable=True))
    elif not is_public:
        mounts.insert(0, Mount(f"{keys.PRIVATE}{room.id}/", writable=True))
    added = [*skills.mounts(tx, agent), *memory.mounts(tx, conversation)]
    added += attachments.mounts(tx, conversation)
    actor = Actor(
        agent, directory.account(tx, conversation.person), conversation.task, room=room.id
    )
    if agent.access_entries:
        added += _granted(tx, actor, is_public)
    hidden = file_rights.closed_knowledge(tx, actor)
    return [replace(mount, hidden=hidden) for mount in widened(mounts, added)]


def check_mounts(tx: Tx, task: Task) -> list[Mount]:
    """The frozen hand-in, which may be built on but is never saved, and what it depends on."""
    return [Mount(keys.task_folder(task.id), True, task.files), *file_rights.inputs_of(tx, task)]


def _granted(tx: Tx, actor: Actor, is_public: bool) -> Iterator[Mount]:
    grants = file_grants.grants_of(actor.account)
    for folder in sorted({found for grant in grants for found in _folders(tx, grant.folder)}):
        permissions = file_rights.granted(tx, actor, folder)
        if permissions & {"read", "write"}:
            spared = tuple(s for s in file_rights.skill_folders(folder) if s.startswith(folder))
            yield Mount(folder, is_public and "write" in permissions, spared=spared)


def _folders(tx: Tx, prefix: str) -> list[str]:
    """The prefix as folders that each have one owner, and so one set of rights."""
    most = MOST_GRANTED_FOLDERS
    if prefix == keys.TASKS:
        tasks = tx.find(Task, private=False, order="-seq", limit=most)
        return [keys.task_folder(task.id) for task in tasks]
    if prefix == keys.PROJECTS:
        projects = tx.find(Project, private=False, order="-created_at", limit=most)
        return [keys.project_folder(project.id) for project in projects]
    if prefix not in ("", "shared/", "agents/", "teams/"):
        return [prefix]
    children = _children(tx, prefix)
    if prefix in ("", "shared/"):  # tasks and projects have documents even without a stored file
        children |= {keys.TASKS, keys.PROJECTS} if prefix else {"shared/"}
    return [folder for child in children for folder in _folders(tx, child)]


def _children(tx: Tx, prefix: str) -> set[str]:
    """One look-up for each child folder, however many files it holds."""
    found: set[str] = set()
    position = prefix
    while len(found) < MOST_GRANTED_FOLDERS:
        file = tx.first(File, current=True, key=above(position), order="key")
        if file is None or not file.key.startswith(prefix):
            break
        name, slash, _ = file.key.removeprefix(prefix).partition("/")
        position = f"{prefix}{name}/\U0010ffff" if slash else file.key
        if slash:
            found.add(f"{prefix}{name}/")
    return found
