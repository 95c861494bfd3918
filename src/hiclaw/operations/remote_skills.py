from collections.abc import Iterator

from hiclaw.domain.records import Resource
from hiclaw.ledger.transaction import Tx


def follow(tx: Tx, agents: list[Resource]) -> None:
    pass


def notes_on(tx: Tx, resource: Resource) -> Iterator[str]:
    yield from ()
