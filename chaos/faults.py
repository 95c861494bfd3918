"""What is done to the installation. Each fault is logged with whether it met any work."""

import itertools
import sqlite3
import time
from contextlib import closing, contextmanager, suppress

import httpx2
import psutil

from chaos import disk
from chaos.relay import CUTS

KILLS_FOR_EACH_OTHER_FAULT, KILLS_FOR_EACH_IN_OUTAGE = 12, 16
SPARE_TASKS = 30
DYING_SECONDS = 20


def wait_for(probe, seconds, interval=0.01):
    """The first true value of `probe`, or its last one."""
    deadline = time.monotonic() + seconds
    while not (value := probe()) and time.monotonic() < deadline:
        time.sleep(interval)
    return value


class Faults:
    """`feed` releases the round's work, and returns when a seeded share of it is under way."""

    def __init__(self, site, provider, chance, logbook, ask_for_more):
        self._ask_for_more = ask_for_more
        self._site, self._provider, self._chance, self._note = site, provider, chance, logbook.note
        self._cuts = {name: itertools.cycle(chance.sample(CUTS, len(CUTS))) for name in site.relays}
        self._outages = {"disk full": self._full_disk}
        if site.relays:
            self._outages["database cut"] = lambda: self._cut("database")
            self._outages["store cut"] = lambda: self._cut("store")
        else:
            self._outages["database locked"] = self._locked_database
        self._others = {"homeserver killed": self._kill_homeserver}
        self._others["sandbox killed"] = self._kill_sandboxes

    def schedule(self, kills):
        """Each round's fault, and whether the server is killed in it."""
        each = max(1, kills // KILLS_FOR_EACH_OTHER_FAULT)
        rounds = [(kind, False) for kind in (*self._others, *self._outages)] * each
        inside = itertools.islice(itertools.cycle(self._outages), kills // KILLS_FOR_EACH_IN_OUTAGE)
        rounds += [(kind, True) for kind in (*inside, *["server killed"] * kills)]
        self._chance.shuffle(rounds)
        return rounds

    def strike(self, kind, kills, feed):
        feed()
        if kind in self._others:
            self._note(kind, struck=self._others[kind]())
        elif kind in self._outages:
            self._await_work()
            with self._outages[kind]() as has_struck:
                feed(waits=False)
                time.sleep(self._chance.uniform(1, 4))
                self._note(kind, struck=bool(wait_for(has_struck, 10, 0.1)))
                if kills:
                    self._kill_server("server killed in an outage", lambda: True)
        else:
            self._kill_server(kind, self._await_work)
        if kills:
            self._restart()
        elif self._site.process.poll() is not None:
            self._note("server ended", status=self._site.process.returncode, during=kind)
            self._site.start()

    def kill_and_start(self):
        self._kill_server("server killed", self._await_work)
        self._site.start()

    def _await_work(self, probe=None):
        """Until a model call is open or a sandbox runs. It asks for more work if it must."""
        for _ in range(SPARE_TASKS):
            if found := wait_for(probe or self._is_at_work, 1):
                return found
            self._ask_for_more()
        return []

    def _is_at_work(self):
        return self._provider.open or self._site.sandboxes()

    def _kill_server(self, kind, await_moment):
        children = self._site.descendants()
        struck = bool(await_moment())
        children += self._site.sandboxes()
        self._site.kill()
        wait_for(lambda: not any(map(_is_alive, children)), DYING_SECONDS)
        survivors = list(filter(_is_alive, children))
        self._note(kind, struck=struck, survivors=list(map(repr, survivors)))
        _kill(survivors)

    def _restart(self):
        if self._chance.randrange(10) == 0:
            self._site.launch()
            time.sleep(self._chance.uniform(0.5, 2.5))
            self._site.kill()
            self._note("server killed while starting", struck=True)
        self._site.start()

    def _kill_homeserver(self):
        found = wait_for(lambda: self._site.running("homeserver.yaml"), 60, 0.1)
        return _kill(found)

    def _kill_sandboxes(self):
        """All that there are, several times, so that commands and checks both meet it."""
        killed = 0
        for _ in range(4):
            found = self._await_work(self._site.sandboxes)
            time.sleep(self._chance.uniform(0, 0.15) if killed else 0)
            killed += _kill(found)
        return killed

    @contextmanager
    def _cut(self, name):
        relay = self._site.relays[name]
        before = relay.spoiled
        relay.cut(next(self._cuts[name]))
        try:
            yield lambda: relay.spoiled > before
        finally:
            relay.mend()

    @contextmanager
    def _locked_database(self):
        """A file cannot be cut off, but another program can hold its write lock."""
        path = self._site.data / "ledger.db"
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield self._is_write_held_up

    def _is_write_held_up(self):
        try:
            self._site.api.http.put("/system/yolo", json={"on": False}, timeout=0.5)
        except httpx2.ReadTimeout:
            return True
        return False

    @contextmanager
    def _full_disk(self):
        with disk.kept_full(self._site.disk):
            yield self._is_upload_refused

    def _is_upload_refused(self):
        try:
            answer = self._site.api.http.put(
                "/files/shared/knowledge/spare", content=bytes(4 << 20)
            )
        except httpx2.TransportError:  # as when a refusal comes before all is sent
            return False
        if answer.is_error:
            self._note("upload refused", status=answer.status_code, text=answer.text)
        return answer.status_code == 507


def _kill(processes):
    killed = 0
    for process in filter(_is_alive, processes):
        with suppress(psutil.NoSuchProcess):
            process.kill()
            killed += 1
    return killed


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
