"""An MCP server with the tools, resources and prompts that the conformance suite asks for."""

import os

import uvicorn
from mcp import types
from mcp.server import Server

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="  # noqa: E501
TEXT = {"type": "text", "text": "Some text."}
IMAGE = {"type": "image", "data": PIXEL, "mimeType": "image/png"}
EMBEDDED = {
    "type": "resource",
    "resource": {"uri": "test://a", "mimeType": "text/plain", "text": "A"},
}
CONTENT = {
    "test_simple_text": [TEXT],
    "test_image_content": [IMAGE],
    "test_audio_content": [{"type": "audio", "data": "UklGRg==", "mimeType": "audio/wav"}],
    "test_embedded_resource": [EMBEDDED],
    "test_multiple_content_types": [TEXT, IMAGE, EMBEDDED],
    "test_error_handling": [TEXT],
    "test_tool_with_progress": [TEXT],
    "json_schema_2020_12_tool": [TEXT],
}
SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"type": "object"}},
    "properties": {"address": {"$ref": "#/$defs/address"}},
    "additionalProperties": False,
}


async def list_tools(context, params):
    return {"tools": [{"name": n, "description": n, "inputSchema": SCHEMA} for n in CONTENT]}


async def call_tool(context, params):
    for done in (0, 50, 100):
        await context.session.report_progress(done, 100)
    result = {"content": CONTENT[params.name], "isError": "error" in params.name}
    return types.CallToolResult.model_validate(result)


async def list_resources(context, params):
    return {"resources": [{"uri": "test://static-text", "name": "text", "description": "Text"}]}


async def read_resource(context, params):
    body = {"blob": PIXEL} if "binary" in params.uri else {"text": params.uri}
    return {"contents": [{"uri": params.uri, "mimeType": "text/plain", **body}]}


async def list_prompts(context, params):
    return {"prompts": [{"name": "test_simple_prompt", "description": "A prompt"}]}


async def get_prompt(context, params):
    special = {"test_prompt_with_image": IMAGE, "test_prompt_with_embedded_resource": EMBEDDED}
    content = special.get(params.name, {"type": "text", "text": f"Given {params.arguments}"})
    return {"messages": [{"role": "user", "content": content}]}


async def complete(context, params):
    return {"completion": {"values": ["paris"]}}


def returning(shape, handler):
    async def typed(context, params):
        return shape.model_validate(await handler(context, params))

    return typed


if __name__ == "__main__":
    server = Server(
        "reference",
        on_list_tools=returning(types.ListToolsResult, list_tools),
        on_call_tool=call_tool,
        on_list_resources=returning(types.ListResourcesResult, list_resources),
        on_read_resource=returning(types.ReadResourceResult, read_resource),
        on_list_prompts=returning(types.ListPromptsResult, list_prompts),
        on_get_prompt=returning(types.GetPromptResult, get_prompt),
        on_completion=returning(types.CompleteResult, complete),
    )
    uvicorn.run(server.streamable_http_app(), port=int(os.environ["PORT"]), log_level="error")
