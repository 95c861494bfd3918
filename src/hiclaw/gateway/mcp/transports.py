"""The ways to reach a server. Importing this is slow, so the hub does it on first use."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from mcp import Client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import (
    ConnectionClosedError,
    MCPError,
    RequestTimeoutError,
    SessionNotFoundError,
)
from mcp.shared.message import SessionMessage
from pydantic import BaseModel

from hiclaw.domain.mcp import rest
from hiclaw.domain.mcp.masking import Mask
from hiclaw.domain.mcp.servers import MAX_RESULT_BYTES, Connection, ServerFailed
from hiclaw.domain.records import Json
from hiclaw.gateway.mcp.links import Ask, Link, Progress, Rejected, SessionGone
from hiclaw.gateway.mcp.programs import Programs
from hiclaw.operations.staff.resource_views import VERSION
from hiclaw.registries.host_proxy import proxy_for_url

MAX_REDIRECTS = 3
_TOO_LARGE = f"it sent more than {MAX_RESULT_BYTES >> 20} MiB at once"

REQUESTS: dict[str, tuple[Any, type[BaseModel]]] = {
    "tools/list": (types.ListToolsRequest, types.ListToolsResult),
    "resources/list": (types.ListResourcesRequest, types.ListResourcesResult),
    "resources/templates/list": (
        types.ListResourceTemplatesRequest,
        types.ListResourceTemplatesResult,
    ),
    "resources/read": (types.ReadResourceRequest, types.ReadResourceResult),
    "prompts/list": (types.ListPromptsRequest, types.ListPromptsResult),
    "prompts/get": (types.GetPromptRequest, types.GetPromptResult),
    "completion/complete": (types.CompleteRequest, types.CompleteResult),
}

# The library logs URLs and replies, which can hold credentials. Callers get the errors, masked.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False


def as_json(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


@asynccontextmanager
async def connect(link: Link, programs: Programs) -> AsyncIterator[Ask]:
    connection = link.connection
    if connection.kind == "stdio":
        async with (
            programs.running(link) as (reader, writer),
            _session(link, _lines(link, reader, writer)) as ask,
        ):
            yield ask
        return
    http = await asyncio.to_thread(_http_client, link)
    if connection.kind == "sse":
        events = sse_client(
            connection.url,
            httpx_client_factory=lambda *_, **__: http,
            max_sse_event_size=MAX_RESULT_BYTES,
        )
        async with _session(link, events) as ask:
            yield ask
        return
    async with http:
        if connection.kind == "rest":
            yield lambda _, params, __: _call_rest(http, connection, link.mask, params)
            return
        streams = streamable_http_client(
            connection.url, http_client=http, max_sse_event_size=MAX_RESULT_BYTES
        )
        async with _session(link, streams) as ask:
            yield ask


@asynccontextmanager
async def _session(link: Link, transport: Any) -> AsyncIterator[Ask]:
    async def ask(method: str, params: Json, progress: Progress | None) -> Json:
        try:
            link.trouble = ""
            if method == "tools/call":
                name, arguments = params["name"], params["arguments"]
                return as_json(await client.call_tool(name, arguments, None, progress))
            request, result = REQUESTS[method]
            sent = request.model_validate({"method": method, "params": params})
            return as_json(await client.session.send_request(sent, result))
        except SessionNotFoundError:
            raise SessionGone from None
        except MCPError as error:
            if error.code in (types.METHOD_NOT_FOUND, types.INVALID_PARAMS):
                link.trouble = ""  # newer servers send these with an HTTP error status
            if link.trouble or isinstance(error, ConnectionClosedError | RequestTimeoutError):
                raise
            raise Rejected(error.code, link.mask(error.message)[:2000]) from None

    client = Client(
        transport,
        client_info=types.Implementation(name="hiclaw", version=VERSION),
        # Servers from before discovery may end a stream on a request that they do not know.
        mode="legacy" if link.connection.kind == "sse" else "auto",
        validate_tool_results=False,
        cache=None,
    )
    async with client:
        yield ask


@asynccontextmanager
async def _lines(
    link: Link, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> AsyncIterator[tuple[Any, Any]]:
    """The library's stdio transport starts its program on the host, so this stands in for it."""
    received, inbox = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outbox, to_send = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        with received, suppress(ConnectionError, anyio.BrokenResourceError):
            try:
                while line := await reader.readline():
                    with suppress(ValueError):  # programs print banners too
                        message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
                        await received.send(SessionMessage(message))
            except ValueError:
                link.trouble = _TOO_LARGE
        link.retire()

    async def write() -> None:
        with to_send, suppress(ConnectionError):
            async for item in to_send:
                line = item.message.model_dump_json(by_alias=True, exclude_unset=True)
                writer.write(line.encode() + b"\n")
                await writer.drain()

    with inbox, outbox:
        async with anyio.create_task_group() as group:
            group.start_soon(read)
            group.start_soon(write)
            yield inbox, outbox
            group.cancel_scope.cancel()


class _Watched(httpx2.AsyncByteStream):
    """A reply's body, cut off at the limit."""

    def __init__(self, link: Link, response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        self._link, self._stream = link, response.stream
        # The library bounds each event of the stream that lasts as long as the session.
        self._lasting = link.connection.kind != "rest" and response.request.method == "GET"
        self._lasting &= response.is_success

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        try:
            async for chunk in self._stream:
                size += len(chunk)
                if size > MAX_RESULT_BYTES and not self._lasting:
                    self._link.trouble = _TOO_LARGE
                    raise httpx2.ReadError(_TOO_LARGE)
                yield chunk
        finally:
            if self._lasting and self._link.connection.kind == "sse":
                self._link.retire()

    async def aclose(self) -> None:
        await self._stream.aclose()


def _http_client(link: Link) -> httpx2.AsyncClient:
    connection = link.connection

    async def watch(response: httpx2.Response) -> None:
        if response.headers.get("content-encoding", "identity") != "identity":
            link.trouble = "it compressed its reply, though asked not to"
            raise httpx2.ReadError(link.trouble)
        optional = connection.kind == "http" and response.request.method != "POST"
        if response.is_error and connection.kind != "rest" and not optional:
            link.trouble = f"it answered HTTP {response.status_code}"
        response.stream = _Watched(link, response)

    headers = {"user-agent": f"hiclaw/{VERSION}", **connection.headers}
    proxied = {
        f"{url.scheme}://{url.netloc.decode()}": httpx2.AsyncHTTPTransport(proxy=proxy)
        for address in connection.address.split(", ")
        if (proxy := proxy_for_url(address)) and (url := httpx2.URL(address))
    }
    return httpx2.AsyncClient(
        headers=headers | {"accept-encoding": "identity"},
        timeout=httpx2.Timeout(None, connect=15),
        event_hooks={"response": [watch]},
        transport=httpx2.AsyncHTTPTransport(),  # with one given, httpx reads no proxy setting
        mounts=proxied,
    )


async def _call_rest(
    http: httpx2.AsyncClient, connection: Connection, mask: Mask, params: Json
) -> Json:
    assert connection.definition
    server, tools = connection.definition.server, connection.definition.tools
    tool = next(tool for tool in tools if tool.name == params["name"])
    built = rest.build(server, tool, params["arguments"], connection.headers)
    request = http.build_request(built.method, built.url, headers=built.headers, content=built.body)
    response = await _send(http.send, request)
    # Before the response template too, which could disguise a credential.
    shaped = await asyncio.to_thread(
        rest.result_text, tool, response.status_code, mask(response.text)
    )
    return {"content": [{"type": "text", "text": shaped}], "isError": not response.is_success}


async def _send(
    send: Callable[[httpx2.Request], Awaitable[httpx2.Response]], request: httpx2.Request
) -> httpx2.Response:
    """Follows only a redirect that keeps the method, the scheme, the host and the port."""
    for _ in range(MAX_REDIRECTS + 1):
        response = await send(request)
        following = response.next_request
        if following is None or following.method != request.method:
            return response
        if rest.origin(str(following.url)) != rest.origin(str(request.url)):
            raise ServerFailed(f"The redirect to {following.url.host} was not followed.")
        request = following
    raise ServerFailed(f"The API redirected more than {MAX_REDIRECTS} times.")
