"""Adding versions of files, at a cost that stays low for thousands while other writes wait."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache

from hiclaw.domain import keys
from hiclaw.domain.errors import Conflict
from hiclaw.domain.library_records import FolderUse
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import File
from hiclaw.ledger.building import changed
from hiclaw.ledger.transaction import IS_SET, Tx, under
from hiclaw.operations.storage import file_quota

# A folder is read whole for this many changes, unless they are less than this share of its files.
MANY, LEAST_SHARE = 20, 0.1
# The layout's own folders. A file that took the name of an empty one would block all writes there.
_FOLDER = re.compile(
    r"shared(/(knowledge|skills|tasks|projects|runtimes))?|shared/(tasks|projects|runtimes)/[^/.]+"
    r"|agents|teams|private|quarantine|room-files(/[^/]+)?|manager(/(memory|skills|worker-skills))?"
    r"|agents/[^/.]+(/(memory|skills))?|teams/[^/.]+(/(shared|skills))?"
    r"|private/[^/.][^/]*|private/[^/.]+/[^/.]+(/memory)?"
)


@contextmanager
def adding(tx: Tx, author: str, expected: Iterable[str], origin: str = "") -> Iterator["Versions"]:
    """Within the block, read and write files only through what it yields."""
    versions = Versions(tx, author, origin)
    for folder, count in Counter(_place(key)[0] for key in expected).items():
        # Some, such as `shared/`, have other folders' files under their name too.
        if count >= MANY and keys.folder_of(f"{folder}a/b") == folder:
            versions.read_if_worthwhile(folder, count)
    yield versions
    versions.write()


class Versions:
    def __init__(self, tx: Tx, author: str, origin: str) -> None:
        self._tx, self._author, self._origin = tx, author, origin
        self._latest: dict[str, File | None] = {}
        self._read_whole: tuple[str, ...] = ()
        self._files_within = Counter[str]()  # right for the folders that were read whole
        self._uses: dict[str, FolderUse] = {}
        self._unwritten: list[File] = []

    def read_if_worthwhile(self, folder: str, changes: int) -> None:
        if changes < self._use(folder).files * LEAST_SHARE:
            return
        stored = self._tx.find(File, current=True, key=under(folder))
        self._latest |= {file.key: file for file in stored}
        self._files_within.update(name for f in stored if f.hash for name in _place(f.key)[1])
        self._read_whole += (folder,)

    def latest(self, key: str) -> File | None:
        if key not in self._latest and not key.startswith(self._read_whole):
            self._latest[key] = self._tx.first(File, current=True, key=key)
        return self._latest.get(key)

    def above(self, key: str) -> File | None:
        """A file that stands where this key needs a folder."""
        _, parents = _place(key)
        if unknown := [name for name in parents if name not in self._latest]:
            self._latest |= dict.fromkeys(unknown)
            if asked := tuple(name for name in unknown if not name.startswith(self._read_whole)):
                self._latest |= {f.key: f for f in self._tx.find(File, current=True, key=asked)}
        for name in parents:
            if (file := self._latest[name]) and file.hash:
                return file
        return None

    def below(self, key: str, limit: int | None = None) -> list[File]:
        """The files in a folder of this name."""
        if key.startswith(self._read_whole) and not self._files_within[key]:
            return []
        self.write()
        inside = under(f"{key}/")
        return self._tx.find(File, current=True, key=inside, hash=IS_SET, order="key", limit=limit)

    def add(self, change: Change, *, quota: bool) -> File:
        """Whatever the last version was. A refusal leaves everything as it was."""
        key, last = change.key, self.latest(change.key)
        if last and (last.hash, last.executable) == (change.hash, change.executable):
            return last
        count = bool(change.hash) - bool(last and last.hash)
        if count > 0:
            self._require_free(key)
        folder, parents = _place(key)
        use, growth = self._use(folder), change.size - (last.size if last else 0)
        if quota:
            file_quota.require_fit(self._tx, use, key, growth)
        self._uses[folder] = changed(use, {"size": use.size + growth, "files": use.files + count})
        for name in parents if count else ():
            self._files_within[name] += count
        if last:
            self._unwritten.append(changed(last, {"current": False}))
        number, now = last.version + 1 if last else 1, self._tx.now
        file = File(key, number, change.hash, change.size, change.executable, self._author, now)
        self._latest[key] = file
        self._unwritten.append(file)
        return file

    def write(self) -> None:
        written, self._unwritten = self._unwritten, []
        folders = {file.key: _place(file.key)[0] for file in written}
        self._tx.put(written, "current")
        self._tx.put([self._uses[folder] for folder in set(folders.values())], "size", "files")
        # Listeners tell the files of a home or of knowledge apart, but not those of work.
        whole = [f for f in self._read_whole if f.startswith((keys.TASKS, keys.PROJECTS))]
        for name in dict.fromkeys(f if f in whole else key for key, f in folders.items()):
            self._tx.signal("files", name, self._origin)

    def _use(self, folder: str) -> FolderUse:
        if folder not in self._uses:
            self._uses[folder] = file_quota.use_of(self._tx, folder)
        return self._uses[folder]

    def _require_free(self, key: str) -> None:
        if blocker := self.above(key):
            raise Conflict(f"{key} cannot exist, because {blocker.key} is a file.")
        if _FOLDER.fullmatch(key) or self.below(key, limit=1):
            raise Conflict(f"{key} is a folder. Name a file in it.")


def _place(key: str) -> tuple[str, tuple[str, ...]]:
    """The top folder that a key counts towards, and the names of all folders above the key."""
    return _place_in(keys.parent(key))


@lru_cache(maxsize=1024)
def _place_in(folder: str) -> tuple[str, tuple[str, ...]]:
    ends = (end for end, character in enumerate(folder) if character == "/")
    return keys.folder_of(folder), tuple(folder[:end] for end in ends)
