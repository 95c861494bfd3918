"""What meets a full disk in company: in one commit with others, or in the queue behind them."""

import asyncio
import shutil
import threading

import pytest

from hiclaw.api import outage
from hiclaw.domain.records import Setting
from hiclaw.files import space
from hiclaw.gateway.git.program import Git, GitFailed
from hiclaw.ledger.transaction import Tx
from hiclaw.settings import Settings
from tests.operations.test_full_disk import Disk, as_a_request, opened


def hold_up(ledger):
    """Until the event is set, writes queue."""
    busy, released = threading.Event(), threading.Event()
    ledger.write(lambda _: (busy.set(), released.wait()))
    busy.wait()
    return released


async def test_writes_that_share_a_commit_all_wait(tmp_path):
    disk, names = Disk(), ("one", "two")
    async with opened(Settings(data_dir=tmp_path)) as ledger:
        released = hold_up(ledger)
        writes = [ledger.write(disk.store, name) for name in names]
        released.set()
        done, _ = await asyncio.wait(writes, timeout=0.1)
        assert not done
        disk.is_full = False
        await asyncio.gather(*writes)
        assert await ledger.read(Tx.count, Setting, name=names) == 2


async def test_a_request_queued_behind_waiting_work_is_answered(tmp_path):
    disk, busy, released = Disk(), threading.Event(), threading.Event()
    async with opened(Settings(data_dir=tmp_path)) as ledger, asyncio.timeout(10):
        waiting = ledger.write(lambda tx: (busy.set(), released.wait(), disk.store(tx, "patient")))
        busy.wait()
        asyncio.get_running_loop().call_later(0.05, released.set)
        with pytest.raises(space.DiskFull):
            await as_a_request(ledger, disk.store, "queued")
        await as_a_request(ledger, Tx.count, Setting)  # it stores nothing, and so needs no room
        disk.is_full = False
        await waiting
        assert not await ledger.read(Tx.count, Setting, name="queued")


async def test_a_machines_link_waits_to_record_its_end(tmp_path):
    disk = Disk()
    async with opened(Settings(data_dir=tmp_path)) as ledger:
        app = outage.in_front_of(lambda *_: ledger.write(disk.store, "gone"), ledger)
        link = asyncio.create_task(app({"type": "websocket", "path": "/"}, None, None))
        with pytest.raises(space.DiskFull):
            await asyncio.create_task(app({"type": "http", "path": "/"}, None, None))
        disk.is_full = False
        await link


async def test_git_failing_on_a_full_disk_is_no_fault_of_the_work(tmp_path, monkeypatch):
    git = Git(tmp_path)
    git.create({}, "main")
    with pytest.raises(GitFailed):
        await git.run("index-pack", "--stdin")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: (1 << 30, 1 << 30, 4096))
    with pytest.raises(space.DiskFull):
        await git.run("index-pack", "--stdin")
