"""The ready Teams, and hiring from them or from a registry's Worker template."""

import re
from functools import cache
from importlib.resources import files as package_files
from typing import Annotated

import yaml
from pydantic import Field

from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Invalid
from hiclaw.domain.fields import Body, Line, Name
from hiclaw.domain.records import Json
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.staff import resources
from hiclaw.operations.staff.resources import Outcome

_IN_REGISTRY = re.compile(r"(?!packages/)\w[\w.-]*(/(label:)?\w[\w.-]*)?")


class Hire(Body):
    template: Annotated[Line, Field(description="Its name, as listed")]
    name: Annotated[Name, Field(description="For the new Team or Worker")] | None = None
    model: Annotated[Line, Field(description="Only if the person named one")] = ""
    runtime: Annotated[Line, Field(description="Only to override the template's")] = ""


@cache
def _teams() -> dict[str, Json]:
    folder = package_files("hiclaw.builtin").joinpath("teams")
    return {
        file.name.removesuffix(".yaml"): yaml.safe_load(file.read_text(encoding="utf-8"))
        for file in sorted(folder.iterdir(), key=lambda file: file.name)
    }


def ready_teams(query: str = "") -> list[Json]:
    """Those that have any word of the query."""
    words = query.lower().split() or [""]
    teams = [
        {"name": name, "kind": "Team", "source": "built-in", "description": team["description"]}
        | {"members": [member["name"] for member in (team["leader"], *team["workers"])]}
        for name, team in _teams().items()
    ]
    about = "{name} {description} {members}".format_map
    return [team for team in teams if any(word in about(team).lower() for word in words)]


def hire(tx: Tx, actor: Actor, request: Hire) -> Outcome:
    template, chosen = request.template, {"model": request.model, "runtime": request.runtime}
    name = request.name or re.sub("[_.]", "-", template.partition("/")[0].lower())
    if team := _teams().get(template):
        leader, *workers = (
            member | chosen | {"name": f"{name}-{member['name']}"}
            for member in (team["leader"], *team["workers"])
        )
        body = team | {"name": name, "leader": leader, "workers": workers}
        return resources.create(tx, actor, "Team", body)
    if not (tx.settings.nacos_registry_uri and _IN_REGISTRY.fullmatch(template)):
        raise Invalid(
            f"There is no template {template!r}. The ready Teams are {', '.join(_teams())}; "
            "others go by their name in the registry that HICLAW_NACOS_REGISTRY_URI names."
        )
    return resources.create(tx, actor, "Worker", chosen | {"name": name, "package": template})
