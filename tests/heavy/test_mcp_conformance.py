"""The MCP conformance suite and mcporter, as clients of the gateway."""

import json
import subprocess
import sys

import aiohttp
import pytest
from aiohttp import web

from hiclaw.demo.scripted_model import call
from tests.support import mcp_reference
from tests.support.mcp_servers import (
    CAREFUL,
    DOOMED,
    SUBMIT,
    TOKEN,
    Consumer,
    Service,
    approve_and_finish,
    listening,
    npm,
    web_server,
)
from tests.support.server import in_turn

CONFORMANCE = "@modelcontextprotocol/conformance@0.1.13"  # the last that runs on Node 20
# Each needs a session in which the server can turn to one client, and the gateway keeps none.
NOT_OFFERED = {
    *("logging-set-level", "tools-call-with-logging", "tools-call-sampling"),
    *("tools-call-elicitation", "elicitation-sep1034-defaults", "elicitation-sep1330-enums"),
    *("resources-subscribe", "resources-unsubscribe"),
}


@pytest.fixture
def service():
    service = Service()
    with web_server(service) as service.url:
        yield service


def adding_key(url, key):
    """The suite cannot send a key, so it talks to this, which changes nothing else."""

    async def relay(request):
        headers = {**request.headers, "Authorization": f"Bearer {key}"}
        body = await request.read()
        async with aiohttp.request(request.method, url, headers=headers, data=body) as answer:
            content = await answer.read()
        return web.Response(status=answer.status, body=content, content_type=answer.content_type)

    return relay


def test_the_conformance_suite(server, api, tmp_path):
    user = Consumer(server, "suite")
    relay = adding_key(f"{server.url}/mcp-servers/reference/mcp", user.key)
    with listening([sys.executable, mcp_reference.__file__]) as port, web_server(relay) as url:
        api.put("/mcp-servers/reference", {"url": f"http://127.0.0.1:{port}/mcp"})
        api.put("/mcp-servers/reference/grants/suite")
        suite = npm(CONFORMANCE) / "node_modules/.bin/conformance"
        options = ["--url", f"{url}/mcp", "--suite", "all", "--output-dir", tmp_path]
        subprocess.run([suite, "server", *options], cwd=tmp_path, stdout=subprocess.DEVNULL)
        assert user.result("reference", "resources/templates/list")["resourceTemplates"] == []
    outcomes = {}
    for path in tmp_path.glob("*/checks.json"):
        scenario = path.parent.name.removeprefix("server-").rsplit("-", 6)[0]
        outcomes[scenario] = {check["status"] for check in json.loads(path.read_text())}
    assert {name for name, found in outcomes.items() if "FAILURE" in found} == NOT_OFFERED
    # Without a session these two can only warn.
    unproved = {name for name, found in outcomes.items() if not found & {"SUCCESS", "FAILURE"}}
    assert unproved == {"server-sse-polling", "server-sse-multiple-streams"}
    assert len(outcomes) == 32


def test_mcporter_works_from_a_sandbox_under_the_same_rules(server, api, model, service):
    api.put("/mcp-servers/github", {"preset": "github", "apiUrl": service.url, "credential": TOKEN})
    packed = subprocess.check_output(["tar", "-C", npm("mcporter@0.9.0"), "-c", "node_modules"])
    unpack = "cd /tmp; tar --no-same-owner -xf ~/hiclaw-fs/agents/porter/mcporter.tar; "
    mcporter = "node_modules/.bin/mcporter"
    look = call("bash", command=f"{unpack}{mcporter} list github; {mcporter} call github.get_me")
    delete = f"{unpack}{mcporter} call github.delete_file --args '{json.dumps(DOOMED)}'"
    delete = call("bash", command=delete)
    server.hire("porter", in_turn(look, delete, delete, SUBMIT), **CAREFUL)
    api.put("/files/agents/porter/mcporter.tar", content=packed)
    approve_and_finish(api, api.new_task("porter"), service)
    (looked,) = model.requests_of("porter")[1].results
    assert "cancel_workflow_run" in looked and "Bearer [hidden]" in looked
