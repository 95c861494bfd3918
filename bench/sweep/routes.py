"""Every REST route, by the requests of tests/rights."""

import itertools
import json
import re

from fastapi.routing import iter_route_contexts

from bench.sweep.stage import NARROW, Failed
from hiclaw.api import application
from hiclaw.api.context import API_PREFIX
from tests.rights.routes import ELSEWHERE
from tests.rights.test_routes import ACCEPT, ROWS
from tests.rights.world import PASSWORD, skill

INTERFACE = "REST"
# Filters and pages that the rights' table has no need for. Few rows match most of them.
MORE_READS = """
    /audit?actor=pia /audit?person=pia /audit?type=worker.deleted /audit?type=share.*
    /audit?type=task.* /audit?task=$done /audit?before=200 /audit?actor=tom&type=share.*
    /usage?by=day /usage?by=agent /usage?by=team /usage?by=person /usage?by=model
    /usage?agent=tom /usage?team=alpha /usage?task=$done /tasks?state=done&limit=50
    /tasks?q=4321&limit=50 /tasks?assignee=tom&limit=50 /tasks?project=$project&limit=50
    /tasks?before=$queued&limit=50 /messages?q=report /messages?q=word4321
    /rooms/worker-tom/messages?html=true&limit=50&before=500 /folders /files?prefix=teams/alpha/
    /files/shared/projects/$project/plan.md /events?after=5
"""
MORE = [
    *(
        ("GET", API_PREFIX + path, "a" if "audit" in path else "a3", None)
        for path in MORE_READS.split()
    ),
    ("GET", "/readyz", "n", None),
    ("GET", "/_matrix/client/versions", "n", None),
    ("POST", f"{API_PREFIX}/projects/$halted/pause", "a", None),
    ("POST", f"{API_PREFIX}/projects/$halted/complete", "a", None),
]
NOT_TIMED = {
    r"\S+ /git/": "only a sandbox may call it; `repo` measures a checkout",
    r"\S+ /(_matrix/app|_hiclaw)/": "only the homeserver calls it; `reply` measures that path",
    r"POST /api/v1/matrix/links": "needs a homeserver that is not the server's own",
    r"POST /api/v1/machines$": "needs a machine's one-time token",
    r"(POST|PUT|DELETE|OPTIONS|HEAD|PATCH) /_matrix/client/": ELSEWHERE[
        "/_matrix/client/{path:path}"
    ],
    r"\S+ /_matrix/media/": ELSEWHERE["/_matrix/client/{path:path}"],
    r"POST /v1/(messages|responses|embeddings)": ELSEWHERE["/v1/messages"],
    r"(GET|DELETE) /mcp-servers/\S+/mcp": "always answers 405",
}
# Writes keep the table's order, except these: they end what others need, so they follow.
LAST = (
    r"DELETE /api/v1/store/holds",
    r"POST /api/v1/store/collect",
    r"PUT /api/v1/store/holds",
    r"DELETE \S+/aliases",
    r"DELETE \S+/providers",
    r"PUT \S+/aliases",
    r"POST \S+/projects/\S+/cancel",
    r"POST \S+/(rotate|logout)",
    r"DELETE \S+/grants/",
    r"DELETE \S+/machines",
    r"DELETE",
)
_numbers = itertools.count()


def _role(allowed):
    at_once = allowed.partition("?")[0]
    return next((role for role in f"na{NARROW}2k" if role in at_once), None)


def _label(method, path, role):
    whose = ", narrow rights" if role == NARROW and method == "GET" else ""
    return f"{method} {path.removeprefix(API_PREFIX)}{whose}"


def _rows():
    first = {}
    for method, path, allowed, body in (*ROWS, *MORE):
        unwanted = any(re.match(pattern, f"{method} {path}") for pattern in NOT_TIMED)
        if (role := _role(allowed)) and not unwanted:
            first.setdefault((method, path), (role, NARROW in allowed, body))
    return first


def send(stage, role, method, url, **content):
    """Returns the size of the reply. An event stream is left at its first event."""
    with stage.http.stream(method, url, headers=ACCEPT | stage.headers(role), **content) as reply:
        if "event-stream" in reply.headers.get("content-type", ""):
            return len(next(line for line in reply.iter_lines() if line.startswith("data:")))
        if reply.read() is not None and reply.is_error:
            raise Failed(f"{reply.status_code} {reply.text}")
        return len(reply.content)


def read(stage, role, path):
    url = stage.named(path)
    stage.time(INTERFACE, _label("GET", path, role), lambda: send(stage, role, "GET", url), 3)


def reads(stage, of_pages):
    """`of_pages` has the role and the path of each request that the console made."""
    wanted = dict.fromkeys(of_pages)
    for (method, path), (role, narrow, _) in _rows().items():
        if method == "GET":
            wanted |= dict.fromkeys([(role, path), *[(NARROW, path)] * (narrow and role != "n")])
    for role, path in wanted:
        read(stage, role, path)


def writes(stage):
    def turn(row):
        request = " ".join(row[0])
        return next((at for at, last in enumerate(LAST) if re.match(last, request)), -1)

    for (method, path), (role, _, body) in sorted(_rows().items(), key=turn):
        if method != "GET":
            _write(stage, role, method, path, body)


def _write(stage, role, method, path, body):
    content = body if isinstance(body, dict) and "data" in body else {"content": body}
    if isinstance(body, dict) and "data" not in body:
        # Each row was written for a world of its own, where the name `new` is free.
        named = stage.named(json.dumps(body)).replace('"new', f'"new{next(_numbers)}')
        content = {"json": json.loads(named)}
    if path.endswith(("/logout", "/me/password")):
        role, login = "own", {"name": "other", "password": PASSWORD + "!" * ("logout" in path)}
        stage.tokens[role] = stage.http.post(f"{API_PREFIX}/login", json=login).json()["token"]
    if path.endswith("/rollback"):  # the command line has used up the earlier version
        send(
            stage, role, "POST", f"{API_PREFIX}/skill-uploads?scope=team:alpha", content=skill("4")
        )
    if path.endswith("/aliases"):
        content["json"]["targets"][0]["provider"] = "default"  # the other is gone
    url = stage.named(path, uses_up=True)
    name = _label(method, path, role)
    stage.time(INTERFACE, name, lambda: send(stage, role, method, url, **content))
    stage.http.cookies.clear()
    stage.settle()


def not_timed():
    """The product's routes that no request above reaches, each with its reason."""
    routes = {
        (method, route.path): getattr(route, "path_regex", None)
        for route in iter_route_contexts(application.create(None).routes)
        for method in sorted(route.methods or ["WebSocket"])
    }
    reached = {
        next(key for key, form in routes.items() if key[0] == method and form.match(url))
        for method, url in ((method, path.partition("?")[0]) for method, path in _rows())
    }
    for method, path in routes:
        if (method, path) not in reached:
            name = f"{method} {path}"
            reasons = (why for pattern, why in NOT_TIMED.items() if re.match(pattern, name))
            yield name, next(reasons, ELSEWHERE.get(path.removeprefix(API_PREFIX)))
