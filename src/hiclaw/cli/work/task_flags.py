"""The flags that describe a task, which `task` and `schedule` share."""

from typing import Annotated

import typer

from hiclaw.cli import inputs
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import given
from hiclaw.cli.output import Json

Title = Annotated[str | None, typer.Option(help="One line.")]
Spec = Annotated[str | None, typer.Option(help="What is wanted, in Markdown.")]
SpecFile = Annotated[str | None, typer.Option(metavar="FILE", help="--spec from a file, or -.")]
Assignee = Annotated[str | None, typer.Option("--assignee", "--to", help="A Worker or a Team.")]
Checks = Annotated[
    list[str] | None, typer.Option("--check", help="A command that must succeed. Repeatable.")
]
Deliverables = Annotated[
    list[str] | None,
    typer.Option("--deliverable", help="A path that must be handed in. Repeatable."),
]
Setup = Annotated[str | None, typer.Option(help="A command to run before the checks.")]
Repo = Annotated[str | None, typer.Option(help="The repository that it changes.")]
Shares = Annotated[
    list[str] | None,
    typer.Option("--share", metavar="NAME[/PART]", help="A host folder to copy in. Repeatable."),
]
Reviewer = Annotated[str | None, typer.Option(help="An agent or person who must approve it.")]
Tokens = Annotated[int | None, typer.Option(help="The budget in tokens, subtasks included.")]
Usd = Annotated[float | None, typer.Option(help="The budget in dollars, subtasks included.")]
Priority = Annotated[int | None, typer.Option(help="Higher goes first (default 0).")]


def fields(ctx: typer.Context) -> Json:
    """The request fields for whichever of these flags the command has and was given."""
    flags = ctx.params
    plain = ("title", "assignee", "repo", "setup", "reviewer", "priority")
    # An empty value gives an empty list, which is how a change removes them all.
    lists = {
        name: [item for item in flags[name] if item]
        for name in ("checks", "deliverables")
        if flags[name]
    }
    return lists | given(
        **{name: flags.get(name) for name in plain},
        spec=inputs.text_or_file("spec", flags["spec"], flags["spec_file"]),
        shares=list(flags.get("shares") or ()) or None,
        dependsOn=inputs.split(flags.get("depends_on")),
        budget=given(tokens=flags["tokens"], usd=flags["usd"]) or None,
    )


def new_task(ctx: typer.Context) -> Json:
    task = fields(ctx)
    needed = {"title": "--title", "spec": "--spec or --spec-file", "assignee": "--to"}
    if missing := [flag for name, flag in needed.items() if name not in task]:
        raise Failure(f"A task needs {', '.join(missing)}.")
    return task
