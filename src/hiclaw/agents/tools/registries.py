"""Finding skills in the registry, installing them, and sharing one's own."""

from typing import Annotated

from pydantic import Field

from hiclaw.agents.tools.tool import Arguments, RemoteTool, Tool
from hiclaw.agents.workspace import Surroundings
from hiclaw.domain.fields import Line, Title
from hiclaw.domain.records import Json
from hiclaw.gateway.gateway import Caller
from hiclaw.operations.library.skill_installs import EVERYONE
from hiclaw.registries.installer import Installer

MOST_SHOWN = 15


class Find(Arguments):
    words: Title


class Install(Arguments):
    source: Annotated[Title, Field(description="As find_skills gave it.")]
    scope: Annotated[
        Line, Field(description="agent:NAME, team:NAME, runtime:NAME or everyone. Default: you.")
    ] = ""


class Promote(Arguments):
    name: Title
    scope: Annotated[Title, Field(description="team:NAME, runtime:NAME or everyone.")] = EVERYONE
    agent: Annotated[Line, Field(description="Whose skill it is. Default: yours.")] = ""


@RemoteTool
async def find_skills(surroundings: Surroundings, caller: Caller, args: Find) -> str:
    """Search the skill registry. The words leave this system, so put nothing private in them."""
    found = await _installer(surroundings, caller).search(args.words)
    lines = [
        f"- {listed.reference}"
        + (f" ({listed.installs} installs)" if listed.installs else "")
        + (f": {listed.description}" if listed.description else "")
        for listed in found[:MOST_SHOWN]
    ]
    return "\n".join(lines) or "The registry has no such skill. Try fewer or other words."


@RemoteTool
async def install_skill(surroundings: Surroundings, caller: Caller, args: Install) -> str:
    """Install or update a skill from the registry. It is vetted, and may need approval."""
    scope = args.scope or f"agent:{caller.actor.name}"
    return _told(await _installer(surroundings, caller).install(scope, args.source))


@RemoteTool
async def promote_skill(surroundings: Surroundings, caller: Caller, args: Promote) -> str:
    """Offer a skill from an agent's own skills/ folder to others. A person must approve."""
    installer = _installer(surroundings, caller)
    return _told(await installer.promote(args.agent or caller.actor.name, args.name, args.scope))


def _installer(surroundings: Surroundings, caller: Caller) -> Installer:
    return Installer(surroundings.ledger, caller.actor, caller.lease)


def _told(outcome: Json) -> str:
    return f"The skill {outcome['name']} is {outcome['state']} for {outcome['scope']}."


TOOLS: list[Tool] = [find_skills, install_skill, promote_skill]
