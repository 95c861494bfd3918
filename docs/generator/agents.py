"""Agents' tools and built-in skills, and the commands of a chat."""

import pkgutil
import re
from collections.abc import Iterator
from importlib import import_module

from docs.generator.markdown import code, prose, table
from hiclaw.agents import tools as package
from hiclaw.agents.tools.catalogue import BY_SKILL
from hiclaw.agents.tools.tool import Tool
from hiclaw.operations.library import builtin_skills
from hiclaw.operations.messaging.commands import COMMANDS, HELP

_ROLES = ("manager", "leader", "worker")


def tools() -> Iterator[str]:
    found = {
        tool.name: tool
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for tool in vars(import_module(module.name)).values()
        if isinstance(tool, Tool)
    }
    rows = [(code(n), _arguments(t), prose(t.description)) for n, t in sorted(found.items())]
    yield table(("Tool", "Arguments", "What the model is told"), rows)


def _arguments(tool: Tool) -> str:
    required = tool.schema.get("required", ())
    names = tool.schema.get("properties", ())
    return ", ".join(f"**{code(name)}**" if name in required else code(name) for name in names)


def skills() -> Iterator[str]:
    held = {role: builtin_skills.of_role(role) for role in _ROLES}
    rows = []
    for name, skill in {
        name: skill for own in held.values() for name, skill in own.items()
    }.items():
        who = ", ".join(role.title() for role in _ROLES if name in held[role])
        who += ", if `skills` names it" if skill.assign_when else ""
        rows.append((code(name), who, code(*(tool.name for tool in BY_SKILL.get(name, ())))))
    yield table(("Skill", "Who has it", "Tools that it brings"), rows)
    retired = [(code(name), f"It {prose(now)}") for name, now in builtin_skills.RETIRED.items()]
    yield "These names of upstream's are valid in `skills`, and add a note to the status."
    yield table(("Name", "Now"), retired)


def chat_commands() -> Iterator[str]:
    yield str(HELP)
    others = [f"/{name}" for name in COMMANDS if not re.search(rf"`/{name}\b", HELP)]
    yield f"Also taken: {code(*others)}."
