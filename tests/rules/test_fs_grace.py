"""What goes missing just as a watching sync looks at it has the same grace as any other."""

import shutil
from types import SimpleNamespace

import pytest

from hiclaw.cli import rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.files import local_folder, syncing, transfer
from hiclaw.cli.files.following import Watch
from hiclaw.domain.syncing import Content
from hiclaw.files.store import digest


@pytest.fixture
def look(tmp_path, monkeypatch):
    """One round, in which `a` goes while the store is asked. Returns the calls that follow."""
    calls, content = [], Content(digest(b"1"))

    def below(path, **_):
        (tmp_path / "a").unlink()
        return [{"key": "shared/a", "hash": content.hash, "executable": False, "version": 1}]

    monkeypatch.setattr(transfer, "below", below)
    monkeypatch.setattr(rest, "call", lambda method, *_, **__: calls.append(method))
    with local_folder.held(tmp_path, "shared/") as folder:
        for name in "ab":
            (tmp_path / name).write_bytes(b"1")
            folder.remember(name, content, 1)

        def look(meanwhile):
            monkeypatch.setattr(syncing, "time", SimpleNamespace(sleep=lambda _: meanwhile()))
            Watch(syncing.Sync(folder))._run({"a"})
            return calls

        yield look


def test_a_file_that_stays_away_is_deleted(look):
    assert look(lambda: None) == ["DELETE"]


def test_a_file_that_an_editor_puts_back_is_not(look, tmp_path):
    assert look(lambda: (tmp_path / "a").write_bytes(b"2")) == []


def test_nor_is_the_first_file_of_a_folder_that_is_being_removed(look, tmp_path):
    with pytest.raises(Failure, match="Nothing was deleted"):
        look(lambda: shutil.rmtree(tmp_path))
