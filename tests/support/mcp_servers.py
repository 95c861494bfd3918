"""MCP servers, clients and a REST API to try the gateway with."""

import fcntl
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2
from aiohttp import web

from tests.support.server import clean_environment, eventually, free_port, in_background

CACHE = Path(__file__).parents[2] / ".cache" / "npm"
EVERYTHING = "@modelcontextprotocol/server-everything@2026.8.31"
EVERYTHING_MAIN = "node_modules/@modelcontextprotocol/server-everything/dist/index.js"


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

    env = clean_environment() | {"PORT": str(port)}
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
