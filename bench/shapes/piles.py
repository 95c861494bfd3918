"""Much of one thing: steps in a transcript, files in a task, events in the log."""

import asyncio
import itertools
import os
import queue
from subprocess import DEVNULL, Popen

from bench.shapes.gauged import PATIENCE, PLENTY
from hiclaw.demo.scripted_model import call
from tests.support.server import HICLAW

SUBMIT = call("submit", summary="Done.")
LAST_STEPS, WRITES = 50, 100


class ByHand:
    """A script whose every answer the measure gives, so that it can tell steps apart."""

    def __init__(self):
        self._asked = queue.SimpleQueue()

    def __call__(self, asked):
        if not asked.tools:
            return "A summary."
        answer = asyncio.get_running_loop().create_future()
        self._asked.put((asked, answer))
        return answer

    def wait(self):
        self.asked, self._answer = self._asked.get(timeout=PATIENCE)
        return self.asked

    def give(self, answer):
        self._answer.get_loop().call_soon_threadsafe(self._answer.set_result, answer)

    def run(self, command):
        self.give(call("bash", command=command))
        return self.wait().results[-1]


def transcript(server, size):
    model, name = ByHand(), f"talker{size}"
    server.hire(name, model)
    server.allow_spending(f"agent:{name}")
    task = server.api.new_task(name, budget=PLENTY)
    model.wait()
    numbers = itertools.count()

    def take(steps):
        for number in itertools.islice(numbers, steps):
            model.give(call("write", path="count.txt", content=str(number)))
            model.wait()

    with server.phase(f"all but the last {LAST_STEPS}", size - LAST_STEPS):
        take(size - LAST_STEPS)
    with server.phase(f"the last {LAST_STEPS}", LAST_STEPS):
        take(LAST_STEPS)
    server.stop()
    server.start()
    model.wait()
    # The restart's own cost would hide that of reading the transcript, so it is read once more.
    server.api.post("/system/pause")
    with server.phase("resume after a restart", size):
        server.api.post("/system/resume")
        model.wait()
    assert model.run("cat count.txt").split()[0] == str(size - 1)
    model.give(SUBMIT)
    server.until(task, "done")


def files(server, size):
    api, model = server.api, ByHand()
    for name in (f"writer{size}", f"reader{size}"):
        server.hire(name, model)
    make = f"""python3 -c "
import os
for n in range({size}):
    os.makedirs(f'd{{n // 100}}', exist_ok=True)
    open(f'd{{n // 100}}/{{n}}.txt', 'w').write(f'{size} {{n}}')
"; sleep 0.1"""
    count = "find {} -name '*.txt' | wc -l"
    task = api.new_task(
        f"writer{size}", checks=[f"test -e mended -a $({count.format('.')}) = {size}"]
    )
    model.wait()
    with server.phase("save", size):
        assert "[server]" not in (said := model.run(make)), said
    with server.phase("save one changed file"):
        model.run("echo more >>d0/0.txt")
    with server.phase("submit and fail a check", size):
        model.give(SUBMIT)
        model.wait()
    model.run("true")
    with server.phase("a step of the second attempt"):
        model.run("touch mended")
    with server.phase("submit, check and report", size):
        model.give(SUBMIT)
        server.until(task, "done")
    with server.phase("the Worker's next task"):
        other = api.new_task(f"writer{size}")
        model.wait()
    api.post(f"/tasks/{other}/cancel")
    with server.phase("deliver as a ZIP", size):
        assert api.http.get(f"/tasks/{task}/archive").is_success
    with server.phase("a dependant loads them", size):
        dependant = api.new_task(f"reader{size}", dependsOn=[task])
        model.wait()
        assert model.run(count.format(f"../{task}")).split()[0] == str(size)
    with server.phase("the dependant's next step"):
        assert "[server]" not in (said := model.run("echo new >new.txt")), said
    model.give(SUBMIT)
    server.until(dependant, "done")
    with server.phase("copy them for a follow-up", size):
        follow_up = api.post(f"/tasks/{task}/message", {"body": "Again."})["id"]
        model.wait()
    model.run("true")
    with server.phase("delete", size):
        model.run("rm -r d*")
    api.post(f"/tasks/{follow_up}/cancel")
    server.job("collection", "collection", size)


def events(server, size):
    api, name = server.api, f"idle{size}"
    server.hire(name, state="Stopped")
    task = api.new_task(name)
    api.post(f"/tasks/{task}/cancel")
    server.sql(f"UPDATE tasks SET finished_at = 1 WHERE id = '{task}'")
    server.stop()
    server.sql("UPDATE events SET at = 1")
    server.sql(
        f"""INSERT INTO events (at, type, actor, person, subject, task, data)
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {size})
        SELECT i, 'file.written', 'admin', 'admin', 'shared/knowledge/' || i,
          CASE WHEN i % 2 = 0 THEN '{task}' END, '{{"version": 1}}' FROM n"""
    )
    # A server that had written them would have indexed them as it went.
    server.sql("DELETE FROM settings WHERE name = 'message_index'")
    server.sql(
        "INSERT INTO settings SELECT 'message_index', "
        f"""{"CAST" * bool(server.postgres)}('{{"event": ' || max(seq) || '}}'"""
        f"""{" AS json" * bool(server.postgres)}) FROM events"""
    )
    stopped = dict.fromkeys(("cpu", "statements", "rows", "steps"), 0)
    server.start()
    if not server.postgres:
        server.record("start", 1, stopped, server.reading())
    api = server.api
    with server.phase("a write", WRITES):
        for _ in range(WRITES):
            api.new_task(name)
    server.job("patrol", "patrol")
    with server.phase("`hiclaw backup`", size):
        spent = _back_up(server, server.data.parent / f"backup{size}")
    server.costs["`hiclaw backup`"].cpu += spent
    server.job("retention", "retention", size)
    assert not api.get("/audit", type="file.written")["events"]


def _back_up(server, file):
    """Returns the command's CPU time."""
    command = [HICLAW, "backup", file, "--data-dir", server.data]
    process = Popen(command, env=server.env, stdout=DEVNULL, stderr=DEVNULL)
    _, process.returncode, used = os.wait4(process.pid, 0)
    assert not process.returncode
    return used.ru_utime + used.ru_stime
