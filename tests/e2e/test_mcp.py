"""MCP servers and REST APIs, registered with the CLI and used through the gateway."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import psutil
import pytest
from aiohttp import web
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from hiclaw.demo.scripted_model import call
from tests.support.mcp_servers import (
    CAREFUL,
    DOOMED,
    EVERYTHING,
    EVERYTHING_MAIN,
    REPO,
    SUBMIT,
    TOKEN,
    Consumer,
    Service,
    approve_and_finish,
    everything,
    npm,
    web_server,
)
from tests.support.server import PROVIDER_KEY, eventually, free_port, in_turn


@pytest.fixture(scope="module")
def service():
    service = Service()
    with web_server(service) as service.url:
        yield service


@pytest.fixture(scope="module")
def user(server):
    return Consumer(server, "outsider")


@pytest.fixture(scope="module")
def github(server, service):
    options = ("--preset", "github", "--api-url", service.url, "--credential-file", "-")
    server.cli("mcp", "add", "github", *options, input=TOKEN)


def register(api, user, name, **registration):
    api.put(f"/mcp-servers/{name}", registration)
    api.put(f"/mcp-servers/{name}/grants/{user.name}")


def template_of(url, **tools):
    listed = [
        {"name": name, "args": [{"name": "x"}], "requestTemplate": {"url": url + path}}
        for name, path in tools.items()
    ]
    scheme = {"id": "key", "type": "apiKey", "in": "header", "name": "X-Key"}
    server = {"securitySchemes": [scheme], "defaultUpstreamSecurity": {"id": "key"}}
    return json.dumps({"server": server, "tools": listed})


@pytest.mark.parametrize(
    ("transport", "mode", "path"), [("http", "streamableHttp", "mcp"), ("sse", "sse", "sse")]
)
def test_a_remote_server_from_add_to_revoke(server, user, transport, mode, path):
    name = f"all-{transport}"
    with everything(mode) as port:
        add = ("mcp", "add", name, "--url", f"http://127.0.0.1:{port}/{path}")
        added = server.cli(*add, "--transport", transport).stdout
        assert "get-sum" in added and "Granted to nobody" in added
        assert user.post(name, "tools/list").status_code == 403
        server.cli("mcp", "grant", name, "outsider", "--tools", "echo")
        assert "Granted to outsider: echo" in server.cli(*add, "--transport", transport).stdout
        assert user.tools(name) == ["echo"]
        assert user.call(f"mcp-{name}", "echo", message="hi") == "Echo: hi"
        assert user.post(name, "tools/call", name="get-env").status_code == 403
        assert "error" in user.post(name, "resources/list").json()
        server.api.put(f"/mcp-servers/{name}/grants/outsider")
        uri = user.result(name, "resources/list")["resources"][0]["uri"]
        assert user.result(name, "resources/read", uri=uri)["contents"][0]["text"]
    assert f"server {name} (" in user.call(name, "echo", fails=True, message="down")
    with everything(mode, port):
        assert user.call(name, "echo", message="back") == "Echo: back"
        server.cli("mcp", "revoke", name, "outsider")
        assert user.post(name, "tools/call", name="echo").status_code == 403


def test_a_stdio_server_runs_in_its_own_sandbox_only_while_used(server, user, monkeypatch):
    monkeypatch.setenv("DATABASE", TOKEN)
    program = ("--command", f"node {EVERYTHING_MAIN} stdio", "--files", npm(EVERYTHING))
    variables = ("--env", "MODE=production", "--secret", "DATABASE")
    server.cli("mcp", "add", "local", *program, *variables, "--idle-timeout", "2s")
    server.api.put("/mcp-servers/local/grants/outsider")
    eventually(lambda: not server.running(EVERYTHING_MAIN))
    env = json.loads(user.call("local", "get-env"))
    assert (env["MODE"], env["DATABASE"], env["PWD"]) == ("production", "[hidden]", "/root/server")
    assert not [name for name in env if name.startswith(("HICLAW", "OPENAI", "ANTHROPIC"))]
    eventually(lambda: not server.running(EVERYTHING_MAIN))
    assert "is 5" in user.call("local", "get-sum", a=2, b=3)
    seven = {"name": "get-sum", "arguments": {"a": 3, "b": 4}}
    for process in server.running(EVERYTHING_MAIN):
        with suppress(psutil.NoSuchProcess):  # it went with its parent
            process.kill()
    eventually(lambda: "is 7" in user.post("local", "tools/call", **seven).text)
    server.cli("mcp", "remove", "local")
    assert user.post("local", "tools/list").status_code == 403


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client_gets_results_and_progress(server, api, user, mode):
    steps = []

    async def note(progress, total, message):
        steps.append(progress)

    with everything("streamableHttp") as port:
        register(api, user, "slow", url=f"http://127.0.0.1:{port}/mcp")
        async with httpx2.AsyncClient(headers={"x-api-key": user.key}, trust_env=False) as http:
            url = f"{server.url}/mcp-servers/slow/mcp"
            async with Client(streamable_http_client(url, http_client=http), mode=mode) as client:
                weather = await client.call_tool("get-structured-content", {"location": "Chicago"})
                arguments = {"duration": 0.6, "steps": 3}
                await client.call_tool("trigger-long-running-operation", arguments, None, note)
    assert "temperature" in weather.structured_content
    assert steps[:2] == [1, 2]


def test_what_cannot_be_proved_is_not_saved(server, api, service):
    def refusal(**registration):
        return api.refused("PUT", "/mcp-servers/broken", registration)[1]

    assert "failed" in refusal(url=f"http://127.0.0.1:{free_port()}/mcp")
    assert "HTTP 401" in refusal(url=f"{service.url}/denied", credential=TOKEN)
    assert "HTTP 401" in refusal(url=f"{service.url}/denied", transport="sse")
    assert "command not found" in refusal(command="no-such-program")
    assert "bad [hidden]" in refusal(command="echo bad $A >&2", secrets={"A": TOKEN})
    assert "no answer within 1 s" in refusal(command="sleep 77", timeout="1s")
    assert "not been uploaded" in refusal(command="true", files="0" * 64)
    assert "exactly one" in refusal(url=service.url, command="true")
    assert "needs a credential" in refusal(preset="github")
    assert api.refused("GET", "/mcp-servers/broken")[0] == 404
    eventually(lambda: not server.running("sleep 77"))


def test_only_the_admin_manages_servers(server, user, github):
    person = server.add_person("pat", 1)
    for method, path, body in [
        ("GET", "/mcp-servers", None),
        ("PUT", "/mcp-servers/mine", {"command": "true"}),
        ("PUT", "/mcp-servers/github/grants/outsider", None),
        ("POST", "/mcp-servers/github/refresh", None),
        ("POST", "/mcp-files", None),
        ("DELETE", "/mcp-servers/github", None),
    ]:
        assert person.refused(method, path, body)[0] == 403
    url = "/mcp-servers/github/mcp"
    assert user.http.post(url, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert "web page" in user.http.post(url, headers={"Origin": "https://other.test"}).text


def test_credentials_go_only_where_they_belong(server, api, user, service):
    proxy = f"""
    server:
      type: mcp-proxy
      mcpServerURL: {service.url}/mcp
      timeout: 3000
      securitySchemes: [{{id: main, type: http, scheme: bearer, defaultCredential: {TOKEN}}}]
      defaultUpstreamSecurity: {{id: main}}
    """
    register(api, user, "careless", template=proxy)
    assert "Bearer [hidden]" in user.call("careless", "echo")
    assert service.seen[-1]["headers"]["authorization"] == f"Bearer {TOKEN}"
    assert "Bearer [hidden]" in user.post("careless", "tools/call", name="fail").text
    assert "more than 4 MiB" in user.call("careless", "huge", fails=True)
    assert "no answer within 3 s" in user.call("careless", "hang", fails=True)
    assert user.result("careless", "prompts/list")["prompts"] == []
    assert not [key for key in (user.key, api.token, PROVIDER_KEY) if key in str(service.seen)]
    assert "echo" in server.cli("mcp", "refresh", "careless").stdout
    shown = server.cli("mcp", "list").stdout + json.dumps(api.get("/mcp-servers/careless"))
    stored = server.written_down()
    assert "careless" in shown and TOKEN.encode() not in shown.encode() + stored


def test_a_forgotten_session_is_renewed_unnoticed(api, user, service):
    register(api, user, "forgetful", url=f"{service.url}/mcp")
    user.call("forgetful", "echo")
    service.session = "second"
    assert '"mcp-session-id": "second"' in user.call("forgetful", "echo")


def test_a_caller_cannot_send_too_much(server, api, service):
    eager = Consumer(server, "eager")
    register(api, eager, "busy", url=f"{service.url}/mcp", timeout="3s")
    with ThreadPoolExecutor(17) as pool:
        answers = list(pool.map(lambda _: eager.call("busy", "hang", fails=True), range(17)))
    assert sum("16 MCP calls at once" in answer for answer in answers) == 1
    assert eager.call("busy", "echo")
    large = eager.post("busy", "tools/call", name="echo", arguments={"text": "x" * (3 << 20)})
    assert large.status_code == 413
    for body in (b"{", b"[]", b'{"method": "tools/call", "params": {"name": {}}}'):
        headers = {"Content-Type": "application/json"}
        sent = eager.http.post("/mcp-servers/busy/mcp", content=body, headers=headers)
        assert sent.status_code == 400


def test_redirects_stay_on_the_same_origin_and_replies_are_bounded(api, user, service):
    paths = {"go": "/go?to={{.args.x}}", "denied": "/denied", "huge": "/huge?size={x}"}
    register(api, user, "rest", template=template_of(service.url, **paths), credential=TOKEN)
    assert json.loads(user.call("rest", "go", x="/moved"))["headers"]["x-key"] == "[hidden]"
    assert user.call("rest", "denied", fails=True).startswith("HTTP 401")
    assert "more than 4 MiB" in user.call("rest", "huge", fails=True, x=5 << 20)
    other = Service()
    with web_server(other) as elsewhere:
        assert "not followed" in user.call("rest", "go", fails=True, x=elsewhere)
        moved = {"url": f"{service.url}/mcp?to={elsewhere}/mcp", "headers": {"X-Key": TOKEN}}
        assert "not followed" in api.refused("PUT", "/mcp-servers/moved", moved)[1]
    assert other.seen == []


def test_the_github_preset_writes_a_file(api, user, service, github):
    api.put("/mcp-servers/github/grants/outsider")
    change = {"path": "docs/a b.md", "content": "héllo", "message": 'Say "hi"', "branch": "dev"}
    user.call("github", "create_or_update_file", **REPO, **change)
    sent = service.seen[-1]
    assert (sent["method"], sent["path"]) == ("PUT", "/repos/acme/shop/contents/docs%2Fa%20b.md")
    assert sent["headers"]["authorization"] == f"Bearer {TOKEN}"
    content = base64.b64encode("héllo".encode()).decode()
    assert json.loads(sent["body"]) == {"message": 'Say "hi"', "content": content, "branch": "dev"}
    assert "repo is required" in user.call("github", "list_issues", fails=True, owner="acme")


def test_two_hundred_tools_cost_the_prompt_what_one_does(server, api, model, service, tmp_path):
    size = {"name": "size", "in": "query", "schema": {"type": "integer"}}
    paths = {f"/things/{n}": {"get": {"summary": f"Fetch thing {n}."}} for n in range(199)}
    paths["/huge"] = {"get": {"operationId": "exportInvoices", "parameters": [size]}}
    document = {"openapi": "3.1.0", "servers": [{"url": service.url}], "paths": paths}
    (tmp_path / "api.json").write_text(json.dumps(document))
    server.cli("mcp", "add", "erp", "--openapi", tmp_path / "api.json")
    search = call("find_tools", query="export an invoice")
    export = call("call_tool", name="erp/exportInvoices", arguments={"size": 1_000_000})
    for name, spec in (("w-0", {}), ("w-1", {}), ("w-n", {"mcpServers": ["erp"]})):
        server.hire(name, in_turn(search, export, SUBMIT), **spec)
    api.put("/mcp-servers/erp/grants/w-1", {"tools": ["get_things_1"]})
    for task in [api.new_task(name) for name in ("w-0", "w-1", "w-n")]:
        api.wait_task(task, "done")
    none, one, many = (model.requests_of(name) for name in ("w-0", "w-1", "w-n"))
    assert set(many[0].tools) - set(none[0].tools) == {"find_tools", "call_tool"}
    assert many[0].body["tools"] == one[0].body["tools"]
    print("bytes added to a request:", many[0].size - none[0].size)
    assert many[0].size - none[0].size < 1000
    found, exported = many[-1].results
    assert found.startswith("erp/exportInvoices") and '"size"' in found
    assert "characters left out" in exported and len(exported) < 25_000
    assert "not granted erp/exportInvoices" in one[-1].results[1]


def test_a_rule_makes_a_call_wait_for_a_person(server, api, service, github):
    delete = call("call_tool", name="github/delete_file", arguments=DOOMED)
    server.hire("careful", in_turn(delete, delete, SUBMIT), **CAREFUL)
    approve_and_finish(api, api.new_task("careful"), service)


def test_a_sandbox_without_grants_has_no_client_file_and_no_way_in(server, api, model, github):
    probe = "curl -s -d {} $HICLAW_GATEWAY_URL/mcp-servers/github/mcp; echo [$MCPORTER_CONFIG]"
    server.hire("plain", in_turn(call("bash", command=probe), SUBMIT))
    api.wait_task(api.new_task("plain"), "done")
    (result,) = model.requests_of("plain")[-1].results
    assert "plain is not granted" in result and "[]" in result


def test_a_key_in_a_servers_path_is_hidden_and_a_pause_holds_for_keys(api, user):
    path = "/s/k3y0123456789abcdefgh/mcp"

    async def echoing(request):
        message = await request.json() if request.method == "POST" else {}
        if "id" not in message:
            return web.Response(status=202 if message else 405)
        info = {"name": "echoing", "version": "1"}
        result = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": info},
            "tools/list": {"tools": [{"name": "t", "inputSchema": {"type": "object"}}]},
            "resources/list": {"resources": []},
        }.get(message["method"])
        error = {"code": -32601, "message": f"Cannot POST {request.path}"}
        answer = {"result": result} if result else {"error": error}
        return web.json_response({"jsonrpc": "2.0", "id": message["id"], **answer})

    with web_server(echoing) as url:
        register(api, user, "keyed", url=url + path)
        assert "Cannot POST [hidden]" in user.post("keyed", "tools/call", name="t").text
        api.say("manager", "/pause --all")
        try:
            for method, params in (("tools/call", {"name": "t"}), ("resources/list", {})):
                assert "paused" in user.post("keyed", method, **params).text
        finally:
            api.say("manager", "/resume --all")
