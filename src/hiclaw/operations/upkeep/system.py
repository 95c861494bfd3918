"""The system as a whole: its first start, its switches and its status."""

import secrets

from hiclaw.domain import access
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import CannotStart
from hiclaw.domain.lifecycle import OPEN
from hiclaw.domain.records import (
    DEFAULT_MANAGER,
    MANAGER,
    SYSTEM,
    Account,
    Credential,
    Delivery,
    Json,
    Resource,
    Setting,
    Task,
)
from hiclaw.domain.words import Words, phrase
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.authority import credentials
from hiclaw.operations.messaging import messages
from hiclaw.operations.spending import models
from hiclaw.operations.staff import reconcile
from hiclaw.operations.upkeep import servers, switches
from hiclaw.operations.work import dispatch

DEFAULT_MATRIX_DOMAIN = "hiclaw.local"


def start(tx: Tx, peer_host: str = "", peer_port: int = 0) -> Account:
    """Set up a new ledger, or recover one. The caller holds the data folder's lock."""
    settings = tx.settings
    if not tx.first(Setting, name="matrix"):
        _first_start(tx)
    domain, admin = directory.matrix_domain(tx), directory.admin(tx)
    if settings.matrix_domain not in ("", domain):
        raise CannotStart(
            f"This data folder's Matrix domain is fixed as {domain}. Unset HICLAW_MATRIX_DOMAIN; "
            "HICLAW_PUBLIC_URL sets the address that people use."
        )
    if "admin_user" in settings.model_fields_set and settings.admin_user != admin.name:
        raise CannotStart(f"This data folder's admin is {admin.name}. Unset HICLAW_ADMIN_USER.")
    if settings.yolo is not None:
        switches.store(tx, "yolo", {"on": settings.yolo})
    servers.join(tx, peer_host, peer_port)
    reconcile.everything(tx)
    return admin


def _first_start(tx: Tx) -> None:
    name = tx.settings.admin_user
    if name in (SYSTEM, MANAGER):
        raise CannotStart(f"The name {name!r} is taken. Choose another HICLAW_ADMIN_USER.")
    domain = tx.settings.matrix_domain or DEFAULT_MATRIX_DOMAIN
    tx.add(Setting("matrix", {"domain": domain, "ledger": secrets.token_hex(8)}))
    tx.add(Account(name, name, "admin", name, room=MANAGER))
    tx.add(Resource("Manager", DEFAULT_MANAGER, {}, {}, tx.now))


def admin_token(tx: Tx, stored: str) -> str:
    """The stored token if it is still the admin's. Otherwise a new one replaces it."""
    admin = directory.admin(tx)
    if tx.first(Credential, hash=credentials.fingerprint(stored), account=admin.name, kind="token"):
        return stored
    tx.remove(Credential, account=admin.name, kind="token")
    return credentials.issue(tx, admin.name, "token")


def set_paused(tx: Tx, actor: Actor, paused: bool) -> None:
    """Halt every turn, check and schedule where it is, or let them all carry on."""
    access.require_admin(actor, "pause or resume everything")
    switches.store(tx, "paused", {"on": paused})
    if paused:
        dispatch.put_back_all(tx)
    tx.signal("work")
    tx.signal("timer")
    said = (
        phrase("{name} paused everything.", name=actor.name)
        if paused
        else phrase("{name} resumed everything.", name=actor.name)
    )
    _announce(tx, actor, "paused" if paused else "resumed", "everything", said)


def set_yolo(tx: Tx, actor: Actor, on: bool) -> None:
    access.require_admin(actor, "switch YOLO mode")
    switches.store(tx, "yolo", {"on": on})
    tx.signal("egress")  # open connections may rest on it
    said = (
        phrase("{name} enabled YOLO mode.", name=actor.name)
        if on
        else phrase("{name} disabled YOLO mode.", name=actor.name)
    )
    _announce(tx, actor, "enabled" if on else "disabled", "YOLO mode", said)


def _announce(tx: Tx, actor: Actor, verb: str, subject: str, said: Words) -> None:
    tx.log(actor, f"system.{verb}", subject)
    messages.post(
        tx,
        SERVER,
        actor.room or actor.account.room,
        said,
        reader=actor.name,
        kind="notice",
        priority=messages.URGENT,
    )


def status(tx: Tx, actor: Actor) -> Json:
    """An agent learns neither the organisation's size nor whether approvals are skipped."""
    if actor.account.is_agent and not access.governs(actor):
        return {"kubeMode": tx.settings.kube_mode, "paused": switches.is_on(tx, "paused")}
    provider = models.provider(tx)
    return {
        "kubeMode": tx.settings.kube_mode,
        "totalWorkers": tx.count(Resource, kind="Worker"),
        "totalTeams": tx.count(Resource, kind="Team"),
        "totalHumans": tx.count(Resource, kind="Human"),
        "openTasks": tx.count(Task, state=OPEN),
        "matrixBacklog": tx.count(Delivery),
        "model": provider["model"] if provider else None,
        "paused": switches.is_on(tx, "paused"),
        "yolo": switches.is_on(tx, "yolo"),
    }
