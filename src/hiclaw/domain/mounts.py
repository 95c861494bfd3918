"""Which stored files a sandbox holds, and which of them it may change."""

from dataclasses import dataclass

from hiclaw.domain import keys
from hiclaw.domain.records import HandedIn


@dataclass(frozen=True, slots=True)
class Mount:
    """A folder of the store. With `frozen`, a task's folder holds that hand-in."""

    prefix: str
    writable: bool = False
    frozen: list[HandedIn] | None = None


@dataclass(frozen=True, slots=True)
class Placed:
    """A file as a sandbox should have it. Documents that code renders carry their `content`."""

    hash: str
    size: int
    executable: bool = False
    version: int = 0
    content: bytes | None = None


@dataclass(frozen=True, slots=True)
class Change:
    """What a step did to a key whose version was `base`. Without a hash, it deleted it."""

    key: str
    base: int
    hash: str | None = None
    size: int = 0
    executable: bool = False


def is_writable(mounts: list[Mount], key: str) -> bool:
    if not any(mount.writable and key.startswith(mount.prefix) for mount in mounts):
        return False
    if in_task := keys.split_owner(key, keys.TASKS):
        return keys.is_task_output(in_task[1])
    in_project = keys.split_owner(key, keys.PROJECTS)
    return not in_project or in_project[1].partition("/")[0] not in keys.PROJECT_DOCUMENTS
