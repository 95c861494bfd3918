"""What holds for every command."""

import plistlib
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from docs.generator.commands import ROOT, walk
from hiclaw.cli import completing, rest, watching
from hiclaw.cli.failures import Unreachable
from hiclaw.cli.main import app
from hiclaw.cli.server import units


def test_every_command_keeps_the_conventions():
    faults, commands = [], list(walk(ROOT))[1:]
    for path, command in commands:
        options = [p for p in command.params if p.param_type_name == "option"]
        flags = {flag: option for option in options for flag in option.opts}
        shows = path[-1] in watching.SHOWING and path != ("fs", "get")
        wanted = {
            "help that is a sentence": re.fullmatch(r"(?s)[A-Z].*[.?]", command.help or ""),
            "help for each option": all(option.help for option in options),
            "distinct flags": len(flags) == sum(len(option.opts) for option in options),
            "-o": not shows or "-o" in flags or path[-1] == "logs",
            "--watch": not shows or "--watch" in flags,
        }
        if forms := next((option for option in options if option.name == "form"), None):
            wanted["each form"] = {"json", "yaml"} <= set(forms.type_descriptor.choices)
        faults += [f"{' '.join(path)} lacks {what}" for what, has in wanted.items() if not has]
    assert len(commands) > 150
    assert not faults


def test_the_help_lists_every_command_with_its_whole_first_sentence():
    shown = CliRunner().invoke(app, ["--help"]).stdout
    assert set(re.findall(r"(?m)^  (\w+) ", shown)) >= set(ROOT.list_commands(None))
    assert "..." not in shown.partition("\n")[2]
    assert re.fullmatch(r"hiclaw \d\S+\n", CliRunner().invoke(app, ["--version"]).stdout)


@pytest.fixture
def answers(monkeypatch):
    pages = {
        "workers": [{"name": "ada"}, {"name": "bob"}, {"name": "a$(x)"}],
        "tasks": [{"id": "task-1", "title": "Fix it"}],
    }
    monkeypatch.setattr(rest, "call", lambda _, path, **__: {"total": 1, "all": pages[path[0]]})


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("doc", "doctor"),
        ("task ca", "cancel"),
        ("task cancel ", "task-1"),
        ("task cancel task-1 ", ""),
        ("task create --title x --to a", "ada"),
        ("task reassign task-1 ", "ada bob"),
        ("worker wake ", "ada bob"),
        ("create worker ", ""),
        ("get wo", "workers"),
        ("get -o json wk b", "bob"),
        ("delete workers ada ", "ada bob"),
        ("status -o ", "table json yaml"),
        ("status --w", "--watch"),
        ("project get ", ""),
        ("nonsense ", ""),
    ],
)
def test_completion(answers, line, offered):
    assert list(completing.candidates(ROOT, line.split(" "))) == offered.split()


def watched(monkeypatch, arguments, replies):
    def call(*_, **__):
        if isinstance(reply := replies.pop(0) if replies else KeyboardInterrupt(), BaseException):
            raise reply
        return reply

    monkeypatch.setattr(rest, "call", call)
    monkeypatch.setattr(watching, "POLL_SECONDS", 0)
    return CliRunner().invoke(app, arguments)


def test_a_watch_prints_changes_and_sits_out_a_restart(monkeypatch):
    replies = [{"open": 1}, {"open": 1}, Unreachable(), Unreachable(), {"open": 2}]
    result = watched(monkeypatch, ["status", "-w", "-o", "yaml"], replies)
    assert result.stdout.split() == ["open:", "1", "---", "open:", "2"]
    assert result.stderr.count("does not answer") == 1
    assert result.exit_code == 130


def test_a_watched_audit_log_misses_nothing_of_a_burst(monkeypatch):
    event = dict.fromkeys(("at", "actor", "person", "type", "subject", "room"), "x") | {"data": {}}
    pages = [{"events": [event | {"id": n}, event | {"id": n + 1}]} for n in (1, 4, 2, 4)]
    result = watched(monkeypatch, ["audit", "-w", "--limit", "2"], pages)
    assert [line.split()[0] for line in result.stdout.splitlines()] == list("12345")


def test_a_group_takes_either_word():
    repo, schedule = (ROOT.get_command(None, name) for name in ("repo", "schedule"))
    assert repo.get_command(None, "get").name == "show"
    assert schedule.get_command(None, "remove").name == "delete"


def test_launchd_gets_the_command_word_for_word():
    program = units.Program(["/a b/python", "<up>"], {"PATH": "/bin"}, Path("/data"), 20)
    job = plistlib.loads(units.launchd(program, None).encode())
    assert job["ProgramArguments"] == program.command
    assert (job["RunAtLoad"], job["ExitTimeOut"]) == (True, 50)
