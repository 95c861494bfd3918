"""`hiclaw get`."""

from typing import Annotated

import typer

from hiclaw.cli import inputs, output, rest, views
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format, Name, NameFlag
from hiclaw.cli.organisation import kinds
from hiclaw.cli.output import Json
from hiclaw.domain.errors import choices

Kind = Annotated[str, typer.Argument(metavar="KIND", help=", ".join(views.COLUMNS))]
Team = Annotated[str | None, typer.Option(help="Only the Workers of this Team.")]


def get(
    kind: Kind, name: Name = None, flag: NameFlag = None, team: Team = None, form: Format = None
) -> None:
    """List resources, tasks, projects, schedules or rooms, or show one."""
    plural, name = kinds.plural(kind, list(views.COLUMNS)), inputs.optional_name(name, flag)
    if team is not None:
        if plural != "workers":
            raise Failure(f"--team selects Workers, not {plural}. Leave it out.")
        require_in_team(name, team)
    if form == "yaml" and plural in kinds.RESOURCES:
        _show_manifests(plural, name, team)
    elif name is None:
        views.show_all(plural, form, team=team)
    else:
        views.show_one(plural, room(name) if plural == "rooms" else rest.get(plural, name), form)


def require_in_team(worker: str | None, team: str) -> None:
    if worker is None:
        rest.get("teams", team)  # a misspelt Team is refused, not shown as empty
    elif rest.get("workers", worker)["team"] != team:
        raise Failure(f"{worker} is not in Team {team}. `hiclaw get workers` shows each one's.")


def room(room_id: str) -> Json:
    rooms: list[Json] = rest.get("rooms")["rooms"]
    for found in rooms:
        if found["id"] == room_id:
            return found
    valid = choices(room_id, (found["id"] for found in rooms))
    raise Failure(f"You are in no room named {room_id!r}. Valid rooms: {valid}.")


def _show_manifests(plural: str, name: str | None, team: str | None) -> None:
    from hiclaw.cli import yaml_files

    names = [name]
    if team and not name:
        names = [worker["name"] for worker in rest.get(plural, team=team)[plural]]
    items = [item for one in names for item in rest.get("manifests", plural, name=one)["items"]]
    if items:
        output.say(yaml_files.dumped(items))
    else:
        output.remark(f"No {plural} with a manifest of their own.")
