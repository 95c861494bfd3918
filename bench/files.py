"""Saving and loading a working copy of many files, and the memory that a large one takes."""

import asyncio
import statistics
import time

from bench.tools import Row, fresh_server
from hiclaw.demo.scripted_model import call
from tests.support.large_files import round_trip
from tests.support.server import eventually

FILES, EDITS, IDLE_SECONDS = 10_000, 15, 10
MAKE = f"""python3 -c "
import os
for n in range({FILES}):
    os.makedirs(f'd{{n // 100}}', exist_ok=True)
    open(f'd{{n // 100}}/{{n}}.txt', 'w').write(f'{{n}} ' * 200)
"; sleep 0.1"""
CLOCK = "date +%s.%N"


def many_small():
    """A save lasts from a command's end to the model's next request, which follows the commit."""
    saves, loads, asked_at = [], [], []

    def write(asked):
        if asked.step:
            saves.append(time.time() - float(asked.results[-1].split()[-1]))
        if asked.step > EDITS:
            return call("submit", summary="Done.")
        command = f"echo {asked.step} >>d0/{asked.step}.txt" if asked.step else MAKE
        return call("bash", command=f"{command}; {CLOCK}")

    def load(asked):
        asked_at.append(time.time())
        if not asked.step:
            return call("bash", command=CLOCK)
        loads.append(float(asked.results[-1].split()[-1]) - asked_at[0])
        return asyncio.sleep(3600)

    with fresh_server() as server:
        server.hire("writer", write)
        server.hire("reader", load)
        first = server.api.new_task("writer")
        assert len(server.api.wait_task(first, "done", timeout=300)["files"]) == FILES
        server.api.new_task("reader", dependsOn=[first])
        eventually(lambda: loads, 120)
        server.matrix_settled()
        moved = _moved_while_idle(server)
    typical = 1000 * statistics.median(saves[1:])
    yield Row(f"Saving one changed file among {FILES:,}", typical, "ms", at_most=150)
    yield Row(f"First save of {FILES:,} files", saves[0], "s")
    yield Row(f"Loading {FILES:,} files into a new sandbox", loads[0], "s")
    yield Row(f"Moved to or from an open sandbox in {IDLE_SECONDS} idle s", moved, "KiB", at_most=0)


def _moved_while_idle(server):
    """Whole KiB, since the lease's renewal takes nine bytes."""
    guests = [p for p in server.running("guest.py") if p.name().startswith("python")]
    assert guests

    def total():
        return sum(p.io_counters().read_chars + p.io_counters().write_chars for p in guests)

    time.sleep(1)  # the guest checks its limits once more, 0.1 s after a command
    before = total()
    time.sleep(IDLE_SECONDS)
    return (total() - before) // 1024


def one_large():
    with fresh_server() as server:
        for leg, rise in round_trip(server).items():
            yield Row(f"Rise in the server's memory, 1 GiB file: {leg}", rise, "MiB")
