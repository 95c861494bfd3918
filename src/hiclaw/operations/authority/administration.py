"""What only the admin can do, proposed by the Manager and done once the admin approves."""

from collections.abc import Callable

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.egress import RuleName, RuleRequest
from hiclaw.domain.errors import NeedsApproval
from hiclaw.domain.records import Json
from hiclaw.domain.requests import Budget
from hiclaw.domain.words import phrase, term
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.mcp import mcp_grants
from hiclaw.operations.network import egress, services
from hiclaw.operations.spending import budget_rules

_CHANGES: dict[str, Callable[..., object]] = {
    "grant an MCP server": lambda tx, admin, server, agent, tools: mcp_grants.grant(
        tx, admin, server, agent, None if tools == "all" else tools
    ),
    "revoke an MCP server": lambda tx, admin, server, agent, tools: mcp_grants.revoke(
        tx, admin, server, agent, None if tools == "all" else tools
    ),
    "allow a host": lambda tx, admin, **rule: egress.allow(tx, admin, RuleRequest.parse(rule)),
    "revoke a host": lambda tx, admin, **rule: egress.revoke(tx, admin, RuleName.parse(rule)),
    "set a daily budget": lambda tx, admin, scope, **limits: budget_rules.set_rule(
        tx, admin, scope, Budget.parse(limits)
    ),
    "restart a service": services.restart,
    "remove a service": services.remove,
    "make a service public": lambda tx, admin, name: services.set_public(tx, admin, name, True),
    "make a service private": lambda tx, admin, name: services.set_public(tx, admin, name, False),
}


def as_admin(actor: Actor, what: str) -> Actor:
    """The admin for whom the Manager acts."""
    access.require_governing(actor, what)
    access.require_admin(admin := access.acting_alone(actor.person, actor.room), what)
    return admin


def propose(tx: Tx, actor: Actor, change: str, details: Json) -> NeedsApproval:
    """The request to raise. It is tried and undone first, so nobody approves what cannot work."""
    arguments = {"change": change, **details}
    with tx.attempt(rehearsal=True):
        carry_out_approved(tx, actor, arguments)
    for_all = phrase(" for everyone") if "host" in details and "agent" not in details else ""
    return NeedsApproval("administer", arguments, term(change) + for_all)


def carry_out_approved(tx: Tx, actor: Actor, arguments: Json) -> None:
    details = dict(arguments)
    change = details.pop("change")
    _CHANGES[change](tx, as_admin(actor, change), **details)
