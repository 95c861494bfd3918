"""Which tools an agent has in a conversation."""

from hiclaw.agents.tools import connected, coordinating, handing_in, hands, organising, publishing
from hiclaw.agents.tools.tool import Tool
from hiclaw.domain.records import Account, Conversation, Task
from hiclaw.ledger.transaction import Tx

_HANDS = [hands.bash, hands.read, hands.write, hands.edit]
_HANDING_IN = [handing_in.submit, handing_in.ask]
# Coordinators have no sandbox, so they cannot do the work themselves.
_COORDINATING = [
    coordinating.delegate,
    organising.create_worker,
    coordinating.steer_task,
    coordinating.status,
    coordinating.read_file,
    organising.manage,
]


def tools_for(tx: Tx, agent: Account, conversation: Conversation) -> list[Tool]:
    works = agent.role == "worker"
    tools: list[Tool]
    if conversation.kind == "review":
        tools = [
            *([hands.bash, hands.read] if works else [coordinating.read_file]),
            handing_in.review,
        ]
    elif conversation.kind == "room":
        tools = [*(_HANDS if works else [*_COORDINATING, coordinating.create_project])]
        tools.append(organising.schedule)
    else:
        tools = [*(_HANDS if works else _COORDINATING), *_HANDING_IN]
        if tx.one(Task, id=conversation.task).return_to:
            tools.append(handing_in.request_revision)
    for optional in (connected, publishing):
        tools += optional.tools_for(tx, agent, conversation)
    return [tool for tool in tools if agent.tool_rules.get(tool.name) != "deny"]
