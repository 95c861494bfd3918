"""After kill -9, nothing accepted is lost and nothing happens twice."""

import random
import time
from collections import Counter

import psutil
import pytest

from hiclaw.demo import story
from hiclaw.demo.scripted_model import call
from tests.support.matrix import MatrixUser
from tests.support.server import Gate, Server, eventually, in_turn

SUBMIT = call("submit", summary="Done.")


def crash(server):
    """Kill the server, see that its children die too, and start it again."""
    children = server.descendants()
    assert any("synapse" in " ".join(child.cmdline()) for child in server.running("synapse"))
    server.kill()

    def gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(lambda: all(map(gone, children)), 10)
    server.start()


def assert_matrix_has_each_message_once(server, matrix, titles):
    server.matrix_settled()
    for room, title in titles.items():
        events = matrix.events(matrix.room(title))
        sent = [e for e in events if "m.new_content" not in e["content"]]
        recorded = server.api.messages(room)
        assert len(sent) == len(recorded), room
        marks = Counter(e["content"].get("io.hiclaw.id") for e in sent)
        assert [mark for mark, count in marks.items() if mark and count > 1] == []


@pytest.mark.timeout(400)
def test_the_story_survives_a_kill_at_every_model_call(tmp_path, model):
    gates = {}

    async def script(asked):
        # Each step hangs the first time, and the server is killed meanwhile.
        step = (asked.agent, asked.step)
        if step not in gates:
            gates[step] = Gate()
            await gates[step].wait()
        return story.story(asked)

    model.scripts = {"manager": script, story.WORKER: script}
    with (
        Server(tmp_path, model) as server,
        MatrixUser(server.url, "admin", server.password) as admin,
    ):
        admin.send(admin.room("Manager: default"), story.REQUEST)
        survived = 0

        def finished():
            return any("has finished" in m["body"] for m in server.api.messages("manager"))

        while eventually(lambda seen=survived: len(gates) > seen or finished()) and not finished():
            survived = len(gates)
            crash(server)

        assert len(gates) == 9
        api = server.api
        (task,) = api.get("/tasks")["tasks"]
        assert (task["state"], task["attempts"]) == ("done", 2)
        assert api.get("/workers")["total"] == 1
        bench = f"worker-{story.WORKER}"
        said = [m["body"] for room in ("manager", bench) for m in api.messages(room)]
        for once in (story.REQUEST, "New task [", "[Task Completed]", "is on it", "has finished"):
            assert sum(once in body and "I am your Manager" not in body for body in said) == 1, once
        titles = {"manager": "Manager: default", bench: f"Worker: {story.WORKER}"}
        assert_matrix_has_each_message_once(server, admin, titles)
        assert sorted(admin.rooms()) == sorted(titles.values())


def test_a_command_cut_off_is_reported_and_a_check_is_run_again(server, model):
    steps = [
        call("write", path="kept.txt", content="kept"),
        call("bash", command="echo half > half.txt; sleep 6543"),
        SUBMIT,
    ]
    server.hire("cut", in_turn(*steps))
    task_id = server.api.new_task("cut", checks=["sleep 2.01; grep kept kept.txt"])
    eventually(lambda: server.running("sleep 6543"))
    crash(server)
    eventually(lambda: server.running("sleep 2.01"))
    crash(server)
    task = server.api.wait_task(task_id, "done")
    assert (task["attempts"], [file["path"] for file in task["files"]]) == (1, ["kept.txt"])
    assert model.requests_of("cut")[-1].results[-1].startswith("Interrupted")
    assert len(model.requests_of("cut")) == 3
    eventually(lambda: not list((server.data / "sandboxes").glob("tmp*")))


@pytest.mark.timeout(400)
def test_kills_at_random_moments_lose_and_double_nothing(server, matrix):
    chance, names, tasks, lines = random.Random(7), ["w1", "w2", "w3"], [], []
    work = [call("write", path="a", content="a"), call("bash", command="cp a b"), SUBMIT]
    for name in names:
        server.hire(name, lambda asked: in_turn(*work)(asked) if "submit" in asked.tools else "Hi.")
    desk = matrix.room("Manager: default")
    for round_number in range(4):
        for name in names * 2:
            tasks.append(server.api.new_task(name, checks=["test -f a"], dependsOn=tasks[-3:-2]))
        for number in range(3):
            lines.append(f"line {round_number}.{number}")
            matrix.send(desk, lines[-1])
        time.sleep(chance.uniform(0, 0.25) * round_number)
        crash(server)
    api = server.api
    for task_id in tasks:
        assert api.wait_task(task_id, "done", timeout=60)["attempts"] == 1
    api.wait_message("manager", lines[-1])
    said = [m["body"] for m in api.messages("manager")]
    assert [body for body in said if body.startswith("line ")] == lines
    assert [sum(f"[Task Completed] {t}" in body for body in said) for t in tasks] == [1] * len(
        tasks
    )
    titles = {"manager": "Manager: default"} | {f"worker-{n}": f"Worker: {n}" for n in names}
    assert_matrix_has_each_message_once(server, matrix, titles)


def test_work_goes_on_while_the_homeserver_is_down(server, matrix):
    server.hire("steady", lambda asked: SUBMIT)
    (homeserver,) = server.running("synapse.app.homeserver")
    homeserver.suspend()
    task_id = server.api.new_task("steady")
    server.api.wait_task(task_id, "done")
    homeserver.kill()
    titles = {"manager": "Manager: default", "worker-steady": "Worker: steady"}
    assert_matrix_has_each_message_once(server, matrix, titles)
