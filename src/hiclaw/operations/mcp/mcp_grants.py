"""Who may use which tool of which MCP server."""

from collections.abc import Iterator

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Invalid, NotFound, choices
from hiclaw.domain.gateway_records import McpGrant, McpServer
from hiclaw.domain.mcp.servers import canonical
from hiclaw.domain.records import Account, Json, Resource
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory

EVERY_TOOL = "*"


def server_named(tx: Tx, name: str) -> McpServer:
    if found := tx.first(McpServer, name=canonical(name)):
        return found
    valid = choices(name, (server.name for server in tx.find(McpServer)))
    raise NotFound(f"There is no MCP server {name!r}. Registered: {valid}.")


def held_by(tx: Tx, account: Account) -> dict[str, list[str]]:
    """Tools by server. What the admin granted or revoked by name overrides `mcpServers`."""
    held = {name: [EVERY_TOOL] for name in _in_spec(tx, account) if tx.count(McpServer, name=name)}
    held |= {grant.server: grant.tools for grant in tx.find(McpGrant, agent=account.name)}
    return {server: tools for server, tools in held.items() if tools}


def holders(tx: Tx) -> dict[str, dict[str, list[str]]]:
    """Tools by server and account."""
    found: dict[str, dict[str, list[str]]] = {}
    names = {grant.agent for grant in tx.find(McpGrant)} | {
        directory.account_name(agent.kind, agent.name)
        for agent in tx.find(Resource, kind=("Worker", "Manager"))
        if agent.spec.get("mcpServers")
    }
    for account in tx.find(Account, name=tuple(names), order="name"):
        for server, tools in held_by(tx, account).items():
            found.setdefault(server, {})[account.name] = tools
    return found


def grant(tx: Tx, actor: Actor, name: str, agent: str, tools: list[str] | None) -> Json:
    """Replaces what the agent had. Without `tools` it gets all, also those added later."""
    access.require_admin(actor, "grant MCP servers")
    server, account = server_named(tx, name), _grantee(tx, agent)
    _require_tools(server, tools or [])
    granted = [EVERY_TOOL] if tools is None else sorted(set(tools))
    tx.log(actor, "mcp.granted", server.name, agent=account.name, tools=granted)
    return _store(tx, server, account, granted)


def revoke(tx: Tx, actor: Actor, name: str, agent: str, tools: list[str] | None) -> Json:
    access.require_admin(actor, "revoke MCP servers")
    server, account = server_named(tx, name), _grantee(tx, agent)
    held = held_by(tx, account).get(server.name)
    if held is None:
        raise NotFound(f"{account.name} has no grant for {server.name}.")
    _require_tools(server, [tool for tool in tools or [] if tool not in held])
    if EVERY_TOOL in held:
        held = [tool["name"] for tool in server.tools]
    tx.log(actor, "mcp.revoked", server.name, agent=account.name, tools=tools or [EVERY_TOOL])
    return _store(tx, server, account, sorted(set(held) - set(tools or held)))


def forget_account(tx: Tx, name: str) -> None:
    """So that a later account of the same name inherits nothing."""
    tx.remove(McpGrant, agent=name)


def notes_on(tx: Tx, agent: str, spec: Json) -> Iterator[str]:
    """For an agent's status: the entries of `mcpServers` and `toolRules` that have no effect."""
    for name in _listed(spec):
        if not tx.count(McpServer, name=name):
            yield f"mcpServers: {name} is not registered; run `hiclaw mcp add {name}`"
        elif (row := tx.first(McpGrant, server=name, agent=agent)) and not row.tools:
            yield f"mcpServers: {name} was revoked; run `hiclaw mcp grant {name} {agent}`"
    for rule in (rule for rule in spec.get("toolRules", ()) if "/" in rule):
        name, _, tool = canonical(rule).partition("/")
        server = tx.first(McpServer, name=name)
        if server is None:
            yield f"toolRules.{rule} has no effect yet: {name} is not a registered MCP server"
        elif tool not in (EVERY_TOOL, *(listed["name"] for listed in server.tools)):
            yield f"toolRules.{rule} has no effect: {name} has no such tool"


def _listed(spec: Json) -> list[str]:
    return [canonical(entry["name"]) for entry in spec.get("mcpServers", ())]


def _in_spec(tx: Tx, account: Account) -> list[str]:
    return _listed(directory.spec_of(tx, account))


def _grantee(tx: Tx, name: str) -> Account:
    found = directory.lookup(tx, name) or directory.lookup(tx, name.removeprefix("worker-"))
    if found and not found.is_person:
        return found
    valid = choices(name, (account.name for account in tx.find(Account) if not account.is_person))
    raise NotFound(f"There is no agent or consumer {name!r}. Valid names: {valid}.")


def _require_tools(server: McpServer, tools: list[str]) -> None:
    names = {tool["name"] for tool in server.tools}
    for tool in tools:
        if tool not in names:
            raise Invalid(f"{server.name} has no tool {tool!r}. It has: {choices(tool, names)}.")


def _store(tx: Tx, server: McpServer, account: Account, tools: list[str]) -> Json:
    tx.remove(McpGrant, server=server.name, agent=account.name)
    if tools or server.name in _in_spec(tx, account):
        tx.add(McpGrant(server.name, account.name, tools))
    return {"server": server.name, "agent": account.name, "tools": tools}
