"""The command line, from what `--help` shows."""

from collections.abc import Iterator
from typing import Any

import typer

from docs.generator.markdown import code, prose, table
from hiclaw.cli.main import SECTIONS, app

ROOT: Any = typer.main.get_command(app)
# So many commands have these that the page explains each once.
_COMMON = {"form": "[-o]", "watch": "[-w]"}
_AS_NAME = "The same as NAME."
_MANY_SHARED = 5
Explained = dict[str, list[str]]  # the lines of each earlier command's options


def walk(command: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    yield path, command
    for name in command.list_commands(None) if hasattr(command, "list_commands") else ():
        yield from walk(command.get_command(None, name), (*path, name))


def reference() -> Iterator[str]:
    links = {t: ", ".join(f"[`{n}`](#hiclaw-{n})" for n in names) for t, names in SECTIONS.items()}
    yield table(("For", "Commands"), links.items())
    explained: Explained = {}
    for title, names in SECTIONS.items():
        yield f"## {title}"
        for name in names:
            yield from _command(name, explained)


def _command(name: str, explained: Explained) -> Iterator[str]:
    top = ROOT.get_command(None, name)
    yield f"### hiclaw {name}"
    is_group = hasattr(top, "list_commands")
    if is_group and not top.params:
        yield prose(top.help)
    runnable = [(p, c) for p, c in walk(top, (name,)) if c.params or c is not top or not is_group]
    yield "\n".join(line for path, command in runnable for line in _entry(path, command, explained))


def _entry(path: tuple[str, ...], command: Any, explained: Explained) -> Iterator[str]:
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    options = [p for p in command.params if p not in arguments and not p.hidden]
    common = [p for p in options if p.name == "form" or "-w" in p.opts]
    usage = [*path, *map(_placeholder, arguments), *(_COMMON[p.name] for p in common)]
    yield f"- **{code(' '.join(usage))}** {prose(command.help)}"
    for argument in arguments:
        if about := _about(argument):
            yield f"  - {code(_placeholder(argument).strip('[].'))}: {about}"
    own = [option for option in options if option not in common and option.help != _AS_NAME]
    yield from _options(" ".join(path), own, explained)


def _options(command: str, options: list[Any], explained: Explained) -> Iterator[str]:
    """Many that an earlier command has too are only named."""
    lines = {f"  - {_flags(option)}: {_about(option)}": option for option in options}
    alike = max(explained, key=lambda other: len(lines.keys() & explained[other]), default="")
    shared = [line for line in lines if line in explained.get(alike, ())]
    if len(shared) >= _MANY_SHARED:
        yield f"  - As for {code(alike)}: {code(*(lines.pop(line).opts[0] for line in shared))}."
    explained[command] = list(lines)
    yield from lines


def _placeholder(argument: Any) -> str:
    name = (argument.metavar or argument.name).upper().removesuffix("...")
    name = name.strip("[]") if name.startswith("[") else name
    name += "..." if argument.nargs == -1 else ""
    return name if argument.required else f"[{name}]"


def _flags(option: Any) -> str:
    *others, last = (*option.opts, *option.secondary_opts)
    return code(*others, last if option.is_flag else f"{last} {option.metavar or '…'}")


def _about(parameter: Any) -> str:
    notes = [prose(parameter.help or "")]
    if choices := getattr(parameter.type_descriptor, "choices", None):
        notes.append(f"One of {code(*choices)}.")
    default = parameter.default
    if default and not isinstance(default, bool) and "default" not in notes[0]:
        notes.append(f"Default: {code(default)}.")
    if parameter.required and parameter.param_type_name == "option":
        notes.append("Required.")
    return " ".join(filter(None, notes))
