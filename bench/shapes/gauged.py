"""A real server whose phases of work are measured."""

import json
import socket
import sys
import tempfile
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

import psutil

from tests.support.server import Model, Server, eventually

# The shapes cost more tokens than a day's default budgets allow.
PLENTY = {"tokens": 10**12}
PATIENCE = 600


@dataclass
class Cost:
    items: int
    cpu: float
    statements: int
    rows: int
    steps: int
    write: float
    stall: float


class Forgetful(Model):
    def _answer(self, asked):
        self.requests.clear()
        return super()._answer(asked)


class Gauged(Server):
    """Synapse is held still once it has started, so that its pace is no part of any figure."""

    def __init__(self, folder, model, postgres):
        self.postgres, self.costs = postgres, {}
        env = {"HICLAW_EVENT_DAYS": "30", "HICLAW_FS_HISTORY_DAYS": "30"}
        if postgres:
            env["HICLAW_DATABASE_URL"] = postgres.url(postgres.new_database())
        super().__init__(folder, model, env, (sys.executable, "-m", "bench.shapes.probe", "up"))
        self._homeserver = []

    def start(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self.env["GAUGES"], self.popen["pass_fds"] = str(theirs.fileno()), [theirs.fileno()]
            self._link = ours.makefile("rw")
            super().start()
        self.api.http.timeout = PATIENCE
        self._homeserver = self.running("synapse")
        for process in self._homeserver:
            process.suspend()
        return self

    def stop(self):
        for process in self._homeserver:
            with suppress(psutil.Error):
                process.resume()
        super().stop()

    def allow_spending(self, *scopes):
        for scope in ("system", "person:admin", *scopes):
            self.api.put(f"/budgets/{scope}", PLENTY)

    def until(self, task, state):
        """Asks only for the task's own events, which unlike the task do not grow with it."""
        wanted = {"task": task, "type": f"task.{state}", "limit": 1}
        eventually(lambda: self.api.get("/audit", **wanted)["events"], PATIENCE, 0.1)

    def reading(self, job=""):
        """The totals so far, after one of the probe's jobs, and the stalls since the last."""
        print(job, file=self._link, flush=True)
        reading = json.loads(self._link.readline())
        if self.postgres:
            [(calls, rows, blocks, spent)] = self.postgres.sql(
                "SELECT sum(calls), sum(rows), sum(shared_blks_hit + shared_blks_read), "
                "sum(total_exec_time) FROM pg_stat_statements WHERE query NOT LIKE '%pg_%'"
            )
            reading |= {"statements": int(calls), "rows": int(rows), "steps": int(blocks)}
            reading["cpu"] += spent / 1000
        return reading

    def record(self, name, items, before, after):
        used = {key: after[key] - before[key] for key in ("cpu", "statements", "rows", "steps")}
        self.costs[name] = Cost(items, **used, write=after["write"], stall=after["stall"])

    @contextmanager
    def phase(self, name, items=1):
        """`items` is the size of the job, by which its cost may grow."""
        before = self.reading()
        yield
        self.record(name, items, before, self.reading())

    def job(self, name, job, items=1):
        before, after = self.reading(), self.reading(job)
        self.record(name, items, before, after)
        return after["job"]


@contextmanager
def gauged_server(postgres=None):
    with tempfile.TemporaryDirectory() as folder, closing(Forgetful()) as model:
        with Gauged(folder, model, postgres) as server:
            yield server
        assert "Traceback" not in (log := server.log.read_text()), log
