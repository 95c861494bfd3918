"""Leases. Whoever holds one may carry on a conversation or a check; nobody else may."""

import secrets
from collections import Counter
from typing import Any

import sqlalchemy as sa

from hiclaw.domain.errors import LeaseLost
from hiclaw.domain.records import Lease
from hiclaw.domain.shared_records import Server
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import Tx

LEASE_SECONDS = 90
_leases, _servers = TABLES[Lease], TABLES[Server]
_HELD = sa.select(sa.func.count()).where(_leases.c.holder == _servers.c.id).scalar_subquery()
_LOADS = sa.select(_servers.c.id, _HELD)


def take(tx: Tx, scope: str, holder: str, agent: str | None, task: str | None) -> Lease | None:
    if tx.has(Lease, scope=scope):
        return None
    return tx.add(Lease(scope, secrets.token_hex(16), holder, tx.now + LEASE_SECONDS, agent, task))


def require(tx: Tx, lease: Lease) -> None:
    if not tx.has(Lease, scope=lease.scope, token=lease.token):
        raise LeaseLost(lease.scope)


def renew(tx: Tx, tokens: set[str], holder: str) -> None:
    for lease in tx.find(Lease, holder=holder):
        if lease.token in tokens:
            tx.change(lease, expires_at=tx.now + LEASE_SECONDS)


def revoke(tx: Tx, **where: Any) -> bool:
    held = tx.find(Lease, **where)
    for lease in held:
        tx.remove(Lease, scope=lease.scope)
        tx.signal("revoked", lease.token)
    return bool(held)


def idlest_server(tx: Tx, expected: Counter[str]) -> str:
    """By the leases that each holds or is `expected` to take. This server wins a tie."""
    loads = {server: held + expected[server] for server, held in tx.rows(_LOADS, {})}
    return str(min(loads, key=lambda s: (loads[s], s != tx.server), default=tx.server))
