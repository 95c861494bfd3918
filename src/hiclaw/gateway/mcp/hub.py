"""The registered MCP servers: proving one, and calling it with credentials that stay here."""

import asyncio
import importlib
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import orjson
from starlette.types import ASGIApp

from hiclaw.domain.access import Actor
from hiclaw.domain.errors import CannotStart, Invalid, NeedsApproval, Refusal, TooFast, TooLarge
from hiclaw.domain.gateway_records import McpServer
from hiclaw.domain.mcp.definitions import MAX_TOOLS, TOOL_NAME
from hiclaw.domain.mcp.servers import (
    MAX_DOCUMENT_BYTES,
    Connection,
    Registration,
    ServerFailed,
    canonical,
)
from hiclaw.domain.records import Json
from hiclaw.files.vault import Vault
from hiclaw.gateway.doors import GATEWAY_PORT, Doors
from hiclaw.gateway.gateway import Caller
from hiclaw.gateway.mcp.links import Link, Progress, SessionGone
from hiclaw.gateway.mcp.programs import Programs
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.jobs import run_alone
from hiclaw.ledger.peers import Report
from hiclaw.ledger.signals import Signal
from hiclaw.operations.authority import approvals
from hiclaw.operations.mcp import mcp_calls, mcp_grants, mcp_servers
from hiclaw.operations.mcp.mcp_calls import Granted
from hiclaw.sandbox.sandboxes import Sandbox, Sandboxes

MAX_CALLS_AT_ONCE = 16
MAX_CALLS_PER_MINUTE = 1200
MAX_PAGES = 100
PROGRAMS = "mcp programs"  # the job of the one server that runs them
CLIENT_FILE = "/tmp/mcporter.json"


class McpHub:
    def __init__(self, ledger: Ledger, vault: Vault, sandboxes: Sandboxes, doors: Doors) -> None:
        self._ledger, self._vault = ledger, vault
        self._programs = Programs(ledger, sandboxes, doors)
        self._open: set[Link] = set()
        self._links: dict[tuple[str, str], Link] = {}  # by sealed connection and caller
        self._running: Counter[str] = Counter()
        self._recent: Counter[str] = Counter()
        self._minute = 0
        self._loaded = False
        ledger.peers.answer("mcp.ask", self._ask_program)

    async def run(self) -> None:
        try:
            with self._ledger.signals.listening(self._on_changed, "mcp"):
                await run_alone(self._ledger, PROGRAMS, self._host_programs, outlasts_outage=True)
        finally:
            if tasks := [link.task for link in self._open]:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks, timeout=2)

    async def prepare(self, sandbox: Sandbox, caller: Caller) -> dict[str, str]:
        """Write mcporter's client file, for an agent that has grants."""
        names = await self._ledger.read(mcp_calls.servers_of, caller.actor)
        if not names:
            return {}
        base = f"http://127.0.0.1:{GATEWAY_PORT}/mcp-servers"
        servers = {name: {"url": f"{base}/{name}/mcp", "transport": "http"} for name in names}
        await sandbox.write(CLIENT_FILE, orjson.dumps({"mcpServers": servers, "imports": []}))
        return {"MCPORTER_CONFIG": CLIENT_FILE}

    async def add(self, actor: Actor, name: str, registration: Registration) -> Json:
        """Nothing is stored unless the server lists its tools."""
        mcp_servers.require_admin(actor)
        name = canonical(name)
        if not name or name.startswith(("-", "mcp-")):
            raise Invalid("Choose another name: `mcp-` at its start is left out.")
        await self._ledger.read(mcp_servers.require_free, name)
        connection, notes = await asyncio.to_thread(registration.connection)
        tools = await self._list_tools(name, connection)
        sealed = self._vault.seal(connection.model_dump_json(by_alias=True, exclude_unset=True))
        shown = {"kind": connection.kind, "address": connection.address}
        view = await self._ledger.write(mcp_servers.put, actor, name, shown, sealed, tools)
        return view | {"notes": notes}

    async def refresh(self, actor: Actor, name: str) -> Json:
        mcp_servers.require_admin(actor)
        server = await self._ledger.read(mcp_grants.server_named, name)
        tools = await self._list_tools(server.name, await asyncio.to_thread(self._unseal, server))
        return await self._ledger.write(mcp_servers.relist, actor, server, tools)

    async def call(
        self,
        caller: Caller,
        name: str,
        tool: str,
        arguments: Json,
        progress: Progress | None = None,
        *,
        native: bool = False,
    ) -> Json:
        with self._counted(caller):
            server = await self._ledger.write(
                mcp_calls.begin, caller.actor, caller.lease, name, tool, arguments, native
            )
            params = {"name": tool, "arguments": arguments}
            return await self._ask(caller, server, "tools/call", params, progress)

    async def endpoint(self, caller: Caller, granted: Granted, streams: bool) -> ASGIApp:
        async def call(tool: str, arguments: Json, progress: Progress | None) -> Json:
            try:
                return await self.call(caller, granted.server.name, tool, arguments, progress)
            except NeedsApproval as need:
                approval = await self._ledger.write(approvals.request, caller.actor, need)
                raise Refusal(
                    f"Not done yet: a person has been asked to approve it ({approval.id}). Once "
                    "they have, make exactly the same call again."
                ) from None

        async def forward(method: str, params: Json, progress: Progress | None) -> Json:
            with self._counted(caller):
                await self._ledger.read(mcp_calls.require_running, caller.lease)
                return await self._ask(caller, granted.server, method, params, progress)

        await self._load()
        from hiclaw.gateway.mcp.endpoint import Endpoint

        return Endpoint(granted, call, forward, streams)

    async def _load(self) -> None:
        if not self._loaded:
            await asyncio.to_thread(importlib.import_module, "hiclaw.gateway.mcp.endpoint")
            self._loaded = True

    async def _ask(
        self,
        caller: Caller,
        server: McpServer,
        method: str,
        params: Json,
        progress: Progress | None,
    ) -> Json:
        """A program is shared by all callers, and so by all servers."""

        async def report(told: Json) -> None:
            if progress:
                await progress(**told)

        if server.config["kind"] != "stdio":
            return await self._ask_here(caller.actor.name, server, method, params, progress)
        asked = {"name": server.name, "method": method, "params": params, "reports": bool(progress)}
        return await self._ledger.peers.ask(PROGRAMS, "mcp.ask", asked, report)

    async def _host_programs(self) -> None:
        try:
            await asyncio.Event().wait()
        finally:
            for (_, caller), link in self._links.items():
                if not caller:
                    link.retire()

    async def _ask_program(self, asked: Json, report: Report) -> Json:
        async def tell(progress: float, total: float | None, message: str | None) -> None:
            await report({"progress": progress, "total": total, "message": message})

        server = await self._ledger.peek(mcp_grants.server_named, asked["name"])
        progress = tell if asked["reports"] else None
        return await self._ask_here("", server, asked["method"], asked["params"], progress)

    async def _ask_here(
        self, caller: str, server: McpServer, method: str, params: Json, progress: Progress | None
    ) -> Json:
        async def masked(progress: float, total: float | None, message: str | None) -> None:
            if report:
                await report(progress, total, link.mask(message))

        report, link = progress, await self._link(caller, server)
        try:
            return await link.ask(method, params, report and masked)
        except SessionGone:
            link = await self._link(caller, server)
            return await link.ask(method, params, report and masked)

    async def _link(self, caller: str, server: McpServer) -> Link:
        """Each caller has its own session with a remote server. A program is shared."""
        key = (server.sealed, caller)
        if key not in self._links or self._links[key].retired:
            await self._load()
            connection = await asyncio.to_thread(self._unseal, server)
            if key not in self._links or self._links[key].retired:
                self._links[key] = self._connect(server.name, connection)
        return self._links[key]

    def _connect(self, name: str, connection: Connection) -> Link:
        from hiclaw.gateway.mcp.transports import connect

        def forget(_: object) -> None:
            self._open.discard(link)
            self._links = {key: other for key, other in self._links.items() if other is not link}

        link = Link(name, connection, partial(connect, programs=self._programs))
        self._open.add(link)
        link.task.add_done_callback(forget)
        return link

    def _unseal(self, server: McpServer) -> Connection:
        try:
            return Connection.parse(orjson.loads(self._vault.open(server.sealed)))
        except CannotStart:
            raise ServerFailed(f"secret.key does not open {server.name}. Add it again.") from None

    async def _list_tools(self, name: str, connection: Connection) -> list[Json]:
        definition = connection.definition
        if definition and connection.kind == "rest":
            tools = [tool.listing for tool in definition.tools]
        else:
            await self._load()
            link = self._connect(name, connection)
            try:
                tools = await _all_pages(link)
            finally:
                link.retire()
        usable = {
            tool["name"]: tool
            for tool in tools
            if re.fullmatch(TOOL_NAME, tool["name"])
            and (definition is None or definition.offers(tool["name"]))
        }
        if not usable:
            raise Invalid(f"{name} offers no tools, so it was not saved.")
        return list(usable.values())

    def _on_changed(self, signal: Signal) -> None:
        for link in self._links.values():
            if link.name == signal.key:
                link.retire()

    @contextmanager
    def _counted(self, caller: Caller) -> Iterator[None]:
        name, minute = caller.actor.name, int(self._ledger.clock() // 60)
        if minute != self._minute:
            self._minute, self._recent = minute, Counter()
        if self._running[name] >= MAX_CALLS_AT_ONCE or self._recent[name] >= MAX_CALLS_PER_MINUTE:
            raise TooFast(
                f"A caller has at most {MAX_CALLS_AT_ONCE} MCP calls at once, and "
                f"{MAX_CALLS_PER_MINUTE} a minute."
            )
        self._recent[name] += 1
        self._running[name] += 1
        try:
            yield
        finally:
            self._running[name] -= 1


async def _all_pages(link: Link) -> list[Json]:
    tools: list[Json] = []
    params: Json = {}
    for _ in range(MAX_PAGES):
        page = await link.ask("tools/list", params)
        tools += page["tools"]
        if len(tools) > MAX_TOOLS or len(orjson.dumps(tools)) > MAX_DOCUMENT_BYTES:
            break
        if not page.get("nextCursor"):
            return tools
        params = {"cursor": page["nextCursor"]}
    raise TooLarge(f"A server lists at most {MAX_TOOLS} tools, on {MAX_PAGES} pages.")
