from hiclaw.domain.access import Actor
from hiclaw.domain.records import Account, Json
from hiclaw.ledger.transaction import Tx


def forget_account(tx: Tx, account: Account) -> None:
    pass


def carry_out_approved(tx: Tx, actor: Actor, arguments: Json) -> None:
    raise NotImplementedError
