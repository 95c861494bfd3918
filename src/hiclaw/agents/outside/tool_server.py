"""An agent's tools as an MCP server, for the runtime in its sandbox."""

from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from hiclaw.agents.outside import names
from hiclaw.agents.outside.desk import Desk
from hiclaw.agents.outside.program import blocks
from hiclaw.operations.runtimes.furnishing import HANDS
from hiclaw.operations.staff.resource_views import VERSION


async def serve(desk: Desk, scope: Scope, receive: Receive, send: Send) -> None:
    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        listed = [
            {"name": tool.name, "description": tool.description, "inputSchema": tool.schema}
            for tool in desk.tools.values()
            if not (desk.has_own_tools and tool.name in HANDS)
        ]
        return types.ListToolsResult.model_validate({"tools": listed})

    async def call(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        result = await desk.use(params.name, params.arguments or {})
        content = blocks(result.text, [result.picture] if result.picture else [])
        return types.CallToolResult.model_validate({"content": content, "isError": result.failed})

    server: Server[Any] = Server(
        names.SERVER, version=VERSION, on_list_tools=list_tools, on_call_tool=call
    )
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)
