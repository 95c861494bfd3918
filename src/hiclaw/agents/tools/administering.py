"""The tools with which the Manager proposes what only the admin can do."""

from typing import Annotated, Literal

from pydantic import Field

from hiclaw.agents.tools.tool import Arguments, LedgerTool
from hiclaw.domain.access import Actor
from hiclaw.domain.fields import Line
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.authority.administration import propose

_SERVICE_CHANGES = {
    "restart": "restart a service",
    "remove": "remove a service",
    "public": "make a service public",
    "private": "make a service private",
}


class Grant(Arguments):
    server: Line
    agent: Line
    tools: Annotated[list[Line], Field(description="Leave out for all", max_length=200)] = []
    revoke: bool = False


class Host(Arguments):
    host: Annotated[Line, Field(description="Such as example.org or *.example.org")]
    agent: Annotated[Line, Field(description="Leave out for everyone")] = ""
    revoke: bool = False


class Limits(Arguments):
    scope: Line
    tokens: int | None = None
    usd: float | None = None


class ServiceChange(Arguments):
    name: Line
    action: Literal["restart", "remove", "public", "private"]


@LedgerTool
def grant_mcp(tx: Tx, actor: Actor, args: Grant) -> str:
    """Give an agent the tools of a registered MCP server, or take them away."""
    details = {"server": args.server, "agent": args.agent, "tools": args.tools or "all"}
    raise propose(tx, actor, f"{'revoke' if args.revoke else 'grant'} an MCP server", details)


@LedgerTool
def allow_host(tx: Tx, actor: Actor, args: Host) -> str:
    """Let sandboxes reach a public host, or take that back."""
    details = {"host": args.host} | ({"agent": args.agent} if args.agent else {})
    raise propose(tx, actor, f"{'revoke' if args.revoke else 'allow'} a host", details)


@LedgerTool
def set_budget(tx: Tx, actor: Actor, args: Limits) -> str:
    """Change a daily budget."""
    raise propose(tx, actor, "set a daily budget", args.given())


@LedgerTool
def manage_service(tx: Tx, actor: Actor, args: ServiceChange) -> str:
    """Restart or remove a published service, or make it public or private."""
    raise propose(tx, actor, _SERVICE_CHANGES[args.action], {"name": args.name})
