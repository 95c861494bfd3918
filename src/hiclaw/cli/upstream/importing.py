"""`hiclaw import`."""

import os
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from hiclaw.cli import inputs, output, rest
from hiclaw.cli.output import Json
from hiclaw.cli.upstream import organisation, placing, work
from hiclaw.cli.upstream.tree import MANAGER, Tree
from hiclaw.domain import keys
from hiclaw.domain.errors import Invalid
from hiclaw.domain.imports import AT_ONCE, OldFile, OldResource

T = TypeVar("T")
MOST_NAMED = 8
MAX_INLINE_BYTES = 128 << 10
_NEVER_CARRIED = (
    "Upstream's homeserver and gateway are not read: chat history, passwords, providers, MCP "
    "servers and published services stay there."
)


def import_(
    storage: Annotated[Path, typer.Argument(help="A copy of upstream's bucket.")],
    workspace: Annotated[
        Path | None, typer.Option(help="The Manager's home, with its registries and state.json.")
    ] = None,
    env_file: Annotated[
        str | None, typer.Option(help="hiclaw-manager.env, whose secrets are then kept out too.")
    ] = None,
    runtime: Annotated[
        str | None, typer.Option(help="Give every Worker this runtime, such as native.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only report.")] = False,
    form: inputs.Format = None,
) -> None:
    """Take in an upstream installation's Workers, Teams, people, tasks and files."""
    _send(True)  # before the slow part, so that a missing server or right shows at once
    secrets = inputs.read_bytes(env_file) if env_file else b""
    tree = Tree(storage.expanduser(), workspace and workspace.expanduser(), secrets)
    outcomes = _carry(tree, runtime, dry_run)
    for outcome in outcomes:
        if outcome["action"] == "refused":
            tree.leave(f"{outcome['kind']} {outcome['name']}", outcome["notes"][0])
    report = {
        "dryRun": dry_run,
        "items": [outcome for outcome in outcomes if outcome["action"] != "refused"],
        "secretsRemovedFrom": sorted(tree.changed),
        "notCarried": [{"why": why, "names": list(names)} for why, names in tree.left.items()],
    }
    if not output.as_data(form, report):
        _show(report)


def _carry(tree: Tree, runtime: str | None, dry_run: bool) -> list[Json]:
    resources, homes, leaders = [], {}, {}
    for (kind, name), spec in organisation.read(tree, runtime).items():
        try:
            resources.append(OldResource.parse({"kind": kind, "name": name, "spec": spec}).given())
        except Invalid as error:
            tree.leave(f"{kind} {name}", str(error))
            continue
        if kind == "Worker":
            homes[name] = organisation.home(name, spec)
        for member in spec.get("workerMembers", ()):
            if member.get("role") == "team_leader":
                leaders[name] = member["name"]
    if f"{MANAGER}state.json" not in tree.paths:
        tree.leave("state.json", "It was not found. Name the Manager's home with --workspace.")
    found = work.read(tree, homes, leaders)
    for task in found.tasks:
        is_known = task.assignee in homes or f"agents/{task.assignee}/" in homes.values()
        if task.state == "open" and not is_known:
            tree.leave(f"{task.assignee}, who had {task.id}", "No such Worker: reassign the task.")
    schedules = [schedule.given() for schedule in found.schedules]
    outcomes = _send(dry_run, resources=resources, schedules=schedules)
    if not dry_run:  # now, as a failure further on would lose them
        for outcome in outcomes:
            if password := outcome.get("password"):
                output.remark(f"Password of {outcome['name']}, shown only now: {password}")
    # Files go before tasks, since a done task's hand-in is what its folder holds.
    placed = placing.targets(tree, set(homes.values()), found.folders)
    for batch in _batches(list(placed.items())):
        outcomes += _send_files(tree, dict(batch), dry_run)
    for projects in _batches(found.projects):
        outcomes += _send(dry_run, projects=[project.given() for project in projects])
    for tasks in _batches(found.tasks):
        outcomes += _send(dry_run, tasks=[task.given() for task in tasks])
    return outcomes


def _batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + AT_ONCE] for start in range(0, len(items), AT_ONCE))


def _send(dry_run: bool, **items: Sequence[object]) -> list[Json]:
    return list(rest.call("POST", ["imports"], {"dryRun": dry_run, **items})["outcomes"])


def _send_files(tree: Tree, sources: dict[str, str], dry_run: bool) -> list[Json]:
    files = []
    for key, source in sources.items():
        try:
            keys.checked(key)
        except Invalid as error:
            tree.leave(source, str(error))
            continue
        if body := tree.body(source):
            # A bucket keeps no modes, so a script is known by its first line.
            is_script = isinstance(body[1], bytes) and body[1].startswith(b"#!")
            runs = is_script or os.access(tree.paths[source], os.X_OK)
            files.append(OldFile(key=key, hash=body[0], executable=runs).given())
    outcomes = _send(True, files=files)
    wanted = [sources[outcome["name"]] for outcome in outcomes if outcome["action"] == "created"]
    if dry_run or not wanted:
        return outcomes
    small = []
    for source in wanted:
        _, content = tree.body(source) or ("", b"")
        if isinstance(content, bytes) and len(content) <= MAX_INLINE_BYTES:
            small.append(b64encode(content).decode())
        else:
            with BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
                rest.call("POST", ["imports", "bodies"], file, timeout=3600)
    return _send(False, files=files, bodies=small)


def _show(report: Json) -> None:
    counts = Counter((item["kind"], item["action"]) for item in report["items"])
    output.table(
        ["KIND", "WOULD IMPORT" if report["dryRun"] else "IMPORTED", "ALREADY HERE"],
        [
            [kind, counts[kind, "created"], counts[kind, "present"]]
            for kind in ("Worker", "Team", "Human", "project", "task", "schedule", "file")
        ],
    )
    for item in report["items"]:
        for note in item.get("notes", ()):
            output.say(f"{item['kind']} {item['name']}: {output.one_line(note)}")
    if report["secretsRemovedFrom"]:
        output.say(f"\nSecrets were taken out of:\n{_some(report['secretsRemovedFrom'])}")
    output.say(f"\nNot carried:\n  {_NEVER_CARRIED}")
    for left in report["notCarried"]:
        output.say(f"  {output.one_line(left['why'])}\n{_some(left['names'])}")
    output.say(
        "\nThis was a dry run: nothing has changed."
        if report["dryRun"]
        else "\nNothing has started. Use `hiclaw task resume`, `hiclaw project resume` (or "
        "`confirm`) and `hiclaw schedule enable` for what should go on."
    )


def _some(names: list[str]) -> str:
    lines = [output.one_line(name) for name in names[:MOST_NAMED]]
    if more := len(names[MOST_NAMED:]):
        lines.append(f"and {more:,} more, which `-o json` lists")
    return "\n".join(f"    {line}" for line in lines)
