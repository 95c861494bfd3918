"""The flags that say whom a shared folder or a knowledge folder is for."""

from typing import Annotated

import typer

from hiclaw.cli import inputs
from hiclaw.cli.inputs import given
from hiclaw.cli.output import Json

Agents = Annotated[list[str] | None, typer.Option("--agent", help="An agent. Repeatable.")]
Teams = Annotated[list[str] | None, typer.Option("--team", help="A Team. Repeatable.")]
People = Annotated[list[str] | None, typer.Option("--person", help="Beside the admin. Repeatable.")]


def named(agents: Agents, teams: Teams, people: People) -> Json:
    return given(
        agents=inputs.split(agents), teams=inputs.split(teams), people=inputs.split(people)
    )
