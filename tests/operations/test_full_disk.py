"""On a full disk work waits, a request is told the cause, and nothing is lost or charged."""

import asyncio
import errno
import shutil
from contextlib import asynccontextmanager

import pytest

from hiclaw.control.dispatcher import Dispatcher
from hiclaw.domain.records import Message, Setting, Task
from hiclaw.files import private, space
from hiclaw.files.store import StoreUnavailable
from hiclaw.ledger.database import Ledger, waits_for_room
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.work import hand_in, patrol
from hiclaw.settings import Settings


class Disk:
    """Once `is_full`, SQLite itself refuses to grow."""

    is_full = True

    def store(self, tx, name):
        if self.is_full and tx.settings.shares_ledger:
            raise OSError(errno.ENOSPC, "No space left on device")
        if not tx.settings.shares_ledger:
            tx.connection.exec_driver_sql(f"PRAGMA max_page_count = {1 if self.is_full else 10**6}")
        tx.add(Setting(name, {"filling": "x" * 1_000_000}))


@asynccontextmanager
async def opened(settings):
    ledger = Ledger(settings)
    try:
        yield ledger
    finally:
        await ledger.close()


async def as_a_request(ledger, *operation):
    async def request():
        waits_for_room.set(False)
        await ledger.write(*operation)

    await asyncio.create_task(request())


async def test_work_waits_for_room_and_requests_are_refused(tmp_path):
    disk = Disk()
    async with opened(Settings(data_dir=tmp_path)) as ledger:
        with pytest.raises(space.DiskFull, match="disk is full"):
            await as_a_request(ledger, disk.store, "first")
        waiting = ledger.write(disk.store, "patient")
        await asyncio.sleep(0.2)
        with pytest.raises(space.DiskFull):
            await as_a_request(ledger, disk.store, "second")
        assert not waiting.done()
        disk.is_full = False
        await waiting
        await as_a_request(ledger, disk.store, "third")
        names = ("first", "patient", "second", "third")
        kept = await ledger.read(Tx.find, Setting, name=names, order="name")
        assert [setting.name for setting in kept] == ["patient", "third"]


async def test_a_server_can_stop_while_it_waits(tmp_path):
    async with opened(Settings(data_dir=tmp_path)) as ledger:
        waiting = ledger.write(Disk().store, "patient")
    with pytest.raises(space.DiskFull):
        await waiting


@pytest.mark.parametrize("in_check", [False, True])
@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "disk is full"),
        (OSError(errno.EDQUOT, "Disk quota exceeded"), "disk is full"),
        (StoreUnavailable("The bucket is away."), "bucket is away"),
    ],
)
async def test_a_task_is_tried_again_by_itself_with_one_notice(books, in_check, error, cause):
    books.create("Worker", "ada")
    task_id = books.new_task("ada", checks=["true"])
    if in_check:
        books.claim("ada")
        books.run(hand_in.submit, books.actor("ada", task=task_id), task_id, "Done.")

    async def fail(lease):
        raise error

    for _ in range(2):
        async with opened(books.settings) as ledger:
            ledger.clock = lambda: books.now
            dispatching = asyncio.create_task(Dispatcher(ledger, fail, fail, lambda: None).run())
            async with asyncio.timeout(30):
                while not await ledger.read(Tx.first, Task, state="blocked"):
                    await asyncio.sleep(0.01)
            dispatching.cancel()
        assert (books.task(task_id).reason, cause in books.task(task_id).detail) == (
            "provider",
            True,
        )
        books.now += books.settings.provider_retry_seconds
        books.run(patrol.tick)
        task = books.task(task_id)
        assert (task.state, task.attempts) == (("checking", 1) if in_check else ("queued", 0))
    assert sum(cause in message.body for message in books.find(Message, room="manager")) == 1


def test_a_file_system_without_a_size_is_never_full(monkeypatch, tmp_path):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: (0, 0, 0))
    space.require_room(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: (1 << 30, 1 << 30, 4096))
    with pytest.raises(space.DiskFull):
        space.require_room(tmp_path)


def test_a_private_file_that_cannot_be_written_leaves_nothing(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    private.write(tmp_path / "kept", "old")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OSError, match="No space"):
        private.write(tmp_path / "kept", "new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept": "old"}
