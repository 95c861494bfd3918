"""One round of a two-way sync, over the whole folder or some paths in it."""

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from hiclaw.cli import output, rest
from hiclaw.cli.failures import Failure, Refused
from hiclaw.cli.files import transfer
from hiclaw.cli.files.local_folder import IGNORED, Agreed, Folder, Unusable, stamp_of
from hiclaw.cli.output import Json
from hiclaw.domain import keys
from hiclaw.domain.errors import Invalid
from hiclaw.domain.syncing import Content, Step, next_step

MOST_TRIES = 3


@dataclass(slots=True)
class _File:
    path: str
    key: str
    step: Step
    agreed: Agreed | None
    status: os.stat_result | None
    local: Content | None
    stored: Content | None
    version: int


class Sync:
    def __init__(self, folder: Folder, delete_all: bool = False) -> None:
        self.folder, self._delete_all = folder, delete_all
        self.problems: dict[str, str] = {}  # by path; each is told once
        self.postponed: set[str] = set()  # refused for a reason that passes by itself

    def run(self, scopes: Iterable[str] = ("",), grace: float = 0) -> None:
        """Each scope is a file or a folder; "" is everything.

        A file that is missing has `grace` seconds to come back before the store's is deleted.
        """
        self.folder.require_present()
        self.folder.read_rules()
        files = {file.path: file for scope in scopes for file in self._compare(scope)}
        if grace and any(file.step == "delete_stored" for file in files.values()):
            time.sleep(grace)
            self.folder.require_present()
        self._refuse_wiping(list(files.values()))
        # Deletions go first, so that a folder can take a file's name, and the other way round.
        for file in sorted(files.values(), key=lambda f: (not f.step.startswith("delete"), f.path)):
            self._attempt(file.path, partial(self._settle, file))
        self._delete_all = False

    def _attempt(self, path: str, action: Callable[[], None]) -> bool:
        try:
            action()
        except Refused as refusal:
            if refusal.status == 401:
                raise
            is_passing = refusal.status >= 409 and not keys.is_document(self.folder.prefix + path)
            if is_passing:
                self.postponed.add(path)
            self._report(path, f"was not synced, and stays as it is here: {refusal}")
        except (Unusable, Invalid, OSError) as error:
            self._report(path, f"is left out: {getattr(error, 'strerror', None) or error}")
        else:
            return True
        return False

    def _report(self, path: str, problem: str) -> None:
        if self.problems.get(path) != problem:
            output.warn(f"{path} {problem}")
        self.problems[path] = problem

    def _compare(self, scope: str) -> list[_File]:
        folder = self.folder
        listed = transfer.below((folder.prefix + scope).removesuffix("/"), deleted=True)
        stored = {
            entry["key"].removeprefix(folder.prefix): entry
            for entry in listed
            if entry["key"].startswith(folder.prefix)
        }
        agreed, found = folder.agreed(scope), []

        def look(path: str) -> None:
            keys.checked(folder.prefix + path)
            found.append(self._look_at(path, agreed.get(path), stored.get(path)))

        live = (path for path, entry in stored.items() if entry["hash"])
        for path in {*agreed, *live, *folder.paths(scope)}:
            if not folder.ignores(path):
                self._attempt(path, partial(look, path))
            elif path in agreed and agreed[path].stamp != IGNORED:
                folder.set_aside(path)
        return found

    def _look_at(self, path: str, agreed: Agreed | None, entry: Json | None) -> _File:
        key, status = self.folder.prefix + path, self.folder.status(path)
        local = status and self.folder.content(path, status, agreed)
        stored = Content(entry["hash"], entry["executable"]) if entry and entry["hash"] else None
        version = entry["version"] if entry else 0
        if agreed and version < agreed.version:
            # Deletions leave a version, so this is lost access, a restored backup or another store.
            agreed = None
        if agreed and agreed.stamp == IGNORED and stored and not local:
            agreed = None  # removed while it was ignored, which asked nothing of the store
        if keys.is_document(key):
            local = local and Content(local.hash)
            agreed = agreed if local else None  # code writes it, so deleting it fetches it anew
        step = next_step(agreed and agreed.content, local, stored)
        return _File(path, key, step, agreed, status, local, stored, version)

    def _refuse_wiping(self, files: list[_File]) -> None:
        doomed = {file.stored for file in files if file.step == "delete_stored"}
        is_renaming = any(file.local in doomed for file in files)
        if doomed and not (self._delete_all or is_renaming or self.folder.has_any_agreed_file()):
            raise Failure(
                f"Every synced file is gone from {self.folder.root}, so nothing was synced. To "
                f"fetch them again, remove {keys.SYNC_STATE} there. To delete them from the store "
                "too, add --delete-all."
            )

    def _settle(self, file: _File) -> None:
        for tries_left in reversed(range(MOST_TRIES)):
            try:
                self._take_step(file)
                break
            except Refused as refusal:
                if refusal.status not in (404, 409) or not tries_left:
                    raise
                again = [found for found in self._compare(file.path) if found.path == file.path]
                if not again or again[0].stored == file.stored:
                    raise
                file = again[0]  # someone wrote between the look and the step
        self.problems.pop(file.path, None)
        self.postponed.discard(file.path)

    def _take_step(self, file: _File) -> None:
        if keys.planned_project(file.key) and file.stored and file.step in ("upload", "keep_both"):
            self._edit_plan(file)
            return
        match file.step:
            case "agree":
                self._agree(file)
            case "upload":
                self._upload(file.path, file.local, file.stored)
            case "download":
                self._download(file)
            case "keep_both":
                self._keep_both(file)
            case "delete_stored" if self.folder.is_still(file.path, None):
                self.folder.require_present()
                headers = transfer.unless_changed(file.stored and file.stored.hash)
                rest.call("DELETE", transfer.route(file.key), headers=headers)
                self.folder.forget(file.path)
                output.say(f"deleted in the store: {file.path}")
            case "delete_local" if self.folder.is_still(file.path, file.status):
                self.folder.remove(file.path)
                self.folder.forget(file.path)
                output.say(f"deleted here: {file.path}")

    def _agree(self, file: _File) -> None:
        if not (file.local and file.status):
            self.folder.forget(file.path)
        elif file.agreed != (file.local, file.version, stamp_of(file.status)):
            self.folder.remember(file.path, file.local, file.version, file.status)

    def _upload(self, path: str, local: Content | None, stored: Content | None) -> None:
        headers = transfer.unless_changed(stored and stored.hash)
        with self.folder.opened(path) as source:
            status, executable = os.fstat(source.fileno()), bool(local and local.executable)
            saved = transfer.upload(self.folder.prefix + path, source, executable, headers)
        self.folder.remember(path, Content(saved["hash"], executable), saved["version"], status)
        output.say(f"uploaded: {path}")

    def _download(self, file: _File) -> None:
        target = self.folder.root / file.path
        with transfer.staged(file.key, self.folder.state_folder) as (fetched, content):
            if not self.folder.is_still(file.path, file.status):
                raise Unusable("it was saved again meanwhile; the next round takes it")
            if file.status:
                transfer.set_executable(fetched, content.executable, file.status.st_mode)
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.is_dir():
                target.rmdir()
            fetched.replace(target)
        self.folder.remember(file.path, content, file.version)
        if file.agreed and not file.local:
            output.warn(f"{file.path} was deleted here but changed in the store, so it is kept.")
        output.say(f"downloaded: {file.path}")

    def _keep_both(self, file: _File, why: str = "") -> None:
        """The store's version keeps the name. This one goes beside it, on both sides."""
        assert file.local
        copy = keys.conflict_copy(file.path, file.local.hash)
        taken = self.folder.status(copy)
        if taken and self.folder.content(copy, taken, None).hash != file.local.hash:
            copy = keys.conflict_copy(file.path, os.urandom(4).hex())
        # Forgotten first: after a crash, the missing file must not be read as a deletion.
        self.folder.forget(file.path)
        (self.folder.root / file.path).replace(self.folder.root / copy)
        why = why or f"was {'changed' if file.stored else 'deleted'} in the store too."
        output.warn(f"conflict: {file.path} {why} Your version is {copy}.")
        file.agreed = file.status = file.local = None
        if file.stored:
            self._download(file)
        for kept in self._compare(copy):
            self._attempt(copy, partial(self._settle, kept))

    def _edit_plan(self, file: _File) -> None:
        """The server applies the edit, also to a plan whose tasks moved on, and renders it anew."""
        if file.agreed is None:
            self._keep_both(file)
            return
        try:
            with self.folder.opened(file.path) as source:
                transfer.upload(file.key, source, None)
        except Refused as refusal:
            if file.step == "upload" or refusal.status == 401:
                raise
            self._keep_both(file, f"changed in the store, and your edit was refused: {refusal}")
        else:
            output.say(f"uploaded: {file.path}")
            self._download(file)
