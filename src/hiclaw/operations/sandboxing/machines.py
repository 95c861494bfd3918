"""Letting a machine work for a remote Worker, and ending that."""

import secrets

from hiclaw.domain import access, blueprints, text
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import Conflict, NotFound, Unauthenticated
from hiclaw.domain.machine_records import Machine
from hiclaw.domain.records import Json
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.authority.credentials import fingerprint
from hiclaw.operations.sandboxing import machine_status
from hiclaw.operations.staff import reconcile, resources
from hiclaw.operations.work import dispatch

TOKEN_SECONDS = 3600


def issue_token(tx: Tx, actor: Actor, agent: str) -> Json:
    """A machine that has joined keeps working until another uses this token."""
    access.require_admin(actor, "let a machine join")
    if not blueprints.is_remote(resources.existing(tx, "Worker", agent).spec):
        raise Conflict(f"{agent} is not remote. Set `containerManaged: false` first.")
    machine = tx.first(Machine, agent=agent) or tx.add(Machine(agent))
    token, expiry = f"hc-join-{secrets.token_urlsafe(32)}", tx.now + TOKEN_SECONDS
    tx.change(machine, token_hash=fingerprint(token), token_expires_at=expiry)
    tx.log(actor, "machine.invited", agent)
    return {"token": token, "expiresAt": text.timestamp(expiry), "url": tx.settings.url}


def join(tx: Tx, token: str, key: str, name: str) -> str:
    """The machine makes its own key, so that it can repeat this if the answer is lost."""
    machine = tx.first(Machine, token_hash=fingerprint(token))
    if machine is None and (joined := tx.first(Machine, key_hash=fingerprint(key))):
        return joined.agent
    if machine is None or machine.token_expires_at < tx.now:
        raise Unauthenticated(
            "The token is wrong, used or expired. `hiclaw worker token NAME` makes a new one."
        )
    tx.log(SERVER, "machine.joined", machine.agent, machine=name)
    _relink(tx, tx.change(machine, token_hash="", key_hash=fingerprint(key), name=name), "")
    return machine.agent


def holder_of(tx: Tx, key: str) -> Machine:
    if machine := tx.first(Machine, key_hash=fingerprint(key)):
        return machine
    raise Unauthenticated("This machine was revoked, or has not joined.")


def connect(tx: Tx, key: str, link: str) -> None:
    """The newest connection wins, and whatever an older one was doing is put back."""
    machine = holder_of(tx, key)
    tx.log(SERVER, "machine.connected", machine.agent, machine=machine.name)
    _relink(tx, machine, link)


def disconnect(tx: Tx, agent: str, link: str) -> None:
    if machine := tx.first(Machine, agent=agent, link=link):
        tx.log(SERVER, "machine.disconnected", agent, machine=machine.name)
        _relink(tx, machine, "")


def disconnect_all_but(tx: Tx, live_servers: set[str]) -> None:
    for machine in tx.find(Machine):
        if machine.link and machine.server not in live_servers:
            disconnect(tx, machine.agent, machine.link)


def revoke(tx: Tx, actor: Actor, agent: str) -> None:
    access.require_admin(actor, "revoke a machine")
    resources.existing(tx, "Worker", agent)
    if not tx.first(Machine, agent=agent):
        raise NotFound(f"{agent} has no machine, and no token for one.")
    machine_status.forget(tx, agent)
    tx.log(actor, "machine.revoked", agent)
    reconcile.reconcile(tx, [("Worker", agent)])


def current(tx: Tx, agent: str) -> Machine | None:
    return tx.first(Machine, agent=agent)


def _relink(tx: Tx, machine: Machine, link: str) -> None:
    """Its leases end in the same transaction, so nothing more is taken from the old link."""
    tx.change(machine, link=link, server=tx.server if link else "", since=tx.now)
    dispatch.put_back_all(tx, agent=machine.agent)
    tx.signal("machine", machine.agent)
    reconcile.reconcile(tx, [("Worker", machine.agent)])
