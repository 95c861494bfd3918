"""One machine at rest, and with 1,000 Workers, 200 of them working, and 10,000 tasks."""

import statistics
import time
from contextlib import suppress

import psutil

from bench.agents import runs, sleepers
from bench.console_work import populated_server
from bench.tools import Row, fresh_server, p95
from tests.support.server import eventually

WORKING, RESTING, REST_SECONDS = 200, 100, 20


def at_rest():
    with fresh_server() as server:
        for number in range(RESTING):
            server.hire(f"w{number}")
        listings = [_milliseconds(server.cli, "get", "workers") for _ in range(9)]
        server.matrix_settled(600)
        before = _cpu_seconds(server)
        time.sleep(REST_SECONDS)
        share = 100 * (_cpu_seconds(server) - before) / REST_SECONDS
    yield Row("`hiclaw get workers`, 100 of them", statistics.median(listings), "ms", at_most=250)
    yield Row("Idle CPU, 100 Workers", share, "% of a core", at_most=1)


def at_work():
    with populated_server() as server:
        api, names = server.api, [f"w{number}" for number in range(WORKING)]
        server.model.fallback = runs("sleep 500")
        began = time.perf_counter()
        for name in names:
            api.post(f"/workers/{name}/wake")
        eventually(lambda: sleepers(server.process.pid) == WORKING, 300, 0.5)
        started = time.perf_counter() - began
        boards = [_milliseconds(api.get, "/tasks", state="running", limit=50) for _ in range(40)]
        stops = [_milliseconds(stop, api, name) for name in names[:40]]
    yield Row("200 of 1,000 Workers each start a task and a command", started, "s")
    yield Row("A column of the board meanwhile, p95", p95(boards), "ms", at_most=200)
    yield Row("`/stop` meanwhile, p95", p95(stops), "ms", at_most=200)


def stop(api, name):
    api.say(f"worker-{name}", "/stop")
    assert not api.get("/tasks", assignee=name, state="running")["total"]


def _milliseconds(action, *args, **options):
    began = time.perf_counter()
    action(*args, **options)
    return 1000 * (time.perf_counter() - began)


def _cpu_seconds(server):
    total = 0
    for process in [psutil.Process(server.process.pid), *server.descendants()]:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:2])
    return total
