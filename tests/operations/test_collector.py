"""Collection removes what nothing refers to, and nothing else."""

import asyncio
import json
import os
import threading
import time

import pytest

from hiclaw.control import collector
from hiclaw.domain.access import SERVER, acting_alone
from hiclaw.domain.errors import Conflict, Forbidden, NotFound
from hiclaw.domain.gateway_records import McpServer, Service
from hiclaw.domain.library_records import PackageUse, SkillVersion
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import Account, Approval, Entry, File, Message, Setting
from hiclaw.files.store import digest
from hiclaw.files.vault import Vault
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.storage import collection, files
from hiclaw.settings import Settings

KEY = "shared/knowledge/a.md"
HOLDERS = [
    lambda h: File(KEY, 1, h, 1, False, "admin", 0, current=False),
    lambda h: Message("manager", "w", "", 0, attachment={"name": "a", "url": "/", "hash": h}),
    lambda h: Service("s", "w", "admin", {}, 0, files=[{"hash": h}]),
    lambda h: SkillVersion("skills/", "s", [{"hash": h}], {}, "admin", 0),
    lambda h: PackageUse("w", f"store://{h}.zip", "ready", {}, 0),
    lambda h: Entry("c", {"images": [{"body": h}]}),
    lambda h: Setting("unheard-of", {h: True}),
]


@pytest.fixture
async def ledger(tmp_path):
    ledger = Ledger(Settings(data_dir=tmp_path, fs_history_days=30))
    yield ledger
    await ledger.close()


def old(ledger, content):
    """A body from yesterday, which this process has not touched."""
    path = ledger.bodies.path(digest(content))
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    os.utime(path, (time.time() - 86400,) * 2)
    return path.name


def left(ledger):
    return {body.hash for body in ledger.bodies.listing()}


async def test_every_holder_keeps_its_body_and_the_rest_goes(ledger):
    held = {old(ledger, bytes([number])): holder for number, holder in enumerate(HOLDERS)}
    for body, holder in held.items():
        await ledger.write(Tx.add, holder(body))
    orphan = old(ledger, b"orphan")
    await ledger.write(Tx.log, SERVER, "told", orphan)
    expected = {"removed": 1, "bytes": 6, "kept": len(held), "versionsForgotten": 0}
    assert await collector.collect(ledger, SERVER, dry_run=True) == expected
    assert orphan in left(ledger)
    assert await collector.collect(ledger, SERVER) == expected
    assert left(ledger) == set(held)


async def test_a_hash_that_is_only_stored_encrypted_counts(ledger, tmp_path):
    archive = old(ledger, b"an MCP server's files")
    sealed = Vault(tmp_path).seal(json.dumps({"files": archive}))
    await ledger.write(Tx.add, McpServer("m", {}, sealed, [], 0))
    await collector.collect(ledger, SERVER)
    (tmp_path / "secret.key").unlink()
    with pytest.raises(Conflict, match="No body was removed"):
        await collector.collect(ledger, SERVER)
    assert left(ledger) == {archive}


async def test_a_list_that_waits_for_approval_keeps_what_it_names(ledger):
    listed = old(ledger, b"page")
    manifest = old(ledger, json.dumps([{"hash": listed}]).encode())
    waiting = Approval("a", "w", "admin", "publish", {"manifest": manifest}, "", "r", True, 0)
    await ledger.write(Tx.add, waiting)
    await collector.collect(ledger, SERVER)
    assert left(ledger) == {listed, manifest}


async def test_uploads_that_the_ledger_has_yet_to_name_are_spared(ledger):
    async def slowly():
        yield b"half"
        await collector.collect(ledger, SERVER)
        yield b" and half"

    stored = await ledger.bodies.put_stream(slowly())
    await collector.collect(ledger, SERVER)
    assert ledger.bodies.read(stored.hash) == b"half and half"


async def test_a_body_stored_again_after_the_snapshot_is_spared(ledger, monkeypatch):
    body, referred = old(ledger, b"again"), collection.referred

    def then_store(*arguments):
        found = referred(*arguments)
        ledger.bodies.put(b"again")
        return found

    monkeypatch.setattr(collection, "referred", then_store)
    assert (await collector.collect(ledger, SERVER))["removed"] == 0
    assert left(ledger) == {body}


async def test_a_writer_and_a_hold_wait_for_a_removal_under_way(ledger, monkeypatch):
    body, delete = old(ledger, b"again"), ledger.bodies._delete
    reached, go_on = threading.Event(), threading.Event()
    monkeypatch.setattr(
        ledger.bodies, "_delete", lambda name: (reached.set(), go_on.wait(20), delete(name))
    )
    collecting = asyncio.create_task(collector.collect(ledger, SERVER))
    await asyncio.to_thread(reached.wait, 20)
    jobs = [ledger.bodies.put_many([b"again"]), collector.hold(ledger, SERVER, "backup", 1)]
    done, waiting = await asyncio.wait(map(asyncio.ensure_future, jobs), timeout=0.2)
    go_on.set()
    await asyncio.gather(collecting, *waiting)
    assert not done
    assert ledger.bodies.read(body) == b"again"


async def test_holds_last_until_each_is_released_or_runs_out(ledger):
    orphan = old(ledger, b"orphan")
    await collector.hold(ledger, SERVER, "nightly", 60)
    await collector.hold(ledger, SERVER, "manual", 600)
    await ledger.write(collection.release, SERVER, "manual")
    with pytest.raises(NotFound):
        await ledger.write(collection.release, SERVER, "manual")
    with pytest.raises(Conflict, match="held by nightly for 60 more minutes"):
        await collector.collect(ledger, SERVER)
    assert left(ledger) == {orphan}
    ledger.clock = lambda: time.time() + 3601
    await collector.collect(ledger, SERVER)
    assert not left(ledger)


async def test_only_the_admin_collects_or_holds(ledger):
    manager = acting_alone(Account("manager", "manager", "manager"))
    with pytest.raises(Forbidden):
        await collector.collect(ledger, manager, dry_run=True)
    with pytest.raises(Forbidden):
        await collector.hold(ledger, manager, "backup", 1)
    with pytest.raises(Forbidden):
        await ledger.write(collection.release, manager, "backup")


async def test_retention_counts_from_when_a_version_was_replaced(ledger):
    bodies = [old(ledger, content) for content in (b"1", b"2", b"3")]
    for body, days_ago in zip(bodies, (100, 90, 5), strict=True):
        ledger.clock = lambda days_ago=days_ago: time.time() - days_ago * 86400
        await ledger.write(files.write, "admin", Change(KEY, 0, body, 1))
    ledger.clock, settings = time.time, ledger.settings
    ledger.settings = settings.model_copy(update={"fs_history_days": None})
    await collector.collect(ledger, SERVER)
    assert left(ledger) == set(bodies)
    ledger.settings = settings
    assert (await collector.collect(ledger, SERVER))["versionsForgotten"] == 1
    assert left(ledger) == set(bodies[1:])


async def test_the_server_collects_by_itself(ledger, monkeypatch):
    old(ledger, b"orphan")
    monkeypatch.setattr(collector, "FIRST_AFTER", 0)
    with ledger.signals.flag("event") as logged:
        running = asyncio.create_task(collector.run(ledger))
        await logged.wait()
    running.cancel()
    assert not left(ledger)
