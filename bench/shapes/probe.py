"""`hiclaw up` with gauges, which a measure reads over a socket that the server inherits."""

import asyncio
import json
import os
import socket
import threading
import time
from dataclasses import asdict

from hiclaw.cli.main import main
from hiclaw.control import collector, message_index, retention, timer
from hiclaw.domain.access import SERVER
from hiclaw.ledger.database import Ledger
from tests.support.counting import counted

TICK_SECONDS = 0.01


def _patrol(ledger):
    def two_days_on(tx):
        tx.now += 2 * 86400
        timer.patrol.tick(tx)

    return ledger.write(two_days_on)


# What the server does by itself, but only after a long wait.
JOBS = {
    "patrol": _patrol,
    "retention": retention.apply,
    "collection": lambda ledger: collector.collect(ledger, SERVER, spare=0),
}


class Gauges:
    """Stalls are a thread's CPU time, so that other load on the machine does not count."""

    def __init__(self, work):
        self._work = work
        self._longest = {"write": 0.0, "stall": 0.0}

    def attach(self, ledger):
        self._ledger, self._loop = ledger, asyncio.get_running_loop()
        commit = ledger._database.commit

        def timed(batch):
            began = time.thread_time()
            try:
                return commit(batch)
            finally:
                self._note("write", time.thread_time() - began)

        ledger._database.commit = timed
        self._loop.call_soon(self._tick, None)
        threading.Thread(target=self._answer, daemon=True).start()

    def _note(self, name, seconds):
        self._longest[name] = max(self._longest[name], seconds)

    def _tick(self, last):
        now = time.thread_time()
        self._note("stall", now - (last or now))
        self._loop.call_later(TICK_SECONDS, self._tick, now)

    async def _read(self, job):
        result = await JOBS[job](self._ledger) if job else None
        await message_index.catch_up(self._ledger)  # or it would fall to a later phase
        longest, self._longest = self._longest, dict.fromkeys(self._longest, 0.0)
        return asdict(self._work) | longest | {"cpu": time.process_time(), "job": result}

    def _answer(self):
        with socket.socket(fileno=int(os.environ["GAUGES"])).makefile("rw") as link:
            for job in link:
                reading = asyncio.run_coroutine_threadsafe(self._read(job.strip()), self._loop)
                print(json.dumps(reading.result()), file=link, flush=True)


if __name__ == "__main__":
    retention.PAUSE_SECONDS, retention.FIRST_AFTER = 0, 86400
    with counted() as work:
        gauges, open_ledger = Gauges(work), Ledger.__init__

        def open_with_gauges(ledger, *arguments):
            open_ledger(ledger, *arguments)
            gauges.attach(ledger)

        Ledger.__init__ = open_with_gauges
        main()
