"""One server among others: watching for the dead, and following what the living change."""

from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import orjson
import structlog

from hiclaw.domain.errors import DatabaseUnavailable
from hiclaw.domain.records import Account, Setting
from hiclaw.domain.shared_records import Server
from hiclaw.files import private, space
from hiclaw.files.vault import Vault
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.jobs import holder_of, run_alone
from hiclaw.ledger.signals import Signal
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.remembering import memory_index
from hiclaw.operations.staff import reconcile
from hiclaw.operations.upkeep import servers, switches, system
from hiclaw.sandbox import provisions

T = TypeVar("T")
log = structlog.get_logger()
ADMIN_FILES = ("cli-token", "admin-password")
_COPIES = "admin-files"  # the Setting that holds them, sealed
_HAD_COPIES = "had-admin-files"  # in a data folder, where a missing one was then deleted on purpose


@asynccontextmanager
async def joined(ledger: Ledger) -> AsyncIterator[Account]:
    """Yields the admin. At the end, the other servers take over at once."""
    async with ledger.peers.listening():
        admin = await ledger.write(system.start, *ledger.peers.address)
        try:
            yield admin
        finally:
            ledger.stop_waiting()
            with suppress(DatabaseUnavailable, space.DiskFull):
                await ledger.write(servers.leave)


async def watch(ledger: Ledger) -> None:
    settings, presence = ledger.settings, ledger.presence
    if settings.shares_ledger:
        memory_index.erase(settings, "")  # someone may have been deleted while it was stopped

    def forget(told: Signal) -> None:
        memory_index.erase(settings, told.key)
        provisions.forget(settings.data_dir, told.key)

    runtimes: set[str] = set()
    with ledger.signals.flag("servers") as changed, ledger.signals.listening(forget, "forgotten"):
        try:
            while True:
                changed.clear()
                if presence.fault:
                    raise presence.fault
                if presence.online and settings.shares_ledger:
                    try:
                        runtimes = await _keep_up(ledger, runtimes)
                    except Exception:
                        log.exception("could not keep up with the other servers")
                await changed.wait()
        finally:
            ledger.stop_waiting()


async def _keep_up(ledger: Ledger, runtimes_before: set[str]) -> set[str]:
    """Returns the runtimes that some server has."""
    dead, ledger.presence.dead = ledger.presence.dead, set()
    if not await ledger.read(Tx.first, Server, id=ledger.server):
        log.warning("this server was given up for dead, and joins again")
        await ledger.write(servers.rejoin, *ledger.peers.address)
    for place in await ledger.write(servers.bury, dead) if dead else ():
        log.warning("took over from a server that has gone", server=place)
    dialled, living = ledger.peers.dialled(), await ledger.read(Tx.find, Server)
    ledger.peers.hang_up(dialled - {server.id for server in living})
    runtimes = {name for server in living for name in server.runtimes}
    if runtimes_before - runtimes:  # so that their agents say why they wait
        await ledger.write(reconcile.everything)
    if not await ledger.read(holder_of, "start"):  # which may be renewing them
        await _copy_admin_files(ledger)
    return runtimes


async def with_admin_files(
    ledger: Ledger, settle: Callable[[Account], Coroutine[Any, Any, T]]
) -> T:
    """Let `settle` make or renew the admin's token and password files as on a single server."""
    folder = ledger.settings.data_dir

    async def in_turn() -> T:
        admin = await ledger.read(directory.admin)
        if not ledger.settings.shares_ledger:
            return await settle(admin)
        if not (folder / _HAD_COPIES).exists() and admin.password_hash:
            for name in ADMIN_FILES:
                private.read_or_create(folder / name, str)
        await _copy_admin_files(ledger)
        result = await settle(admin)
        files = {name: (folder / name).read_text(encoding="utf-8") for name in ADMIN_FILES}
        await ledger.write(_keep_copies, Vault(folder).seal(orjson.dumps(files).decode()))
        (folder / _HAD_COPIES).touch()
        return result

    return await run_alone(ledger, "start", in_turn)


async def _copy_admin_files(ledger: Ledger) -> None:
    folder = ledger.settings.data_dir
    if copies := await ledger.read(Tx.first, Setting, name=_COPIES):
        for name, text in orjson.loads(Vault(folder).open(copies.value["sealed"])).items():
            path = folder / name
            if path.exists() and path.read_text(encoding="utf-8") != text:
                private.write(path, text)


def _keep_copies(tx: Tx, sealed: str) -> None:
    switches.store(tx, _COPIES, {"sealed": sealed})
    tx.signal("servers")
