"""A round of retention each day, if any is asked for."""

import asyncio
from collections.abc import Callable

import structlog

from hiclaw.control import message_index
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.upkeep import retention
from hiclaw.operations.upkeep.retention import Progress

log = structlog.get_logger()
FIRST_AFTER, PAUSE_SECONDS = 60, 0.02


async def run(ledger: Ledger) -> None:
    if not (ledger.settings.transcript_days or ledger.settings.event_days):
        return
    await asyncio.sleep(FIRST_AFTER)
    while True:
        try:
            await apply(ledger)
        except Exception:
            log.exception("retention is put off")
        await asyncio.sleep(retention.DAY)


async def apply(ledger: Ledger) -> None:
    async def in_steps(step: Callable[[Tx, Progress], Progress]) -> int:
        progress = Progress()
        while not progress.finished:
            progress = await ledger.write(step, progress)
            await asyncio.sleep(PAUSE_SECONDS)
        return progress.removed

    entries = events = 0
    if ledger.settings.transcript_days:
        last_old = await ledger.write(retention.mark_time)
        entries = await in_steps(lambda tx, at: retention.trim_transcripts(tx, last_old, at))
    if ledger.settings.event_days:
        await message_index.catch_up(ledger)  # which reads the log
        events = await in_steps(retention.trim_events)
    if entries or events:
        await ledger.write(retention.record, entries, events)
        log.info("removed old records", entries=entries, events=events)
