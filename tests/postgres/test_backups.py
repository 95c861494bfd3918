"""Backups, upgrades and moves between SQLite and PostgreSQL, and between folders and buckets."""

import secrets
import sqlite3
from contextlib import closing

import pytest

from hiclaw.domain.errors import CannotStart, Conflict, Invalid
from hiclaw.domain.records import Event, File, Message
from hiclaw.ledger import text_search
from hiclaw.ledger.backups import moving
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import IS_SET, Tx
from hiclaw.operations.upkeep import system
from tests.support.backups import backed_up, files_of, restore, rich_folder, rows_of, settings_for


@pytest.fixture
def elsewhere(postgres, minio):
    def places(bucket=True):
        store = minio.new_bucket(f"b{secrets.token_hex(6)}") if bucket else {}
        return store | {"database_url": postgres.url(postgres.new_database())}

    return places


async def bodies_of(settings):
    ledger = Ledger(settings)
    found = await ledger.read(Tx.find, File, hash=IS_SET)
    bodies = {file.hash: ledger.bodies.read(file.hash) for file in found}
    await ledger.close()
    return bodies


async def test_a_move_keeps_everything_and_a_backup_brings_it_back(tmp_path, elsewhere):
    local = rich_folder(tmp_path / "a")
    with closing(sqlite3.connect(tmp_path / "a/ledger.db")) as database:
        database.executescript(
            """INSERT INTO passages VALUES ('shelf', 'a', 1, 'tab\t\\N\n', 'aubergine', 7);
            UPDATE sqlite_sequence SET seq = 900 WHERE name = 'messages';
            UPDATE messages SET body = 'a' || char(0) WHERE seq = 1;
            INSERT INTO jobs VALUES ('timer', 'gone')"""
        )
    rows, bodies = rows_of(local), await bodies_of(local)
    rows["messages"][0]["body"] = "a\ufffd"
    places = elsewhere()
    moved = settings_for(tmp_path / "a", **places)
    with pytest.raises(CannotStart, match="hiclaw store move"):
        Ledger(moved)
    assert moving.move(moved, False).old_ledger.exists()
    assert moving.move(moved, False).old_ledger is None
    assert (rows_of(moved), await bodies_of(moved)) == (rows, bodies)
    assert not list(tmp_path.glob("a/files/??/*"))
    with pytest.raises(CannotStart, match="belongs to a ledger in PostgreSQL"):
        Ledger(local)

    key = (tmp_path / "a/secret.key").read_text().strip()
    (tmp_path / "second").mkdir()
    with pytest.raises(CannotStart, match="homeserver"):
        Ledger(settings_for(tmp_path / "second", secret_key=key, **places))
    ledger = Ledger(moved)
    content = backed_up(moved)
    assert len(await ledger.read(text_search.newest, "auberg", ["shelf"], 5)) == 1
    assert (await ledger.write(Tx.add, Message("manager", "admin", "Hi", 0))).seq == 901
    await ledger.write(system.start)
    with pytest.raises(Conflict, match="server is using this database"):
        restore(settings_for(tmp_path / "b", **places), content, replace=True)
    await ledger.close()

    for name, target in ("c", {}), ("d", elsewhere(bucket=False)), ("e", elsewhere()):
        copy = settings_for(tmp_path / name, **target)
        assert restore(copy, content).lacking == []
        assert (rows_of(copy), await bodies_of(copy)) == (rows, bodies)


async def test_a_database_or_bucket_in_use_is_replaced_only_when_asked(tmp_path, elsewhere):
    local, places = rich_folder(tmp_path / "a"), elsewhere()
    content, rows = backed_up(local), rows_of(local)
    restore(first := settings_for(tmp_path / "b", **places), content)
    ledger = Ledger(first)
    await ledger.write(Tx.remove, Event)
    await ledger.close()
    later, before = backed_up(first), rows_of(first)
    on_its_bucket = settings_for(tmp_path / "c", **places | {"database_url": ""})
    for settings, given, replace, why in (
        (settings_for(tmp_path / "c", **places), content, False, "holds a ledger"),
        (on_its_bucket, later, False, "each of the two"),
        (on_its_bucket, content, True, "another installation"),
        (first, content[:-20], True, "truncated"),
    ):
        with pytest.raises((Conflict, Invalid), match=why):
            restore(settings, given, replace=replace)
    with pytest.raises(Conflict, match="holds a ledger"):
        moving.move(settings_for(tmp_path / "a", database_url=places["database_url"]), False)
    assert (rows_of(first), files_of(tmp_path / "c")) == (before, {})
    aside = restore(first, content, replace=True).set_aside
    assert rows_of(first) == rows
    assert await bodies_of(first) == await bodies_of(local)
    restore(first, (aside / "ledger.tar.gz").read_bytes(), replace=True)
    assert rows_of(first) == before


async def test_an_upgrade_backs_up_first_and_newer_data_is_refused(tmp_path, postgres):
    old, name = rich_folder(tmp_path / "a", upgraded=False), postgres.new_database()
    settings = settings_for(tmp_path / "b", database_url=postgres.url(name))
    restore(settings, backed_up(old), keep_format=True)
    before = rows_of(settings)
    assert before == rows_of(old)
    await Ledger(settings).close()
    assert rows_of(settings) == rows_of(rich_folder(tmp_path / "c"))
    kept = (tmp_path / "b/backups/format-0001.tar.gz").read_bytes()
    assert restore(settings, kept, replace=True, keep_format=True).lacking == []
    assert rows_of(settings) == before
    postgres.sql("UPDATE alembic_version SET version_num = '9999'", name)
    before = rows_of(settings)
    for attempt in (Ledger, backed_up, lambda same: restore(same, kept, replace=True)):
        with pytest.raises(CannotStart, match="newer HiClaw"):
            attempt(settings)
    assert rows_of(settings) == before
