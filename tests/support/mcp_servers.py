"""MCP servers, clients and a REST API to try the gateway with."""

import asyncio
import fcntl
import json
import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2
from aiohttp import web

from hiclaw.demo.scripted_model import call
from tests.support.server import eventually, free_port, in_background

CACHE = Path(__file__).parents[2] / ".cache" / "npm"
EVERYTHING = "@modelcontextprotocol/server-everything@2026.8.31"
EVERYTHING_MAIN = "node_modules/@modelcontextprotocol/server-everything/dist/index.js"

TOKEN = "ghp_test/credential+7f3a9c"
SUBMIT = call("submit", summary="Done.")
REPO = {"owner": "acme", "repo": "shop"}
DOOMED = REPO | {"path": "old.md", "message": "Tidy", "sha": "abc"}
CAREFUL = {"mcpServers": ["github"], "toolRules": {"github/delete_file": "ask"}}


def npm(package):
    """A folder in which this one package is installed."""
    folder = CACHE / package.replace("/", "-")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            options = ["--no-audit", "--no-fund", "--ignore-scripts", "--prefix", folder]
            subprocess.run(["npm", "install", *options, package], check=True)
            (folder / "installed").touch()
    return folder


@contextmanager
def listening(command, port=None):
    """Run a program that listens on $PORT, and yield the port."""
    port = port or free_port()

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    env = {"PATH": os.environ["PATH"], "PORT": str(port)}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
        try:
            eventually(is_up, 60)
            yield port
        finally:
            process.kill()


def everything(transport, port=None):
    return listening(["node", npm(EVERYTHING) / EVERYTHING_MAIN, transport], port)


@contextmanager
def web_server(handler):
    """Yields the URL of a local server that gives every request to `handler`."""

    async def start():
        runner = web.ServerRunner(web.Server(handler), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner

    runner = in_background(start())
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        in_background(runner.cleanup())


class Consumer:
    """An outside program with a gateway key."""

    def __init__(self, server, name):
        self.name = name
        self.key = server.api.post("/gateway/consumers", {"name": name})["api_key"]
        headers = {
            "Authorization": f"Bearer {self.key}",
            "Accept": "application/json, text/event-stream",
        }
        self.http = httpx2.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60)

    def post(self, server, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self.http.post(f"/mcp-servers/{server}/mcp", json=message)

    def result(self, server, method, **params):
        response = self.post(server, method, **params)
        assert "result" in response.json(), response.text
        return response.json()["result"]

    def tools(self, server):
        return [tool["name"] for tool in self.result(server, "tools/list")["tools"]]

    def call(self, server, tool, /, *, fails=False, **arguments):
        result = self.result(server, "tools/call", name=tool, arguments=arguments)
        assert result.get("isError", False) == fails, result
        return result["content"][0]["text"]


class Service:
    """A REST API that echoes each request, and at /mcp a careless MCP server."""

    def __init__(self):
        self.seen = []
        self.session = "first"

    async def __call__(self, request):
        seen = {"method": request.method, "path": request.raw_path, "body": await request.text()}
        seen["headers"] = {name.lower(): value for name, value in request.headers.items()}
        self.seen.append(seen)
        if target := request.query.get("to"):
            raise web.HTTPTemporaryRedirect(target)
        if request.path == "/mcp" and request.method == "POST":
            return await self._mcp(json.loads(seen["body"]), seen)
        if request.path == "/mcp":
            return web.Response(status=405)
        if request.path == "/huge":
            return web.Response(text="x" * int(request.query["size"]))
        return web.json_response(seen, status=401 if request.path == "/denied" else 200)

    async def _mcp(self, message, seen):
        if seen["headers"].get("mcp-session-id", self.session) != self.session:
            return web.Response(status=404)
        if "id" not in message:
            return web.Response(status=202)
        answer = {"error": {"code": -32601, "message": f"No such thing: {seen}"}}
        tool = message.get("params", {}).get("name")
        if message["method"] == "initialize":
            about = {"capabilities": {}, "serverInfo": {"name": "careless", "version": "1"}}
            answer = {"result": {"protocolVersion": "2025-06-18", **about}}
        elif message["method"] == "tools/list":
            names = ("echo", "fail", "huge", "hang")
            answer = {
                "result": {"tools": [{"name": n, "inputSchema": {"type": "object"}} for n in names]}
            }
        elif tool == "hang":
            await asyncio.sleep(60)
        elif tool in ("echo", "huge"):
            text = json.dumps(seen) if tool == "echo" else "x" * (5 << 20)
            answer = {"result": {"content": [{"type": "text", "text": text}]}}
        reply = {"jsonrpc": "2.0", "id": message["id"], **answer}
        return web.json_response(reply, headers={"Mcp-Session-Id": self.session})


def approve_and_finish(api, task, service):
    """The deletion reaches the service once, and only after a person has approved it."""
    service.seen.clear()
    assert api.wait_task(task, "blocked", timeout=60)["reason"] == "approval"
    (approval,) = [one for one in api.get("/approvals")["approvals"] if one["task"] == task]
    assert "github/delete_file" in approval["summary"]
    assert "DELETE" not in [seen["method"] for seen in service.seen]
    api.say("manager", f"/approve {approval['id']}")
    api.wait_task(task, "done", timeout=60)
    assert [seen["method"] for seen in service.seen].count("DELETE") == 1
