from collections.abc import Iterator

from hiclaw.domain.access import Actor
from hiclaw.domain.records import Account, Json, Resource
from hiclaw.ledger.transaction import Tx


def follow(tx: Tx, agents: list[Resource]) -> None:
    pass


def notes_on(tx: Tx, resource: Resource) -> Iterator[str]:
    yield from ()


def carry_out_approved(tx: Tx, actor: Actor, arguments: Json) -> None:
    raise NotImplementedError


def forget_account(tx: Tx, account: Account) -> None:
    pass
