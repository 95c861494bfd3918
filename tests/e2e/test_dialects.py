"""Native agents, the official SDKs and curl against strict mocks of four providers."""

import itertools
import json
from types import SimpleNamespace

import anthropic
import openai
import pytest
from aiohttp import web

from hiclaw.demo.scripted_model import Answer, call, together
from tests.support import providers
from tests.support.server import Gate, eventually, in_turn

SUBMIT = call("submit", summary="Done.")
HELLO = [{"role": "user", "content": "hi"}]


@pytest.fixture(scope="module")
def running(api):
    mocks = {
        "openai": providers.OpenAI("sk-openai-0123456789"),
        "anthropic": providers.Anthropic("sk-ant-0123456789"),
        "deepseek": providers.DeepSeek("sk-deepseek-0123456789"),
        "ollama": providers.Ollama(),
    }
    for name, mock in mocks.items():
        providers.add(api, name, mock)
    yield mocks
    for mock in mocks.values():
        mock.close()


@pytest.fixture
def mocks(running):
    for mock in running.values():
        mock.script, mock.before_end = (lambda body: "Hello there."), None
        mock.requests.clear()
        mock.refusals.clear()
    yield SimpleNamespace(**running)
    assert [mock.refusals for mock in running.values()] == [[]] * len(running)


@pytest.fixture(scope="module")
def billed(server, api, running):
    """Both SDKs with an agent's key, whose calls show in the usage of its waiting task."""
    gate = Gate()
    server.hire("payer", lambda asked: gate.wait())
    task_id = api.new_task("payer")
    eventually(lambda: gate.reached)
    key = api.post("/gateway/consumers", {"name": "payer", "models": ["*"]})["api_key"]
    http = {"api_key": key, "max_retries": 0}

    def charged(action, tokens):
        """The action's result and its cost, once exactly these tokens are charged."""
        before = api.task(task_id)["usage"]
        result = action()
        after = eventually(lambda: (u := api.task(task_id)["usage"]) != before and u)
        assert after["tokens"] - before["tokens"] in tokens
        return result, after["usd"] - before["usd"]

    yield SimpleNamespace(
        openai=openai.OpenAI(
            base_url=f"{server.url}/v1",
            http_client=openai.DefaultHttpxClient(trust_env=False),
            **http,
        ),
        anthropic=anthropic.Anthropic(
            base_url=server.url, http_client=anthropic.DefaultHttpxClient(trust_env=False), **http
        ),
        charged=charged,
    )
    api.post(f"/tasks/{task_id}/cancel")


def test_one_task_goes_through_four_providers_and_back(server, api, mocks):
    """Each takes two steps, so that it sees its own turn replayed, and then hangs."""
    order = ["deepseek", "anthropic", "ollama", "openai", "anthropic", "deepseek"]
    numbers, hung = itertools.count(), Gate()

    def script(steps):
        async def answer(body):
            if next(steps, None) is None:
                await hung.wait()
            return together(*(call("write", path=f"{next(numbers)}", content="x") for _ in "ab"))

        return answer

    for leg, name in enumerate(order):
        getattr(mocks, name).script = script(iter("12"))
        if leg == 0:
            server.hire("nomad", modelProvider=name)
            task_id = api.new_task("nomad", checks=["test $(ls [0-9]* | wc -l) = 24"])
        else:
            api.say("worker-nomad", f"/model {name}/")
        eventually(lambda: hung.reached > leg or api.task(task_id)["reason"], interval=0.05)  # noqa: B023
        assert not api.task(task_id)["reason"], api.task(task_id)["detail"]
    mocks.openai.script = lambda body: SUBMIT
    api.say("worker-nomad", "/model gpt-4o")
    assert api.wait_task(task_id, "done")["verified"] == "checked"
    assert not mocks.ollama.truncated
    assert mocks.ollama.requests[0]["max_tokens"] < mocks.ollama.window
    assert "think" not in json.dumps(mocks.openai.requests[-1]["messages"][2:])
    first, second = mocks.anthropic.requests[:2]
    assert first["cache_control"] == {"type": "ephemeral"}
    assert second | {"messages": second["messages"][: len(first["messages"])]} == first


def test_a_small_window_is_never_overrun(server, api, mocks):
    mocks.ollama.index = {"index": 0}
    noisy = (
        together(call("bash", command=f"echo {n}"), call("bash", command="yes word | head -n 4000"))
        for n in range(8)
    )
    mocks.ollama.script = lambda body: next(noisy, SUBMIT) if body.get("tools") else "So far."
    server.hire("cramped", model="ollama/qwen3:4b")
    api.wait_task(api.new_task("cramped"), "done")
    assert not mocks.ollama.truncated
    results = [m["content"] for m in mocks.ollama.requests[1]["messages"] if m["role"] == "tool"]
    assert [result.split()[0] for result in results] == ["0", "word"]
    assert "So far." in str(mocks.ollama.requests[-1])


def test_a_pool_fails_over_with_each_targets_own_habits(server, api, mocks):
    answers = iter([Answer(calls=[("write", '{"path": "cut')])])
    mocks.deepseek.script = lambda body: next(answers, None) or providers.failure(402, "No credit")
    mocks.openai.script = lambda body: SUBMIT
    server.cli("model", "alias", "duo", "deepseek/deepseek-reasoner", "openai/gpt-4o=0")
    server.hire("pooled", model="duo")
    mocks.deepseek.call_id = lambda: mocks.deepseek.thoughts.update(c="Let me think.") or "c"
    assert api.wait_task(api.new_task("pooled"), "done")["files"] == []
    del mocks.deepseek.call_id
    assert (len(mocks.deepseek.requests), len(mocks.openai.requests)) == (2, 1)


def test_calls_without_ids_are_told_apart_and_signed_ones_replayed(server, api, mocks):
    signed = {"extra_content": {"google": {"thought_signature": "sealed"}}}

    def deltas(answer):
        yield {"content": "<think>"}
        yield {"content": "Hm.</think>"}
        for name, arguments in answer.calls:
            function = {"name": name, "arguments": json.dumps(arguments)}
            yield {"tool_calls": [signed | {"function": function}]}

    answers = iter([together(*(call("write", path=name, content="") for name in "ab")), SUBMIT])
    mocks.openai.script, mocks.openai.deltas = lambda body: next(answers), deltas
    server.hire("signer", model="openai/gemini-3-pro")
    assert len(api.wait_task(api.new_task("signer"), "done")["files"]) == 2
    del mocks.openai.deltas
    (turn,) = [m for m in mocks.openai.requests[1]["messages"] if m["role"] == "assistant"]
    assert [made["extra_content"] for made in turn["tool_calls"]] == [signed["extra_content"]] * 2
    assert "Hm." not in str(api.messages("worker-signer"))


def test_the_openai_sdk_uses_chat_responses_and_embeddings(billed, mocks):
    client, charged = billed.openai, billed.charged
    chat, usd = charged(
        lambda: client.chat.completions.create(model="gpt-4o", messages=HELLO), [1010]
    )
    assert (chat.choices[0].message.content, usd) == ("Hello there.", pytest.approx(0.0026))
    whole, _ = charged(lambda: client.responses.create(model="gpt-4o", input="hi"), [220])
    events, _ = charged(
        lambda: list(client.responses.create(model="gpt-4o", input=HELLO, stream=True)), [220]
    )
    assert "".join(getattr(event, "delta", "") for event in events) == whole.output_text
    model = "openai/text-embedding-3-small"
    vectors, usd = charged(lambda: client.embeddings.create(model=model, input=["hi"]), [7])
    assert (vectors.data[0].embedding, usd) == ([0.5, 0.25], pytest.approx(7 * 0.02e-6))
    assert "anthropic/claude-sonnet-4-5" in [listed.id for listed in client.models.list()]
    with pytest.raises(openai.BadRequestError, match="previous_response_id"):
        client.responses.create(model="gpt-4o", input="hi", previous_response_id="r")
    with pytest.raises(openai.BadRequestError, match="does not translate"):
        client.chat.completions.create(model="anthropic/", messages=HELLO)


def test_the_anthropic_sdk_is_charged_for_cache_reads_and_writes(billed, mocks):
    asked = {"model": "anthropic/claude-sonnet-4-5", "messages": HELLO, "max_tokens": 100}
    messages = billed.anthropic.messages

    def streamed():
        with messages.stream(**asked, extra_headers={"anthropic-beta": "a,b"}) as stream:
            return stream.get_final_message()

    for action in (lambda: messages.create(**asked), streamed):
        message, usd = billed.charged(action, [460])
        assert message.content[-1].text == "Hello there."
        assert usd == pytest.approx((100 * 3 + 300 * 0.3 + 50 * 3.75 + 10 * 15) / 1e6)
    assert mocks.anthropic.headers["anthropic-beta"] == "a,b"
    assert "hc-key" not in str(mocks.anthropic.headers)
    assert "openai/gpt-4o" in [listed.id for listed in billed.anthropic.models.list()]
    with pytest.raises(anthropic.BadRequestError, match="web_search"):
        messages.create(**asked, tools=[{"type": "web_search_20250305", "name": "web_search"}])


def test_a_stream_that_breaks_off_ends_in_an_error_and_is_charged_in_full(billed, mocks):
    mocks.anthropic.script = lambda body: Answer("Half", breaks_off=True)

    def read():
        asked = {"model": "anthropic/", "messages": HELLO, "max_tokens": 5000, "stream": True}
        with pytest.raises(anthropic.APIError, match="broke off"):
            list(billed.anthropic.messages.create(**asked))

    billed.charged(read, range(5000, 7000))
    assert len(mocks.anthropic.requests) == 1


def test_a_stream_is_not_buffered_and_a_hang_up_reaches_the_provider(billed, mocks):
    mocks.openai.before_end = Gate()

    def read_the_start():
        asked = {"model": "gpt-4o", "messages": HELLO, "max_tokens": 5000, "stream": True}
        with billed.openai.chat.completions.create(**asked) as stream:
            return next(stream).choices[0].delta.content

    assert billed.charged(read_the_start, range(5000, 7000))[0] == "Hello "
    eventually(lambda: mocks.openai.hung_up)


def test_an_error_that_opens_a_stream_is_retried(billed, mocks):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    body = b": hold on\n\n" + providers.sse(error, named=True)
    answers = iter([web.Response(body=body, content_type="text/event-stream"), "Now."])
    mocks.anthropic.script = lambda body: next(answers)
    client = billed.anthropic
    with client.messages.stream(model="anthropic/", messages=HELLO, max_tokens=9) as stream:
        assert stream.get_final_text() == "Now."


def test_curl_in_a_sandbox_needs_no_key_and_follows_grants(server, api, model, mocks):
    body = json.dumps({"model": "anthropic/", "messages": HELLO, "max_tokens": 50, "stream": True})
    curl = f"curl -sN $ANTHROPIC_BASE_URL/v1/messages -H x-api-key:$ANTHROPIC_API_KEY -d '{body}'"
    gate, steps = Gate(), in_turn(*[call("bash", command=f"{curl}; env")] * 2, SUBMIT)

    async def script(asked):
        if asked.step == 1:
            await gate.wait()
        return steps(asked)

    server.hire("curler", script)
    task_id = api.new_task("curler")
    eventually(lambda: gate.reached)
    server.cli("key", "grant", "curler", "--models", "anthropic/*")
    gate.open()
    task = api.wait_task(task_id, "done")
    asked = model.requests_of("curler")
    refused, answered = asked[-1].results
    assert "curler may not use 'anthropic/'" in refused
    assert "message_stop" in answered
    assert mocks.anthropic.key not in answered
    assert 460 < task["usage"]["tokens"] - sum(request.size // 4 for request in asked) < 900
