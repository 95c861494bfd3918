"""Every tool against every kind of agent, by the letters of `world.ROLES`."""

import json
import pkgutil
from importlib import import_module

import pytest

from hiclaw.agents import tools
from hiclaw.agents.tools import catalogue
from hiclaw.agents.tools.tool import LedgerTool, RemoteTool, Tool
from hiclaw.domain.errors import NeedsApproval, Refusal
from hiclaw.operations.transcripts import holders
from tests.rights.routes import AGENTS, PERSON
from tests.rights.world import faults_of

pytestmark = pytest.mark.asyncio(loop_scope="package")
WORKERS, COORDINATORS = "WX", "LMm"
WORK = {"to": "tom", "title": "A task", "spec": "Do it."}
DAILY = {"action": "save", "name": "new", "cron": "0 9 * * *"}

# Without arguments, a row says only who has the tool: it acts in the sandbox or through egress.
TOOLS = [
    ("bash read write edit browse read_document prepare_documents", WORKERS),
    ("web_search web_fetch", WORKERS),
    ("review request_revision", ""),  # only within a review
    ("submit", WORKERS, {"summary": "Done."}),
    ("ask", WORKERS, {"question": "Why?"}),
    ("publish", "?WX", {"command": "serve", "port": 8005, "public": True}),
    ("remember", AGENTS, {"note": "Pears."}),
    ("recall search_knowledge", AGENTS, {"query": "pears"}),
    ("edit_self", "LM", {"path": "SOUL.md", "new": "Changed."}),
    ("load_skill", AGENTS, {"name": "find-skills"}),
    ("find_skills", AGENTS, {"words": "pdf"}),
    ("install_skill", "WLM", {"source": "pdf", "scope": "agent:tom"}),
    ("promote_skill", "?WLM", {"name": "own", "agent": "tom"}),
    ("find_tools", "W", {}),
    ("call_tool", "W", {"name": "tools/echo"}),
    ("host_folders", "W" + COORDINATORS, {}),
    ("take_copy", "W", {"path": "site"}),
    ("write_back", "?W", {"name": "site"}),
    ("delegate", "L", WORK),
    ("delegate", "M", WORK | {"to": "alpha"}),
    ("delegate", "Mm", WORK | {"to": "bob"}),
    ("create_project", "M", {"title": "A plan", "tasks": [WORK | {"id": "a", "to": "spare"}]}),
    ("steer_task", "LM", {"id": "$queued", "action": "cancel"}),
    ("steer_task", "M", {"id": "$project", "action": "cancel"}),
    ("steer_task", "M", {"id": "$secret", "action": "message", "text": "Go on."}),
    ("status", COORDINATORS, {}),
    ("status", COORDINATORS, {"about": "title"}),
    ("status", "M", {"about": "$secret"}),
    ("read_file", "LM", {"path": "teams/alpha/shared/notes.md"}),
    ("read_file", "M", {"path": "shared/tasks/$secret/out.txt"}),
    ("share_file", "LM", {"path": "teams/alpha/shared/new.md", "content": "x"}),
    ("share_file", "M", {"path": "shared/knowledge/new.md", "content": "x"}),
    ("post", "M", {"room": "worker-spare", "text": "Hello"}),
    ("post", "", {"room": "dm-pia", "text": "Hello"}),
    ("schedule", "?L", DAILY | {"task": WORK}),
    ("schedule", "?M", {"action": "delete", "name": "daily"}),
    ("create_worker", "M?L", {"name": "new"}),
    ("worker_state", "LM", {"name": "ted", "action": "sleep"}),
    ("manage", "?LM", {"action": "update", "kind": "Worker", "name": "ted", "spec": {"soul": "A"}}),
    ("manage", "?M", {"action": "delete", "kind": "Worker", "name": "far"}),
    ("manage", "?M", {"action": "create", "kind": "Human", "name": "new", "spec": PERSON}),
    ("find_templates", "M", {}),
    ("hire_from_template", "M", {"template": "research", "name": "new"}),
    ("repo_result", "?M", {"id": "$coded", "action": "merge"}),
    ("grant_mcp", "?M", {"server": "tools", "agent": "bob"}),
    ("allow_host", "?M", {"host": "new.example.org"}),
    ("set_budget", "?M", {"scope": "agent:tom", "tokens": 10**10}),
    ("manage_service", "?M", {"name": "$site", "action": "public"}),
    *[
        ("look_up", COORDINATORS, {"what": what})
        for what in ("workers", "teams", "humans", "rooms", "projects", "files", "services")
    ],
    *[("look_up", "M", {"what": what}) for what in ("mcp", "hosts", "models", "budgets", "usage")],
    ("look_up", COORDINATORS, {"what": "usage", "name": "task"}),
]
ROWS = [(name, row[1], (*row, None)[2]) for row in TOOLS for name in row[0].split()]


def usable(tx, lease):
    actor, conversation = holders.held(tx, lease)
    return {tool.name: tool for tool in catalogue.usable_by(tx, actor.account, conversation)}


async def use(world, caller, name, arguments):
    tool = world.books.run(usable, caller.lease).get(name)
    if not tool or arguments is None:
        return "allowed" if tool else "refused", ""
    try:
        parsed = tool.parse(json.dumps(world.filled(arguments)))
        if isinstance(tool, LedgerTool):
            return "allowed", world.books.run(tool.run, caller.actor, parsed)
        assert isinstance(tool, RemoteTool)
        return "allowed", await tool.run(world.server.surroundings, caller, parsed)
    except NeedsApproval as need:
        return "asks", need.summary
    except Refusal as refusal:
        return "refused" if refusal.status in (403, 404) else str(refusal.status), str(refusal)


@pytest.mark.parametrize(("name", "allowed", "arguments"), ROWS)
async def test_who_may_use(world, name, allowed, arguments):
    faults = []
    for role in AGENTS:
        try:
            outcome, said = await use(world, world.who[role], name, arguments)
        finally:
            changed = world.undo()
        faults += faults_of(role, allowed, outcome, changed, said)
    assert not faults, "\n".join(faults)


async def test_every_tool_is_in_the_table():
    modules = [
        import_module(found.name)
        for found in pkgutil.iter_modules(tools.__path__, f"{tools.__name__}.")
    ]
    known = {
        one.name for module in modules for one in vars(module).values() if isinstance(one, Tool)
    }
    assert known == {name for name, *_ in ROWS}
