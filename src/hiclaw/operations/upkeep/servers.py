"""The servers of one ledger: joining, leaving, and taking over from the dead."""

import socket

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import CannotStart
from hiclaw.domain.records import Json, Lease, ModelCall
from hiclaw.domain.shared_records import Job, Server
from hiclaw.domain.text import timestamp
from hiclaw.ledger import presence
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.sandboxing import machines
from hiclaw.operations.spending import spend
from hiclaw.operations.staff import reconcile
from hiclaw.operations.work import dispatch


def join(tx: Tx, peer_host: str = "", peer_port: int = 0) -> None:
    """The caller holds the data folder's lock, so whoever had the folder before is dead."""
    settings, absent = tx.settings, presence.absent(tx)
    place = f"{socket.gethostname()}:{settings.data_dir}"
    for other in tx.find(Server):
        was_here = other.place == place or not settings.shares_ledger
        if other.id == tx.server or (other.id in absent and was_here):
            tx.remove(Server, id=other.id)
        elif other.id not in absent and other.timezone != settings.zone_name:
            raise CannotStart(
                f"The server at {other.place} counts days in {other.timezone}. Set HICLAW_TIMEZONE "
                "to that, or daily budgets would not hold."
            )
    _take_over(tx)
    tx.add(Server(tx.server, place, settings.zone_name, tx.now, peer_host, peer_port))


def rejoin(tx: Tx, peer_host: str, peer_port: int) -> None:
    join(tx, peer_host, peer_port)
    reconcile.everything(tx)


def leave(tx: Tx) -> None:
    tx.remove(Server, id=tx.server)
    _take_over(tx)


def bury(tx: Tx, dead: set[str]) -> list[str]:
    """Those that have come back meanwhile are spared. Returns where the others were."""
    buried = tx.find(Server, id=tuple(dead & presence.absent(tx)))
    for server in buried:
        tx.remove(Server, id=server.id)
    if buried:
        _take_over(tx)
    return [server.place for server in buried]


def _take_over(tx: Tx) -> None:
    """Free whatever no registered server holds."""
    live = {server.id for server in tx.find(Server)}
    for call in tx.find(ModelCall, open=True):
        if call.server not in live:
            spend.settle(tx, call.id, None)
    for lease in tx.find(Lease):
        if lease.holder not in live:
            dispatch.put_back(tx, lease)
    machines.disconnect_all_but(tx, live)
    for job in tx.find(Job):
        if job.holder not in live:
            tx.remove(Job, name=job.name)
    tx.signal("servers")
    tx.signal("work")


def listing(tx: Tx, actor: Actor) -> list[Json]:
    access.require_admin(actor, "list the servers")
    return [
        {
            "id": server.id,
            "place": server.place,
            "startedAt": timestamp(server.started_at),
            "answering": server.id == tx.server,
            "runtimes": server.runtimes,
            "leases": tx.count(Lease, holder=server.id),
            "jobs": [job.name for job in tx.find(Job, holder=server.id, order="name")],
        }
        for server in tx.find(Server, order="started_at")
    ]
