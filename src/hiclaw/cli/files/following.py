"""Keeping a folder in sync: file events here and the server's stream say where to look."""

import json
import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress

import watchfiles

from hiclaw.cli import output, rest
from hiclaw.cli.failures import Failure, Refused, Unreachable
from hiclaw.cli.files.syncing import Sync
from hiclaw.domain import keys
from hiclaw.domain.errors import Invalid

QUIET_MILLISECONDS = 25
# An editor that saves by renaming leaves the name empty for a moment.
GRACE_SECONDS = 0.4
RETRY_SECONDS = 30
RECONNECT_SECONDS = 2
MOST_SCOPES = 50
EVERYTHING = ""


class Watch:
    def __init__(self, sync: Sync) -> None:
        self._sync, self._folder = sync, sync.folder
        self._news: queue.SimpleQueue[str | Exception] = queue.SimpleQueue()
        self._watching, self._stopped = threading.Event(), threading.Event()

    def run(self) -> None:
        watcher = self._start(self._follow_folder)
        try:
            # The first round must not begin before changes to the folder are noticed.
            while not self._watching.wait(0.05) and watcher.is_alive():
                (self._folder.state_folder / "lock").touch()
            self._start(self._follow_store)
            self._run(self._next_scopes())
            output.remark(f"Watching {self._folder.root}. Ctrl-C stops.")
            self._keep_up()
        finally:
            self._stopped.set()
            watcher.join()

    def _keep_up(self) -> None:
        while True:
            scopes = self._next_scopes()
            self._sync.postponed.difference_update(scopes)
            try:
                self._run(scopes)
            except (Unreachable, Refused) as failure:
                if isinstance(failure, Refused) and failure.status < 500:
                    raise
                output.warn(f"{failure} Your edits are sent once it answers.")
                self._sync.postponed.add(EVERYTHING)

    def _run(self, scopes: set[str]) -> None:
        """What has vanished has had its grace. The rest may vanish just as it is looked at."""
        has_waited = all(map(self._has_vanished, scopes))
        self._sync.run(scopes, 0 if has_waited else GRACE_SECONDS)

    def _next_scopes(self) -> set[str]:
        paths = self._take(RETRY_SECONDS if self._sync.postponed else None)
        paths = paths or set(self._sync.postponed)
        latest = paths
        while any(map(self._has_vanished, latest)):
            latest = self._take(GRACE_SECONDS) - paths
            paths = paths | latest
        if len(paths) > MOST_SCOPES or paths & {EVERYTHING, keys.IGNORE_FILE}:
            self._sync.postponed.clear()
            return {EVERYTHING}
        return paths

    def _has_vanished(self, path: str) -> bool:
        return not os.path.lexists(self._folder.root / path) and bool(self._folder.agreed(path))

    def _take(self, timeout: float | None) -> set[str]:
        paths: set[str] = set()
        with suppress(queue.Empty):
            while True:
                news = self._news.get(timeout=0 if paths else timeout)
                if isinstance(news, Exception):
                    raise news
                paths.add(news)
        return paths

    def _start(self, follow: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            try:
                follow()
            except Failure as failure:
                self._news.put(failure)
            except Exception as error:
                self._news.put(Failure(f"Cannot watch {self._folder.root}: {error}"))

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _follow_folder(self) -> None:
        root = str(self._folder.root)
        for changes in watchfiles.watch(
            root,
            watch_filter=None,
            step=QUIET_MILLISECONDS,
            stop_event=self._stopped,
            ignore_permission_denied=True,
        ):
            self._watching.set()
            for _, place in changes:
                self._note(place.removeprefix(root).lstrip("/"))

    def _follow_store(self) -> None:
        prefix, has_connected = self._folder.prefix, False
        while not self._stopped.is_set():
            try:
                with rest.opened("GET", ["file-changes"], query={"prefix": prefix}) as events:
                    has_connected = True
                    for line in events:
                        if line.startswith(b"data:") and line.endswith(b"\n"):
                            for key in json.loads(line.removeprefix(b"data:")):
                                self._note(key[len(prefix) :].removesuffix("/"))
            except (Unreachable, Refused) as failure:
                if not has_connected or (isinstance(failure, Refused) and failure.status < 500):
                    raise
            self._stopped.wait(RECONNECT_SECONDS)

    def _note(self, path: str) -> None:
        if path == EVERYTHING or not self._folder.ignores(path):
            self._news.put(path if _is_valid(path) else EVERYTHING)


def _is_valid(path: str) -> bool:
    with suppress(Invalid):
        return bool(keys.checked(path))
    return False
