"""Waking, resting and renewing Workers."""

from typing import Literal

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Forbidden
from hiclaw.domain.lifecycle import OPEN
from hiclaw.domain.manifests import Document
from hiclaw.domain.records import Account, Conversation, Credential, Json, Lease, Task
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.spending import models
from hiclaw.operations.staff import resource_views, resources
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.work import dispatch

Action = Literal["wake", "sleep", "ensure-ready", "ready", "reset"]


def act(tx: Tx, actor: Actor, name: str, action: Action) -> Json:
    resource_views.get(tx, actor, "Worker", name)
    worker = tx.one(Account, name=name)
    if action == "ready":
        if name != actor.name and not access.governs(actor):
            raise Forbidden("A Worker reports its own readiness.")
        worker = tx.change(worker, heartbeat_at=tx.now)
    elif actor.account.role == "worker":
        raise Forbidden(f"A Worker cannot {action} itself.")
    elif action == "sleep":
        if holds_work(tx, worker):
            raise Conflict(f"{name} has work in hand. Pause or cancel that first.")
        worker = tx.change(worker, asleep=True)
    elif action == "reset":
        worker = _reset(tx, actor, worker)
    else:
        worker = _wake(tx, actor, worker, action)
    tx.log(actor, f"worker.{action}", name)
    return {"name": name, "phase": resource_views.phase_of(worker)}


def holds_work(tx: Tx, worker: Account) -> bool:
    holds_task = tx.first(Task, assignee=worker.name, state=OPEN)
    return bool(holds_task or tx.first(Lease, agent=worker.name))


def _wake(tx: Tx, actor: Actor, worker: Account, action: Action) -> Account:
    """`wake` also starts a stopped Worker; `ensure-ready` leaves one stopped."""
    if worker.state == "Stopped" and action == "wake":
        spec = resources.existing(tx, "Worker", worker.name).spec | {"state": "Running"}
        resources.put(tx, actor, Document("Worker", worker.name, spec))
    return tx.change(tx.one(Account, name=worker.name), asleep=False, active_at=tx.now)


def _reset(tx: Tx, actor: Actor, worker: Account) -> Account:
    """New sandboxes, conversations, model choice and key. Its files and tasks stay."""
    access.require_admin(actor, "reset a Worker")
    for conversation in tx.find(Conversation, agent=worker.name, kind="room"):
        conversations.start_over(tx, conversation)
    dispatch.put_back_all(tx, agent=worker.name)
    tx.remove(Credential, account=worker.name)
    models.try_again(tx, worker.name)
    return tx.change(worker, model_override="", asleep=False, active_at=tx.now)
