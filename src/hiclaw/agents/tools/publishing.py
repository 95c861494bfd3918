"""The tool with which a Worker publishes a service."""

from hiclaw.agents.tools.tool import Arguments, LedgerTool, Tool
from hiclaw.domain.access import Actor
from hiclaw.domain.publishing import Launch, ServiceRequest
from hiclaw.domain.records import Account, Conversation
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.network import publishing


class Publish(Arguments, Launch):
    pass


@LedgerTool
def publish(tx: Tx, actor: Actor, args: Publish) -> str:
    """Keep a web server running for people, on a copy of `folder`. `command` stays in the
    foreground; `setup` installs its packages."""
    service = publishing.publish(tx, actor, ServiceRequest.parse(args.given()))
    reach = publishing.reach(tx.settings, service["public"])
    return f"It is {service['state']} at {service['url']} {reach} {service['problem']}".strip()


def tools_for(tx: Tx, agent: Account, conversation: Conversation) -> list[Tool]:
    return [publish] if agent.role == "worker" and conversation.kind != "review" else []
