"""Waking up for schedules, retries and the patrol."""

import asyncio
from contextlib import suppress

import structlog

from hiclaw.ledger.database import Ledger
from hiclaw.operations.work import patrol

log = structlog.get_logger()
# The wall clock can jump, as when a laptop wakes, so it is looked at this often.
LONGEST_SLEEP = 5.0


async def keep_time(ledger: Ledger) -> None:
    with ledger.signals.flag("timer") as changed:
        while True:
            changed.clear()
            looked_at = ledger.clock()
            try:
                due = await ledger.write(patrol.tick)
            except Exception:
                log.exception("the timer's round failed")
                due = ledger.clock() + LONGEST_SLEEP
            # After a clock is set back, `due` is further off than it should be.
            while not changed.is_set() and looked_at <= (now := ledger.clock()) < due:
                looked_at = now
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), min(due - now, LONGEST_SLEEP))
