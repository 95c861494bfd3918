"""Leases. Whoever holds one may carry on a conversation or a check; nobody else may."""

import secrets

from hiclaw.domain.errors import LeaseLost
from hiclaw.domain.records import Lease
from hiclaw.ledger.transaction import Tx

LEASE_SECONDS = 90


def take(tx: Tx, scope: str, holder: str, agent: str | None, task: str | None) -> Lease | None:
    if tx.first(Lease, scope=scope):
        return None
    return tx.add(Lease(scope, secrets.token_hex(16), holder, tx.now + LEASE_SECONDS, agent, task))


def require(tx: Tx, lease: Lease) -> None:
    if not tx.first(Lease, scope=lease.scope, token=lease.token):
        raise LeaseLost(lease.scope)


def renew(tx: Tx, tokens: set[str], holder: str) -> None:
    for lease in tx.find(Lease, holder=holder):
        if lease.token in tokens:
            tx.change(lease, expires_at=tx.now + LEASE_SECONDS)


def revoke(tx: Tx, **where: str) -> bool:
    held = tx.find(Lease, order="", limit=None, **where)
    for lease in held:
        tx.remove(Lease, scope=lease.scope)
        tx.signal("revoked", lease.token)
    return bool(held)
