"""The layout of the file store, which sandboxes see under one folder."""

from hiclaw.domain.errors import Invalid
from hiclaw.domain.records import MANAGER, Account, HandedIn

SANDBOX_ROOT = "/root/hiclaw-fs"
KNOWLEDGE = "shared/knowledge/"
TASKS = "shared/tasks/"
PROJECTS = "shared/projects/"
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
MAX_KEY_BYTES = 1024
MAX_NAME_BYTES = 255
MAX_FILE_BYTES = 1 << 30


def checked(path: str) -> str:
    """`path` itself, if it is relative and can lead nowhere but down."""
    if not all(char >= " " and char not in "\\\x7f" and _encodable(char) for char in path):
        raise Invalid(f"The path {path!r} has a backslash, a control character or invalid UTF-8.")
    names = path.split("/")
    if any(name in ("", ".", "..") for name in names):
        raise Invalid(f"The path {path!r} must be relative, without empty, '.' or '..' parts.")
    if len(path.encode()) > MAX_KEY_BYTES or any(len(n.encode()) > MAX_NAME_BYTES for n in names):
        raise Invalid(f"A path has at most {MAX_KEY_BYTES} bytes, and {MAX_NAME_BYTES} per name.")
    return path


def _encodable(char: str) -> bool:
    return not "\ud800" <= char <= "\udfff"


def home(agent: Account) -> str:
    return "manager/" if agent.name == MANAGER else f"agents/{agent.handle}/"


def task_folder(task_id: str) -> str:
    return f"{TASKS}{task_id}/"


def project_folder(project_id: str) -> str:
    return f"{PROJECTS}{project_id}/"


def team_folder(team: str) -> str:
    return f"teams/{team}/shared/"


def split_owner(key: str, prefix: str) -> tuple[str, str] | None:
    """For `<prefix><owner>/<rest>`, the owner and the rest."""
    if not key.startswith(prefix):
        return None
    owner, _, rest = key.removeprefix(prefix).partition("/")
    return owner, rest


def is_task_output(path: str) -> bool:
    """Whether a path in a task's folder is the assignee's to write."""
    return path.partition("/")[0] not in (*TASK_DOCUMENTS, INPUTS.rstrip("/"))


def presentable(files: list[HandedIn]) -> list[HandedIn]:
    """A hand-in without the insides of its git repositories."""
    return [file for file in files if ".git" not in file["path"].split("/")]
