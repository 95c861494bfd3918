"""The real server's timer: a recurring task asked for in chat, and the patrol."""

import time

from hiclaw.demo.scripted_model import call
from tests.support.server import eventually, in_turn

WORK = {"to": "ann", "title": "Digest", "spec": "Sum up the news."}


def manager(asked):
    """The news of the approval may arrive together with the second wish."""
    if asked.results:
        return "NO_REPLY"
    if "By the clock in Shanghai" in asked.heard:
        return call("schedule", action="save", name="news", timezone="Asia/Shanghai")
    if "every new year" in asked.heard:
        return call("schedule", action="save", name="news", cron="@yearly", task=WORK)
    return "NO_REPLY"


def move_next_run(server, at):
    """Cron's finest step is a minute, which is too long to wait."""
    server.sql(f"UPDATE schedules SET next_at = {at}")


def runs(api):
    return [task["id"] for task in api.get("/tasks")["tasks"]]


def test_a_schedule_from_chat_needs_approval_and_fires_once_across_a_kill(server, model, api):
    model.scripts["manager"] = manager
    server.hire("ann", in_turn(call("submit", summary="No news.")))
    api.say("manager", "Have ann sum up the news every new year")
    api.wait_message("manager", "save the schedule news")
    assert api.get("/schedules")["total"] == 0
    api.say("manager", "/approve")
    assert api.get("/schedules/news")["enabled"]

    api.put("/system/yolo", {"on": True})
    api.say("manager", "By the clock in Shanghai, please")
    api.wait_message("manager", "YOLO mode let manager save the schedule news")
    assert api.get("/schedules/news")["nextRunAt"].endswith("-12-31T16:00:00Z")

    due = time.time() + 1.5
    move_next_run(server, due)
    api.patch("/schedules/news", {"task": {"title": "Brief"}})
    (first,) = eventually(lambda: runs(api))
    assert time.time() >= due
    assert api.wait_task(first, "done")["title"] == "Brief"

    server.kill()
    move_next_run(server, time.time() - 3 * 366 * 86400)
    api = server.start().api
    second, _ = eventually(lambda: len(found := runs(api)) > 1 and found)
    api.wait_task(second, "done")
    assert api.get("/schedules/news")["lastTask"] == second
    third = api.wait_task(api.post("/schedules/news/run")["id"], "done")
    assert third["id"] not in (first, second)
    assert len(runs(api)) == 3
    api.delete("/schedules/news")
    assert api.refused("GET", "/schedules/news")[0] == 404


def test_the_patrol_wakes_the_manager_only_for_a_persons_checklist(server, model):
    server.api.wait_quiet("manager")
    api, said = server.api, server.api.messages("manager")
    model.scripts["manager"] = lambda asked: "HEARTBEAT_OK"
    model.requests.clear()
    config = {"heartbeatInterval": "1s", "workerIdleTimeout": "1s"}
    server.hire("bob")
    api.put("/managers/default", {"config": config})
    eventually(lambda: api.get("/workers/bob")["phase"] == "Sleeping")
    assert not model.requests
    api.put("/files/manager/HEARTBEAT.md", content=b"- Is the site up?")
    eventually(lambda: len(model.requests) > 1)
    assert "Is the site up?" in model.requests[0].heard
    assert not [new for new in api.messages("manager")[len(said) :] if "HEARTBEAT" in new["body"]]
