"""Which tools an agent has in a conversation."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from hiclaw.agents.tools import (
    administering,
    connected,
    coordinating,
    documents,
    handing_in,
    hands,
    loading,
    looking_up,
    materials,
    memory,
    organising,
    publishing,
    registries,
    repositories,
    sharing,
    templates,
    web,
)
from hiclaw.agents.tools.tool import Tool
from hiclaw.domain.material_records import Share
from hiclaw.domain.records import Account, Conversation, Task
from hiclaw.domain.repo_records import Repository
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.library import builtin_skills, skills

_HANDS = [hands.bash, hands.read, hands.write, hands.edit]
_HANDING_IN = [handing_in.submit, handing_in.ask]
# Coordinators have no sandbox, so they cannot do the work themselves.
_COORDINATING = [
    coordinating.delegate,
    organising.create_worker,
    coordinating.steer_task,
    coordinating.status,
    coordinating.read_file,
]
_LOOK = looking_up.look_up
_MANAGING: list[Tool] = [_LOOK, organising.manage]
_PLANNING: list[Tool] = [_LOOK, coordinating.create_project]
_IN_ROOMS_ONLY = (coordinating.create_project, organising.schedule)
BY_SKILL: dict[str, list[Tool]] = {
    "budget-management": [_LOOK, administering.set_budget],
    "channel-management": [*_MANAGING, sharing.post],
    "documents": documents.TOOLS,
    "file-sync-management": [_LOOK, sharing.share_file],
    "find-skills": registries.TOOLS,
    "git-delegation-management": [*_PLANNING, repositories.repo_result],
    "hiclaw-find-worker": templates.TOOLS,
    "human-management": _MANAGING,
    "mcp-server-management": [_LOOK, administering.grant_mcp, administering.allow_host],
    "model-switch": _MANAGING,
    "project-management": _PLANNING,
    "service-publishing": [*_MANAGING, administering.manage_service],
    "task-management": [organising.schedule],
    "team-management": _MANAGING,
    "team-project-management": _PLANNING,
    "team-task-management": [_LOOK, sharing.share_file, organising.schedule],
    "web": web.TOOLS,
    "worker-lifecycle": [*_MANAGING, organising.worker_state],
    "worker-management": [*_MANAGING, organising.worker_state],
}


def tools_for(tx: Tx, agent: Account, conversation: Conversation) -> list[Tool]:
    """Those that its model is shown."""
    of_role = {tool.name: tool for tool in _of_skills(agent, BY_SKILL)}
    brought: list[Tool] = []
    for held in skills.loaded(tx, agent, conversation):
        brought += _of_skills(agent, [held.name])
        brought += [of_role[name] for name in held.skill.allowed_tools if name in of_role]
    tools = _with(tx, agent, conversation, brought)
    return [_delegate_here(tx) if tool is coordinating.delegate else tool for tool in tools]


def _delegate_here(tx: Tx) -> Tool:
    """A weak model fills in every argument that it is shown, so it is shown none that must fail."""
    sources = {"repo": tx.first(Repository, only="name"), "shares": tx.first(Share, only="name")}
    return _delegate_without(*(name for name, found in sources.items() if not found))


@cache
def _delegate_without(*arguments: str) -> Tool:
    return replace(coordinating.delegate, unshown=arguments)


def usable_by(tx: Tx, agent: Account, conversation: Conversation) -> list[Tool]:
    """Those that it may call. Loading a skill saves words; it grants nothing."""
    return _with(tx, agent, conversation, _of_skills(agent, BY_SKILL))


def _of_skills(agent: Account, names: Iterable[str]) -> list[Tool]:
    own = builtin_skills.of_role(agent.role)
    return [tool for name in names if name in own for tool in BY_SKILL.get(name, ())]


def _with(tx: Tx, agent: Account, conversation: Conversation, brought: list[Tool]) -> list[Tool]:
    tools = _always(tx, agent, conversation)
    if conversation.kind == "room":
        tools += brought
    elif conversation.kind == "task":
        tools += [tool for tool in brought if tool not in _IN_ROOMS_ONLY]
    once = {tool.name: tool for tool in tools}
    return [tool for name, tool in once.items() if agent.tool_rules.get(name) != "deny"]


def _always(tx: Tx, agent: Account, conversation: Conversation) -> list[Tool]:
    works = agent.role == "worker"
    tools: list[Tool]
    if conversation.kind == "review":
        tools = [
            *([hands.bash, hands.read] if works else [coordinating.read_file]),
            *([documents.read_document] if works else []),
            handing_in.review,
        ]
    elif conversation.kind == "room":
        tools = [*_HANDS, organising.schedule] if works else [*_COORDINATING]
    else:
        tools = [*(_HANDS if works else _COORDINATING), *_HANDING_IN]
        if tx.one(Task, id=conversation.task, only="return_to").return_to:
            tools.append(handing_in.request_revision)
    for optional in (connected, materials, publishing):
        tools += optional.tools_for(tx, agent, conversation)
    return [*tools, *memory.tools_for(agent), loading.load_skill]
