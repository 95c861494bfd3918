"""Every route against every role."""

import re

import pytest
from fastapi.routing import iter_route_contexts

from hiclaw.api import application
from hiclaw.api.context import API_PREFIX
from tests.rights.routes import CHAT, ELSEWHERE, ROUTES
from tests.rights.world import ROLES, faults_of

pytestmark = pytest.mark.asyncio(loop_scope="package")
ACCEPT = {"Accept": "application/json, text/event-stream"}


def rows():
    for request, allowed, *body in ROUTES:
        method, path = request.split()
        path = path[1:] if path.startswith("//") else API_PREFIX + path
        before, choices, after = re.fullmatch(r"([^{]*)\{?([^}]*)\}?(.*)", path).groups()
        for choice in choices.split(","):
            yield method, before + choice + after, allowed, body[0] if body else None


ROWS = list(rows())


def content_of(world, body):
    if isinstance(body, bytes):
        return {"content": body}
    return body if body and "data" in body else {"json": world.filled(body)}


def outcome_of(reply):
    # The same request works for another role, so a 404 hides something that is there.
    if reply.status in (401, 403, 404, 405):
        return "refused"
    if reply.status == 202 and b'"approval"' in reply.body:
        return "asks"
    if b"Collection is held" in reply.body:
        return "allowed"  # the world has a hold, which also keeps its bodies
    if b"Within a task" in reply.body:
        return "refused"
    return "allowed" if reply.status < 400 else str(reply.status)


@pytest.mark.parametrize("row", ROWS, ids=[f"{method} {path}" for method, path, *_ in ROWS])
async def test_who_may_call(world, row):
    method, path, allowed, body = row
    faults = []
    for role in ROLES:
        try:
            reply = await world.server.ask(
                world.who[role], method, world.filled(path), ACCEPT, **content_of(world, body)
            )
        finally:
            if (changed := world.undo()) and re.search("provider|/models", path):
                await world.server.services.providers.load()
                world.undo()
        said = reply.body.decode(errors="replace")
        faults += faults_of(role, allowed, outcome_of(reply), changed, said)
    assert not faults, "\n".join(faults)


async def test_every_route_is_in_the_table():
    unwalked = {}
    for route in iter_route_contexts(application.create(None).routes):
        if route.path.removeprefix(API_PREFIX) not in ELSEWHERE:
            # The MCP endpoint answers its other methods with 405, after the same check.
            methods = {"POST"} if route.path.endswith("/mcp") else route.methods
            unwalked |= {(method, route.path): route.path_regex for method in methods}
    routes = list(unwalked.items())
    for method, url, *_ in ROWS:
        path = url.partition("?")[0]
        first = next(key for key, pattern in routes if key[0] == method and pattern.match(path))
        unwalked.pop(first, None)
    assert not list(unwalked), "Say who may call these, in tests/rights/routes.py"


async def test_a_sandbox_whose_turn_was_stopped_gets_a_refusal(world):
    await world.do("a", "POST", f"/tasks/{world.names['running']}/cancel")
    try:
        body = world.filled(CHAT)
        reply = await world.server.ask(world.who["W"], "POST", "/v1/chat/completions", json=body)
    finally:
        world.undo()
    assert reply.status == 401


async def test_the_marks_show_to_those_who_may_see_them(world):
    for role, mark in (("p", "PRIVATE"), ("2", "TEAMWORK")):
        assert mark in str(await world.do(role, "GET", "/tasks"))
    assert "VARIABLE" in str(await world.do("a", "GET", "/manifests/teams"))


async def test_only_people_and_the_admins_manager_see_totals_and_yolo(world):
    shown = [role for role in "3aWLMm" if "yolo" in await world.do(role, "GET", "/status")]
    assert shown == ["3", "a", "M"]
