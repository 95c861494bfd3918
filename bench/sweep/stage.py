"""A real server on a filled ledger, and the times taken on it."""

import asyncio
import shutil
import statistics
import time
from collections import ChainMap
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

import httpx2

from bench.sweep import filling
from hiclaw.ledger.backups import moving
from hiclaw.settings import Settings
from tests.rights.building import built
from tests.support.books import Books
from tests.support.server import Gate, Server

NARROW = "3"  # the role of tests/rights that reaches three Workers


@dataclass
class Filled:
    data: Path
    names: dict
    spares: dict
    tokens: dict


def filled(outside, data, size):
    async def build():
        async with built(outside, data) as world:
            return world.names, {k: v for k, v in world.who.items() if isinstance(v, str)}

    data.mkdir()
    names, tokens = asyncio.run(build())
    with Books(data) as books:
        books.now = time.time()
        return Filled(data, names, filling.fill(books, names, size), tokens)


@dataclass
class Timing:
    milliseconds: float
    size: int = 0  # of the reply
    server_milliseconds: float = 0  # of CPU time, without PostgreSQL's
    start_up: float = 0  # the part of `milliseconds` that no data changes


@dataclass
class Stage:
    server: Server
    names: dict
    spares: dict
    tokens: dict
    folder: Path
    times: dict = field(default_factory=dict)  # by interface and name
    failures: dict = field(default_factory=dict)  # likewise

    def __post_init__(self):
        self.http = httpx2.Client(base_url=self.server.url, trust_env=False, timeout=120)

    def named(self, text, uses_up=False):
        """With the world's objects in place of each `$name`."""
        taken = Template(text).get_identifiers() if uses_up else ()
        spares = {name: self.spares[name].pop() for name in taken if name in self.spares}
        return Template(text).substitute(ChainMap(spares, self.names))

    def headers(self, role):
        token = self.tokens[role]
        return {"Authorization": f"Bearer {token}"} if token else {}

    def time(self, interface, name, action, times=1):
        """`action` returns the size of its reply, or raises Failed."""
        clock, samples = ~self.server.process.pid << 3 | 2, []  # Linux's id of its CPU clock
        try:
            while len(samples) < times and sum(wall for wall, _ in samples) < 0.3:
                began, used = time.perf_counter(), time.clock_gettime(clock)
                size = action()
                samples.append((time.perf_counter() - began, time.clock_gettime(clock) - used))
        except Failed as failure:
            self.failures[interface, name] = " ".join(str(failure).split())[:200]
            return
        wall, cpu = (1000 * statistics.median_low(each) for each in zip(*samples, strict=True))
        self.times[interface, name] = Timing(wall, size, cpu)

    def settle(self):
        """As if Matrix had caught up, so that one write's rooms do not slow the next."""
        self.server.sql("DELETE FROM outbox")


class Failed(Exception):
    pass


@contextmanager
def staged(outside, source, folder, database_url=""):
    """Agents that have work wait for their model throughout, so only a request changes anything."""
    shutil.copytree(source.data, folder / "data")
    for private in (folder / "data", folder / "data/ledger.db"):
        private.chmod(0o700)
    shutil.copytree(outside.host, folder / "host")
    env = {"SKILLS_API_URL": outside.registry.url, "HICLAW_TIMEZONE": "UTC"}
    env |= {"HICLAW_NACOS_REGISTRY_URI": outside.registry.nacos}
    if database_url:
        env["HICLAW_DATABASE_URL"] = database_url
        moving.move(Settings(data_dir=folder / "data", database_url=database_url), False)
    gate = Gate()
    outside.model.fallback = lambda asked: gate.wait() if asked.tools else "Hello."
    spares = {name: list(ids) for name, ids in source.spares.items()}
    try:
        with Server(folder, None, env) as server:
            if database_url:
                server.sql("ANALYZE")  # as autovacuum would have
            stage = Stage(server, dict(source.names), spares, dict(source.tokens), folder)
            stage.tokens["a"] = server.api.token
            with stage.http:
                yield stage
    finally:
        shutil.rmtree(outside.host)
        (folder / "host").rename(outside.host)
        shutil.rmtree(folder / "data")
