"""Which stored files a sandbox holds, and which of them it may change."""

from dataclasses import dataclass, replace

from hiclaw.domain import keys
from hiclaw.domain.records import HandedIn


@dataclass(frozen=True, slots=True)
class Mount:
    """A folder of the store. With `frozen`, a task's folder holds that hand-in."""

    prefix: str
    writable: bool = False
    frozen: list[HandedIn] | None = None
    only: tuple[str, ...] = ()  # if any, the folders to which `writable` is limited
    spared: tuple[str, ...] = ()  # folders that stay read-only
    hidden: tuple[str, ...] = ()  # folders that are left out

    def lets_write(self, key: str) -> bool:
        is_open = key.startswith(self.only or self.prefix) and not key.startswith(self.spared)
        return self.writable and is_open and not key.startswith(self.hidden)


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


def widened(mounts: list[Mount], added: list[Mount]) -> list[Mount]:
    """Both lists as one. What lies within another mount only makes that part writable."""
    merged = list(mounts)
    for new in sorted(added, key=lambda mount: len(mount.prefix)):
        outer = next((mount for mount in merged if new.prefix.startswith(mount.prefix)), None)
        if outer is None:
            # A sandbox locks a read-only folder whole, so it must know of writable ones inside.
            inner = [m.prefix for m in merged if m.writable and m.prefix.startswith(new.prefix)]
            is_mixed = inner and not new.writable
            merged.append(replace(new, writable=True, only=tuple(inner)) if is_mixed else new)
        elif new.writable and outer.frozen is None and not outer.lets_write(new.prefix):
            only = (*outer.only, new.prefix) if outer.only or not outer.writable else ()
            spared = outer.spared + new.spared
            merged[merged.index(outer)] = replace(outer, writable=True, only=only, spared=spared)
    return merged


def is_writable(mounts: list[Mount], key: str) -> bool:
    if not any(mount.lets_write(key) for mount in mounts):
        return False
    if in_task := keys.split_owner(key, keys.TASKS):
        return keys.is_task_output(in_task[1])
    return not keys.is_document(key)
