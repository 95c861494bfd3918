import base64
import io
import json
import re

import pytest
from aiohttp import web
from PIL import Image

from hiclaw.demo.scripted_model import Answer, call, together
from tests.support import providers
from tests.support.long_work import RULE, WINDOW, Labourer, extends, is_summary, said
from tests.support.mcp_servers import web_server
from tests.support.server import PROVIDER_KEY, Gate, Server, eventually, in_turn

SUBMIT = call("submit", summary="Done.")


@pytest.fixture(scope="module")
def server(model, tmp_path_factory):
    env = {"HICLAW_MODEL_CONTEXT_WINDOW": str(WINDOW)}
    with Server(tmp_path_factory.mktemp("server"), model, env) as server:
        yield server
    assert "Traceback" not in server.log.read_text(), server.log.read_text()


@pytest.fixture
def api(server):
    return server.api


def waiting_at(gate, answer="Work goes on."):
    async def script(asked):
        await gate.wait()
        return answer

    return script


def test_the_brief_amendments_and_words_outlast_compactions(server, api):
    gate = Gate()

    class Interrupted(Labourer):
        def step(self, number):
            answer = super().step(number)
            return waiting_at(gate, answer)(None) if number == 2 else answer

    server.hire("ada", worker := Interrupted(45))
    task_id = api.new_task("ada", spec=RULE, checks=["seq 45 | cmp - log"])
    eventually(lambda: gate.reached)
    api.say("worker-ada", "Use tabs.")
    api.patch(f"/tasks/{task_id}", {"spec": "Write in Latin."})
    gate.open()
    task = api.wait_task(task_id, "done")
    assert all(words in said(worker.asked[-1]) for words in (RULE, "Use tabs.", "Write in Latin."))
    assert worker.breaks == len(worker.summaries) >= 2
    assert "Work goes on." in said(worker.summaries[1])
    assert not worker.refused
    assert task["usage"]["tokens"] > sum(a.size // 4 for a in worker.asked + worker.summaries)
    steps = api.get(f"/tasks/{task_id}/log")["steps"]
    assert sum(step["role"] == "result" for step in steps) == 46


@pytest.mark.parametrize(("name", "summary"), [("mute", ""), ("broken", Answer("No.", status=400))])
def test_work_goes_on_without_a_summary(server, api, name, summary):
    server.hire(name, worker := Labourer(12, summary, output=4000))
    api.wait_task(api.new_task(name, spec=RULE), "done")
    assert worker.summaries
    assert all(words in said(worker.asked[-1]) for words in (RULE, "You called bash"))


def test_a_window_smaller_than_stated_is_learnt_from_its_overflow(server, api, model):
    profile = {"baseUrl": model.url, "apiKey": PROVIDER_KEY, "contextWindow": 150_000}
    api.post("/providers", {"name": "boastful", "model": "scripted", **profile})
    server.hire("bea", worker := Labourer(40, window=20_000, output=3000), model="boastful/")
    api.wait_task(api.new_task("bea", spec=RULE), "done")
    assert worker.refused == 1 < len(worker.summaries)
    assert RULE in said(worker.asked[-1])


def test_an_overflow_that_compaction_does_not_cure_blocks_the_task(server, api):
    class Shrinking(Labourer):
        def step(self, number):
            self.window = 0 if number == 5 else WINDOW
            return super().step(number)

    server.hire("cy", worker := Shrinking(9, output=3000))
    assert "too long" in api.wait_task(api.new_task("cy"), "blocked")["detail"]
    assert worker.refused == 4  # the step and its summary, twice each


def test_a_summary_is_stopped_and_survives_a_crash(server, api):
    gate = Gate()
    server.hire("dee", worker := Labourer(12, waiting_at(gate), output=4000))
    task_id = api.new_task("dee", spec=RULE, checks=["seq 12 | cmp - log"])
    eventually(lambda: gate.reached == 1)
    api.say("worker-dee", "/stop")
    assert api.wait_task(task_id, "blocked")["reason"] == "paused"
    api.say("worker-dee", "/resume")
    eventually(lambda: gate.reached == 2)
    server.kill()
    gate.open()
    assert server.start().api.wait_task(task_id, "done")["verified"] == "checked"
    assert RULE in said(worker.asked[-1])


def test_compact_summarises_a_chat_and_tells_the_roster_again(server, api, model):
    server.hire("eve")
    api.say("manager", "/compact")
    api.wait_message("manager", "nothing to compact")
    model.scripts["manager"] = lambda asked: "We spoke." if is_summary(asked) else "Noted. " * 99
    for number, words in enumerate([RULE, "And hurry."], 1):
        api.say("manager", words)
        eventually(lambda n=number: str(api.messages("manager")).count("Noted. " * 98) == n)
    before = len(model.requests_of("manager"))
    api.say("manager", "/compact keep the names")
    done = api.wait_message("manager", "is compacted")
    api.say("manager", "Go on.")
    api.wait_message("manager", "Noted.", after=done["id"])
    summary, after = model.requests_of("manager")[before:]
    assert "keep the names" in summary.messages[0]["content"]
    assert all(words in said(after) for words in (RULE, "We spoke.", "- eve: Worker"))
    assert (after.step, after.heard.endswith("Go on.")) == (1, True)


@pytest.mark.parametrize("in_task", [True, False])
def test_compact_during_a_step_follows_it(server, api, model, in_task):
    gate, name = Gate(), f"fay{in_task:d}"
    held = waiting_at(gate, call("bash", command="echo 2") if in_task else "Hello.")
    answers = iter([lambda _: call("bash", command="echo 1"), held, lambda _: SUBMIT])
    server.hire(name, lambda asked: "So far." if is_summary(asked) else next(answers)(asked))
    api.new_task(name) if in_task else api.say(f"worker-{name}", "Hi.")
    eventually(lambda: gate.reached)
    api.say(f"worker-{name}", "/compact")
    gate.open()
    api.wait_message(f"worker-{name}", "is compacted")
    assert is_summary(model.requests_of(name)[2])


def test_large_output_goes_to_a_file_that_is_not_handed_in(server, api, model):
    def script(asked):
        paths = re.findall(r"/tmp/hiclaw-output/\w+\.txt", said(asked))
        return in_turn(
            together(call("bash", command="seq 3000"), call("bash", command="seq 200000; exit 3")),
            call("bash", command=f"wc -l {' '.join(paths)}"),
            call("read", path="".join(paths[:1])),
            SUBMIT,
        )(asked)

    server.hire("gus", script)
    assert api.wait_task(api.new_task("gus"), "done")["files"] == []
    medium, large, counted, page = model.requests_of("gus")[-1].results
    assert (medium[:4], medium[-5:]) == ("1\n2\n", "3000\n")
    assert (large[:4], large.split()[-4:]) == ("1\n2\n", ["200000", "[exit", "status", "3]"])
    assert counted.split()[::2] == ["3000", "200000", "203000"]
    assert "go on with offset" in page
    assert max(map(len, (medium, large, page))) < WINDOW // 3


def test_large_output_of_a_remote_tool_goes_to_a_file_too(server, api, model):
    async def dump(request):
        return web.Response(text="line\n" * 4000)

    def script(asked):
        path = "".join(re.findall(r"/tmp/hiclaw-output/\w+\.txt", said(asked)))
        count = call("bash", command=f"grep -c line {path}")
        return in_turn(call("call_tool", name="big/dump"), count, SUBMIT)(asked)

    server.hire("lea", script)
    with web_server(dump) as url:
        tools = [{"name": "dump", "requestTemplate": {"url": url}}]
        api.put("/mcp-servers/big", {"template": json.dumps({"server": {}, "tools": tools})})
        api.put("/mcp-servers/big/grants/lea")
        api.wait_task(api.new_task("lea"), "done")
    shown, counted = model.requests_of("lea")[-1].results
    assert (len(shown) < WINDOW // 3, counted) == (True, "4000\n")


def test_an_edited_skill_reaches_the_next_step(server, api, model):
    gate = Gate()
    held = waiting_at(gate, call("bash", command="true"))
    server.hire("hal", lambda asked: SUBMIT if asked.step else held(asked))
    task_id = api.new_task("hal")
    eventually(lambda: gate.reached)
    skill = "---\nname: knots\ndescription: Ties a bowline.\n---\nPull."
    api.put("/files/agents/hal/skills/knots/SKILL.md", content=skill)
    gate.open()
    api.wait_task(task_id, "done")
    assert ["bowline" in said(asked) for asked in model.requests_of("hal")] == [False, True]


def put_picture(api, name):
    picture = io.BytesIO()
    Image.new("RGB", (3136, 200), "red").save(picture, "png")
    api.put(f"/files/agents/{name}/a.png", content=picture.getvalue())
    return call("read", path=f"/root/hiclaw-fs/agents/{name}/a.png")


def test_an_image_reaches_only_a_model_that_takes_it(server, api, model):
    profile = {"baseUrl": model.url, "apiKey": PROVIDER_KEY, "vision": True}
    api.post("/providers", {"name": "sighted", "model": "scripted", **profile})
    for name, spec in (("ida", {"model": "sighted/"}), ("jo", {})):
        server.hire(name, **spec)
        look = together(put_picture(api, name), call("bash", command="true"))
        model.scripts[name] = in_turn(look, call("bash", command="echo"), SUBMIT)
        api.wait_task(api.new_task(name), "done")
    _, seen, last = model.requests_of("ida")
    assert [message["role"] for message in seen.messages[-3:]] == ["tool", "tool", "user"]
    sent = seen.heard[-1]["image_url"]["url"].removeprefix("data:image/png;base64,")
    picture = Image.open(io.BytesIO(base64.b64decode(sent)))
    assert (picture.size, picture.getpixel((0, 0))) == ((1568, 100), (255, 0, 0))
    assert extends(last, seen)
    blind = said(model.requests_of("jo")[-1])
    assert "does not take images" in blind
    assert "base64" not in blind


def test_images_and_compaction_suit_anthropics_api(server, api):
    mock = providers.Anthropic("sk-ant-0123456789")
    providers.add(api, "anthropic", mock, model=mock.model)
    server.hire("kay", model="anthropic/")
    work = [call("bash", command=f"printf '{n}%04000d' 0") for n in range(10)]
    answers = iter([put_picture(api, "kay"), *work, SUBMIT])
    mock.script = lambda body: next(answers) if body.get("tools") else "So far."
    api.wait_task(api.new_task("kay"), "done")
    mock.close()
    blocks = mock.requests[1]["messages"][-1]["content"]
    assert [block["type"] for block in blocks] == ["tool_result", "text", "image"]
    assert "So far." in str(mock.requests[-1])
    assert not mock.refusals
