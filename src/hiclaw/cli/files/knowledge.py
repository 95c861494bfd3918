"""`hiclaw knowledge`."""

from typing import Annotated

import typer

from hiclaw.cli import output, rest
from hiclaw.cli.files import audience
from hiclaw.cli.files.audience import Agents, People, Teams
from hiclaw.cli.inputs import Format

knowledge = typer.Typer(help="Search the knowledge folders, and limit who reads them.")

Folder = Annotated[str, typer.Argument(help="A folder in shared/knowledge/.")]


@knowledge.command()
def search(
    words: list[str],
    folder: Annotated[str | None, typer.Option(help="Only in this folder.")] = None,
    limit: Annotated[int, typer.Option(help="At most this many passages.")] = 8,
    form: Format = None,
) -> None:
    """Find passages in text, PDF and Office files."""
    found = rest.get("knowledge", "search", query=" ".join(words), folder=folder, limit=limit)
    if output.as_data(form, found):
        return
    for hit in found["results"]:
        output.say(output.labelled(f"{hit['key']} {hit['place']}".strip() + ": ", hit["text"]))
    for file in found["unread"]:
        output.warn(f"{file['key']} was not searched in full: {file['problem']}")
    if found["pending"]:
        output.warn(f"{found['pending']} files are still being read")
    if not found["results"]:
        output.remark("Nothing found.")


def _limit_path(folder: str) -> tuple[str, ...]:
    return ("knowledge", "limits", *folder.strip("/").split("/"))


@knowledge.command()
def limit(
    folder: Folder, teams: Teams = None, people: People = None, agents: Agents = None
) -> None:
    """Close a folder to all but those named and the admin. This replaces an earlier limit."""
    found = rest.put(*_limit_path(folder), body=audience.named(agents, teams, people))
    output.say(f"{found['folder']} limited")
    if found["empty"]:
        output.warn("it has no files yet; check the spelling, which is case-sensitive")


@knowledge.command("open")
def lift(folder: Folder) -> None:
    """Remove a folder's limit."""
    rest.delete(*_limit_path(folder))
    output.say(f"{folder} opened")


@knowledge.command()
def limits(form: Format = None) -> None:
    """List the folders that are limited."""
    nothing = "Every knowledge folder is open to everyone."
    columns = ("folder", "teams", "people", "agents")
    output.show_list(form, rest.get("knowledge", "limits"), "limits", columns, nothing)
