"""What the command line sends of a folder, and what it offers for a room."""

import io
import os
import zipfile

import pytest
import typer

from hiclaw.cli import completing, rest
from hiclaw.cli.main import app
from hiclaw.cli.organisation import skills
from hiclaw.cli.work import task_files


def as_inputs(folder):
    return sorted(name.removeprefix(f"{folder.name}/") for name in task_files._by_name([folder]))


def as_a_skill(folder):
    return sorted(zipfile.ZipFile(io.BytesIO(skills._archive(str(folder)))).namelist())


@pytest.mark.parametrize("sent", [as_inputs, as_a_skill])
def test_a_folder_goes_without_local_state_and_what_is_left_out_is_named(sent, tmp_path, capsys):
    for name in ("a.md", "in/b.md", ".hiclaw-sync/state.db", ".git/config", "in/node_modules/x"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("x")
    (tmp_path / "linked").symlink_to("in")
    os.mkfifo(tmp_path / "pipe")
    assert sent(tmp_path) == ["a.md", "in/b.md"]
    warnings = capsys.readouterr().err
    assert "linked is a link" in warnings and "pipe is a link or a special file" in warnings


def test_a_room_is_completed(monkeypatch):
    monkeypatch.setattr(rest, "call", lambda _, path, **__: {path[0]: [{"id": path[0]}]})
    offered = completing.candidates(typer.main.get_command(app), ["chat", "--room", ""])
    assert list(offered) == ["rooms"]
