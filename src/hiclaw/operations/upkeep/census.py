"""The ledger's totals, for metrics."""

from dataclasses import dataclass
from typing import get_args

from hiclaw.domain.lifecycle import State
from hiclaw.domain.records import AGENT_ROLES, Account, Approval, Delivery, Lease, ModelCall, Task
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.upkeep import switches


@dataclass(frozen=True, slots=True)
class Census:
    tasks: dict[str, int]
    agents: dict[str, int]
    approvals: int
    outbox: int
    paused: bool
    leases: int  # this server's
    model_calls: int  # likewise


def take(tx: Tx) -> Census:
    return Census(
        {state: tx.count(Task, state=state) for state in get_args(State)},
        {role: tx.count(Account, role=role) for role in AGENT_ROLES},
        tx.count(Approval, state="pending"),
        tx.count(Delivery),
        switches.is_on(tx, "paused"),
        *in_hand(tx),
    )


def in_hand(tx: Tx) -> tuple[int, int]:
    """This server's leases, and its open model calls."""
    return tx.count(Lease, holder=tx.server), tx.count(ModelCall, open=True, server=tx.server)
