"""Model calls are authorised, metered and held to the task's budget."""

import openai
import pytest

from hiclaw.demo.scripted_model import MODEL, Answer, call
from tests.support.server import PROVIDER_KEY, Gate, eventually

SUBMIT = call("submit", summary="Done.")
HELLO = [{"role": "system", "content": "You are outsider,"}, {"role": "user", "content": "hi"}]


def client(server, key):
    http = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=key, http_client=http, max_retries=0)


def spendthrift(asked):
    return call("write", path=f"{asked.step}.txt", content="x" * 2000)


def test_the_openai_sdk_works_with_a_key_until_it_is_revoked(server, api, model):
    model.scripts["outsider"] = lambda asked: "A reply that is long enough to come in pieces."
    key = api.post("/gateway/consumers", {"name": "outsider"})["api_key"]
    chat = client(server, key).chat.completions
    whole = chat.create(model=MODEL, messages=HELLO, max_completion_tokens=50)
    pieces = [
        c.choices[0].delta.content for c in chat.create(model=MODEL, messages=HELLO, stream=True)
    ]
    assert "".join(filter(None, pieces)) == whole.choices[0].message.content
    assert [asked.body["max_tokens"] for asked in model.requests_of("outsider")] == [50, 8192]
    assert api.http.get("/workers", headers={"Authorization": f"Bearer {key}"}).status_code == 403
    with pytest.raises(openai.BadRequestError, match="`n` must be 1"):
        chat.create(model=MODEL, messages=HELLO, n=3)
    api.delete("/gateway/consumers/outsider")
    for dead in (key, PROVIDER_KEY):
        with pytest.raises(openai.AuthenticationError):
            client(server, dead).chat.completions.create(model=MODEL, messages=HELLO)


def test_an_agents_key_is_billed_to_its_running_task(server, api, model):
    gate = Gate()

    async def waiting(asked):
        await gate.wait()
        return SUBMIT

    server.hire("keyed", waiting)
    model.scripts["outsider"] = lambda asked: "Hi."
    task_id = api.new_task("keyed")
    eventually(lambda: gate.reached)
    key = api.post("/gateway/consumers", {"name": "worker-keyed"})["api_key"]
    reply = client(server, key).chat.completions.create(model=MODEL, messages=HELLO)
    eventually(lambda: api.task(task_id)["usage"]["tokens"] == reply.usage.total_tokens)
    gate.open()
    assert api.wait_task(task_id, "done")["usage"]["usd"] is None


def test_a_budget_is_a_wall_and_raising_it_resumes(server, api, model):
    server.hire("lavish", spendthrift)
    task_id = api.new_task("lavish", budget={"tokens": 20_000})
    task = api.wait_task(task_id, "blocked")
    requests = model.requests_of("lavish")
    assert task["reason"] == "budget"
    assert sum(asked.size // 4 for asked in requests) < task["usage"]["tokens"] <= 20_000
    assert task["usage"]["tokens"] > 12_000
    assert requests[-1].body["max_tokens"] < 8192
    api.wait_message("manager", f"hiclaw task amend {task_id} --tokens")
    model.scripts["lavish"] = lambda asked: SUBMIT
    api.patch(f"/tasks/{task_id}", {"budget": {"tokens": 100_000}})
    api.wait_task(task_id, "done")


def test_dollars_are_counted_and_capped_for_a_priced_model(server, api):
    server.hire("priced", spendthrift, model="gpt-4o")
    task = api.wait_task(api.new_task("priced", budget={"usd": 0.05}), "blocked")
    assert task["reason"] == "budget"
    assert 0.02 < task["usage"]["usd"] <= 0.05


def test_an_unpriced_model_cannot_slip_under_a_dollar_budget(server, api, model):
    server.hire("unpriced", spendthrift)
    task = api.wait_task(api.new_task("unpriced", budget={"usd": 5}), "blocked")
    assert "no known price" in task["detail"]
    assert not model.requests_of("unpriced")


def test_unknown_usage_is_charged_in_full(server, api, model):
    server.hire("unmetered", lambda asked: Answer(calls=SUBMIT.calls, reports_usage=False))
    task = api.wait_task(api.new_task("unmetered"), "done")
    assert task["usage"]["tokens"] >= model.requests_of("unmetered")[0].size + 8192


def test_a_reply_that_breaks_off_is_never_run(server, api, model):
    broken = Answer(calls=[("write", {"path": "half", "content": ""})], breaks_off=True)
    server.hire("flaky", lambda asked: broken if len(model.requests_of("flaky")) == 1 else SUBMIT)
    task = api.wait_task(api.new_task("flaky"), "done")
    assert task["files"] == []
    assert task["usage"]["tokens"] > 8192


def test_a_brief_outage_is_retried_and_a_long_one_blocks(server, api, model):
    def overloaded(name, times):
        return lambda _: (
            Answer("busy", status=503) if len(model.requests_of(name)) <= times else SUBMIT
        )

    server.hire("patient", overloaded("patient", 2))
    server.hire("stranded", overloaded("stranded", 3))
    api.wait_task(api.new_task("patient"), "done")
    task = api.wait_task(api.new_task("stranded"), "blocked")
    assert (task["reason"], task["usage"]["tokens"]) == ("provider", 0)
    assert len(model.requests_of("stranded")) == 3
