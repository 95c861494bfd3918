"""Tasks through the ledger alone, one at a time, beside LangGraph's and DBOS's checkpoints."""

import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import uvloop

from bench.tools import Row
from hiclaw.domain import access
from hiclaw.domain.records import Task
from hiclaw.domain.requests import TaskRequest
from hiclaw.ledger import local
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.staff import resources
from hiclaw.operations.transcripts import turns
from hiclaw.operations.upkeep import system
from hiclaw.operations.work import dispatch, hand_in, tasks
from hiclaw.settings import Settings

RUNS = 500
ROOT = Path(__file__).parents[1]


def three_steps():
    with tempfile.TemporaryDirectory() as folder:
        ours = uvloop.run(_tasks_a_second(Path(folder)))
        parts = _parts_of_a_task(Path(folder, "parts"))
        langgraph, dbos = _of_peer("langgraph", folder), _of_peer("dbos", folder)
    yield Row("Durable tasks, one at a time", ours, "/s", langgraph, times=3, more_is_better=True)
    yield Row("The same beside DBOS", ours, "/s", dbos, more_is_better=True)
    for part, seconds in parts.items():
        yield Row(f"CPU time per task: {part}", seconds * 1000, "ms")


def _parts_of_a_task(folder):
    """In a run of its own, as timing costs a little. The wait for the disk is in no part."""
    spent = Counter()

    def timed(owner, name):
        original = getattr(owner, name)

        def run(*args):
            began = time.thread_time()
            result = original(*args)
            spent[name] += time.thread_time() - began
            return result

        return mock.patch.object(owner, name, run)

    folder.mkdir()
    with timed(local, "run_all"), timed(local.Local, "commit"):
        uvloop.run(_tasks_a_second(folder, spent.clear))
    operations, whole = spent["run_all"] / RUNS, spent["commit"] / RUNS
    return {"its operations": operations, "its three commits": whole - operations}


def _of_peer(name, folder):
    program = [ROOT / f".bench/{name}/bin/python", ROOT / f"bench/peers/{name}_tasks.py"]
    return float(subprocess.check_output([*program, folder, str(RUNS)], env={}))


async def _tasks_a_second(folder, on_start=lambda: None):
    ledger = Ledger(Settings(data_dir=folder))
    admin = access.acting_alone(await ledger.write(system.start))
    await ledger.write(resources.create, admin, "Worker", {"name": "ada"})
    on_start()
    began = time.perf_counter()
    for number in range(RUNS):
        request = TaskRequest(title=f"Task {number}", spec="Do it.", assignee="ada")
        await ledger.write(tasks.create, admin, request)
        await ledger.write(_finish, await ledger.write(_claim))
    seconds = time.perf_counter() - began
    assert await ledger.read(Tx.count, Task, state="done") == RUNS
    await ledger.close()
    return RUNS / seconds


def _claim(tx):
    (lease,) = dispatch.claim_turns(tx, tx.server, "ada", True)
    return turns.begin_step(tx, lease, 0).actor


def _finish(tx, actor):
    hand_in.submit(tx, actor, actor.task, "Done.")
    (check,) = dispatch.claim_check(tx, tx.server, actor.task)
    hand_in.record_verdict(tx, check, hand_in.Verdict(True))
