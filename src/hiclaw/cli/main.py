"""The hiclaw command. It imports no server code until `up` or `demo`."""

import io
import os
import re
import sys
from importlib import import_module
from keyword import iskeyword
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from hiclaw.cli import output, watching
from hiclaw.cli.failures import Failure
from hiclaw.domain.errors import CannotStart, Refusal

_SERVING = ("up", "demo")
_COMMANDS_BY_MODULE = {
    "server.serving": _SERVING,
    "server.setup": ("setup",),
    "server.doctor": ("doctor",),
    "chat.command": ("chat",),
    "organisation.getting": ("get",),
    "organisation.resources": ("apply", "create", "update", "delete"),
    "organisation.workers": ("worker",),
    "work.tasks": ("task",),
    "work.projects": ("project",),
    "work.repos": ("repo",),
    "work.schedules": ("schedule",),
    "work.decisions": ("approvals", "approve", "deny", "answer"),
    "server.system": ("status", "version", "pause", "resume", "yolo", "audit"),
    "organisation.people": ("login", "human"),
    "gateway.keys": ("key",),
    "organisation.notifications": ("notify", "me"),
    "gateway.providers": ("provider", "model"),
    "gateway.spending": ("usage", "budget"),
    "server.matrix": ("matrix",),
    "gateway.mcp": ("mcp",),
    "gateway.egress": ("egress",),
    "work.services": ("service",),
    "server.runtimes": ("runtime",),
    "organisation.skills": ("skill",),
    "organisation.packages": ("export", "template"),
    "files.fs": ("fs",),
    "files.shares": ("share",),
    "files.knowledge": ("knowledge",),
    "gateway.package_cache": ("cache",),
    "organisation.memory": ("memory",),
    "server.store": ("store",),
    "completing": ("completion",),
    "server.backups": ("backup", "restore"),
    "upstream.importing": ("import",),
    "evaluation.command": ("eval",),
}
_MODULE_OF = {name: module for module, names in _COMMANDS_BY_MODULE.items() for name in names}
# The headings of the help, by the package that holds a command. The first takes the rest.
_SERVER = "The server"
_HEADINGS = {
    "server": _SERVER,
    "chat": "Work",
    "work": "Work",
    "organisation": "Agents and people",
    "gateway": "Models, money and connections",
    "files": "Files",
}
SECTIONS = {
    heading: [
        n for n, m in _MODULE_OF.items() if _HEADINGS.get(m.split(".")[0], _SERVER) == heading
    ]
    for heading in _HEADINGS.values()
}

# What people try first, since other programs have it.
_ELSEWHERE = {
    "start": "`hiclaw up` starts the server.",
    "stop": "Ctrl-C stops the server. `hiclaw pause` halts all agents and leaves it running.",
    "logs": "The server logs to its standard error. See also `hiclaw task log` and `hiclaw audit`.",
    "worker list": "`hiclaw get workers` lists them.",
    "worker create": "`hiclaw create worker NAME` hires one.",
    "human list": "`hiclaw get humans` lists them.",
    "human create": "`hiclaw create human NAME` adds one.",
    "team": "See `hiclaw get teams` and `hiclaw create team`.",
}
_SYNONYMS = (("list", "ls"), ("get", "show"), ("remove", "delete", "rm"))


def _summary(command: Any) -> str:
    """Its whole first sentence, which typer would cut at the line's end."""
    return str(command.get_short_help_str(limit=200))


class _Group(TyperGroup):
    """Nobody need remember which of two words a group happens to use."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _summary(c)) for name, c in self.commands.items()])

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        alike = next((words for words in _SYNONYMS if cmd_name in words), ())
        return next((self.commands[n] for n in (cmd_name, *alike) if n in self.commands), None)


class _LazyGroup(TyperGroup):
    """Builds only the command that was asked for; building them all would slow each one."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(_MODULE_OF)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self.commands:
            # An unknown name loads them all, so that the nearest can be suggested.
            for name in [cmd_name] if cmd_name in _MODULE_OF else _MODULE_OF:
                self._load(name)
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name, _summary(self.get_command(ctx, name))) for name in names]
                )

    def _load(self, name: str) -> None:
        module = import_module(f"hiclaw.cli.{_MODULE_OF[name]}")
        found = getattr(module, f"{name}_" if iskeyword(name) else name)
        holder = typer.Typer(rich_markup_mode=None)
        if isinstance(found, typer.Typer):
            for command in found.registered_commands:
                if action := command.callback:
                    command.callback = watching.offered(command.name or action.__name__, action)
            holder.add_typer(found, name=name, no_args_is_help=True, cls=_Group)
        else:
            holder.command(name)(watching.offered(name, found))
        self.commands[name] = typer.main.get_group(holder).commands[name]

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (Failure, typer.TyperException, typer.Exit, typer.Abort, BrokenPipeError):
            raise
        except (CannotStart, Refusal) as error:
            raise Failure(str(error)) from None
        except Exception as error:
            if ctx.invoked_subcommand in _SERVING or os.environ.get("HICLAW_DEBUG"):
                raise
            if isinstance(error, OSError) and error.filename:
                raise Failure(f"Cannot use {error.filename}: {error.strerror}.") from None
            raise Failure(f"Unexpected {error!r}. HICLAW_DEBUG=1 shows where.") from None


app = typer.Typer(
    cls=_LazyGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        output.say(f"hiclaw {metadata.version('hiclaw')}")
        raise typer.Exit


@app.callback()
def _global_options(
    data_dir: Annotated[
        Path | None, typer.Option(help="The server's data folder [HICLAW_DATA_DIR].")
    ] = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show this command's version.")
    ] = False,
) -> None:
    """Run a team of AI agents. `hiclaw up` starts the server; the other commands talk to it."""
    if data_dir:
        os.environ["HICLAW_DATA_DIR"] = str(data_dir)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # What a program reads, such as JSON, is UTF-8 in every locale.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    if sys.argv[1:2] == ["__complete"]:
        from hiclaw.cli import completing

        sys.exit(completing.answer(typer.main.get_command(app), sys.argv[2:]))
    words = sys.argv[1:]
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    try:
        sys.exit(app(words, prog_name="hiclaw", standalone_mode=False))
    except Failure as failure:
        output.error(str(failure))
        sys.exit(failure.exit_code)
    except typer.TyperException as misuse:
        _explain(misuse)
    except typer.Abort:
        output.error("Stopped without an answer.")
    sys.exit(1)


def _elsewhere(problem: str, context: Any) -> str | None:
    unknown = re.match(r"No such command '(\w+)'", problem)
    return unknown and _ELSEWHERE.get(" ".join([*context.command_path.split()[1:], unknown[1]]))


def _explain(misuse: typer.TyperException) -> None:
    problem, context = misuse.format_message(), getattr(misuse, "ctx", None)
    if problem.startswith("Usage:"):  # a group without a command shows its help
        output.say(problem)
    elif getattr(misuse, "option_name", None) == "--data-dir":
        output.error("--data-dir goes before the command: `hiclaw --data-dir DIR ...`.")
    elif where := _elsewhere(problem, context):
        output.error(f"{problem.partition('. ')[0].rstrip('.')}. {where}")
    else:
        command = context.command_path if context else "hiclaw"
        output.error(f"{output.one_line(problem)} (see `{command} --help`)")
