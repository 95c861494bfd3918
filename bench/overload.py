"""What people wait for while one of them floods the server with tasks."""

import asyncio
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from bench.scale import stop
from bench.tools import Row, fresh_server
from hiclaw.demo.scripted_model import call
from tests.support.matrix import MatrixUser
from tests.support.server import eventually, in_background

TASKS, WORKERS, SLOTS, CALLS = 5000, 100, 64, 16
SAMPLES, MODEL_SECONDS = 7, 1


async def _script(asked):
    if "submit" not in asked.tools:
        return f"Answer {asked.step}."
    await asyncio.sleep(MODEL_SECONDS)
    return call("submit", summary="Done.")


def under_a_flood():
    with fresh_server({"HICLAW_MAX_TURNS": str(SLOTS)}) as server:
        api, pat = server.api, server.add_person("pat", 1)
        server.model.fallback = _script
        api.patch("/providers/default", {"callsAtOnce": CALLS})
        for number in range(WORKERS):
            server.hire(f"w{number}")
        with _watching(server) as arrivals:
            _flood(server, pat)
            replies = [_reply(api, arrivals, number) for number in range(SAMPLES)]
            stops = [_seconds(stop, api, f"w{number}") for number in range(SAMPLES)]
            with ThreadPoolExecutor(3) as threads:
                second = list(threads.map(lambda n: _second(api, f"w{n}"), (20, 50, 80)))
            left = api.get("/tasks", state="queued", limit=1)["total"]
            status = api.get("/status")
            lag = _notice_lag(api, arrivals)
        peak = _peak_mebibytes(server.process.pid)
    answered, shown = (statistics.median(column) for column in zip(*replies, strict=True))
    yield Row(f"A person's message to its reply, under a flood of {TASKS:,} tasks", answered, "s")
    yield Row(f"`/stop` meanwhile, the slowest of {SAMPLES}", 1000 * max(stops), "ms", at_most=200)
    yield Row("A second requester's task at a flooded Worker, to done", max(second), "s")
    yield Row("Tasks of the flood that still waited then", left, "")
    yield Row("That message to its reply in a Matrix client", shown, "s")
    yield Row("The last routine notice to reach that client, from its task's creation", lag, "s")
    yield Row("Messages that Matrix had yet to be sent", status["matrixBacklog"], "")
    yield Row("Peak memory of the server", peak, "MiB")


def _flood(server, pat):
    """All are queued before any starts, so that the measure does not depend on their order."""
    server.api.post("/system/pause")
    work = (
        {"title": "A task", "spec": "Do it.", "assignee": f"w{n % WORKERS}"} for n in range(TASKS)
    )
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda task: pat.post("/tasks", task), work))
    server.api.post("/system/resume")
    eventually(lambda: server.api.get("/tasks", state="done", limit=1)["total"] > CALLS, 120, 0.5)


@contextmanager
def _watching(server):
    """When each message reached a real client, by its text."""
    arrivals, watching = {}, threading.Event()

    def follow(client):
        while watching.is_set():
            for room in in_background(client.sync(timeout=500), 120).rooms.join.values():
                for event in room.timeline.events:
                    arrivals.setdefault(getattr(event, "body", ""), time.time())

    with MatrixUser(server.url, "admin", server.password) as admin, ThreadPoolExecutor(1) as thread:
        admin.room("Manager: default")
        watching.set()
        following = thread.submit(follow, admin.client)
        try:
            yield arrivals
        finally:
            watching.clear()
            following.result()


def _reply(api, arrivals, number):
    """Seconds from the message to its reply in the ledger, and in the client."""
    began, asked = time.time(), api.say("manager", f"question {number}")["id"]

    def answer():
        later = api.get("/rooms/manager/messages", after=asked)["messages"]
        return next((m["body"] for m in later if m["sender"] == "manager"), None)

    body = eventually(answer, 120)
    answered = time.time()
    return answered - began, eventually(lambda: arrivals.get(body), 120) - began


def _second(api, worker):
    return _seconds(lambda: api.wait_task(api.new_task(worker), "done", timeout=300))


def _notice_lag(api, arrivals):
    body, at = max(
        (item for item in list(arrivals.items()) if "New task" in item[0]), key=lambda i: i[1]
    )
    made = api.task(body.partition("[")[2].partition("]")[0])["createdAt"]
    return at - datetime.fromisoformat(made).timestamp()


def _seconds(action, *args):
    began = time.perf_counter()
    action(*args)
    return time.perf_counter() - began


def _peak_mebibytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024
