"""Budgets on the real server, judged by what the model server itself counted."""

import json
import re
import shlex

import httpx2
import pytest

from hiclaw.demo.scripted_model import MODEL, Answer, call, together
from tests.support.server import Gate, eventually, in_turn

SUBMIT = call("submit", summary="Done.")
CAP = 50_000


def run_advice(server, notice):
    """Run the command that a notice names, as a person would."""
    return server.cli(*shlex.split(re.search(r"`hiclaw ([^`]+)`", notice["body"])[1]))


@pytest.mark.parametrize("fault", ["none", "broken", "silent", "crash"])
def test_five_parallel_workers_never_pass_one_cap(server, api, model, fault):
    names, billed = [f"{fault}-{n}" for n in range(5)], []
    in_flight, raised = Gate(), []

    def bill(asked, answer):
        """A reply whose usage never arrives may have used its whole output limit."""
        most, written = asked.body["max_tokens"], len(answer.text + json.dumps(answer.calls)) // 4
        is_lost = answer.breaks_off or not answer.reports_usage
        billed.append(asked.size // 4 + (most if is_lost else min(written, most)))
        return answer

    async def worker(asked):
        if raised:
            return SUBMIT
        answer = call("write", path=f"{asked.step}", content="x" * 2000)
        if asked.agent in names[:2] and len(model.requests_of(asked.agent)) == 1:
            answer.breaks_off, answer.reports_usage = fault == "broken", fault != "silent"
        bill(asked, answer)
        await in_flight.wait()
        return answer

    plan = together(*(call("delegate", to=name, title="Spend", spec="s") for name in names))
    leads = in_turn(plan, Answer("Planned."), SUBMIT)
    model.scripts |= dict.fromkeys(names, worker)
    model.scripts[f"{fault}-lead"] = lambda asked: bill(asked, leads(asked))
    members = {"leader": {"name": f"{fault}-lead"}, "workers": [{"name": name} for name in names]}
    api.post("/teams", {"name": fault, **members})
    task_id = api.new_task(fault, budget={"tokens": CAP})
    eventually(lambda: in_flight.reached >= 3)
    if fault == "crash":
        server.kill()
        server.start()
    in_flight.open()

    subtasks = eventually(lambda: len(found := api.task(task_id)["subtasks"]) == 5 and found)
    assert [api.wait_task(sub, "blocked")["reason"] for sub in subtasks] == ["budget"] * 5
    charged = api.task(task_id)["usage"]["tokens"]
    assert 0 < sum(billed) <= charged <= CAP
    assert CAP * 0.8 < charged == api.get("/usage", task=task_id)["sum"]["tokens"]
    notice = api.wait_message("manager", f"The budget of task {task_id}")
    assert notice["mentions"] == ["admin"]
    raised.append(True)
    run_advice(server, notice)
    api.wait_task(task_id, "done")


def test_a_daily_cap_blocks_a_task_and_stops_a_chat_until_it_is_raised(server, api, model):
    server.hire("frugal", lambda asked: SUBMIT if "submit" in asked.tools else "Hello again.")
    server.cli("budget", "set", "agent:frugal", "--tokens", 100)
    api.say("worker-frugal", "@frugal hello")
    api.wait_message("worker-frugal", "could not go on. The daily budget of agent frugal")
    task_id = api.new_task("frugal")
    assert api.wait_task(task_id, "blocked")["reason"] == "budget"
    assert not model.requests_of("frugal")
    notice = api.wait_message("manager", "hiclaw budget set agent:frugal")
    assert task_id in run_advice(server, notice).stdout
    api.wait_task(task_id, "done")
    assert "(default)" in server.cli("budget", "unset", "agent:frugal", "--tokens").stdout
    api.say("worker-frugal", "@frugal hello")
    api.wait_message("worker-frugal", "Hello again.")


def test_an_outside_key_is_capped_and_its_usage_is_reported(server, api, model):
    model.scripts["app"] = lambda asked: "Hi."
    key = api.post("/gateway/consumers", {"name": "app"})["api_key"]

    def ask():
        return httpx2.post(
            f"{server.url}/v1/chat/completions",
            json={"model": MODEL, "messages": [{"role": "user", "content": "You are app, hi"}]},
            headers={"Authorization": f"Bearer {key}"},
            trust_env=False,
        )

    used = ask().json()["usage"]["total_tokens"]
    eventually(lambda: api.get("/usage", agent="app")["sum"]["tokens"] == used)
    for by in ("task", "agent", "model", "day"):
        shown = server.cli("usage", "--by", by, "--agent", "app").stdout
        assert "unpriced" in shown and "$" not in shown
    assert re.search(rf"agent:app .* {used} +unpriced", server.cli("budget", "list").stdout)
    for limit, cause in (({"tokens": used}, "--tokens"), ({"usd": 5}, "no known price")):
        api.put("/budgets/agent:app", limit)
        refused = ask()
        assert refused.status_code == 402 and cause in refused.text
    assert len(model.requests_of("app")) == 1


def test_a_person_reads_only_their_own_and_changes_nothing(server, api):
    pat = server.add_person("pat", 1)
    server.hire("shared", lambda asked: SUBMIT, model="gpt-4o")
    theirs = [caller.new_task("shared") for caller in (api, pat)]
    api.wait_task(theirs[1], "done")
    (row,) = pat.get("/usage", by="task")["usage"]
    assert row["task"] == theirs[1] and row["usd"] > 0
    assert "$0.00" in server.cli("usage", token=pat.token).stdout
    assert pat.refused("PUT", "/budgets/person:pat", {"tokens": 10**12})[0] == 403
    assert api.refused("PUT", "/budgets/system", {"tokens": -1})[0] == 400
    assert "did you mean 'agent'" in api.refused("GET", "/usage?agnet=x")[1]
