"""Authorising each use of an MCP server, against the ledger as it is at that moment."""

import json
from dataclasses import dataclass

from hiclaw.domain import access, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Forbidden, LeaseLost, NeedsApproval, NotFound, choices
from hiclaw.domain.gateway_records import McpServer
from hiclaw.domain.mcp.servers import canonical
from hiclaw.domain.records import Account, Json, Lease
from hiclaw.domain.words import phrase
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.authority import approvals
from hiclaw.operations.mcp import mcp_grants
from hiclaw.operations.mcp.mcp_grants import EVERY_TOOL
from hiclaw.operations.spending import spend

CALL_TOOL = "call_tool"


@dataclass(frozen=True, slots=True)
class Granted:
    """One server as one caller may use it."""

    server: McpServer
    tools: dict[str, Json]
    whole: bool  # its resources and prompts too

    def require(self, tool: str) -> None:
        if tool in self.tools:
            return
        valid = f"Yours are: {choices(tool, self.tools)}."
        if any(listed["name"] == tool for listed in self.server.tools):
            raise Forbidden(f"You are not granted {self.server.name}/{tool}. {valid}")
        raise NotFound(f"{self.server.name} has no tool {tool[:80]!r}. {valid}")


def servers_of(tx: Tx, actor: Actor) -> dict[str, list[str]]:
    """Everyone can talk to the Manager, so it lends its tools only to those who oversee it."""
    if actor.account.role == "manager" and not access.covers(actor.person, actor.name, None):
        return {}
    return mcp_grants.held_by(tx, actor.account)


def granted(tx: Tx, actor: Actor, name: str) -> Granted:
    held, name = servers_of(tx, actor), canonical(name)
    if name not in held:
        raise Forbidden(
            f"{actor.name} is not granted an MCP server {name[:80]!r}. The admin grants one with "
            f"`hiclaw mcp grant`. Granted: {choices(name, held)}."
        )
    server, whole = tx.one(McpServer, name=name), EVERY_TOOL in held[name]
    account = directory.account(tx, actor.name)
    tools = {
        tool["name"]: tool
        for tool in server.tools
        if (whole or tool["name"] in held[name]) and _rule(account, name, tool["name"]) != "deny"
    }
    return Granted(server, tools, whole and _rule(account, name, EVERY_TOOL) in (None, "allow"))


def tools_of(tx: Tx, actor: Actor) -> dict[str, Json]:
    return {
        f"{server}/{name}": tool
        for server in servers_of(tx, actor)
        for name, tool in granted(tx, actor, server).tools.items()
    }


def require_running(tx: Tx, lease: Lease | None) -> None:
    try:
        spend.require_running(tx, lease)
    except LeaseLost:
        raise Forbidden("This work has been stopped.") from None


def begin(
    tx: Tx, actor: Actor, lease: Lease | None, name: str, tool: str, arguments: Json, native: bool
) -> McpServer:
    """Log a call that may go ahead. A `native` one has been through `call_tool`'s own rule."""
    require_running(tx, lease)
    allowed = granted(tx, actor, name)
    allowed.require(tool)
    name = allowed.server.name
    if _rule(directory.account(tx, actor.name), name, tool, native) == "ask":
        bound = {"tool": f"{name}/{tool}", "arguments": arguments}
        if not approvals.use_tool_grant(tx, actor, bound):
            shown = text.block(json.dumps(arguments, indent=1, ensure_ascii=False))
            summary = phrase(
                "call {value} with:\n\n{shown}", value=text.code(f"{name}/{tool}"), shown=shown
            )
            raise NeedsApproval(approvals.TOOL_CALL, bound, summary, admin_only=False)
    tx.log(actor, "mcp.called", name, task=actor.task, tool=tool)
    return allowed.server


def _rule(account: Account, server: str, tool: str, native: bool = False) -> str | None:
    """The most specific one. `call_tool`'s counts too, or mcporter would be a way around it."""
    rules = {canonical(key): rule for key, rule in account.tool_rules.items()}
    keys = [f"{server}/{tool}", f"{server}/{EVERY_TOOL}", *[CALL_TOOL] * (not native)]
    return next((str(rules[key]) for key in keys if key in rules), None)
