"""The local side of a sync: a folder's files, and what it last agreed on with the store."""

import fcntl
import hashlib
import os
import sqlite3
import stat
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from hiclaw.cli.failures import Failure
from hiclaw.domain import keys
from hiclaw.domain.syncing import Content

_SCRATCH_FILES = (
    *(".*.sw[a-px]", "4913", "*~", ".#*", "[#]*#", "*___jb_tmp___", "*___jb_old___", "*.crswap"),
    *("*.kate-swp", ".goutputstream-*", ".~lock.*", "~$*", ".DS_Store", "._*", "Thumbs.db"),
    ".hiclaw-*.part",
)
# File times are coarse, so a file this fresh could change again and keep its time.
_SETTLED_NANOSECONDS = 2_000_000_000
IGNORED = "ignored"  # as a stamp: the sync has not been looking after the file
_TABLES = """
PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;
CREATE TABLE IF NOT EXISTS source (prefix TEXT);
CREATE TABLE IF NOT EXISTS agreed (path TEXT PRIMARY KEY, hash, executable, version, stamp);
"""


class Agreed(NamedTuple):
    content: Content
    version: int
    stamp: str  # while the file's is the same, it need not be read


class Unusable(Exception):
    """A path that is left as it is on both sides."""


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


class Folder:
    def __init__(self, root: Path, state: sqlite3.Connection, prefix: str | None) -> None:
        self.root, self.state_folder, self._state = root, root / keys.SYNC_STATE, state
        state.executescript(_TABLES)
        if known := state.execute("SELECT prefix FROM source").fetchone():
            if prefix not in (None, known[0]):
                raise Failure(f"{root} follows {known[0] or 'the whole store'}. Choose another.")
            prefix = known[0]
        else:
            state.execute("INSERT INTO source VALUES (?)", [prefix or ""])
        self.prefix = prefix or ""
        self._rules = GitIgnoreSpec.from_lines(_SCRATCH_FILES)

    def read_rules(self) -> None:
        lines: list[str] = []
        with suppress(OSError, Unusable), self.opened(keys.IGNORE_FILE) as file:
            lines = file.read(16_000).decode("utf-8-sig", "replace").splitlines()
        # Many wildcards in one pattern make matching take exponential time.
        usable = [line for line in lines if line.count("*") <= 4]
        try:
            self._rules = GitIgnoreSpec.from_lines([*usable, *_SCRATCH_FILES])
        except ValueError as error:
            raise Failure(f"{self.root / keys.IGNORE_FILE}: {error}") from None

    def ignores(self, path: str) -> bool:
        return not keys.LOCAL_FOLDERS.isdisjoint(
            path.casefold().split("/")
        ) or self._rules.match_file(path)

    def require_present(self) -> None:
        if not (self.state_folder / "state.db").exists():
            raise Failure(f"{self.root} was emptied, moved or unmounted. Nothing was deleted.")

    def agreed(self, scope: str) -> dict[str, Agreed]:
        rows = self._state.execute(
            "SELECT * FROM agreed WHERE path BETWEEN ? AND ?", [scope, f"{scope}\U0010ffff"]
        )
        return {
            path: Agreed(Content(body_hash, bool(executable)), version, stamp)
            for path, body_hash, executable, version, stamp in rows
            if keys.is_within(path, scope)
        }

    def has_any_agreed_file(self) -> bool:
        with closing(self._state.execute("SELECT path FROM agreed")) as rows:
            return any(os.path.lexists(self.root / path) for (path,) in rows)

    def remember(
        self, path: str, content: Content, version: int, status: os.stat_result | None = None
    ) -> None:
        is_settled = status and time.time_ns() - status.st_ctime_ns > _SETTLED_NANOSECONDS
        row = [path, *content, version, stamp_of(status) if status and is_settled else ""]
        self._state.execute("REPLACE INTO agreed VALUES (?, ?, ?, ?, ?)", row)

    def set_aside(self, path: str) -> None:
        self._state.execute("UPDATE agreed SET stamp = ? WHERE path = ?", [IGNORED, path])

    def forget(self, path: str) -> None:
        self._state.execute("DELETE FROM agreed WHERE path = ?", [path])

    def paths(self, scope: str) -> Iterator[str]:
        """Whatever at or under `scope` is not a folder that can be read."""
        try:
            status = self._lstat(scope)
            if status is None:
                return
            names = os.listdir(self.root / scope) if stat.S_ISDIR(status.st_mode) else None  # noqa: PTH208
        except (OSError, Unusable):
            if not scope:
                raise
            names = None
        if names is None:
            yield scope
        for name in names or ():
            if not self.ignores(path := f"{scope}/{name}" if scope else name):
                yield from self.paths(path)

    def status(self, path: str) -> os.stat_result | None:
        """That of the regular file at `path`; None if there is nothing, or a folder."""
        status = self._lstat(path)
        if status and stat.S_ISDIR(status.st_mode):
            os.scandir(self.root / path).close()  # an unreadable one is reported
            return None
        if status and not stat.S_ISREG(status.st_mode):
            raise Unusable("it is a link or a special file")
        return status

    def _lstat(self, path: str) -> os.stat_result | None:
        place, status = str(self.root), None
        for name in path.split("/"):
            if status and stat.S_ISLNK(status.st_mode):
                raise Unusable("its folder is a link")
            place = f"{place}/{name}"
            try:
                status = os.lstat(place)
            except (FileNotFoundError, NotADirectoryError):
                return None
        return status

    def opened(self, path: str) -> BufferedReader:
        self.status(path)
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        return os.fdopen(os.open(self.root / path, flags), "rb")

    def content(self, path: str, status: os.stat_result, agreed: Agreed | None) -> Content:
        if agreed and agreed.stamp == stamp_of(status):
            return agreed.content
        with self.opened(path) as file:
            body_hash = hashlib.file_digest(file, "sha256").hexdigest()
        return Content(body_hash, bool(status.st_mode & stat.S_IXUSR))

    def is_still(self, path: str, seen: os.stat_result | None) -> bool:
        now = self.status(path)
        return (now and stamp_of(now)) == (seen and stamp_of(seen))

    def remove(self, path: str) -> None:
        (self.root / path).unlink()
        with suppress(OSError):  # the store has no empty folders
            for parent in PurePosixPath(path).parents[:-1]:
                (self.root / parent).rmdir()


@contextmanager
def held(root: Path, prefix: str | None) -> Iterator[Folder]:
    """The folder, for this process alone."""
    root = root.expanduser().resolve()
    state_folder = root / keys.SYNC_STATE
    if state_folder.is_symlink():
        raise Failure(f"{state_folder} is a link. Remove it.")
    state_folder.mkdir(parents=True, exist_ok=True)
    with (state_folder / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Failure(f"Another `hiclaw fs sync` is running on {root}.") from None
        (state_folder / ".gitignore").write_text("*\n")
        for leftover in state_folder.glob(".hiclaw-*.part"):
            leftover.unlink()
        with closing(sqlite3.connect(state_folder / "state.db", isolation_level=None)) as state:
            try:
                folder = Folder(root, state, prefix)
            except sqlite3.DatabaseError as error:
                raise Failure(f"Cannot read {state_folder} ({error}). Remove it.") from None
            yield folder
