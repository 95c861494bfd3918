"""`hiclaw memory`."""

from typing import Annotated

import typer

from hiclaw.cli import output, rest
from hiclaw.cli.inputs import Format

memory = typer.Typer(help="Read what agents remember.")

Agent = Annotated[str, typer.Option(help="Whose memory.")]
Person = Annotated[
    str | None, typer.Option(help="With this person's private notes, in place of yours.")
]


@memory.command()
def search(
    words: Annotated[list[str], typer.Argument(metavar="WORDS...")],
    agent: Agent = "manager",
    person: Person = None,
    limit: Annotated[int | None, typer.Option(help="At most this many, up to 50.")] = None,
    form: Format = None,
) -> None:
    """Search an agent's notes and task outcomes, best match first."""
    found = rest.get("memory", agent, "search", query=" ".join(words), person=person, limit=limit)
    if output.as_data(form, found):
        return
    for hit in found["results"]:
        place = f"{hit['key']}:{hit['line']}" if hit["line"] else hit["key"]
        output.say(output.labelled(f"{place}\n    ", hit["text"]))
    if not found["results"]:
        output.remark("Nothing found.")


@memory.command()
def notes(
    day: Annotated[str | None, typer.Argument(help="YYYY-MM-DD. Today, if left out.")] = None,
    agent: Agent = "manager",
    person: Person = None,
    form: Format = None,
) -> None:
    """Show one day's notes, with the tasks that ended on it."""
    found = rest.get("memory", agent, "notes", day=day, person=person)
    if output.as_data(form, found):
        return
    parts = {note["key"]: note["text"] for note in found["notes"]}
    if found["outcomes"]:
        parts[f"Tasks that ended: {found['tasks']}"] = "\n".join(found["outcomes"])
    for title, body in parts.items():
        output.say(output.labelled(f"{title}\n    ", body))
    if not parts:
        output.remark(f"{agent} has no notes of {found['day']}.")
