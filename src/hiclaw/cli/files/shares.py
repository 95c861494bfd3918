"""`hiclaw share`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hiclaw.cli import output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.files import audience
from hiclaw.cli.files.audience import Agents, People, Teams
from hiclaw.cli.inputs import Format, TaskId, given

share = typer.Typer(help="Let named agents take copies of folders on the server's machine.")

Deleted = Annotated[
    list[str] | None, typer.Option("--delete", help="A path to delete as well. Repeatable.")
]


@share.command()
def add(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    agents: Agents = None,
    teams: Teams = None,
    people: People = None,
    name: Annotated[str | None, typer.Option(help="By default the folder's.")] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(help="A pattern as in .gitignore. Repeatable.")
    ] = None,
    form: Format = None,
) -> None:
    """Share a folder. Adding it again replaces whom it is for."""
    if not agents and not teams:
        raise Failure("Say who may take copies, with --agent NAME or --team NAME.")
    body = given(path=str(folder.expanduser().absolute()), name=name, exclude=exclude or None)
    added = rest.post("shares", body=body | audience.named(agents, teams, people))
    if not output.as_data(form, added):
        output.say(f"share/{added['name']} added ({added['path']})")


@share.command("list")
def list_shares(form: Format = None) -> None:
    """List the shared folders."""
    nothing = "Nothing is shared. Use `hiclaw share add DIR --agent NAME`."
    columns = ("name", "path", "agents", "teams", "people")
    output.show_list(form, rest.get("shares"), "shares", columns, nothing)


@share.command()
def remove(name: str) -> None:
    """Stop sharing a folder. Its files stay as they are."""
    rest.delete("shares", name)
    output.say(f"share/{name} removed")


@share.command()
def diff(
    name: Annotated[str, typer.Argument(metavar="NAME|APPROVAL")],
    task_id: Annotated[str | None, typer.Argument(metavar="TASK")] = None,
    delete: Deleted = None,
    form: Format = None,
) -> None:
    """Show what a task, or an approval, would write to a shared folder."""
    if task_id:
        found = rest.get("shares", name, "diff", task=task_id, delete=delete)
    elif name.startswith("ap-"):
        found = rest.get("approvals", name, "diff")
    else:
        raise Failure(f"Name the task too: `hiclaw share diff {name} TASK`.")
    if not output.as_data(form, found):
        output.say(found["diff"].removesuffix("\n") or "Nothing differs.")


@share.command()
def apply(
    name: str,
    task_id: TaskId,
    delete: Deleted = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Show a task's diff, and write it to the shared folder if you agree."""
    found = rest.get("shares", name, "diff", task=task_id, delete=delete)
    output.say(found["diff"].removesuffix("\n") or "Nothing differs.")
    if not found["changes"]:
        return
    if not yes and not (sys.stdin.isatty() and typer.confirm(f"Write this to {name}?")):
        raise Failure("Nothing was written. Answer yes at a terminal, or add --yes.")
    body = given(task=task_id, delete=delete, digest=found["digest"])
    written = rest.post("shares", name, "write-back", body=body)
    output.say(f"share/{name} written (files: {len(written['changes'])})")
