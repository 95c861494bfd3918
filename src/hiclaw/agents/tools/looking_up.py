"""The tool with which a coordinator looks at the organisation."""

import json
from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field

from hiclaw.agents.tools.tool import Arguments, LedgerTool
from hiclaw.domain import text
from hiclaw.domain.access import Actor
from hiclaw.domain.fields import Line
from hiclaw.domain.records import Json, Kind
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.authority.administration import as_admin
from hiclaw.operations.library import skills
from hiclaw.operations.mcp import mcp_servers
from hiclaw.operations.messaging import rooms
from hiclaw.operations.network import egress, services
from hiclaw.operations.overview import folders
from hiclaw.operations.spending import budget_rules, providers, usage
from hiclaw.operations.spending.usage import UsageQuery
from hiclaw.operations.staff import resource_views
from hiclaw.operations.upkeep import system
from hiclaw.operations.work import projects

MAX_ROWS, MAX_CHARS = 60, 12_000
_BRIEF = ("name", "phase", "team", "model", "description", "permissionLevel", "message")

Topic = Literal[
    "workers",
    "teams",
    "humans",
    "skills",
    "rooms",
    "projects",
    "files",
    "services",
    "mcp",
    "hosts",
    "models",
    "budgets",
    "usage",
    "system",
]
Finder = Callable[[Tx, Actor, str], list[Json]]


class LookUp(Arguments):
    what: Topic
    name: Annotated[Line, Field(description="Only this one, in detail")] = ""


def _resources(kind: Kind) -> Finder:
    def find(tx: Tx, actor: Actor, name: str) -> list[Json]:
        if name:
            return [resource_views.get(tx, actor, kind, name)]
        return _only(resource_views.listing(tx, actor, kind), *_BRIEF)

    return find


def _mcp(tx: Tx, actor: Actor, name: str) -> list[Json]:
    admin = as_admin(actor, "see MCP servers")
    if not name:
        return _only(mcp_servers.listed(tx, admin), "name", "toolCount", "grants")
    server = mcp_servers.get(tx, admin, name)
    return [{"grants": server["grants"], "tools": [tool["name"] for tool in server["tools"]]}]


def _models(tx: Tx, actor: Actor, _: str) -> list[Json]:
    as_admin(actor, "see model providers")
    known = providers.catalogue(tx)
    offered = {
        "default": known.default,
        "providers": [provider.name for provider in known.providers],
        "aliases": [alias.name for alias in known.aliases],
    }
    agents = [
        *resource_views.listing(tx, actor, "Manager"),
        *resource_views.listing(tx, actor, "Worker"),
    ]
    return [offered, *_only(agents, "name", "model")]


def _usage(tx: Tx, actor: Actor, by: str) -> list[Json]:
    # By task, a report would give the titles of private ones.
    viewer = actor if by == "task" else as_admin(actor, "see usage")
    report = usage.report(tx, viewer, UsageQuery.parse({"by": by or "agent"}))
    return [{"sum": report["sum"]}, *report["usage"]]


def _skills(tx: Tx, actor: Actor, name: str) -> list[Json]:
    found = skills.listing(tx, actor, name)
    problems = [{"problem": problem} for problem in found["problems"]]
    return [*problems, *_only(found["skills"], "name", "scope", "description")]


_FINDERS: dict[Topic, Finder] = {
    "workers": _resources("Worker"),
    "teams": _resources("Team"),
    "humans": _resources("Human"),
    "skills": _skills,
    "rooms": lambda tx, actor, _: _only(rooms.listing(tx, actor), "id", "title", "members"),
    "projects": lambda tx, actor, name: (
        [projects.get(tx, actor, name)] if name else projects.listing(tx, actor)
    ),
    "files": lambda tx, actor, name: _only(
        folders.files_page(tx, actor, name or "shared/", False, "", MAX_ROWS + 1)["files"],
        "key",
        "size",
    ),
    "services": lambda tx, actor, name: (
        [services.get(tx, actor, name)] if name else services.listing(tx, actor)
    ),
    "mcp": _mcp,
    "hosts": lambda tx, actor, _: egress.listing(tx, as_admin(actor, "see the rules on hosts")),
    "models": _models,
    "budgets": lambda tx, actor, _: budget_rules.listed(tx, as_admin(actor, "see budgets"))[
        "budgets"
    ],
    "usage": _usage,
    "system": lambda tx, actor, _: [system.status(tx, actor)],
}


@LedgerTool
def look_up(tx: Tx, actor: Actor, args: LookUp) -> str:
    """See how things are set up now."""
    rows = _FINDERS[args.what](tx, actor, args.name)
    lines = [json.dumps(_shown(row), ensure_ascii=False) for row in rows[:MAX_ROWS]]
    lines += ["[and more; `name` narrows it]"] * (len(rows) > MAX_ROWS)
    return text.clipped("\n".join(lines), MAX_CHARS) or "There are none."


def _only(rows: list[Json], *fields: str) -> list[Json]:
    return [{name: row[name] for name in fields if name in row} for row in rows]


def _shown(value: object) -> object:
    """Without what is empty."""
    if isinstance(value, dict):
        return {k: _shown(v) for k, v in value.items() if v not in (None, "", [])}
    return list(map(_shown, value)) if isinstance(value, list) else value
