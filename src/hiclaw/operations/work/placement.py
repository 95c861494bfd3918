"""Which of a ledger's servers can run an agent. Each has the runtimes of its own data folder."""

from contextlib import suppress

from hiclaw.domain.errors import Refusal
from hiclaw.domain.records import Account, Json
from hiclaw.domain.runtime_profiles import NATIVE, canonical
from hiclaw.domain.shared_records import Server
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.runtimes import status as runtime_status
from hiclaw.operations.sandboxing import machine_status
from hiclaw.runtimes.shelf import Shelf


def record_runtimes(tx: Tx) -> None:
    """Tell the other servers what this one has installed."""
    if not (tx.settings.shares_ledger and (server := tx.first(Server, id=tx.server))):
        return
    shelf, ready = Shelf(tx.settings.data_dir), []
    for name in shelf.names():
        with suppress(Refusal):
            ready.append(shelf.ready(name).name)
    if ready != server.runtimes:
        tx.change(server, runtimes=ready)
        tx.signal("servers")


def runtime_obstacle(tx: Tx, spec: Json) -> str:
    """There is none if another server has the runtime."""
    why, name = runtime_status.obstacle(tx, spec), canonical(spec.get("runtime", NATIVE))
    others = tx.find(Server) if why and tx.settings.shares_ledger else []
    return "" if any(name in it.runtimes and it.id != tx.server for it in others) else why


def is_elsewhere(tx: Tx, agent: Account, server: str) -> bool:
    """Whether its turns must be left to another server."""
    if not tx.settings.shares_ledger:
        return False
    lacking = runtime_status.obstacle(tx, {"runtime": agent.runtime or NATIVE})
    return bool(lacking) or machine_status.is_elsewhere(tx, agent.name, server)
