"""Removing the bodies that nothing refers to."""

import asyncio
import time

import structlog

from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import CannotStart, Conflict, Refusal
from hiclaw.domain.records import Json
from hiclaw.files.folder import HASH, Listed
from hiclaw.files.store import SPARE_SECONDS, BodyStore
from hiclaw.files.vault import Vault
from hiclaw.ledger.database import Ledger
from hiclaw.operations.storage import collection

log = structlog.get_logger()
FIRST_AFTER, DAY = 3600, 86400
REMOVED_AT_ONCE = 50
MAX_LIST_BYTES = 64 << 20


async def run(ledger: Ledger) -> None:
    """Once after the start, then a day after anything has happened."""
    with ledger.signals.flag("files", "event") as changed:
        await asyncio.sleep(FIRST_AFTER)
        while True:
            changed.clear()
            try:
                await collect(ledger, SERVER)
            except Exception as error:
                report = log.warning if isinstance(error, Refusal) else log.exception
                report("collection is put off", why=str(error))
                changed.set()
            if ledger.settings.fs_history_days is None:  # else versions age by themselves
                await changed.wait()
            await asyncio.sleep(DAY)


async def collect(
    ledger: Ledger, actor: Actor, dry_run: bool = False, spare: float = SPARE_SECONDS
) -> Json:
    """What was stored before `since` is either in the snapshot or was given up by its writer."""
    bodies, began = ledger.bodies, time.time()
    since = began - spare
    await ledger.read(collection.require_free, actor)
    forgotten = 0 if dry_run else await ledger.write(collection.forget_old_versions, actor)
    stored = await asyncio.to_thread(lambda: {body.hash: body for body in bodies.listing()})
    try:
        unseal = Vault(ledger.settings.data_dir).open
        referred = await ledger.read(collection.referred, set(stored), unseal)
    except CannotStart as error:
        raise Conflict(f"No body was removed, as a secret may name one. {error}") from None
    unused = {name for name, body in stored.items() if body.stored_at < since} - referred.bodies
    if unused:
        lists = [stored[name] for name in referred.lists]
        unused -= await asyncio.to_thread(_named_in, bodies, lists, stored)
    removed = sorted(unused) if dry_run else []
    try:
        while unused and not dry_run:
            batch = [unused.pop() for _ in range(min(len(unused), REMOVED_AT_ONCE))]
            async with bodies.sweeping:
                await ledger.read(collection.require_free, actor)
                if time.time() - began > SPARE_SECONDS / 2:  # the store forgets older claims
                    raise Conflict("Collection stopped after half an hour. Run it again.")
                await asyncio.to_thread(_remove, bodies, batch, since, removed)
    finally:
        size = sum(stored[name].size for name in removed)
        if removed and not dry_run:
            await ledger.write(collection.record, actor, len(removed), size)
    return {
        "removed": len(removed),
        "bytes": size,
        "kept": len(stored) - len(removed),
        "versionsForgotten": forgotten,
    }


async def hold(ledger: Ledger, actor: Actor, name: str, minutes: int) -> Json:
    """When this returns, no body is being removed."""
    held = await ledger.write(collection.hold, actor, name, minutes)
    async with ledger.bodies.sweeping:
        return held


def _remove(bodies: BodyStore, batch: list[str], since: float, removed: list[str]) -> None:
    removed.extend(name for name in batch if bodies.remove(name, unless_stored_since=since))


def _named_in(bodies: BodyStore, lists: list[Listed], stored: dict[str, Listed]) -> set[str]:
    """A JSON body, such as the list of files that waits to be published, holds what it names."""
    named: set[str] = set()
    while lists:
        body = lists.pop()
        if body.size > MAX_LIST_BYTES or bodies.read(body.hash, 1) not in (b"[", b"{"):
            continue
        with bodies.open(body.hash) as content:
            found = set(HASH.findall(content.read().decode("latin-1")))
        found = (found & stored.keys()) - named
        named |= found
        lists += [stored[name] for name in found]
    return named
