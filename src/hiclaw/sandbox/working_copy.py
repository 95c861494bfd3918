"""A sandbox's copy of stored files: put in before a step, and compared after it."""

import asyncio
import hashlib
import itertools
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeVar

from pathspec import GitIgnoreSpec

from hiclaw.domain import keys
from hiclaw.domain.errors import Invalid
from hiclaw.domain.mounts import Change, Mount, Placed, is_writable
from hiclaw.domain.records import Json
from hiclaw.domain.repos import SAVED_WORK
from hiclaw.domain.text import storable
from hiclaw.files.store import CHUNK_BYTES, BodyStore, Stored, digest
from hiclaw.sandbox.sandboxes import Sandbox, Scan
from hiclaw.sandbox.stream import SandboxLost

MAX_FILES = 100_000
MAX_TOTAL_BYTES = 4 << 30
MAX_IGNORE_BYTES = 16_000
# Small files are stored and loaded in batches, which share syncs and round trips.
BATCH_BYTES, BATCH_FILES, LOADED_AT_ONCE = 4 << 20, 2000, 128
FILES_ON_THE_LOOP = 1000
T = TypeVar("T")
_ROOT = f"{keys.SANDBOX_ROOT}/"
_IGNORED = frozenset(keys.IGNORED_FOLDERS)
# Marks a path whose content in the sandbox is not what the store holds.
_ASTRAY = Placed("", 0, version=-1)


@dataclass(slots=True)
class Differences:
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    read_only: list[str] = field(default_factory=list)  # keys that were touched and may not be


class Checkout(Protocol):
    """A repository's working tree. It lies outside the stored folders, and saves into one."""

    @property
    def folder(self) -> str: ...

    async def save(self, sandbox: Sandbox) -> list[str]: ...


def sandbox_path(key: str) -> str:
    return _ROOT + key.rstrip("/")


class WorkingCopy:
    def __init__(self, sandbox: Sandbox, bodies: BodyStore) -> None:
        self.sandbox = sandbox
        self.checkout: Checkout | None = None
        self._bodies = bodies
        self._mounts: list[Mount] = []
        self._writable: list[Mount] = []
        self._prefixes: tuple[str, ...] = ()
        self._held: dict[str, Placed] = {}
        self._unsaved: dict[str, tuple[int, bool]] = {}  # kept back by a limit or by ignore rules

    @property
    def folder(self) -> str:
        return self.checkout.folder if self.checkout else sandbox_path(self._mounts[0].prefix)

    def holds(self, key: str) -> bool:
        """For a folder, whether it holds any of it."""
        if key.startswith(self._prefixes):
            return True
        return key.endswith("/") and any(prefix.startswith(key) for prefix in self._prefixes)

    async def update(self, mounts: list[Mount], wanted: dict[str, Placed]) -> None:
        self._mounts, self._prefixes = mounts, tuple(mount.prefix for mount in mounts)
        self._writable = [mount for mount in mounts if mount.writable]
        held, outdated, layout = await _aside(len(wanted) + len(self._held), self._plan, wanted)
        await self.sandbox.place(self._contents(outdated), **layout)
        self._held = held

    def _plan(self, wanted: dict[str, Placed]) -> tuple[dict[str, Placed], list[Placed], Json]:
        """What will be held, what must be sent for that, and where it goes."""
        wanted = {key: file for key, file in wanted.items() if not _in_ignored_folder(key)}
        outdated = {
            key: file
            for key, file in wanted.items()
            if (held := self._held.get(key)) is None
            or (held.hash, held.executable) != (file.hash, file.executable)
        }

        def mode(key: str, file: Placed) -> int:
            return (0o644 if is_writable(self._writable, key) else 0o444) | 0o111 * file.executable

        mounts = self._mounts
        sealed = [m.prefix + keys.INPUTS * m.writable for m in mounts if _has_read_only_part(m)]
        layout = {
            "folders": list(map(sandbox_path, [*self._prefixes, *_git_folders(outdated)])),
            "sealed": list(map(sandbox_path, sealed)),
            "removed": [sandbox_path(key) for key in self._held if key not in wanted],
            "files": [(sandbox_path(key), f.size, mode(key, f)) for key, f in outdated.items()],
        }
        return wanted, list(outdated.values()), layout

    async def _contents(self, files: list[Placed]) -> AsyncIterator[bytes]:
        for start in range(0, len(files), LOADED_AT_ONCE):
            batch = files[start : start + LOADED_AT_ONCE]
            small = [f.hash for f in batch if f.content is None and f.size <= CHUNK_BYTES]
            await self._bodies.warm(small)
            if start:
                await asyncio.sleep(0)  # reading from a local store never lets others run
            for file in batch:
                if file.content is not None:
                    yield file.content
                else:
                    async for chunk in self._bodies.stream(file.hash):
                        yield chunk

    async def touched_read_only(self) -> list[str]:
        """The read-only files whose content changed. Making one executable does not count."""
        found, before = Differences(), dict(self._held)
        await self._scan(found)
        intact = set()

        async def take(path: str, _: int, chunks: AsyncIterator[bytes]) -> None:
            hasher, key = hashlib.sha256(), path.removeprefix(_ROOT)
            async for chunk in chunks:
                hasher.update(chunk)
            if hasher.hexdigest() == before[key].hash:
                intact.add(key)
                self._held[key] = before[key]

        if paths := [sandbox_path(key) for key in found.read_only if key in before]:
            await self.sandbox.fetch(paths, keys.MAX_FILE_BYTES, take)
        return [key for key in found.read_only if key not in intact]

    async def compare(self) -> Differences:
        """Store the bodies of what changed. The caller commits `changes`, then calls `saved`."""
        found = Differences(notes=await self.checkout.save(self.sandbox) if self.checkout else [])
        candidates = await self._scan(found)
        rules = [key for key in candidates if key.endswith(f"/{keys.IGNORE_FILE}")]
        await self._take({key: candidates.pop(key) for key in rules}, found)
        if rules or any(change.key.endswith(keys.IGNORE_FILE) for change in found.changes):
            candidates = self._unsaved | candidates
        for key in candidates:
            self._unsaved.pop(key, None)
        candidates = await self._unignored(candidates, found)
        await self._take(
            await _aside(len(candidates), self._within_limits, candidates, found), found
        )
        if found.read_only:
            found.notes.append(f"Read-only, so not saved: {_some(found.read_only)}")
        return found

    def saved(self, changes: list[Change], versions: dict[str, int]) -> None:
        for change in changes:
            if change.key not in versions:
                self._held[change.key] = _ASTRAY
            elif change.hash is None:
                del self._held[change.key]
            else:
                version = versions[change.key]
                self._held[change.key] = Placed(
                    change.hash, change.size, change.executable, version
                )

    async def _scan(self, found: Differences) -> dict[str, tuple[int, bool]]:
        """Record deletions and refusals, and return the files to fetch, with size and mode."""
        folders = [sandbox_path(mount.prefix) for mount in self._mounts]
        scan = await self.sandbox.scan(folders, keys.IGNORED_FOLDERS)
        return await _aside(len(scan.changed) + len(scan.removed), self._sort_out, scan, found)

    def _sort_out(self, scan: Scan, found: Differences) -> dict[str, tuple[int, bool]]:
        gone, candidates, unkept = [path.removeprefix(_ROOT) for path in scan.removed], {}, []
        for path, size, executable, regular in scan.changed:
            key = path.removeprefix(_ROOT)
            if regular and self._is_valid(key):
                candidates[key] = (size, executable)
            else:
                unkept.append(storable(key))
                gone.append(key)
        for key in dict.fromkeys([*candidates, *(key for key in gone if key in self._held)]):
            if not is_writable(self._writable, key):
                found.read_only.append(key)
                self._held[key] = replace(self._held.get(key, _ASTRAY), hash="")
                candidates.pop(key, None)
            elif key not in candidates:
                found.changes.append(Change(key, self._held[key].version))
        for key in gone:
            self._unsaved.pop(key, None)
        if unkept:
            found.notes.append(f"Links, special files and odd names are not saved: {_some(unkept)}")
        return candidates

    def _is_valid(self, key: str) -> bool:
        try:
            return self.holds(keys.checked(key))
        except Invalid:
            return False

    async def _unignored(
        self, candidates: dict[str, tuple[int, bool]], found: Differences
    ) -> dict[str, tuple[int, bool]]:
        """Ignore rules keep new files local. They never hide a change to a stored one."""
        fresh = {change.key: change.hash for change in found.changes}
        for mount in self._writable if candidates else ():
            key = mount.prefix + keys.IGNORE_FILE
            rules_hash = fresh.get(key, self._held.get(key, _ASTRAY).hash)
            if not rules_hash:
                continue
            content = await asyncio.to_thread(self._bodies.read, rules_hash, MAX_IGNORE_BYTES)
            lines = content.decode("utf-8-sig", "replace")
            # Many wildcards in one pattern make matching take exponential time.
            usable = [line for line in lines.splitlines() if line.count("*") <= 4]
            try:
                rules = GitIgnoreSpec.from_lines(usable)
            except ValueError as error:
                found.notes.append(f"{keys.IGNORE_FILE} was not applied: {error}")
                continue
            for key in [key for key in candidates if key.startswith(mount.prefix)]:
                path = key.removeprefix(mount.prefix)
                is_kept = key in self._held or path.startswith(SAVED_WORK)
                if not is_kept and rules.match_file(path):
                    self._unsaved[key] = candidates.pop(key)
        return candidates

    def _within_limits(
        self, candidates: dict[str, tuple[int, bool]], found: Differences
    ) -> dict[str, tuple[int, bool]]:
        if not candidates:
            return candidates
        # What it only builds on does not count, or large inputs would leave no room for a result.
        own = tuple(mount.prefix for mount in self._writable)
        others = [
            f.size for k, f in self._held.items() if k.startswith(own) and k not in candidates
        ]
        count, total, refused = len(others), sum(others), []
        for key, (size, _) in sorted(candidates.items(), key=lambda item: item[1]):
            count, total = count + 1, total + size
            if size > keys.MAX_FILE_BYTES or count > MAX_FILES or total > MAX_TOTAL_BYTES:
                self._unsaved[key] = candidates.pop(key)
                refused.append(key)
        if refused:
            found.notes.append(
                f"Not saved, being past the limit of {MAX_FILES:,} files, "
                f"{keys.MAX_FILE_BYTES >> 30} GiB each and {MAX_TOTAL_BYTES >> 30} GiB in all: "
                f"{_some(refused)}. List what need not be kept in {keys.IGNORE_FILE}."
            )
        return candidates

    async def _take(self, files: dict[str, tuple[int, bool]], found: Differences) -> None:
        if not files:
            return
        allowance, batch_bytes, numbers = MAX_TOTAL_BYTES, 0, itertools.count(1)
        batch: list[bytes] = []

        async def take(path: str, size: int, chunks: AsyncIterator[bytes]) -> None:
            nonlocal allowance, batch, batch_bytes
            allowance -= size
            if allowance < 0:
                raise SandboxLost("it sent more than it had announced")
            key = path.removeprefix(_ROOT)
            held, executable = self._held.get(key, _ASTRAY), files[key][1]
            if size > CHUNK_BYTES:
                body = await self._bodies.put_stream(chunks)
            else:
                content = b"".join([chunk async for chunk in chunks])
                body = Stored(digest(content), size)
                if body.hash != held.hash:
                    batch.append(content)
                    batch_bytes += size
            if batch_bytes >= BATCH_BYTES or len(batch) >= BATCH_FILES:
                await self._bodies.put_many(batch)
                batch, batch_bytes = [], 0
            if next(numbers) % LOADED_AT_ONCE == 0:
                await asyncio.sleep(0)  # thousands of small files can be waiting in the stream
            if (held.hash, held.executable) != (body.hash, executable):
                found.changes.append(Change(key, held.version, body.hash, body.size, executable))

        paths = list(map(sandbox_path, files))
        for path, problem in (await self.sandbox.fetch(paths, keys.MAX_FILE_BYTES, take)).items():
            found.notes.append(f"Not saved: {path} ({problem})")
        if batch:
            await self._bodies.put_many(batch)


async def _aside(files: int, work: Callable[..., T], *arguments: object) -> T:
    """Work on many files would hold up the event loop, and on a few costs less than a thread."""
    if files > FILES_ON_THE_LOOP:
        return await asyncio.to_thread(work, *arguments)
    return work(*arguments)


def _has_read_only_part(mount: Mount) -> bool:
    return not mount.writable or mount.prefix.startswith(keys.TASKS)


def _git_folders(files: dict[str, Placed]) -> list[str]:
    """Empty folders are not stored, and without these git does not know its repository."""
    roots = [key.removesuffix("HEAD") for key in files if key.endswith("/.git/HEAD")]
    return [root + name for root in roots for name in ("refs", "objects")]


def _in_ignored_folder(key: str) -> bool:
    return not _IGNORED.isdisjoint(key.split("/"))


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
