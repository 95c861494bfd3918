"""Several ledgers on one database, and the connections between them failing."""

import asyncio
import hashlib
import secrets
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import AsyncExitStack, suppress
from functools import partial

import pytest

from hiclaw.control.servers import watch
from hiclaw.domain.access import SERVER, acting_alone
from hiclaw.domain.errors import CannotStart, DatabaseUnavailable, LeaseLost, NotFound
from hiclaw.domain.records import Event, Setting
from hiclaw.domain.requests import TaskRequest
from hiclaw.domain.shared_records import Job
from hiclaw.files.vault import Vault
from hiclaw.ledger import body_claims
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.express import IndexFull
from hiclaw.ledger.jobs import run_alone
from hiclaw.ledger.peers import PeerUnreachable
from hiclaw.ledger.signals import Signal
from hiclaw.ledger.transaction import Tx, above
from hiclaw.operations import directory
from hiclaw.operations.sandboxing import machines
from hiclaw.operations.staff import resources
from hiclaw.operations.upkeep import servers, system
from hiclaw.operations.work import dispatch, leases, tasks
from hiclaw.runtimes.shelf import Shelf
from hiclaw.settings import Settings

KEY = "a secret of more than thirty-two characters"
ELSEWHERE = {
    "matrix_url": "http://127.0.0.1:9",
    "matrix_domain": "hiclaw.local",
    "matrix_as_token": "a" * 32,
    "matrix_hs_token": "h" * 32,
}


class Site:
    """One database and one bucket, with a data folder for each ledger."""

    def __init__(self, postgres, minio, folder, stack):
        self.postgres, self.folder, self.stack = postgres, folder, stack
        self.database = postgres.new_database()
        self.bucket = minio.new_bucket(secrets.token_hex(6))

    def open(self, name, bucket=True, **changes):
        (self.folder / name).mkdir(exist_ok=True)
        given = {"database_url": self.postgres.url(self.database), "secret_key": KEY}
        given |= ELSEWHERE | {"timezone": "UTC"} | (self.bucket if bucket else {}) | changes
        ledger = Ledger(Settings(data_dir=self.folder / name, **given))
        self.stack.push_async_callback(ledger.close)
        return ledger

    async def join(self, name):
        ledger = self.open(name)
        await self.stack.enter_async_context(ledger.peers.listening())
        await ledger.write(system.start, *ledger.peers.address)
        return ledger

    def sql(self, statement):
        return self.postgres.sql(statement, self.database)


@pytest.fixture
async def site(postgres, minio, tmp_path):
    async with AsyncExitStack() as stack:
        yield Site(postgres, minio, tmp_path, stack)


async def until(probe):
    async with asyncio.timeout(30):
        while not probe():
            await asyncio.sleep(0.02)


def log(tx, subject):
    tx.log(SERVER, "test", subject)
    tx.signal("files", subject)


class Scissors:
    """A relay to the test's database that can cut the next commit, before or after it arrives."""

    def __init__(self, port):
        self._port, self.cuts = port, None
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                ends = (
                    self.listener.accept()[0],
                    socket.create_connection(("127.0.0.1", self._port)),
                )
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._carry, args=pair, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError), source:
            while data := source.recv(65536):
                if self.cuts and b"INSERT INTO commits" in data:
                    when, self.cuts = self.cuts, None
                    source.shutdown(socket.SHUT_RDWR)
                    if when == "before":
                        break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


@pytest.mark.parametrize("when", ["before", "after"])
async def test_a_commit_of_unknown_outcome_takes_effect_once(site, postgres, when):
    scissors, runs, heard = Scissors(postgres.port), [], []
    ledger = site.open("a", database_url=postgres.url(site.database, scissors.port))

    def write(tx):
        runs.append(1)
        log(tx, "once")
        return len(runs)

    scissors.cuts = when
    with ledger.signals.listening(heard.append, "files"):
        assert await ledger.write(write) == {"before": 2, "after": 1}[when]
    assert scissors.cuts is None
    assert await ledger.read(Tx.count, Event, subject="once") == 1
    assert heard == [Signal("files", "once")]
    scissors.listener.close()


async def test_a_reader_of_the_log_misses_no_event_of_either_writer(site):
    one, other, seen, position = site.open("a"), site.open("b"), [], 0

    async def write(ledger, name):
        for number in range(150):
            await ledger.write(log, f"{name}{number}")

    writing = asyncio.gather(write(one, "a"), write(other, "b"))
    async with asyncio.timeout(60):
        while len(seen) < 300:
            for event in await one.read(Tx.find, Event, seq=above(position), order="seq"):
                seen.append(event.subject)
                position = event.seq
    await writing
    assert len(set(seen)) == 300


async def test_no_signal_is_lost_to_its_size_or_to_a_lost_listener(site):
    one, other, heard = await site.join("a"), await site.join("b"), []
    keys = [f"it's \\ 好 %s {number}" * 400 for number in range(20)]
    cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = "
    with other.signals.listening(heard.append, "files", "draft"):
        draft = Signal("draft", "room", "𠀀" * 5000 + "x" * 10_000)
        await until(lambda: one.signals.publish(draft) or heard)
        assert heard[0] == draft
        assert site.sql(cut + "'hiclaw listener'")
        for key in keys:
            await one.write(Tx.signal, "files", key)
        await until(lambda: heard[-1].key == keys[-1])
    assert [signal.key for signal in heard if signal.topic == "files"] == keys


async def test_a_job_runs_on_one_server_and_moves_when_that_one_leaves(site):
    ledgers, running = [await site.join("a"), await site.join("b")], []

    async def job(ledger):
        running.append(ledger)
        try:
            await asyncio.Event().wait()
        finally:
            running.remove(ledger)

    both = [asyncio.create_task(run_alone(one, "job", lambda o=one: job(o))) for one in ledgers]
    await until(lambda: running)
    await asyncio.sleep(0.5)
    (first,) = running
    await first.write(servers.leave)
    await until(lambda: running and first not in running)
    for task in both:
        task.cancel()
    await asyncio.wait(both)
    assert running == []


async def test_an_outage_stops_only_the_jobs_that_must_not_run_twice(site):
    ledger, running = await site.join("a"), []

    async def job(name):
        running.append(name)
        try:
            await asyncio.Event().wait()
        finally:
            running.remove(name)

    for name in ("hardy", "careful"):
        alone = run_alone(ledger, name, partial(job, name), outlasts_outage=name == "hardy")
        site.stack.callback(asyncio.create_task(alone).cancel)
    await until(lambda: len(running) == 2)
    ledger.presence.set_online(False)
    await until(lambda: "careful" not in running)
    await asyncio.sleep(0.3)
    assert running == ["hardy"]
    await ledger.write(servers.leave)
    ledger.presence.set_online(True)
    await until(lambda: not running)


async def test_a_call_to_a_server_that_was_given_up_ends(site):
    one, other, asked = await site.join("a"), await site.join("b"), asyncio.Event()
    site.stack.callback(asyncio.create_task(watch(other)).cancel)

    async def never(*_):
        asked.set()
        await asyncio.Event().wait()

    one.peers.answer("test", never)
    await one.write(Tx.add, Job("job", one.server))
    calling = asyncio.create_task(other.peers.ask("job", "test", {}))
    await asked.wait()
    await one.write(servers.leave)
    with pytest.raises(PeerUnreachable, match="has gone"):
        await asyncio.wait_for(calling, 20)


async def hire(ledger, name, **spec):
    """With a task."""
    admin = acting_alone(await ledger.read(directory.admin))
    await ledger.write(resources.create, admin, "Worker", {"name": name, **spec})
    request = TaskRequest.parse({"title": "A task", "spec": "Do it.", "assignee": name})
    await ledger.write(tasks.create, admin, request)
    return admin


def claim(ledger, name):
    return ledger.write(dispatch.claim_turns, ledger.server, name, True)


async def test_a_runtimes_turns_go_to_a_server_that_has_it(site):
    Shelf(site.folder / "a").get("hermes").folder.mkdir(parents=True)
    having = await site.join("a")
    await hire(having, "early", runtime="hermes")
    (lease,) = await claim(having, "early")
    lacking = await site.join("b")
    site.stack.callback(asyncio.create_task(watch(lacking)).cancel)
    await having.read(leases.require, lease)
    await hire(lacking, "late", runtime="hermes")
    assert not await claim(lacking, "late")
    assert await claim(having, "late")
    await having.write(servers.leave)
    await until(lambda: len(site.sql("SELECT 1 FROM accounts WHERE obstacle ~ 'install'")) == 2)


async def test_a_machines_turns_follow_it_from_server_to_server(site):
    one, other = await site.join("a"), await site.join("b")
    admin = await hire(one, "far", containerManaged=False)
    token = (await one.write(machines.issue_token, admin, "far"))["token"]
    await other.write(machines.join, token, "key", "laptop")
    await one.write(machines.connect, "key", "first")
    assert not await claim(other, "far")
    (stale,) = await claim(one, "far")
    await other.write(machines.connect, "key", "second")
    with pytest.raises(LeaseLost):
        await one.write(leases.require, stale)
    assert not await claim(one, "far")
    await one.write(servers.leave)
    assert await claim(other, "far")


async def test_only_a_server_with_the_key_can_call_another(site):
    one, other, reports = await site.join("a"), await site.join("b"), []

    async def answer(request, report):
        await report({"step": 1})
        if request["fails"]:
            raise NotFound("No such thing.")
        return {"by": one.server}

    async def note(report):
        reports.append(report)

    async def call():
        assert await other.peers.ask("job", "test", {"fails": False}, note) == {"by": one.server}
        with pytest.raises(NotFound, match="No such thing"):
            await other.peers.ask("job", "test", {"fails": True})

    one.peers.answer("test", answer)
    await run_alone(one, "job", call)
    assert reports == [{"step": 1}]

    stranger = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
    opening = f'["{one.server}", "test", {{"fails": false}}]'.encode()
    with suppress(OSError):
        reader, writer = await asyncio.open_connection(*one.peers.address, ssl=stranger)
        writer.write(len(opening).to_bytes(4) + opening)
        assert await reader.read() == b""


async def test_one_server_never_collects_what_another_has_just_stored(site, monkeypatch):
    one, other = site.open("a").bodies, site.open("b").bodies
    body = one.put(b"content").hash
    assert not other.remove(body, unless_stored_since=time.time() - 3600)
    monkeypatch.setattr(body_claims, "GOOD_FOR_SECONDS", 0)
    assert other.remove(body, unless_stored_since=time.time())
    one.put(b"content")  # which it remembers having uploaded
    assert other.read(body) == b"content"


async def test_a_key_too_long_to_index_is_refused_and_spares_its_batch(site):
    ledger = site.open("a")
    long = "".join(hashlib.sha256(bytes([n])).hexdigest() for n in range(200))
    writes = [ledger.write(Tx.add, Setting(name, {})) for name in ("a", long, "b\0")]
    results = await asyncio.gather(*writes, return_exceptions=True)
    assert [type(result) for result in results] == [Setting, IndexFull, Setting]


async def test_closing_during_an_outage_fails_the_waiting_writes(site, postgres):
    ledger = site.open("a")
    postgres.crash()
    try:
        waiting = ledger.write(log, "never")
        await until(lambda: not ledger.presence.online)
        assert not waiting.done()
        await site.stack.aclose()
        with pytest.raises(DatabaseUnavailable):
            await waiting
    finally:
        postgres.start()


async def test_starts_at_once_migrate_once_and_newer_data_is_left_alone(site):
    program = (
        "import sys; from hiclaw.ledger import engines, migrate; from hiclaw import settings;"
        "migrate.migrate(engines.open_engine(settings.Settings(database_url=sys.argv[1])))"
    )
    command = [sys.executable, "-c", program, site.postgres.url(site.database)]
    assert [start.wait() for start in [subprocess.Popen(command) for _ in range(3)]] == [0, 0, 0]
    assert len(site.sql("UPDATE alembic_version SET version_num = '9999' RETURNING 1")) == 1
    with pytest.raises(CannotStart, match="9999, from a newer HiClaw"):
        site.open("a")
    assert site.sql("SELECT * FROM settings") == []
    assert list((site.folder / "a").iterdir()) == []


async def test_a_server_that_would_not_share_everything_is_refused(site, postgres, minio):
    def refused(why, name="b", **changes):
        with pytest.raises(CannotStart, match=why) as refusal:
            site.open(name, **changes)
        assert "pg-secret" not in str(refusal.value)

    first = site.open("a", bucket=False, secret_key=None, matrix_url="")
    body, sealed = first.bodies.put(b"from before").hash, Vault(site.folder / "a").seal("secret")
    key = (site.folder / "a/secret.key").read_text()
    refused("Set HICLAW_SECRET_KEY", secret_key=None)
    refused("Set HICLAW_SECRET_KEY")
    refused("set HICLAW_MATRIX_URL", secret_key=key, matrix_url="")
    refused("need one bucket", secret_key=key, bucket=False)
    refused("need one bucket", secret_key=key)

    await site.open("a", secret_key=None).write(system.start)
    refused("Set HICLAW_FS_", secret_key=key, bucket=False)
    refused("does not hold them", secret_key=key, **minio.new_bucket("another"))
    second = site.open("b", secret_key=key, timezone="Asia/Shanghai")
    assert second.bodies.read(body) == b"from before"
    assert Vault(site.folder / "b").open(sealed) == "secret"
    with pytest.raises(CannotStart, match="Set HICLAW_TIMEZONE"):
        await second.write(system.start)

    refused("belongs to a ledger in PostgreSQL", database_url="")
    refused("belongs to another database", database_url=postgres.url(postgres.new_database()))
    site.open("c", bucket=False, database_url="")
    refused("holds a SQLite ledger", "c")
    refused("must look like", "d", database_url="mysql://u:pg-secret@127.0.0.1/x")
    refused("percent-encoded", "d", database_url="postgresql://u:a@pg-secret@127.0.0.1/x")
    refused('"nowhere" does not exist', "d", database_url=postgres.url("nowhere"))
    latin = postgres.new_database("ENCODING LATIN1 TEMPLATE template0")
    refused("encoding is LATIN1", "d", database_url=postgres.url(latin))
    postgres.sql("CREATE TABLE theirs ()", taken := postgres.new_database())
    refused("another program's tables", "d", database_url=postgres.url(taken))
