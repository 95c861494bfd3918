"""Providers, pools, prices, keys and limits, through the command line and the API."""

import itertools
import json
import time

import httpx2
import pytest
from aiohttp import web

from hiclaw.demo.scripted_model import MODEL, Answer, call
from hiclaw.operations.authority import credentials
from hiclaw.settings import Settings
from tests.support import providers
from tests.support.books import Books
from tests.support.in_process import in_process
from tests.support.server import Server, eventually

SUBMIT = call("submit", summary="Done.")
PER_MINUTE = 150
_numbers = itertools.count()


@pytest.fixture(scope="module")
def server(model, tmp_path_factory):
    env = {"HICLAW_PROVIDER_RETRY_SECONDS": "1", "HICLAW_MODEL_CALLS_PER_MINUTE": str(PER_MINUTE)}
    with Server(tmp_path_factory.mktemp("server"), model, env) as server:
        yield server
    assert "Traceback" not in server.log.read_text(), server.log.read_text()


@pytest.fixture
def provider(api):
    """Makes mocks, each added under a `name` of its own unless `added` is off."""
    made = []

    def make(model="local", added=True):
        mock = providers.OpenAI(f"sk-secret-{next(_numbers)}-0123456789", model)
        mock.name = f"p{next(_numbers)}"
        mock.id = f"{mock.name}/{model}"
        made.append(mock)
        if added:
            providers.add(api, mock.name, mock, preset="openai")
        return mock

    yield make
    for mock in made:
        mock.close()


@pytest.fixture
def ask(server):
    """One chat call, as the admin unless a key is given."""
    with httpx2.Client(trust_env=False, timeout=30) as http:
        yield lambda model, key=server.api.token: http.post(
            f"{server.url}/v1/chat/completions",
            json={"model": model, "messages": [{"role": "user", "content": "hi"}]},
            headers={"Authorization": f"Bearer {key}"},
        )


def test_a_provider_is_tested_and_its_key_is_never_shown(server, api, provider, ask):
    mock = provider(added=False)
    add = ("provider", "add", mock.name, "--preset", "openai", "--url", mock.url, "--key-file", "-")
    refused = server.cli(*add, input="sk-wrong-0123456789", check=False)
    assert "answered 401" in refused.stderr and "sk-wrong" not in refused.stderr
    assert api.refused("GET", f"/providers/{mock.name}")[0] == 404
    assert "local answered" in server.cli(*add, input=f"{mock.key}\n").stdout
    old, mock.key = mock.key, "sk-rotated-0123456789"
    assert ask(mock.id).status_code == 502
    server.cli("provider", "update", mock.name, "--key-file", "-", input=mock.key)
    assert ask(mock.id).is_success
    mock.script = lambda body: providers.failure(400, f"Bad request with {mock.key}")
    shown = [
        ask(mock.id).text,
        server.cli("provider", "test", mock.name, check=False).stderr,
        server.cli("provider", "list").stdout,
        server.cli("provider", "get", mock.name).stdout,
        server.cli("audit", "-o", "json").stdout,
    ]
    assert "with [key]" in shown[0] and "with [key]" in shown[1] and mock.url in shown[2]
    everything = server.written_down() + "".join(shown).encode()
    assert old.encode() not in everything and mock.key.encode() not in everything
    server.cli("provider", "remove", mock.name)


def test_a_key_does_not_follow_a_provider_to_another_address(api, provider):
    first, other = provider(), provider(added=False)
    other.key = first.key
    assert "401" in api.refused("PATCH", f"/providers/{first.name}", {"baseUrl": other.url})[1]
    assert api.get(f"/providers/{first.name}")["baseUrl"] == first.url


@pytest.mark.parametrize(
    ("method", "path", "body", "cause"),
    [
        ("POST", "/providers", {"name": "x"}, "address, or a preset"),
        ("POST", "/providers", {"name": "x", "preset": "opnai"}, "Presets: anthropic"),
        ("POST", "/providers", {"name": "x", "baseUrl": "host/v1"}, "must look like"),
        ("POST", "/providers", {"name": "default"}, "exists"),
        ("PUT", "/models/default", {"model": "gone/"}, "no provider 'gone'"),
        ("PUT", "/models/aliases", {"name": "a", "targets": []}, "at least 1"),
        ("PUT", "/models/prices", {"provider": "none", "model": "m"}, "no provider 'none'"),
        ("DELETE", "/models/aliases?name=none", None, "no alias"),
        ("POST", "/gateway/consumers", {"name": "x", "credential_key": "short"}, "credential"),
        ("POST", "/gateway/consumers/nobody/bind", None, "nobody"),
    ],
)
def test_bad_input_is_explained(api, method, path, body, cause):
    assert cause in api.refused(method, path, body)[1]


def test_only_the_admin_manages_models(server, ask):
    person = server.add_person("pat", 1)
    for method, path, body in [
        ("GET", "/providers", None),
        ("GET", "/models", None),
        ("GET", "/gateway/consumers", None),
        ("POST", "/providers", {"name": "x", "baseUrl": server.model.url}),
        ("PATCH", "/providers/default", {}),
        ("DELETE", "/providers/default", None),
        ("PUT", "/models/default", {"model": "m"}),
        ("PUT", "/models/prices", {"provider": "default", "model": "m"}),
        ("DELETE", "/models/aliases?name=a", None),
        ("POST", "/gateway/consumers/pat/bind", None),
    ]:
        assert person.refused(method, path, body)[0] == 403, path
    assert ask("other", person.token).status_code == 403


def test_a_pool_spreads_calls_and_fails_over(server, api, provider, ask):
    one, two, spare = provider(), provider(), provider("small")
    server.cli("model", "alias", "team/pool", f"{one.id}=3", f"{two.id}=3", f"{spare.id}=0")
    assert all(ask("team/pool").is_success for _ in range(30))
    assert one.requests and two.requests and not spare.requests
    assert "team/pool" in api.refused("DELETE", f"/providers/{one.name}")[1]
    one.close()
    two.script = lambda body: providers.failure(503, "Busy")
    two.requests.clear()
    assert [ask("team/pool").json()["model"] for _ in range(3)] == ["small"] * 3
    assert len(two.requests) == 1
    server.cli("model", "unalias", "team/pool")


@pytest.mark.parametrize(
    ("status", "message", "headers", "tries"),
    [
        (429, "Slow down", {"retry-after-ms": "5"}, 3),
        (429, "Slow down", {"Retry-After": "120"}, 1),
        (429, "insufficient_quota", {}, 1),
        (500, "Never again", {"x-should-retry": "false"}, 1),
        (400, "prompt is too long", {}, 1),
    ],
)
def test_retries_follow_the_providers_advice(provider, ask, status, message, headers, tries):
    mock = provider()
    mock.script = lambda body: providers.failure(status, message, headers)
    response = ask(mock.id)
    assert (response.status_code, len(mock.requests)) == (status, tries)
    assert response.json()["error"]["message"] == message
    assert ("Retry-After" in response.headers) == (message == "Slow down")


def test_an_outage_blocks_a_task_and_it_resumes_by_itself(server, api, provider):
    mock = provider()
    mock.script = lambda body: providers.failure(529, "Overloaded", {"retry-after-ms": "5"})
    server.hire("stranded", model=mock.id)
    task_id = api.new_task("stranded")
    assert api.wait_task(task_id, "blocked")["reason"] == "provider"
    eventually(lambda: len(mock.requests) >= 6)
    mock.script = lambda body: SUBMIT
    assert api.wait_task(task_id, "done")["attempts"] == 1
    assert sum("Overloaded" in m["body"] for m in api.messages("manager")) == 1
    assert "stranded" in api.refused("DELETE", f"/providers/{mock.name}")[1]


def test_a_model_without_a_price_can_be_given_one(server, api, provider):
    mock = provider()
    mock.script = lambda body: SUBMIT
    server.hire("thrifty", model=mock.id)
    task_id = api.new_task("thrifty", budget={"usd": 1})
    assert "no known price" in api.wait_task(task_id, "blocked")["detail"]
    assert "unpriced" in server.cli("model", "list").stdout
    server.cli("model", "price", f"{mock.name}/*", "--free")
    assert api.wait_task(task_id, "done")["usage"]["usd"] == 0
    server.cli("model", "price", mock.id, "--input", "2", "--output", "100")
    assert api.wait_task(api.new_task("thrifty"), "done")["usage"]["usd"] == pytest.approx(0.003)


def test_a_key_is_granted_rotated_and_revoked_with_effect_at_once(server, api, provider, ask):
    mock = provider()
    key = server.cli("key", "create", "app").stdout.strip()
    assert [ask(name, key).status_code for name in (MODEL, mock.id)] == [200, 403]
    server.cli("key", "grant", "app", "--models", mock.id)
    assert [ask(name, key).status_code for name in (MODEL, mock.id)] == [403, 200]
    fresh = server.cli("key", "rotate", "app").stdout.strip()
    assert [ask(mock.id, used).status_code for used in (key, fresh)] == [401, 200]
    listed = api.http.get(f"{server.url}/v1/models", headers={"x-api-key": fresh}).json()
    assert [entry["id"] for entry in listed["data"]] == [mock.id]
    assert mock.id in (shown := server.cli("key", "list").stdout) and fresh not in shown
    server.cli("key", "revoke", "app")
    assert ask(mock.id, fresh).status_code == 401


def test_upstreams_consumer_routes(api, provider, ask):
    mock, key = provider(), "0123456789abcdef" * 4
    made = api.post("/gateway/consumers", {"name": "legacy", "credential_key": key})
    assert made == {"name": "legacy", "consumer_id": "legacy", "api_key": key, "status": "active"}
    taken = {"name": "second", "credential_key": key}
    assert api.refused("POST", "/gateway/consumers", taken)[0] == 409
    assert ask(mock.id, key).status_code == 403
    api.post("/gateway/consumers/legacy/bind", {"model_api_id": "a", "env_id": "b"})
    assert ask(mock.id, key).is_success


def test_bodies_rates_and_replies_have_limits(server, api, provider, ask):
    key = api.post("/gateway/consumers", {"name": "hasty"})["api_key"]
    calls = (ask("not granted", key) for _ in range(2 * PER_MINUTE + 1))
    refused = next(response for response in calls if response.status_code != 403)
    assert refused.status_code == 429 and 0 < int(refused.headers["Retry-After"]) <= 60
    assert ask(MODEL).is_success
    huge = api.http.post(f"{server.url}/v1/messages", content=b" " * ((32 << 20) + 1))
    assert huge.status_code == 413
    mock = provider()
    mock.script = lambda body: Answer("x" * (12 << 20))
    body = {"model": mock.id, "messages": [], "stream": True}
    assert "size limit" in api.http.post(f"{server.url}/v1/chat/completions", json=body).text


def test_the_console_sets_anthropic_as_default_and_all_survives_a_restart(tmp_path):
    claude = providers.Anthropic("sk-ant-0123456789")
    with Server(tmp_path) as server:
        assert server.api.get("/provider")["presets"]["anthropic"].startswith("https://")
        providers.add(server.api, "anthropic", claude)
        claude.key = "sk-ant-9876543210"
        chosen = server.api.put("/provider", {"baseUrl": claude.url, "apiKey": claude.key})
        assert (chosen["model"], chosen["hasKey"]) == (claude.model, True)
        server.cli("model", "alias", "smart", f"anthropic/{claude.model}")
        server.cli("model", "default", "smart")
    with Server(tmp_path) as server:
        claude.script = lambda body: "Still here."
        server.api.say("manager", "hello")
        server.api.wait_message("manager", "Still here.")
        assert server.api.get("/status")["model"] == "smart"
    assert claude.requests[-1]["model"] == claude.model
    assert claude.key not in json.dumps(claude.requests)
    claude.close()


def test_a_model_provider_that_is_missing_is_named_and_nothing_goes_astray(
    server, api, model, provider
):
    mock = provider(added=False)
    mock.script = lambda body: SUBMIT
    server.hire("astray", lambda asked: SUBMIT, modelProvider=mock.name, model=mock.model)
    task = api.wait_task(api.new_task("astray"), "blocked", "done")
    assert not model.requests_of("astray")
    for told in (task["detail"], api.get("/workers/astray")["message"]):
        assert f"there is no provider '{mock.name}'" in told
    providers.add(api, mock.name, mock, preset="openai")
    api.wait_task(task["id"], "done")
    assert "provider" not in api.get("/workers/astray").get("message", "")
    server.hire("slashed", lambda asked: SUBMIT, model="meta/llama")
    api.wait_task(api.new_task("slashed"), "done")


def test_an_alias_in_use_cannot_be_removed(server, api, provider):
    server.cli("model", "alias", "needed", provider().id)
    server.hire("reliant", model="needed")
    assert "serves reliant" in api.refused("DELETE", "/models/aliases?name=needed")[1]
    api.delete("/workers/reliant")
    api.put("/models/default", {"model": "needed"})
    assert "is the default" in api.refused("DELETE", "/models/aliases?name=needed")[1]
    api.put("/models/default", {"model": MODEL})
    api.delete("/models/aliases?name=needed")


def test_a_price_resumes_the_tasks_of_that_model_alone(server, api, provider):
    dear, other = provider("gpt-4o"), provider()
    dear.script = lambda body: SUBMIT
    server.hire("dear", model=dear.id)
    server.hire("other", model=other.id)
    tasks = [api.new_task(name, budget={"usd": 0.001}) for name in ("dear", "other")]
    _, waiting = (api.wait_task(task, "blocked") for task in tasks)
    server.cli("model", "price", dear.id, "--free")
    api.wait_task(tasks[0], "done")
    assert api.task(tasks[1]) == waiting


async def test_a_key_from_the_environment_stays_with_its_provider(tmp_path, provider):
    first, second = provider(added=False), provider(added=False)
    with Books(tmp_path) as books:
        books.now = time.time()
        token = books.run(credentials.open_session, books.admin.account)

    async def call_as_admin(started, method, route, body):
        reply = await started.ask(token, method, route, json=body)
        assert reply.status < 300, reply.body

    async def add(started, mock):
        body = {"name": mock.name, "preset": "openai", "baseUrl": mock.url, "apiKey": mock.key}
        await call_as_admin(started, "POST", "/api/v1/providers", body)

    async with in_process(Settings(data_dir=tmp_path)) as started:
        await add(started, first)
    with_key = Settings(data_dir=tmp_path, llm_api_key=first.key)
    async with in_process(with_key) as started:
        await add(started, second)
        await call_as_admin(started, "PUT", "/api/v1/models/default", {"model": second.id})
    seen, sent_key = [], second.sent_key
    second.sent_key = lambda request: seen.append(sent_key(request)) or seen[-1]
    async with in_process(with_key) as started:
        chat = {"model": second.id, "messages": [{"role": "user", "content": "hi"}]}
        await call_as_admin(started, "POST", "/v1/chat/completions", chat)
    assert set(seen) == {second.key}


def test_odd_replies_and_fields_neither_show_the_key_nor_crash(api, provider, ask):
    mock = provider()
    said = json.dumps({"detail": f"Bad key {mock.key}"})
    for reply in (
        web.json_response(text=said),
        web.Response(text=f"data: {said}\n\ndata: [DONE]\n\n", content_type="text/event-stream"),
    ):
        mock.script = lambda body, reply=reply: reply
        assert "Bad key [key]" in ask(mock.id).text
    mock.script = lambda body: providers.failure(999, "Blocked", {"x-should-retry": "false"})
    assert ask(mock.id).status_code == 502
    assert api.refused("PATCH", f"/providers/{mock.name}", {"extraBody": {"x": 10**30}})[0] == 400
