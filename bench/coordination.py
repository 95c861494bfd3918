"""What coordination costs, in model calls and in time between tasks."""

import time

from bench.tools import Row, fresh_server, p95
from hiclaw.demo import story
from hiclaw.demo.scripted_model import call
from tests.support.server import eventually

IDLE_SECONDS = 20
CHAIN = 100


def model_calls():
    with fresh_server() as server:
        model = server.model
        model.fallback = story.story
        server.api.put("/managers/default", {"config": {"heartbeatInterval": "2s"}})
        server.api.say("manager", story.REQUEST)
        server.api.wait_message("manager", "has finished")
        by_manager, so_far = len(model.requests_of("manager")), len(model.requests)
        time.sleep(IDLE_SECONDS)
    yield Row("Manager's model calls to hire, delegate and deliver", by_manager, "", at_most=4)
    yield Row(
        "Model calls while idle, over ten patrols", len(model.requests) - so_far, "", at_most=0
    )


def hand_off():
    from_done, from_submit = chain([])
    yield Row("Hand-off: a task done to its successor's request, p95", from_done, "ms", at_most=50)
    yield Row("The same from `submit`, p95", from_submit, "ms")
    yield Row("From `submit` with a trivial check, p95", chain(["true"])[1], "ms", at_most=250)


def chain(checks, env=None):
    """Milliseconds to the next task's request: from `done`, and from the reply with `submit`."""
    asked_at = []

    def submit_at_once(_):
        asked_at.append(time.time())
        return call("submit", summary="Done.")

    with fresh_server(env) as server:
        api, previous = server.api, []
        server.model.fallback = submit_at_once
        for name in ("even", "odd"):
            server.hire(name)
        api.post("/system/pause")
        for number in range(CHAIN + 1):
            previous = [
                api.new_task(("even", "odd")[number % 2], dependsOn=previous, checks=checks)
            ]
        api.post("/system/resume")
        eventually(lambda: len(asked_at) > CHAIN, 120, 0.2)
        done = server.sql("SELECT at FROM events WHERE type = 'task.done' ORDER BY seq")
    return [
        1000 * p95([end - start for start, end in zip(starts[:CHAIN], asked_at[1:], strict=True)])
        for starts in ([at for (at,) in done], asked_at)
    ]
