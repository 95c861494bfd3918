"""The main job, as an admin with a Matrix client lives it."""

import itertools
from urllib.parse import quote

from hiclaw.demo import story
from tests.support.server import Gate, eventually

WORKER_ID = f"@{story.WORKER}:hiclaw.local"


def test_the_manager_hires_delegates_and_the_checked_files_arrive(server, model, api, matrix):
    gate = Gate()

    async def worker(asked):
        if asked.step == 1:
            await gate.wait()
        return story.story(asked)

    model.scripts = {"manager": story.story, story.WORKER: worker}
    desk = matrix.room("Manager: default")
    assert matrix.wait_event(desk, "I am your Manager")["sender"] == "@manager:hiclaw.local"
    assert not model.requests

    matrix.send(desk, story.REQUEST)
    bench = matrix.room(f"Worker: {story.WORKER}")
    assignment = matrix.wait_event(bench, "New task [")
    assert assignment["sender"] == "@manager:hiclaw.local"
    assert assignment["content"]["body"].startswith(f"{WORKER_ID} New task [task-")
    assert assignment["content"]["m.mentions"] == {"user_ids": [WORKER_ID]}
    link = f"https://matrix.to/#/{quote(WORKER_ID, safe='')}"
    assert link in assignment["content"]["formatted_body"]
    matrix.wait_event(bench, "write dedupe.py")

    eventually(lambda: gate.reached)
    matrix.send(bench, "keep the header row")
    api.wait_message(f"worker-{story.WORKER}", "keep the header row")
    gate.open()
    assert matrix.wait_event(bench, "I have read that")["sender"] == WORKER_ID

    matrix.wait_event(bench, "The checks failed")
    matrix.wait_event(desk, "the checks passed")
    (task,) = api.get("/tasks")["tasks"]
    assert (task["state"], task["verified"], task["attempts"]) == ("done", "checked", 2)
    assert task["testsBy"] == "both"
    assert task["usage"]["tokens"] > 0

    server.matrix_settled()  # a reply to a person may overtake the files
    files = [e for e in matrix.events(desk) if e["content"]["msgtype"] == "m.file"]
    assert [file["content"]["filename"] for file in files] == ["dedupe.py", "test_dedupe.py"]
    delivered = matrix.download(files[0]).decode()
    assert "csv.reader" in delivered
    assert delivered == api.file(f"shared/tasks/{task['id']}/dedupe.py")
    assert "**Status**: SUCCESS" in api.file(f"shared/tasks/{task['id']}/result.md")

    progress = [e["content"] for e in matrix.events(bench) if "m.new_content" in e["content"]]
    assert "submit" in progress[-1]["m.new_content"]["body"]
    assert len(model.requests_of("manager")) <= 4
    eventually(lambda: not server.running("guest.py"))


def test_each_request_extends_the_one_before(model):
    for agent in ("manager", story.WORKER):
        requests = model.requests_of(agent)
        assert len(requests) > 2
        for earlier, later in itertools.pairwise(requests):
            assert later.messages[: len(earlier.messages)] == earlier.messages
            assert later.body["tools"] == earlier.body["tools"]


def test_first_requests_are_small(model):
    assert model.requests_of(story.WORKER)[0].size < 7000
    assert model.requests_of("manager")[0].size < 12_000


def test_rooms_have_upstreams_aliases_and_power_levels(matrix):
    room = matrix.rooms()[f"Worker: {story.WORKER}"]
    assert room.canonical_alias == f"#hiclaw-worker-{story.WORKER}:hiclaw.local"
    levels = {user.partition(":")[0]: room.power_levels.get_user_level(user) for user in room.users}
    assert levels == {"@admin": 100, "@manager": 100, f"@{story.WORKER}": 0, "@hiclaw": 101}


def test_a_restart_greets_nobody_again(server, matrix):
    server.stop()
    assert server.process.returncode == 0
    server.start().matrix_settled()
    greetings = [m for m in server.api.messages("manager") if "I am your Manager" in m["body"]]
    in_matrix = matrix.events(matrix.room("Manager: default"))
    assert len(greetings) == 1
    assert sum("I am your Manager" in event["content"]["body"] for event in in_matrix) == 1
