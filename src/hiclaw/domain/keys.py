"""The layout of the file store, which sandboxes see under one folder."""

import re
from pathlib import PurePosixPath

from hiclaw.domain.errors import Invalid
from hiclaw.domain.records import MANAGER, Account, HandedIn

SANDBOX_ROOT = "/root/hiclaw-fs"
KNOWLEDGE = "shared/knowledge/"
TASKS = "shared/tasks/"
PROJECTS = "shared/projects/"
PRIVATE = "private/"
RUNTIMES = "shared/runtimes/"
QUARANTINE = "quarantine/"
ROOM_FILES = "room-files/"
# Each folder directly under one of these is somebody's; the last is the Manager's own.
OWNED = (TASKS, PROJECTS, PRIVATE, "agents/", "teams/", "manager/")
INPUTS = "base/"
TASK_DOCUMENTS = ("spec.md", "meta.json", "result.md")
PROJECT_DOCUMENTS = ("plan.md", "meta.json")
IGNORE_FILE = ".hiclawignore"
IGNORED_FOLDERS = (
    "node_modules",
    ".venv",
    "__pycache__",
    ".cache",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".tox",
)
SYNC_STATE = ".hiclaw-sync"
# A repository's hooks and settings run programs, so it never passes to or from a person's machine.
LOCAL_FOLDERS = frozenset({SYNC_STATE, ".git", *IGNORED_FOLDERS})
MAX_KEY_BYTES = 1024
MAX_NAME_BYTES = 255
MAX_FILE_BYTES = 1 << 30
_BAD_IN_A_PATH = re.compile(r"[\x00-\x1f\\\x7f\ud800-\udfff]")


def checked(path: str) -> str:
    """`path` itself, if it is relative and can lead nowhere but down."""
    if _BAD_IN_A_PATH.search(path):
        raise Invalid(f"The path {path!r} has a backslash, a control character or invalid UTF-8.")
    names = path.split("/")
    if any(name in ("", ".", "..") for name in names):
        raise Invalid(f"The path {path!r} must be relative, without empty, '.' or '..' parts.")
    if len(path.encode()) > MAX_KEY_BYTES or any(len(n.encode()) > MAX_NAME_BYTES for n in names):
        raise Invalid(f"A path has at most {MAX_KEY_BYTES} bytes, and {MAX_NAME_BYTES} per name.")
    return path


def home(agent: Account) -> str:
    return "manager/" if agent.name == MANAGER else f"agents/{agent.handle}/"


def task_folder(task_id: str) -> str:
    return f"{TASKS}{task_id}/"


def project_folder(project_id: str) -> str:
    return f"{PROJECTS}{project_id}/"


def room_folder(room_id: str) -> str:
    return f"{ROOM_FILES}{room_id}/"


def team_folder(team: str) -> str:
    return f"teams/{team}/shared/"


def split_owner(key: str, prefix: str) -> tuple[str, str] | None:
    """For `<prefix><owner>/<rest>`, the owner and the rest."""
    if not key.startswith(prefix):
        return None
    owner, _, rest = key.removeprefix(prefix).partition("/")
    return owner, rest


def parent(key: str) -> str:
    """The folder that a key lies directly in, with its slash."""
    return key[: key.rfind("/") + 1]


def folder_of(key: str) -> str:
    """The task's, project's, Team's, agent's or other top folder that a key counts towards."""
    folders = key.split("/")[:-1]
    depth = 2 if key.startswith(("shared/", "agents/", "teams/", PRIVATE, ROOM_FILES)) else 1
    depth += key.startswith((TASKS, PROJECTS, RUNTIMES))
    return "".join(f"{name}/" for name in folders[:depth])


def is_within(key: str, path: str) -> bool:
    """Whether `key` is the file `path`, or lies in the folder of that name."""
    return not path or key == path or key.startswith(f"{path}/")


def conflict_copy(key: str, body_hash: str) -> str:
    """Where the losing one of two concurrent edits is kept."""
    path = PurePosixPath(key)
    return str(path.with_name(f"{path.stem[:40]}.conflict-{body_hash[:8]}{path.suffix[:16]}"))


def is_document(key: str) -> bool:
    """Whether code renders this key, or keeps its name for itself."""
    if in_task := split_owner(key, TASKS):
        return in_task[1].partition("/")[0] in TASK_DOCUMENTS or in_task[1] == "base"
    in_project = split_owner(key, PROJECTS)
    return bool(in_project and in_project[1].partition("/")[0] in PROJECT_DOCUMENTS)


def planned_project(key: str) -> str | None:
    """The project whose plan.md this is."""
    in_project = split_owner(key, PROJECTS)
    return in_project[0] if in_project and in_project[1] == "plan.md" else None


def is_task_output(path: str) -> bool:
    """Whether a path in a task's folder is the assignee's to write."""
    return path.partition("/")[0] not in (*TASK_DOCUMENTS, INPUTS.rstrip("/"))


def presentable(files: list[HandedIn]) -> list[HandedIn]:
    """A hand-in without the insides of its git repositories."""
    return [file for file in files if ".git" not in file["path"].split("/")]
