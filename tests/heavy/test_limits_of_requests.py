"""Requests just past and far past each limit get a clear error from a server with little memory."""

import base64
import itertools
import json
import random
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from hiclaw.api import admission, connections
from hiclaw.domain.requests import MAX_PLAN_TASKS
from tests.support.capped import (
    MIB,
    answer_to,
    capped_server,
    connect,
    doubling,
    head,
    spaces,
    unharmed,
    zip_of_zeros,
)
from tests.support.matrix import picture
from tests.support.registries import zipped
from tests.support.server import eventually

pytestmark = pytest.mark.timeout(600)
JSON = {"Content-Type": "application/json"}
WORK = {"title": "A task", "spec": "Do it.", "assignee": "ada"}
FAR = 1 << 40
BODIES = [
    ("POST /api/v1/rooms/manager/messages", 2, "takes 2 MiB"),
    ("POST /api/v1/tasks", 16, "takes 16 MiB"),
    ("POST /api/v1/projects", 16, "takes 16 MiB"),
    ("POST /api/v1/apply", 16, "takes 16 MiB"),
    ("PUT /api/v1/mcp-servers/big", 16, "takes 16 MiB"),
    ("POST /v1/chat/completions", 32, "takes 32 MiB"),
    ("POST /api/v1/skill-uploads?scope=everyone", 32, "takes 32 MiB"),
    ("POST /api/v1/rooms/manager/files?name=a.txt", 50, "50 MiB"),
    ("POST /api/v1/imports", 128, "takes 128 MiB"),
    ("PUT /api/v1/files/shared/knowledge/big.bin", 1024, "1024 MiB"),
    ("POST /api/v1/uploads", 1024, "1024 MiB"),
]


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with capped_server(tmp_path_factory.mktemp("capped")) as server:
        server.person = server.add_person("pat", 1)
        yield server


@pytest.fixture
def server(capped):
    with unharmed(capped):
        yield capped


def refusal(api, request, body=None, **content):
    """A refusal says why, in a few lines."""
    status, message = api.refused(*request.split(), body, **content)
    assert 400 <= status < 500 and len(message) < 4000, message[:500]
    return message


@pytest.mark.parametrize(("request_line", "most", "said"), BODIES, ids=[b[0] for b in BODIES])
def test_a_body_past_its_limit(server, request_line, most, said):
    cases = [(most * MIB + 1, False), (FAR, False), (FAR, True)]
    for size, chunked in cases + [(most * MIB + 1, True)] * (most < 1024):
        framing = {"Transfer-Encoding": "chunked"} if chunked else {"Content-Length": size}
        start = head(server, *request_line.split(), **JSON, **framing)
        status, message, sent = answer_to(server, itertools.chain([start], spaces(size, chunked)))
        assert status == 413 and said in message, (size, chunked, message)
        assert sent < (most * chunked + 32) * MIB


def test_a_head_past_its_limit(server):
    spare = connections.MAX_HEAD_BYTES - len(head(server, "GET", "/api/v1/none", Pad=""))
    for extra, expected in ((0, 404), (1, 431)):
        request = head(server, "GET", "/api/v1/none", Pad="x" * (spare + extra))
        assert answer_to(server, [request])[0] == expected
    for start, piece in ((b"GET /", b"x"), (b"GET / HTTP/1.1\r\n", b"A: b\r\n")):
        endless = itertools.chain([start], itertools.repeat(piece * 65536))
        assert "64 KiB" in answer_to(server, endless)[1]


def test_endless_trailers_and_pipelines_are_cut_off(server):
    chunked = head(server, "POST", "/api/v1/markdown", **JSON, Transfer_Encoding="chunked")
    stream = head(server, "GET", "/api/v1/events")
    for start, piece in ((chunked + b"0\r\n", b"A: b\r\n"), (stream, stream)):
        with connect(server) as line, pytest.raises(ConnectionError):
            line.sendall(start)
            for _ in range(10_000):
                line.sendall(piece * 1000)


@pytest.mark.parametrize("depth", [17, 300, 900, 100_000, 900_000])
def test_deep_json(server, depth):
    deep = '{"a":' * depth + "1" + "}" * depth if depth < 200_000 else "[" * depth + "]" * depth
    for request, template in (
        ("POST /workers", '{"name": "deep", "volumes": [%s]}'),
        ("POST /tasks", '{"title": %s}'),
        ("PUT /mcp-servers/deep", '{"headers": %s}'),
        ("POST /schedules", '{"name": "deep", "cron": "0 9 * * *", "task": %s}'),
        ("POST /imports", '{"resources": [{"kind": "Worker", "name": "a", "spec": %s}], "a": 1}'),
    ):
        refusal(server.api, request, content=template % deep, headers=JSON)
    call = '{"model": "scripted", "messages": [{"role": "user", "content": ' + deep + "}]}"
    answer = server.api.http.post(f"{server.url}/v1/chat/completions", content=call)
    assert answer.status_code < 500


@pytest.mark.parametrize(("request_line", "size"), [("POST /tasks", 16), ("POST /imports", 128)])
def test_json_that_would_swell(server, request_line, size):
    body = b"[" + b"[]," * (size * MIB // 3 - 2) + b"0]"
    for api in (server.api, server.person):
        assert "too many values" in refusal(api, request_line, content=body, headers=JSON)


def test_a_body_that_is_wrong_in_a_million_places(server):
    many = {f"/{number}": 0.5 for number in range(800_000)}
    refusal(server.person, "POST /tasks", WORK | {"inputs": many})
    refusal(server.person, "PUT /mcp-servers/many", {"env": many})
    refusal(server.api, "POST /workers", {"name": "many", "expose": [{}] * 600_000})
    refusal(server.person, "POST /projects", {"tasks": [{"uploads": [{}] * 5000}] * 150})


def test_lists_and_texts_past_their_limits(server):
    for request, build, most in (
        ("POST /tasks", lambda n: WORK | {"spec": "x" * n}, 100_000),
        ("POST /tasks", lambda n: WORK | {"checks": ["true"] * n}, 50),
        ("POST /tasks", lambda n: WORK | {"dependsOn": ["a"] * n}, 1000),
        ("POST /projects", lambda n: {"title": "A plan", "tasks": [WORK] * n}, MAX_PLAN_TASKS),
        ("POST /rooms/manager/messages", lambda n: {"body": "x" * n}, 32_000),
    ):
        assert str(most) in refusal(server.api, request, build(most + 1)).replace(",", "")
        assert "at most" in refusal(server.api, request, build(most * 10))


def test_a_plan_past_its_limits(server):
    project = server.api.post("/projects", {"title": "A plan", "tasks": [WORK]})
    plan, edit = server.api.file(project["plan"]), f"PUT /files/{project['plan']}"
    most = str(MAX_PLAN_TASKS)
    rows = "".join(f"- [ ] t{number} — More (assigned: @ada)\n" for number in range(40_000))
    for content, said in (
        (plan.ljust(2 * MIB + 1), "2 MiB"),
        (plan.ljust(200 * MIB), "2 MiB"),
        (plan.replace("- [ ]", "x" * 40_001 + "\n- [ ]"), "40000"),
        (plan.replace("- [ ]", rows[: rows.index(f"- [ ] t{MAX_PLAN_TASKS} ")] + "- [ ]"), most),
        (plan.replace("- [ ]", rows + "- [ ]"), most),
    ):
        assert said in refusal(server.api, edit, content=content).replace(",", "")
    assert server.api.get(f"/projects/{project['id']}")["totalTasks"] == 1


YAML = {
    "just too deep": lambda: "a: " + "[" * 200 + "]" * 200,
    "far too deep": lambda: "a: " + "[" * 900_000,
    "aliases": lambda: doubling(60),
    "merges": lambda: doubling(60, "{x: 1}", "{{<<: [*a{0}, *a{0}]}}"),
    "long aliases": lambda: doubling(15, "x" * 1_000_000),
    "itself": lambda: "a: &a [*a]",
    "many values": lambda: "a: [" + "1," * 1_000_001 + "]",
}


def manifests(*texts):
    encoded = (base64.b64encode(text.encode()).decode() for text in texts)
    return {"files": [{"name": "a.yaml", "content": content} for content in encoded]}


@pytest.mark.parametrize("kind", YAML)
def test_yaml_that_would_swell(server, kind):
    text = YAML[kind]()
    for request, body in (
        ("POST /apply", manifests(text)),
        ("PUT /mcp-servers/swell", {"template": text}),
        ("PUT /mcp-servers/swell", {"openapi": text}),
    ):
        assert re.search("at most|maximum nesting", refusal(server.api, request, body))
    skill = zipped({"SKILL.md": f"---\n{text}\n---\n"})
    refusal(server.api, "POST /skill-uploads?scope=everyone", content=skill)


def test_documents_that_are_only_too_much_together(server):
    for text in ("[" + "[]," * 5_000_000 + "0]", "a: [" + "1," * 8_000_000 + "]"):
        assert "at most" in refusal(server.api, "PUT /mcp-servers/swell", {"openapi": text})
    folded = "{" + doubling(13).replace("\n", ", ") + "}"
    worker = f"kind: Worker\nmetadata: {{name: w%d}}\nspec: {{volumes: [{folded}]}}"
    assert "at most" in refusal(
        server.api, "POST /apply", manifests(*(worker % n for n in range(1000)))
    )


def test_archives_that_unpack_hugely(server):
    noise = random.Random(1).randbytes(MIB)
    for archive, said in (
        (zip_of_zeros(63 * MIB + 1, noise), "64 MiB"),
        (zip_of_zeros(2000 * MIB), "64 MiB"),
        (zip_of_zeros(2 * MIB), "200 times"),
        (zipped(dict.fromkeys(map(str, range(5001)), "")), "5000 entries"),
        (zipped(dict.fromkeys(map(str, range(300_000)), "")), "5000 entries"),
    ):
        assert said in refusal(server.api, "POST /skill-uploads?scope=everyone", content=archive)
        form = {"data": {"name": "kit"}, "files": {"file": archive}}
        assert said in refusal(server.api, "POST /packages", **form)


def test_large_pictures_at_once_are_all_kept(server):
    def send(content):
        return server.person.post("/rooms/worker-ada/files?name=a.png", content=content)

    pictures = [picture((6300, 6300))] * 8 + [picture((6400, 6400)), picture((13_000, 13_000))]
    with ThreadPoolExecutor(10) as threads:
        sent = list(threads.map(send, pictures))
    assert ["image" in message["attachment"] for message in sent] == [True] * 8 + [False] * 2


def test_a_caller_with_too_much_open_can_still_steer(server):
    with ExitStack() as stack:
        for _ in range(admission.MAX_OPEN_REQUESTS):
            line = stack.enter_context(connect(server))
            line.sendall(head(server, "GET", "/api/v1/events"))
            assert line.recv(12) == b"HTTP/1.1 200"
        assert "512 requests" in refusal(server.api, "GET /tasks")
        server.api.say("manager", "/stop")
        assert server.person.get("/tasks")["total"]
    eventually(lambda: server.api.http.get("/version").is_success)


def test_silent_connections_make_way(server):
    with ExitStack() as stack:
        count = connections.MAX_CONNECTIONS + 200
        silent = [stack.enter_context(connect(server)) for _ in range(count)]
        assert answer_to(server, [head(server, "GET", "/api/v1/none")])[0] == 404
        with suppress(ConnectionError):
            assert silent[0].recv(1) == b""


def test_readers_that_never_read(server):
    server.hire("mute", state="Stopped")
    first = server.api.say("worker-mute", "Hello")["id"]
    for _ in range(400):
        server.api.say("worker-mute", "字" * 32_000)
    paths = ["events?after=0"] * 100 + ["rooms/worker-mute/messages"] * 40
    with ExitStack() as stack:
        for path in paths:
            line = stack.enter_context(connect(server))
            line.sendall(head(server, "GET", f"/api/v1/{path}"))
            assert line.recv(12) == b"HTTP/1.1 200"
        with server.person.http.stream("GET", "/events?after=0") as stream:
            events = (json.loads(at[5:]) for at in stream.iter_lines() if at.startswith("data:"))
            said = (
                event["message"]
                for event in events
                if event.get("room") == "worker-mute" and "message" in event
            )
            long = (message["id"] for message in said if len(message["body"]) == 32_000)
            ids = list(itertools.islice(long, 400))
    assert first < ids[0] and ids == sorted(set(ids))
