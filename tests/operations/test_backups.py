"""Backups and upgrades on SQLite, of a data folder that the first release filled."""

import gzip
import io
import sqlite3
import tarfile
from contextlib import closing

import pytest

from hiclaw import saved_settings
from hiclaw.control import collector
from hiclaw.domain.access import SERVER
from hiclaw.domain.errors import CannotStart, Conflict, Invalid
from hiclaw.domain.records import Delivery, Setting
from hiclaw.files.vault import Vault
from hiclaw.ledger import text_search
from hiclaw.ledger.backups import archive, making, places, restoring
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx
from tests.support import released
from tests.support.backups import backed_up, files_of, restore, rich_folder, rows_of, settings_for
from tests.support.server import PROVIDER_KEY

KEPT = ("runtimes/mine.yaml", "matrix/signing.key", "matrix/media/a/b", "added-later/note")
CACHES = ("runtimes/hermes@1/bin", "package-cache/a", "repos/a", "sandboxes/a", "matrix/output.log")


def sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    settings = rich_folder(tmp_path_factory.mktemp("original"))
    for name in (*KEPT, *CACHES):
        (settings.data_dir / name).parent.mkdir(parents=True, exist_ok=True)
        (settings.data_dir / name).write_text(name)
    odd_rows = """INSERT INTO passages VALUES ('shelf', 'a', 1, 'a' || char(0), 'aubergine', 7);
        UPDATE sqlite_sequence SET seq = 900 WHERE name = 'messages'"""
    sql(settings.data_dir / "ledger.db", odd_rows)
    return settings, backed_up(settings)


async def test_a_restored_backup_equals_the_original(original, tmp_path):
    settings, content = original
    restore(copy := settings_for(tmp_path), content)
    assert rows_of(copy) == rows_of(settings)
    before, after = files_of(settings.data_dir), files_of(tmp_path)
    assert after.pop("ledger.db")
    assert after == {name: before[name] for name in before.keys() - {"ledger.db", *CACHES}}
    ledger = Ledger(copy)
    assert len(await ledger.read(text_search.newest, "aubergine", ["shelf"], 5)) == 1
    # A homeserver that outlived the backup must not know the next delivery's number.
    assert (await ledger.write(Tx.add, Delivery("manager", "members", 0))).seq > 10**12
    await ledger.close()
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as database:
        assert ("messages", 900) in database.execute("SELECT * FROM sqlite_sequence")


def test_any_cut_or_flipped_bit_is_refused(original):
    _, content = original
    step = len(content) // 12
    for place in [*range(10, len(content), step), len(content) - 1]:
        flipped = content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :]
        for damaged in (content[:place], flipped):
            with pytest.raises(Invalid):
                restoring.check(io.BytesIO(damaged), "")
    edited = gzip.decompress(content).replace(b"Tuesdays", b"Thursday")
    with pytest.raises(Invalid, match="digest"):
        restoring.check(io.BytesIO(gzip.compress(edited, 1)), "")


def test_existing_data_goes_only_when_asked_and_only_for_a_whole_backup(original, tmp_path):
    settings, content = original
    present = rich_folder(tmp_path, upgraded=False)
    before = files_of(tmp_path)
    with pytest.raises(Conflict, match="--replace"):
        restore(present, content)
    with pytest.raises(Invalid, match="truncated"):
        restore(present, content[:-9], replace=True)
    with pytest.raises(CannotStart, match="HICLAW_SECRET_KEY"):
        restore(settings_for(tmp_path, secret_key="k" * 32), content, replace=True)
    with places.alone_in(tmp_path), pytest.raises(Conflict, match="running"):
        restore(present, content, replace=True)
    assert files_of(tmp_path) == before
    done = restore(present, content, replace=True, paused=True)
    assert files_of(done.set_aside) == before
    rows = rows_of(present)
    rows["settings"].remove({"name": "paused", "value": {"on": True}})
    assert rows == rows_of(settings)


async def test_a_restore_that_was_cut_off_is_not_started_on(original, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(restoring.shutil, "move", lambda *_: 1 / 0)
        restore(settings_for(tmp_path), original[1])
    with pytest.raises(CannotStart, match="cut off"):
        Ledger(settings_for(tmp_path))


def test_a_passphrase_hides_the_backup_and_guards_its_end(original):
    content = backed_up(original[0], "correct horse")
    with pytest.raises(tarfile.ReadError):
        tarfile.open(fileobj=io.BytesIO(content))  # noqa: SIM115
    assert restoring.check(io.BytesIO(content), "correct horse")["whole"]
    for given, passphrase, why in (
        (content, "", "encrypted"),
        (content, "wrong", "passphrase is wrong"),
        (content[:-1], "correct horse", "truncated"),
    ):
        with pytest.raises(Invalid, match=why):
            restoring.check(io.BytesIO(given), passphrase)


def test_a_newer_backup_and_a_path_that_leads_out_are_refused(original, tmp_path):
    with tarfile.open(fileobj=io.BytesIO(original[1])) as tar:
        about = tar.extractfile(archive.FIRST).read()
    for first, name, why in (
        (about.replace(b'"ledger": "', b'"ledger": "9'), "folder/a", "newer HiClaw"),
        (about, "folder/../../../a", "leads out"),
        (about, "folder//a", "leads out"),
    ):
        with archive.writing(output := io.BytesIO(), "") as writer:
            writer.add(archive.FIRST, first)
            writer.add(name, b"")
        with pytest.raises(Invalid, match=why):
            restore(settings_for(tmp_path / "data"), output.getvalue())
    assert files_of(tmp_path) == {}


async def test_both_databases_are_taken_at_one_moment_and_nothing_is_collected(tmp_path):
    settings = rich_folder(tmp_path / "a")
    homeserver = settings.data_dir / "matrix/homeserver.db"
    homeserver.parent.mkdir()
    sql(homeserver, "PRAGMA journal_mode=WAL; CREATE TABLE sent (n); INSERT INTO sent VALUES (1)")
    ledger = Ledger(settings)
    (settings.data_dir / "files/incoming/upload").write_text("under way")

    class Busy(io.BytesIO):
        calls = 0

        def write(self, content):
            self.calls += 1
            if b"\x1f\x8b" in self.getvalue() and self.calls > 6 and not held:
                with closing(sqlite3.connect(settings.data_dir / "ledger.db")) as database:
                    held.extend(
                        database.execute("SELECT * FROM settings WHERE name LIKE 'store-%'")
                    )
                sql(settings.data_dir / "ledger.db", "DELETE FROM tasks")
                sql(homeserver, "INSERT INTO sent VALUES (2)")
            return super().write(content)

    held, before = [], rows_of(settings)
    making.write(settings, output := Busy(), "")
    restore(copy := settings_for(tmp_path / "b"), output.getvalue())
    assert rows_of(copy) == before
    with closing(sqlite3.connect(tmp_path / "b/matrix/homeserver.db")) as database:
        assert database.execute("SELECT n FROM sent").fetchall() == [(1,)]
    assert (settings.data_dir / "files/incoming/upload").exists()
    await collector.collect(ledger, SERVER)
    await ledger.write(Tx.add, Setting(held[0][0], {"until": 1e12}))
    with pytest.raises(Conflict, match="held by backup"):
        await collector.collect(ledger, SERVER)
    await ledger.close()


def test_saved_settings_come_along_but_not_where_the_data_was(tmp_path):
    settings, saved = rich_folder(tmp_path / "a"), tmp_path / "b/settings.env"
    (tmp_path / "a/settings.env").write_text(
        "HICLAW_DATABASE_URL=old\nHICLAW_FS_BUCKET=old\nHICLAW_BANNER=Hi\nHICLAW_HOST=old\n"
        "hiclaw_fs_endpoint=old\nPGHOST=old\n"
    )
    saved.parent.mkdir()
    saved.write_text("HICLAW_HOST=new\n")
    restore(settings_for(saved.parent), backed_up(settings))
    assert saved_settings.read(saved) == {"HICLAW_BANNER": "Hi", "HICLAW_HOST": "new"}


def test_a_damaged_body_is_reported_and_spoils_nothing_else(tmp_path):
    settings = rich_folder(tmp_path / "a")
    damaged, missing, *rest = sorted(settings.data_dir.glob("files/??/*"))
    damaged.write_text("rot")
    missing.unlink()
    output = io.BytesIO()
    assert making.write(settings, output, "").lacking == [damaged.name, missing.name]
    done = restore(settings_for(tmp_path / "b"), output.getvalue())
    assert done.lacking == [damaged.name, missing.name]
    assert len(list(tmp_path.glob("b/files/??/*"))) == len(rest)


@pytest.mark.parametrize("version", released.FORMATS)
async def test_each_format_opens_whole_after_a_backup_that_undoes_it(tmp_path, version):
    settings = rich_folder(tmp_path / "a", upgraded=False, version=version)
    before = rows_of(settings)
    await Ledger(settings).close()
    after = rows_of(settings)
    assert after["alembic_version"] != before["alembic_version"]
    for table in before.keys() - {"alembic_version"}:
        pairs = zip(before[table], after[table], strict=True)
        assert all(old.items() <= new.items() for old, new in pairs), table
    (spare,) = [row for row in after["providers"] if row["name"] == "spare"]
    assert Vault(settings.data_dir).open(spare["sealed_key"]) == PROVIDER_KEY
    content = (tmp_path / f"a/backups/format-{version}.tar.gz").read_bytes()
    with pytest.raises(Conflict, match="no file bodies"):
        restore(settings_for(tmp_path / "b"), content)
    assert restore(settings, content, replace=True, keep_format=True).lacking == []
    assert rows_of(settings) == before
    restore(migrated := settings_for(tmp_path / "c"), backed_up(settings))
    assert rows_of(migrated) == after


@pytest.mark.parametrize("why", ["newer HiClaw", "could not be backed up"])
async def test_a_ledger_that_cannot_be_upgraded_is_left_untouched(tmp_path, why):
    settings = rich_folder(tmp_path, upgraded=False)
    if why == "newer HiClaw":
        sql(tmp_path / "ledger.db", "UPDATE alembic_version SET version_num = '9999'")
    else:
        (tmp_path / "backups").write_text("in the way")
    before = files_of(tmp_path)
    with pytest.raises(CannotStart, match=why):
        Ledger(settings)
    assert files_of(tmp_path) == before


async def test_an_oddly_named_file_stops_neither_an_upgrade_nor_a_restore(tmp_path):
    settings = rich_folder(tmp_path / "a", upgraded=False)
    names = ("Icon\r", "C:\\notes.txt", "caf\udce9")
    for name in (*names, "server.log"):
        (tmp_path / "a" / name).write_text("mine")
    await Ledger(settings).close()
    restore(settings_for(tmp_path / "b"), backed_up(settings))
    assert {name for name, held in files_of(tmp_path / "b").items() if held == b"mine"} == {*names}
