"""Tasks in a long chain and in a wide fan."""

import itertools
import threading

from bench.shapes.gauged import PATIENCE, PLENTY
from hiclaw.demo.scripted_model import Answer, call
from tests.support.server import in_turn

SUBMIT = call("submit", summary="Done.")
FAILING = {"checks": ["false"], "maxAttempts": 1}
WITH_A_COMMAND, CALLS_AT_ONCE = 10, 50


class Hands:
    """A script for Workers. Waiting for it, unlike asking the server, adds nothing to a figure."""

    def __init__(self, answer=lambda _: SUBMIT):
        self.answer, self._submits = answer, threading.Semaphore(0)

    def __call__(self, asked):
        if (answer := self.answer(asked)) is SUBMIT:
            self._submits.release()
        return answer

    def wait(self, submits):
        for _ in range(submits):
            assert self._submits.acquire(timeout=PATIENCE)


def _hire(server, name, hands):
    server.hire(name, hands)
    server.allow_spending(f"agent:{name}")
    return name


def _stumble(server, ids, hands):
    """The first task is cancelled, and the second fails and is left to be tried again."""
    api = server.api
    with server.phase("cancel its head"):
        api.post(f"/tasks/{ids[0]}/cancel")
    api.post("/system/resume")
    with server.phase("fail its head"):
        api.post(f"/tasks/{ids[1]}/resume")
        hands.wait(1)
        api.wait_task(ids[1], "failed")
    assert api.task(ids[2])["reason"] == "dependency"
    api.post("/system/pause")
    api.patch(f"/tasks/{ids[1]}", {"checks": []})
    with server.phase("retry its head"):
        api.post(f"/tasks/{ids[1]}/retry")


def _run(server, ids, hands):
    with server.phase("run", len(ids)):
        server.api.post("/system/resume")
        hands.wait(len(ids))
        server.api.wait_task(ids[-1], "done")


def chain(server, size):
    api, ids, hands = server.api, [], Hands()
    worker = _hire(server, f"link{size}", hands)
    api.post("/system/pause")
    with server.phase("create", size):
        for number in range(size):
            ids.append(api.new_task(worker, dependsOn=ids[-1:], **FAILING if number == 1 else {}))
    _stumble(server, ids, hands)
    _run(server, ids[1:], hands)


def plan(server, size):
    api, hands = server.api, Hands()
    worker = _hire(server, f"planned{size}", hands)
    steps = [
        {"id": f"t{n}", "title": f"Step {n}", "spec": "Do it.", "assignee": worker}
        | {"dependsOn": [f"t{n - 1}"] * bool(n)}
        | (FAILING if n == 1 else {})
        for n in range(size)
    ]
    api.post("/system/pause")
    dropped = api.post("/projects", {"title": "Dropped", "tasks": steps})["id"]
    with server.phase("cancel the project", size):
        api.post(f"/projects/{dropped}/cancel")
    with server.phase("create", size):
        project = api.post("/projects", {"title": "A chain", "tasks": steps})
    with server.phase("confirm", size):
        api.post(f"/projects/{project['id']}/confirm")
    edited = api.file(project["plan"]).replace("— Step", "— Part")
    with server.phase("edit every line of `plan.md`", size):
        api.put(f"/files/{project['plan']}", content=edited)
    ids = [task["id"] for task in project["tasks"]]
    _stumble(server, ids, hands)

    def read_the_plan_at_first(asked):
        if asked.step:
            assert asked.results[-1].split()[0] == str(size), asked.results
            if next(finished) == WITH_A_COMMAND:
                hands.answer = lambda _: SUBMIT
            return SUBMIT
        return call("bash", command=f"grep -c '^- \\[' /root/hiclaw-fs/{project['plan']}")

    api.post(f"/tasks/{ids[1]}/cancel")
    api.post(f"/tasks/{ids[2]}/resume")
    finished, hands.answer = itertools.count(1), read_the_plan_at_first
    with server.phase("a task whose sandbox gets `plan.md`, per line", WITH_A_COMMAND * size):
        api.post("/system/resume")
        hands.wait(WITH_A_COMMAND)
    _run(server, ids[2 + WITH_A_COMMAND :], hands)
    assert api.get(f"/projects/{project['id']}")["status"] == "completed"


def _put_one_file_in_each(api, ids):
    """A sandbox for each would take most of the measure's time."""
    for task in ids:
        api.put(f"/files/shared/tasks/{task}/{task}.txt", content=task)


def subtasks(server, size):
    api, hands, team = server.api, Hands(), f"team{size}"
    names = [f"{team}-{n}" for n in range(4)]
    workers = [{"name": name, "state": "Stopped"} for name in names]
    api.post("/teams", {"name": team, "leader": {"name": f"lead{size}"}, "workers": workers})
    server.allow_spending(f"team:{team}", f"agent:lead{size}")
    server.model.scripts |= dict.fromkeys(names, hands)
    parts = (
        ("delegate", {"to": names[n % len(names)], "title": f"Part {n}", "spec": "Do it."})
        for n in range(size)
    )
    told = []

    def lead(asked):
        if calls := list(itertools.islice(parts, CALLS_AT_ONCE)):
            return Answer(calls=calls)
        if asked.results:
            return "I will wait."
        told.append(len(asked.heard))
        return SUBMIT

    server.model.scripts[f"lead{size}"] = lead
    with server.phase("delegate", size):
        whole = api.new_task(team, budget=PLENTY)
        server.until(whole, "waiting")
    _put_one_file_in_each(api, api.task(whole)["subtasks"])
    server.job("patrol", "patrol", size)
    with server.phase("run, gather and hand in", size):
        for name in names:
            api.post(f"/workers/{name}/wake")
        hands.wait(size)
        server.until(whole, "done")
    assert len(api.task(whole)["files"]) == size and max(told) < 40_000


def join(server, size):
    api, hands, joining = server.api, Hands(), Hands()
    worker, joiner = _hire(server, f"part{size}", hands), _hire(server, f"joiner{size}", joining)
    api.post("/system/pause")
    ids = [api.new_task(worker) for _ in range(size)]
    _put_one_file_in_each(api, ids)
    with server.phase("create", size):
        last = api.new_task(joiner, dependsOn=ids, checks=["true"])
    api.put(f"/workers/{joiner}", {"state": "Stopped"})
    _run(server, ids, hands)
    counted = []

    def count_inputs(asked):
        counted.extend(asked.results)
        return in_turn(call("bash", command="cat ../*/*.txt | grep -o task | wc -l"), SUBMIT)(asked)

    joining.answer = count_inputs
    with server.phase("load them all, and check", size):
        api.post(f"/workers/{joiner}/wake")
        joining.wait(1)
        server.until(last, "done")
    assert counted[0].split()[0] == str(size), counted
