"""Kills at chosen moments. tests/chaos has those at random ones."""

import sqlite3
from collections import Counter
from contextlib import closing

import psutil

from hiclaw.demo.scripted_model import call
from tests.support.server import eventually, in_turn

SUBMIT = call("submit", summary="Done.")


def crash(server):
    """Kill the server, see that its children die too, and start it again."""
    children = server.descendants()
    assert server.running("synapse")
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


def test_a_command_cut_off_is_reported_and_a_check_is_run_again(server, model):
    steps = [
        call("write", path="kept.txt", content="kept"),
        call("bash", command="echo half > half.txt; sleep 6543"),
        SUBMIT,
    ]
    server.hire("cut", in_turn(*steps))
    task_id = server.api.new_task("cut", checks=["sleep 6544 || true; grep kept kept.txt"])
    server.sleeper(6543)
    crash(server)
    server.sleeper(6544)
    crash(server)
    server.sleeper(6544).terminate()
    task = server.api.wait_task(task_id, "done")
    assert (task["attempts"], [file["path"] for file in task["files"]]) == (1, ["kept.txt"])
    assert model.requests_of("cut")[-1].results[-1].startswith("Interrupted")
    assert len(model.requests_of("cut")) == 3
    eventually(lambda: not list((server.data / "sandboxes").glob("tmp*")))


def test_work_goes_on_while_the_homeserver_is_down(server, matrix):
    server.hire("steady", lambda asked: SUBMIT)
    (homeserver,) = server.running("synapse.app.homeserver")
    homeserver.suspend()
    task_id = server.api.new_task("steady")
    server.api.wait_task(task_id, "done")
    homeserver.kill()
    titles = {"manager": "Manager: default", "worker-steady": "Worker: steady"}
    assert_matrix_has_each_message_once(server, matrix, titles)


def test_a_homeserver_killed_between_two_events_keeps_the_later_one(server, matrix):
    desk = matrix.room("Manager: default")
    server.api.say("manager", "/status")
    server.matrix_settled()
    (homeserver,) = server.running("synapse.app.homeserver")
    supervisor = psutil.Process(server.process.pid)
    supervisor.suspend()
    homeserver.kill()
    with closing(sqlite3.connect(server.data / "matrix/homeserver.db")) as database, database:
        # As if an earlier event had taken the number before the last one's, and was never stored.
        (last,) = database.execute("SELECT max(stream_ordering) FROM events").fetchone()
        moved = "UPDATE events SET stream_ordering = ?1 + 1 WHERE stream_ordering = ?1"
        behind = "UPDATE stream_positions SET stream_id = ? - 1 WHERE stream_name = 'events'"
        database.execute(moved, [last])
        database.execute(behind, [last])
    supervisor.resume()
    eventually(lambda: not homeserver.is_running() and server.api.get("/status")["matrixReady"])
    said = [message["body"] for message in server.api.messages("manager")]
    assert [event["content"]["body"] for event in matrix.events(desk)][-2:] == said[-2:]
