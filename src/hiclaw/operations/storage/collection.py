"""Which bodies the ledger refers to, how long old versions stay, and holds on collection."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import sqlalchemy as sa

from hiclaw.domain.access import Actor, require_admin
from hiclaw.domain.errors import Conflict, NotFound
from hiclaw.domain.records import Approval, Event, File, Json, Setting
from hiclaw.files.folder import HASH
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import Tx, under
from hiclaw.operations.overview import attempts
from hiclaw.operations.upkeep import switches

_HOLD = "store-hold:"


@dataclass(slots=True)
class Referred:
    bodies: set[str] = field(default_factory=set)
    lists: set[str] = field(default_factory=set)  # those that may name further bodies


def referred(tx: Tx, stored: set[str], unseal: Callable[[str], str]) -> Referred:
    """Any hash anywhere in the ledger counts, so that a new kind of holder needs no code here.

    Only the audit log does not: it tells of bodies, and hands none out.
    """
    named = {
        record: {found for found in _hashes(tx, table, unseal) if found in stored}
        for record, table in TABLES.items()
        if record is not Event
    }
    bodies = set[str]().union(*named.values())
    return Referred(bodies, (bodies - named[File]) | named[Approval])


def _hashes(tx: Tx, table: sa.Table, unseal: Callable[[str], str]) -> Iterator[str]:
    texts = [sa.cast(c, sa.Text) for c in table.columns if isinstance(c.type, sa.String | sa.JSON)]
    long_enough = sa.or_(sa.false(), *(sa.func.length(text) >= 64 for text in texts))
    for row in tx.connection.execute(sa.select(sa.null(), *texts).where(long_enough)):
        yield from HASH.findall(" ".join(filter(None, row)))
    # An MCP server's archive, for one, is named only in its encrypted connection.
    for column in table.columns:
        if column.name.startswith("sealed"):
            for sealed in tx.connection.scalars(sa.select(column).where(column != "")):
                yield from HASH.findall(unseal(sealed))


def require_free(tx: Tx, actor: Actor) -> None:
    require_admin(actor, "collect unreferenced bodies")
    for held in tx.find(Setting, name=under(_HOLD)):
        if (left := held.value["until"] - tx.now) > 0:
            name = held.name.removeprefix(_HOLD)
            raise Conflict(
                f"Collection is held by {name} for {-(-left // 60):.0f} more minutes. "
                f"`hiclaw store release {name}` ends that."
            )


def forget_old_versions(tx: Tx, actor: Actor) -> int:
    """A version's age counts from when it was replaced or deleted."""
    require_free(tx, actor)
    if tx.settings.fs_history_days is None:
        return 0
    long_ago = tx.now - tx.settings.fs_history_days * 86400
    attempts.forget_replaced(tx, long_ago)
    versions = TABLES[File]
    later = versions.alias()
    replaced_long_ago = sa.exists().where(
        later.c.key == versions.c.key,
        later.c.version > versions.c.version,
        later.c.at < long_ago,
    )
    forgotten = tx.connection.execute(versions.delete().where(replaced_long_ago)).rowcount
    if forgotten:
        tx.log(actor, "store.versions_forgotten", "store", versions=forgotten)
    return forgotten


def record(tx: Tx, actor: Actor, bodies: int, size: int) -> None:
    tx.log(actor, "store.collected", "store", bodies=bodies, bytes=size)


def hold(tx: Tx, actor: Actor, name: str, minutes: int) -> Json:
    require_admin(actor, "hold off collection")
    switches.store(tx, _HOLD + name, {"until": tx.now + minutes * 60})
    tx.log(actor, "store.held", name, minutes=minutes)
    return {"name": name, "minutes": minutes}


def release(tx: Tx, actor: Actor, name: str) -> None:
    require_admin(actor, "release a hold on collection")
    if not tx.remove(Setting, name=_HOLD + name):
        raise NotFound(f"There is no hold named {name}.")
    tx.log(actor, "store.released", name)
