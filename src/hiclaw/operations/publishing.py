"""Publishing services."""

from hiclaw.domain.access import Actor
from hiclaw.domain.records import Json
from hiclaw.ledger.transaction import Tx


def carry_out_approved(tx: Tx, actor: Actor, arguments: Json) -> None:
    raise NotImplementedError
