"""Listing the runtimes, and taking up a change to them."""

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.records import Json
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.staff import reconcile
from hiclaw.runtimes.shelf import Shelf


def listing(tx: Tx, actor: Actor) -> Json:
    access.require_governing(actor, "list the runtimes")
    return Shelf(tx.settings.data_dir).listing()


def refresh(tx: Tx, actor: Actor) -> Json:
    access.require_admin(actor, "take up newly installed runtimes")
    reconcile.everything(tx)
    tx.log(actor, "runtimes.refreshed", "runtimes")
    return listing(tx, actor)
