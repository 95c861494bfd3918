from collections.abc import Iterator

from hiclaw.domain.mounts import Mount
from hiclaw.domain.records import Account, Resource
from hiclaw.ledger.transaction import Tx


def index(tx: Tx, agent: Account) -> str:
    """The part of the system prompt that lists skills."""
    return ""


def mounts(tx: Tx, agent: Account) -> list[Mount]:
    return []


def notes_on(tx: Tx, resource: Resource) -> Iterator[str]:
    yield from ()
