"""One request to `/mcp-servers/<name>/mcp`. No session outlives it, so neither does a grant."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from hiclaw.domain.errors import NotFound, Refusal
from hiclaw.domain.records import Json
from hiclaw.gateway.mcp.links import Ask, Progress, Rejected
from hiclaw.gateway.mcp.transports import REQUESTS, as_json
from hiclaw.operations.mcp.mcp_calls import Granted
from hiclaw.operations.staff.resource_views import VERSION

Context = ServerRequestContext[Any, Any]
Call = Callable[[str, Json, Progress | None], Awaitable[Json]]

_FORWARDED: dict[str, tuple[type[BaseModel], Json | None]] = {
    # With the answer for a server that has no such thing.
    "resources/list": (types.PaginatedRequestParams, {"resources": []}),
    "resources/templates/list": (types.PaginatedRequestParams, {"resourceTemplates": []}),
    "resources/read": (types.ReadResourceRequestParams, None),
    "prompts/list": (types.PaginatedRequestParams, {"prompts": []}),
    "prompts/get": (types.GetPromptRequestParams, None),
    "completion/complete": (types.CompleteRequestParams, {"completion": {"values": []}}),
}


class Endpoint:
    def __init__(self, granted: Granted, call: Call, forward: Ask, streams: bool) -> None:
        self._granted, self._call, self._forward, self._streams = granted, call, forward, streams

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        server: Server[Any] = Server(
            self._granted.server.name,
            version=VERSION,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        if self._granted.whole and self._granted.server.config["kind"] != "rest":
            for method, (params, _) in _FORWARDED.items():
                server.add_request_handler(method, params, self._pass_on)
        manager = StreamableHTTPSessionManager(
            server, json_response=not self._streams, stateless=True
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    async def _list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": list(self._granted.tools.values())})

    async def _call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        progress = context.session.report_progress if self._streams else None
        try:
            result = await self._call(params.name, params.arguments or {}, progress)
        except Rejected as error:
            raise MCPError(error.code, str(error)) from None
        except NotFound as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None
        except Refusal as refusal:
            result = {"content": [{"type": "text", "text": str(refusal)}], "isError": True}
        return types.CallToolResult.model_validate(_without_meta(result))

    async def _pass_on(self, context: Context, params: BaseModel) -> BaseModel:
        try:
            result = await self._forward(context.method, _without_meta(as_json(params)), None)
        except Refusal as refusal:
            code = refusal.code if isinstance(refusal, Rejected) else types.INTERNAL_ERROR
            nothing = _FORWARDED[context.method][1]
            if code != types.METHOD_NOT_FOUND or nothing is None:
                raise MCPError(code, str(refusal)) from None
            result = nothing
        return REQUESTS[context.method][1].model_validate(_without_meta(result))


def _without_meta(message: Json) -> Json:
    """`_meta` describes one hop, and each side of the gateway is its own."""
    return {key: value for key, value in message.items() if key != "_meta"}
