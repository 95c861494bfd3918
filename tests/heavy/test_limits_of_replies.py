"""Providers, MCP servers and sandboxes that say too much, to a server with little memory."""

import itertools
import json
import zlib
from contextlib import suppress

import pytest
from aiohttp import web

from hiclaw.demo.scripted_model import call
from tests.support.capped import MIB, capped_server, unharmed
from tests.support.mcp_servers import Consumer, Service, web_server
from tests.support.repos import SUBMIT
from tests.support.server import in_turn

pytestmark = pytest.mark.timeout(600)
JSON, EVENTS = "application/json", "text/event-stream"


def event(words):
    chunk = {"id": "a", "created": 1, "model": "a", "object": "chat.completion.chunk"}
    chunk["choices"] = [{"index": 0, "delta": {"content": words}, "finish_reason": None}]
    return f"data: {json.dumps(chunk)}\n\n".encode()


def endless(piece, start=b""):
    return itertools.chain([start], itertools.repeat(piece * (MIB // len(piece) or 1)))


def squeezed(mebibytes):
    """Zeros in gzip, at a thousandth of their size."""
    packer = zlib.compressobj(wbits=31)
    first, again = (packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return [first + again * mebibytes]


async def pour(request, kind, pieces, headers=None, status=200):
    response = web.StreamResponse(status=status, headers={"Content-Type": kind, **(headers or {})})
    await response.prepare(request)
    with suppress(ConnectionError):
        for piece in pieces:
            await response.write(piece)
    return response


GZIP = {"Content-Encoding": "gzip"}
MODELS = {
    "long-reply": lambda: (JSON, [b" " * (64 * MIB + 1)]),
    "endless-reply": lambda: (JSON, endless(b" ")),
    "swelling-reply": lambda: (JSON, [b"[" + b"[]," * (21 * MIB) + b"0]"]),
    "deep-reply": lambda: (JSON, [b"[" * MIB + b"]" * MIB]),
    "squeezed-reply": lambda: (JSON, squeezed(3000), GZIP),
    "long-line": lambda: (EVENTS, [b"data: " + b" " * (4 * MIB)]),
    "endless-line": lambda: (EVENTS, endless(b" ", b"data: ")),
    "endless-stream": lambda: (EVENTS, endless(event("word " * 20_000))),
    "endless-error": lambda: (JSON, endless(b"x"), None, 400),
}
TOOLS = {
    "long": lambda: (JSON, [b" " * (4 * MIB + 1)]),
    "endless": lambda: (JSON, endless(b" ")),
    "endless-event": lambda: (EVENTS, endless(b" ", b"data: ")),
    "squeezed": lambda: (JSON, squeezed(3000), GZIP),
}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with capped_server(tmp_path_factory.mktemp("capped")) as server:
        yield server


@pytest.fixture
def server(capped):
    with unharmed(capped):
        yield capped


@pytest.fixture(scope="module")
def provider(capped):
    async def answer(request):
        if request.method == "GET":
            return web.json_response({"data": [{"id": "plain"}]})
        asked = await request.json()
        if asked["model"] in MODELS:
            return await pour(request, *MODELS[asked["model"]]())
        if asked.get("stream"):
            return await pour(request, EVENTS, [event("Hi"), b"data: [DONE]\n\n"])
        return web.json_response({"choices": [{"message": {"role": "assistant", "content": "Hi"}}]})

    with web_server(answer) as url:
        capped.api.post("/providers", {"name": "wild", "baseUrl": f"{url}/v1", "model": "plain"})
        yield


@pytest.mark.parametrize("model", MODELS)
def test_a_model_that_says_too_much(server, provider, model):
    server.hire(model, model=f"wild/{model}")
    task = server.api.wait_task(server.api.new_task(model), "blocked", timeout=240)
    assert task["reason"] == "provider" and len(task["detail"]) < 1000
    said = ("size limit", "too many values", "not in the API's format", "answered 400")
    assert any(words in task["detail"] for words in said), task["detail"]
    asked = {"model": f"wild/{model}", "messages": [{"role": "user", "content": "Hi"}]}
    reply = server.api.http.post(f"{server.url}/v1/chat/completions", json=asked)
    assert reply.is_error or b"size limit" in reply.content[-200:]
    assert len(reply.content) < 66 * MIB


class Talkative(Service):
    async def __call__(self, request):
        asked = json.loads(await request.text() or "{}")
        if how := asked.get("params", {}).get("arguments", {}).get("how"):
            return await pour(request, *TOOLS[how]())
        return await super().__call__(request)


@pytest.mark.parametrize("how", TOOLS)
def test_an_mcp_server_that_says_too_much(server, how):
    with web_server(Talkative()) as url:
        server.api.put(f"/mcp-servers/{how}", {"url": f"{url}/mcp", "timeout": "30s"})
        client = Consumer(server, f"key-{how}")
        server.api.put(f"/mcp-servers/{how}/grants/{client.name}")
        refusal = client.call(how, "echo", fails=True, how=how)
        assert any(words in refusal for words in ("4 MiB", "4194304", "compressed")), refusal
        assert "headers" in client.call(how, "echo")


@pytest.mark.parametrize(
    ("name", "command", "said"),
    [
        ("long", "head -c 30000000 /dev/zero | tr '\\0' x", "xxxx"),
        ("endless", "yes", "1 GiB"),
        ("huge", "truncate -s 1025M huge.bin", "Not saved"),
        ("many", "mkdir d; cd d; seq 100001 | xargs touch", "Not saved"),
        ("head", "hiclaw api GET /$(head -c 100000 /dev/zero | tr '\\0' x)", "64 KiB"),
    ],
)
def test_a_command_that_says_too_much(server, name, command, said):
    worker, tidy = f"{name}-guest", call("bash", command="rm -rf d huge.bin")
    server.hire(worker, in_turn(call("bash", command=command), tidy, SUBMIT))
    server.api.wait_task(server.api.new_task(worker), "done", timeout=400)
    result = server.model.requests_of(worker)[1].results[0]
    assert said in result and len(result) < 30_000, result[-500:]
