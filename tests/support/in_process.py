"""The server's routes on a real ledger, with no dispatcher: only a request changes anything."""

import asyncio
import json
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field

import aiohttp
import httpx2

from hiclaw import app
from hiclaw.agents.workspace import Surroundings
from hiclaw.api import application
from hiclaw.api.context import Services
from hiclaw.kube.mode import Embedded
from hiclaw.ledger.database import Ledger


@dataclass
class Reply:
    status: int = 0
    headers: dict = field(default_factory=dict)
    body: bytes = b""

    def json(self):
        return json.loads(self.body)


@dataclass
class InProcess:
    services: Services
    surroundings: Surroundings

    def __post_init__(self):
        self.outside = application.create(self.services)
        self.inside = application.for_sandboxes(self.services)

    async def ask(self, who, method, url, headers=None, **content):
        """`who` is a token, or a sandbox's Caller. An event stream is left once it has begun."""
        headers = dict(headers or {})
        in_sandbox = not isinstance(who, str)
        if who and not in_sandbox:
            headers["Authorization"] = f"Bearer {who}"
        request = httpx2.Request(method, f"http://localhost{url}", headers=headers, **content)
        scope = {
            "type": "http",
            "http_version": "1.1",
            "scheme": "http",
            "method": method,
            "path": request.url.path,
            "raw_path": request.url.raw_path.partition(b"?")[0],
            "query_string": request.url.query,
            "headers": [(name.lower(), value) for name, value in request.headers.raw],
            "state": {"caller": who, "desk": None} if in_sandbox else {},
        }
        reply, pieces = Reply(), aiter(request.stream)
        heard, unsent = asyncio.Queue(), [{"type": "http.request"}]

        async def receive():
            if unsent and (piece := await anext(pieces, None)) is not None:
                return {"type": "http.request", "body": piece, "more_body": True}
            if unsent:
                return unsent.pop()
            while "event-stream" not in reply.headers.get("content-type", ""):
                await heard.get()
            with suppress(TimeoutError):
                while b"\nid: " not in reply.body.partition(b"\n\n")[2]:
                    await asyncio.wait_for(heard.get(), 0.2)
            return {"type": "http.disconnect"}

        async def send(message):
            reply.status = message.get("status", reply.status)
            reply.headers |= {k.decode(): v.decode() for k, v in message.get("headers", ())}
            reply.body += message.get("body", b"")
            heard.put_nowait(None)

        async with asyncio.timeout(60):
            await (self.inside if in_sandbox else self.outside)(scope, receive, send)
        return reply


@asynccontextmanager
async def in_process(settings):
    async with AsyncExitStack() as stack:
        ledger, cluster = Ledger(settings), Embedded(settings)
        stack.push_async_callback(ledger.close)
        sandboxes = await cluster.open_sandboxes()
        stack.push_async_callback(sandboxes.close)
        session = await stack.enter_async_context(aiohttp.ClientSession())
        services, surroundings = await app.assemble(ledger, cluster, sandboxes, session)
        await services.providers.load()
        stack.callback(asyncio.create_task(services.mcp.run()).cancel)
        yield InProcess(services, surroundings)
