"""A real server whose slots, and whose provider, are all taken by one person's tasks."""

import asyncio

import pytest

from hiclaw.demo.scripted_model import Answer, call
from tests.support.matrix import MatrixUser
from tests.support.repos import SUBMIT
from tests.support.server import Model, Server, eventually, in_background, in_turn

pytestmark = pytest.mark.timeout(600)
SLOTS, CALLS = 12, 4
CROWD = [f"w{number}" for number in range(20)]


class Crowded:
    """A provider that takes a few calls at once, and ends a task's call when it is told to."""

    def __init__(self):
        self.open = self.refused = 0
        self.served = []
        self._ends = asyncio.Semaphore(0)

    async def __call__(self, asked):
        if self.open >= CALLS:
            self.refused += 1
            return Answer("Too many requests at once.", status=429)
        if asked.agent not in (*CROWD, "solo"):
            return "An answer."
        self.open += 1
        self.served.append(asked.agent)
        try:
            await self._ends.acquire()
        finally:
            self.open -= 1
        return SUBMIT

    def end(self, count):
        async def release():
            for _ in range(count):
                self._ends.release()

        in_background(release())


@pytest.fixture
def server(tmp_path):
    model = Model()
    with Server(tmp_path, model, {"HICLAW_MAX_TURNS": str(SLOTS)}) as server:
        model.fallback = server.provider = Crowded()
        for name in (*CROWD, "solo"):
            server.hire(name)
        yield server
    model.close()
    assert "Traceback" not in server.log.read_text()


def flood(server, rounds):
    for name in CROWD * rounds:
        server.api.new_task(name)
    eventually(lambda: count(server, "running") == SLOTS, 60)


def count(server, state):
    return server.api.get("/tasks", state=state, limit=1)["total"]


def test_people_are_served_while_tasks_hold_everything(server):
    api, provider, pat = server.api, server.provider, server.add_person("pat", 1)
    api.patch("/providers/default", {"callsAtOnce": CALLS})
    server.hire("wary", in_turn(call("bash", command="true"), "Ran."), toolRules={"bash": "ask"})
    flood(server, 10)
    eventually(lambda: provider.open == CALLS - 1)
    hers = pat.new_task("solo")

    with MatrixUser(server.url, "admin", server.password) as client:
        desk = client.room("Manager: default")
        client.send(desk, "a question")
        client.wait_event(desk, "An answer.")
    api.say("worker-wary", "Run it")
    (approval,) = eventually(lambda: api.get("/approvals")["approvals"], 60)
    api.say("worker-wary", f"/approve {approval['id']}")
    api.wait_message("worker-wary", "Ran.", 60)
    assert (count(server, "done"), len(provider.served)) == (0, CALLS - 1)

    api.say("worker-w11", "/stop")
    assert count(server, "blocked") == 10  # its running task and its queue
    for ended in range(1, 7):
        provider.end(1)
        eventually(lambda: len(provider.served) == CALLS - 1 + ended, 60)  # noqa: B023
        eventually(lambda: count(server, "running") == SLOTS, 60)
    assert "solo" in provider.served and not provider.refused, provider.served
    provider.end(1000)
    pat.wait_task(hers, "done", timeout=60)


def test_a_provider_that_only_refuses_fails_no_task_and_no_chat(server):
    api, provider = server.api, server.provider
    flood(server, 2)
    eventually(lambda: provider.refused >= SLOTS - CALLS, 60)
    api.say("manager", "a question")
    provider.end(2)
    api.wait_message("manager", "An answer.", 120)
    provider.end(1000)
    eventually(lambda: count(server, "done") == 2 * len(CROWD), 240, 0.5)
    assert not api.get("/audit", type="task.blocked")["events"]
