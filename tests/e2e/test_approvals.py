"""Approvals and questions on the real server, and across `kill -9`."""

from hiclaw.demo.scripted_model import call, together
from tests.support.server import eventually, in_turn

DEPLOY = call("bash", command="echo deployed >> log.txt")
SUBMIT = call("submit", summary="Done.")


def approval_for(api, task):
    return eventually(lambda: [a for a in api.get("/approvals")["approvals"] if a["task"] == task])[
        0
    ]


def test_a_denied_tool_is_not_offered_and_does_not_run(server, model, api):
    server.hire("dee", in_turn(DEPLOY, SUBMIT), toolRules={"bash": "deny"})
    task = api.wait_task(api.new_task("dee"), "done")
    first, second = model.requests_of("dee")
    assert "bash" not in first.tools
    assert "You have no tool 'bash'" in second.results[0]
    assert task["files"] == []


def test_an_approval_covers_one_exact_call(server, api):
    other = call("bash", command="echo other >> log.txt")
    script = in_turn(DEPLOY, together(DEPLOY, DEPLOY), other, SUBMIT)
    server.hire("ann", script, toolRules={"bash": "ask"})
    stranger = server.add_person("pat", 3, accessibleWorkers=["ann"])
    task = api.new_task("ann")
    first = approval_for(api, task)
    api.wait_message("manager", "echo deployed >> log.txt")
    assert stranger.refused("POST", f"/approvals/{first['id']}/approve")[0] == 403
    stranger.say("worker-ann", f"/approve {first['id']}")
    stranger.wait_message("worker-ann", f"Only the admin can answer {first['id']}")
    api.post(f"/approvals/{first['id']}/approve")
    assert api.refused("POST", f"/approvals/{first['id']}/approve")[0] == 409
    for command in ("echo deployed >> log.txt", "echo other >> log.txt"):
        again = approval_for(api, task)
        assert again["arguments"] == {"tool": "bash", "arguments": {"command": command}}
        api.say("manager", f"/deny {again['id']}")
    api.wait_task(task, "done")
    assert api.file(f"shared/tasks/{task}/log.txt") == "deployed\n"


def test_approvals_and_questions_survive_a_kill(server, model):
    def asker(asked):
        return call("submit", summary=asked.heard) if asked.step else call("ask", question="Hue?")

    server.hire("bob", in_turn(DEPLOY, DEPLOY, SUBMIT), toolRules={"bash": "ask"})
    server.hire("cy", asker)
    deploying, asking = server.api.new_task("bob"), server.api.new_task("cy")
    approval = approval_for(server.api, deploying)
    question = server.api.wait_message("manager", "Hue?")
    server.kill()
    api = server.start().api
    assert approval_for(api, deploying) == approval
    assert api.task(asking)["reason"] == "question"
    api.say("manager", f"/approve {approval['id']}")
    api.say("manager", "Teal", replyTo=question["id"])
    api.wait_task(deploying, "done")
    assert api.file(f"shared/tasks/{deploying}/log.txt") == "deployed\n"
    assert "Teal" in api.wait_task(asking, "done")["summary"]
    assert len(model.requests_of("cy")) == 2


def test_a_rule_holds_a_coordinators_tool_in_chat_even_in_yolo_mode(server, model):
    api, hire = server.api, call("create_worker", name="newbie")
    model.scripts["manager"] = lambda asked: asked.results[-1] if asked.results else hire
    api.put("/managers/default", {"toolRules": {"create_worker": "ask"}})
    api.put("/system/yolo", {"on": True})
    api.say("manager", "Hire someone")
    api.wait_message("manager", "Not done yet")
    assert api.refused("GET", "/workers/newbie")[0] == 404
    api.say("manager", "/approve")
    api.wait_message("manager", "Hired newbie.")
