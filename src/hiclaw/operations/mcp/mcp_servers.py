"""Registering MCP servers. Their credentials arrive sealed, and no view holds them."""

from hiclaw.domain import access, text
from hiclaw.domain.access import Actor
from hiclaw.domain.egress import MCP_PREFIX
from hiclaw.domain.errors import Conflict
from hiclaw.domain.gateway_records import McpGrant, McpServer
from hiclaw.domain.records import Account, Json
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.mcp import mcp_grants
from hiclaw.operations.network import egress_rules

MAX_SERVERS = 200


def require_admin(actor: Actor) -> None:
    access.require_admin(actor, "manage MCP servers")


def require_free(tx: Tx, name: str) -> None:
    if tx.first(Account, name=MCP_PREFIX + name):
        raise Conflict(f"Choose another name: {name} would share the hosts of {MCP_PREFIX}{name}.")


def put(tx: Tx, actor: Actor, name: str, shown: Json, sealed: str, tools: list[Json]) -> Json:
    """Grants stay as they are when a server is replaced."""
    require_admin(actor)
    require_free(tx, name)
    replaced = tx.remove(McpServer, name=name)
    if tx.count(McpServer) >= MAX_SERVERS:
        raise Conflict(f"There are {MAX_SERVERS} MCP servers already. Remove one first.")
    tx.add(McpServer(name, shown, sealed, tools, tx.now))
    tx.log(actor, "mcp.updated" if replaced else "mcp.added", name, tools=len(tools), **shown)
    tx.signal("mcp", name)
    return get(tx, actor, name)


def relist(tx: Tx, actor: Actor, server: McpServer, tools: list[Json]) -> Json:
    require_admin(actor)
    tx.change(server, guard=("sealed",), tools=tools, updated_at=tx.now)
    tx.log(actor, "mcp.updated", server.name, tools=len(tools))
    return get(tx, actor, server.name)


def remove(tx: Tx, actor: Actor, name: str) -> None:
    require_admin(actor)
    name = mcp_grants.server_named(tx, name).name
    tx.remove(McpServer, name=name)
    tx.remove(McpGrant, server=name)
    egress_rules.forget(tx, MCP_PREFIX + name)
    tx.log(actor, "mcp.removed", name)
    tx.signal("mcp", name)


def get(tx: Tx, actor: Actor, name: str) -> Json:
    require_admin(actor)
    server = mcp_grants.server_named(tx, name)
    return _view(server, mcp_grants.holders(tx)) | {"tools": server.tools}


def listed(tx: Tx, actor: Actor) -> list[Json]:
    require_admin(actor)
    holders = mcp_grants.holders(tx)
    return [_view(server, holders) for server in tx.find(McpServer, order="name")]


def _view(server: McpServer, holders: dict[str, dict[str, list[str]]]) -> Json:
    return {
        "name": server.name,
        **server.config,
        "toolCount": len(server.tools),
        "grants": holders.get(server.name, {}),
        "updatedAt": text.timestamp(server.updated_at),
    }
