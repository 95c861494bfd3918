"""Fetching the packages that agents wait for."""

import asyncio

import structlog

from hiclaw.domain import package_uris
from hiclaw.domain.errors import Refusal
from hiclaw.files.unzip import MAX_ARCHIVE_BYTES
from hiclaw.ledger.database import Ledger
from hiclaw.operations.library import package_imports
from hiclaw.registries import templates

log = structlog.get_logger()
AT_ONCE = 4


async def run(ledger: Ledger) -> None:
    running: dict[tuple[str, str], asyncio.Task[None]] = {}
    slots = asyncio.Semaphore(AT_ONCE)
    with ledger.signals.flag("package") as changed:
        async with asyncio.TaskGroup() as group:
            while True:
                changed.clear()
                running = {job: task for job, task in running.items() if not task.done()}
                wanted = (await ledger.read(package_imports.awaited)).items()
                for job in running.keys() - wanted:
                    running[job].cancel()
                for job in wanted - running.keys():
                    running[job] = group.create_task(_settle(ledger, slots, *job))
                    running[job].add_done_callback(lambda _: changed.set())
                await changed.wait()


async def _settle(ledger: Ledger, slots: asyncio.Semaphore, agent: str, uri: str) -> None:
    try:
        async with slots:
            content = await _fetch(ledger, uri.strip())
            unpacked = await asyncio.to_thread(package_imports.unpack, ledger.bodies, content)
            await ledger.write(package_imports.install, agent, uri, unpacked)
        return
    except Refusal as refusal:
        problem = str(refusal)
    except Exception as error:
        log.exception("a package failed", agent=agent)
        problem = f"The server met an error ({type(error).__name__}); its log has the details."
    try:
        await ledger.write(package_imports.fail, agent, uri, problem)
    except Exception:
        log.exception("could not record a package's failure", agent=agent)
        await asyncio.sleep(30)  # it is still awaited, so it is tried again


async def _fetch(ledger: Ledger, uri: str) -> bytes:
    if (key := package_uris.store_key(uri)) is None:
        return await templates.fetch(ledger.settings, uri)
    body = await ledger.read(package_imports.stored_body, key)
    return await asyncio.to_thread(ledger.bodies.read, body.hash, MAX_ARCHIVE_BYTES + 1)
