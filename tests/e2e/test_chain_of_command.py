"""Leaders, their subtasks, and the guards against loops."""

import re

from hiclaw.demo.scripted_model import Answer, call, together
from tests.support.server import Gate, eventually, in_turn

SUBMIT = call("submit", summary="Done.")


def make_team(server, name, leader_script, **workers):
    members = [{"name": worker} for worker in workers]
    server.model.scripts |= workers | {f"{name}-lead": leader_script}
    server.api.post(
        "/teams", {"name": name, "leader": {"name": f"{name}-lead"}, "workers": members}
    )


def writes(path, content):
    return in_turn(call("write", path=path, content=content), SUBMIT)


def task_ids(text):
    return re.findall(r"task-\d{8}-\d{6}-[0-9a-f]+", text)


def test_a_leader_splits_its_task_and_reports_one_result(server, api, model):
    def leader(asked):
        if asked.step == 0:
            return together(
                call("delegate", to="front", title="Page", spec="s", deliverables=["index.html"]),
                call("delegate", to="back", title="Server", spec="s", deliverables=["app.py"]),
                call("bash", command="touch did-it-myself"),
            )
        if asked.step == 1:
            parts = task_ids(" ".join(asked.results))
            return call("delegate", to="qa", title="Test", spec="s", depends_on=parts)
        return "Planned." if asked.step == 2 else call("submit", summary="The site is ready.")

    workers = {"front": writes("index.html", "f"), "back": writes("app.py", "b")}
    make_team(server, "web", leader, qa=writes("app.py", "tested"), **workers)
    task_id = api.new_task("web", checks=["test -f index.html && grep tested app.py"])
    task = api.wait_task(task_id, "done")
    assert (task["assignee"], task["heldBy"], task["verified"]) == ("web", "web-lead", "checked")
    subtasks = [api.task(sub) for sub in task["subtasks"]]
    back = next(sub["id"] for sub in subtasks if sub["assignee"] == "back")
    assert [f["path"] for f in task["files"]] == ["app.py", "index.html"]
    assert f"the other version is in {back}" in task["summary"]
    assert len(model.requests_of("web-lead")) == 4
    assert "no tool 'bash'" in model.requests_of("web-lead")[1].results[-1]
    assert task["usage"]["tokens"] > sum(sub["usage"]["tokens"] for sub in subtasks) > 0
    completed = [m["body"] for m in api.messages("manager") if "Completed]" in m["body"]]
    assert [task_ids(body)[0] for body in completed] == [task_id]
    assert sum("Completed]" in m["body"] for m in api.messages("team-web")) == 3


def test_the_manager_reaches_a_teams_workers_only_through_its_leader(api, model):
    model.scripts["manager"] = lambda asked: (
        asked.results[0] if asked.results else call("delegate", to="front", title="t", spec="s")
    )
    api.say("manager", "have front do it")
    assert "Valid names: web" in api.wait_message("manager", "reached through its Leader")["body"]


def test_a_failing_leader_stops_nothing_and_its_decisions_escalate(server, api, model):
    gate = Gate()

    def leader(asked):
        if asked.step:
            return Answer("The Leader's model is gone.", status=400)
        return together(
            call("delegate", to="steady", title="Fine", spec="s"),
            call("delegate", to="unsure", title="Unclear", spec="s"),
        )

    async def unsure(asked):
        await gate.wait()
        return SUBMIT if asked.step else call("ask", question="Which database?")

    def manager(asked):
        if asked.results:
            return "NO_REPLY"
        if "Which database?" in asked.heard:
            question = task_ids(asked.heard.partition("has a question about")[2])[0]
            return call("steer_task", id=question, action="message", text="SQLite.")
        return call("delegate", to="ops", title="Operate", spec="s")

    make_team(server, "ops", leader, steady=writes("a", "a"), unsure=unsure)
    model.scripts["manager"] = manager
    api.say("manager", "ask ops")
    api.wait_message("manager", "The Leader's model is gone.")
    gate.open()
    api.wait_message("manager", "ops-lead cannot decide")
    (parent,) = api.get("/tasks", assignee="ops-lead")["tasks"]
    for subtask in api.task(parent["id"])["subtasks"]:
        api.wait_task(subtask, "done")
    assert model.requests_of("unsure")[-1].heard == "[manager] SQLite."
    model.scripts["ops-lead"] = lambda asked: SUBMIT
    model.scripts["manager"] = lambda asked: "NO_REPLY"
    api.post(f"/tasks/{parent['id']}/resume")
    api.wait_task(parent["id"], "done")


def test_parallel_subtasks_never_pass_their_shared_budget(server, api, model):
    def spend(asked):
        step = call("write", path=f"{asked.step}", content="x" * 500)
        return Answer(calls=step.calls, reports_usage=asked.step != 2)

    names = [f"spender{n}" for n in range(5)]
    plan = together(*(call("delegate", to=name, title="Spend", spec="s") for name in names))
    make_team(server, "lavish", in_turn(plan, "Planned."), **dict.fromkeys(names, spend))
    task_id = api.new_task("lavish", budget={"tokens": 50_000})
    for subtask in eventually(lambda: len(s := api.task(task_id)["subtasks"]) == 5 and s):
        assert api.wait_task(subtask, "blocked")["reason"] == "budget"
    assert 40_000 < api.task(task_id)["usage"]["tokens"] <= 50_000
    api.wait_message("manager", f"The budget of task {task_id}")
    api.post(f"/tasks/{task_id}/cancel")
    assert {api.task(sub)["state"] for sub in api.task(task_id)["subtasks"]} == {"cancelled"}


def test_an_agent_reviews_the_frozen_files(server, api, model):
    def critic(asked):
        if not asked.results:
            return call("bash", command="cat poem.txt; echo spoilt > poem.txt")
        return call("review", approve=asked.results[0] == "better", notes="Make it better.")

    server.hire("critic", critic)
    steps = [call("write", path="poem.txt", content=text) for text in ("plain", "better")]
    server.hire("poet", in_turn(steps[0], SUBMIT, steps[1], SUBMIT))
    task = api.wait_task(api.new_task("poet", reviewer="critic"), "done")
    assert (task["verified"], task["attempts"]) == ("reviewed", 2)
    assert "Make it better." in model.requests_of("poet")[2].heard
    assert api.file(f"shared/tasks/{task['id']}/poem.txt") == "better"


def test_agents_that_keep_mentioning_each_other_stop_within_six_turns(server, api, model):
    make_team(
        server, "echo", lambda _: "NO_REPLY", ping=lambda _: "@pong go", pong=lambda _: "@ping go"
    )
    api.say("team-echo", "@ping start")
    api.wait_message("team-echo", "keep mentioning each other")
    eventually(lambda: api.get("/workers/pong")["containerState"] == "idle")
    assert len(model.requests_of("ping") + model.requests_of("pong")) == 6
    assert sum("keep mentioning" in m["body"] for m in api.messages("team-echo")) == 1


def test_unaddressed_messages_are_context_for_the_next_mention(api, model):
    model.scripts["ping"] = lambda asked: "Noted."
    before = len(model.requests)
    api.say("team-echo", "the deadline is Friday")
    api.say("team-echo", "@ping when is it due?")
    api.wait_message("team-echo", "Noted.")
    (asked,) = model.requests[before:]
    assert "> admin: the deadline is Friday" in asked.heard


def test_a_repeated_call_stops_within_five_but_changing_results_go_on(server, api, model):
    server.hire("parrot", lambda asked: call("bash", command="ls"))
    poll = call("bash", command="echo . >> polls; wc -l < polls")
    server.hire("poller", lambda asked: poll if asked.step < 12 else SUBMIT)
    stuck = api.wait_task(api.new_task("parrot"), "blocked")
    assert (stuck["reason"], len(model.requests_of("parrot"))) == ("stuck", 5)
    assert sum(stuck["id"] in m["body"] for m in api.messages("manager")) == 1
    api.wait_task(api.new_task("poller"), "done")


def test_a_manager_that_keeps_redelegating_is_stopped(server, api, model):
    server.hire("treadmill", lambda asked: SUBMIT)
    again = call("delegate", to="treadmill", title="Again", spec="s")
    model.scripts["manager"] = lambda asked: "NO_REPLY" if asked.results else again
    api.say("manager", "/new")
    api.say("manager", "go")
    api.wait_message("manager", "rounds without a person", timeout=60)
    assert api.get("/tasks", assignee="treadmill")["total"] == 12


def test_a_manager_and_a_worker_that_only_talk_are_stopped(server, api, model):
    def manager(asked):
        if asked.results:
            return "NO_REPLY"
        if "has a question" in asked.heard:
            return call("steer_task", id=task_ids(asked.heard)[0], action="message", text="Try.")
        return call("delegate", to="doubter", title="Doubt", spec="s")

    server.hire("doubter", lambda asked: call("ask", question=f"Question {asked.step}?"))
    model.scripts["manager"] = manager
    mark = api.say("manager", "/new")["id"]
    api.say("manager", "go")
    api.wait_message("manager", "rounds without a person", timeout=60, after=mark)
    assert len(model.requests_of("doubter")) == 12
