"""`hiclaw apply`, `create`, `update` and `delete`."""

import base64
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from hiclaw.cli import inputs, output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import NameFlag
from hiclaw.cli.organisation import kinds, package_files, resource_flags

_MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")

apply = typer.Typer()
apply.command()(resource_flags.worker)

create = typer.Typer(help="Create a Worker, Team, Human or Manager.")
update = typer.Typer(help="Change a Worker, Team, Human or Manager. Other fields stay as they are.")
for _group, _team in ((create, resource_flags.new_team), (update, resource_flags.changed_team)):
    _group.command()(resource_flags.worker)
    _group.command("team")(_team)
    _group.command()(resource_flags.human)
    _group.command()(resource_flags.manager)


@apply.callback(invoke_without_command=True)
def apply_files(
    ctx: typer.Context,
    sources: Annotated[
        list[str] | None,
        typer.Option("--file", "--filename", "-f", help="A file, a folder, or - for stdin."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Change nothing.")] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete what was applied before and is not named now.")
    ] = False,
) -> None:
    """Create or update resources from manifests: all of them, or none."""
    if ctx.invoked_subcommand:
        if sources or dry_run or prune:
            raise Failure("-f, --dry-run and --prune are for manifests, not for `apply worker`.")
        return
    if not sources:
        raise Failure("Name the manifests with -f FILE, -f FOLDER or -f -.")
    files = [
        {
            "name": "stdin" if name == "-" else name,
            "content": base64.b64encode(
                package_files.with_uploads(name, inputs.read_bytes(name), dry_run)
            ).decode(),
        }
        for name in dict.fromkeys(_manifest_files(sources))
    ]
    body = {"files": files, "dryRun": dry_run, "prune": prune}
    for result in rest.post("apply", body=body)["results"]:
        label = f"{result['kind'].lower()}/{result['name']}"
        output.say(f"{label} {result['action']}{' (dry run)' if dry_run else ''}")
        for note in result["notes"]:
            output.warn(f"{label}: {note}")
        resource_flags.show_password(result)


def _manifest_files(sources: list[str]) -> Iterator[str]:
    for source in sources:
        folder = Path(source).expanduser()
        if source in ("-", "") or not folder.is_dir():
            yield source
            continue
        found = [
            str(path)
            for path in sorted(folder.iterdir())
            if path.suffix.lower() in _MANIFEST_SUFFIXES and not path.name.startswith(".")
        ]
        if not found:
            raise Failure(f"{source} holds no .yaml, .yml or .json file. Subfolders are not read.")
        yield from found


def delete(
    kind: Annotated[str, typer.Argument(metavar="KIND", help="worker, team, human or manager")],
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME...")] = None,
    flag: NameFlag = None,
) -> None:
    """Delete resources. Their open tasks go back to whoever asked for them."""
    plural = kinds.plural(kind, (*kinds.RESOURCES, "schedules"))
    for name in [inputs.required_name(name, flag) for name in names or [flag or ""]]:
        rest.delete(plural, name)
        output.say(f"{plural.removesuffix('s')}/{name} deleted")
