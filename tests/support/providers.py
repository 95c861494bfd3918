"""Strict local providers. Each refuses what its maker documents that it refuses.

They are written from documentation and bug reports, not from recordings of live calls.
"""

import asyncio
import itertools
import json
import re

from aiohttp import web

from hiclaw.demo.scripted_model import Answer
from tests.support.server import in_background


class Refused(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Refused(message)


def sse(data, named=False):
    name = f"event: {data['type']}\n" if named else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


class Mock:
    """`script` takes the request's body. It returns text, an Answer or a whole response."""

    model = ""

    def __init__(self, key="", model=None):
        self.key, self.model = key, model or self.model
        self.script = lambda body: "OK"
        self.requests, self.refusals, self.headers = [], [], {}
        self.before_end = None  # a Gate at which a stream waits after its first words
        self.hung_up = 0
        self._ids = itertools.count(1)
        app = web.Application(client_max_size=64 << 20)
        app.add_routes([web.get("/v1/models", self._list), web.post("/v1/{path:.+}", self._post)])
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        in_background(self._runner.setup())
        self.port = 0
        self.start()
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def start(self):
        async def listen():
            await web.TCPSite(self._runner, "127.0.0.1", self.port).start()

        in_background(listen())
        self.port = self._runner.addresses[0][1]

    def close(self):
        in_background(self._runner.cleanup())

    def sent_key(self, request):
        return request.headers.get("Authorization", "").removeprefix("Bearer ")

    async def _list(self, request):
        if self.sent_key(request) != self.key:
            return failure(401, f"Incorrect API key: {self.sent_key(request)}")
        return web.json_response({"data": [{"id": self.model}]})

    async def _post(self, request):
        if self.sent_key(request) != self.key:
            return await self._list(request)
        handler = getattr(self, request.match_info["path"].replace("/", "_"), None)
        if handler is None:
            return failure(404, "No such route.")
        body, self.headers = await request.json(), request.headers
        self.requests.append(body)
        try:
            return await handler(request, body)
        except Refused as refusal:
            self.refusals.append(str(refusal))
            return failure(400, str(refusal))

    async def answer(self, body):
        given = self.script(body)
        given = await given if asyncio.iscoroutine(given) else given
        return Answer(given) if isinstance(given, str) else given

    async def stream(self, request, events, breaks_off=False):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        try:
            for number, event in enumerate(events[:-2] if breaks_off else events):
                if self.before_end and number == len(events) - 2:
                    await self.before_end.wait()
                await response.write(event)
        except asyncio.CancelledError:
            self.hung_up += 1
            raise
        return response


def failure(status, message, headers=None):
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


class OpenAI(Mock):
    model, limit_field = "gpt-4o", "max_completion_tokens"
    message_fields = frozenset(("role", "content", "tool_calls", "tool_call_id"))
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1010}

    def check(self, body):
        known = {"model", "messages", "tools", "tool_choice", "stream", "stream_options"}
        require(set(body) <= {*known, self.limit_field}, f"Unknown fields in {list(body)}")
        require(self.limit_field in body, "The gateway sent no output limit")
        require(body.get("stream") or "stream_options" not in body, "stream_options needs stream")
        waiting = set()
        for message in body["messages"]:
            require(set(message) <= self.message_fields, f"Unknown fields in {list(message)}")
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "A result without its call")
                waiting.remove(message["tool_call_id"])
                continue
            require(not waiting, "A call without its result")
            for call in message.get("tool_calls", ()):
                require(len(call["id"]) <= 40, "The call's id is too long")
                require(call["function"]["arguments"].endswith("}"), "Arguments are not JSON")
                waiting.add(call["id"])
        require(not waiting, "A call without its result")

    def call_id(self):
        return f"call_{next(self._ids)}"

    def deltas(self, answer):
        yield from ({"content": piece} for piece in halves(answer.text) if piece)
        for index, (name, arguments) in enumerate(answer.calls):
            head = {"index": index, "id": self.call_id(), "type": "function"}
            yield {"tool_calls": [head | {"function": {"name": name, "arguments": ""}}]}
            for piece in halves(arguments if isinstance(arguments, str) else json.dumps(arguments)):
                yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}

    def ending(self, answer):
        reason = "tool_calls" if answer.calls else "stop"
        yield {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
        yield {"choices": [], "usage": self.usage}

    async def chat_completions(self, request, body):
        self.check(body)
        if not isinstance(answer := await self.answer(body), Answer):
            return answer
        head = {"id": "reply", "created": 1, "model": body["model"]}
        if not body.get("stream"):
            message = {"role": "assistant", "content": answer.text}
            choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
            return web.json_response(head | {"choices": choices, "usage": self.usage})
        chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in self.deltas(answer)]
        events = [sse(head | chunk) for chunk in (*chunks, *self.ending(answer))]
        return await self.stream(request, [b": waiting\n\n", *events, b"data: [DONE]\n\n"])

    async def responses(self, request, body):
        require(body.get("max_output_tokens", 0) >= 16, "max_output_tokens is below 16")
        text = (await self.answer(body)).text
        content = [{"type": "output_text", "text": text, "annotations": []}]
        usage = {"input_tokens": 200, "output_tokens": 20, "total_tokens": 220}
        output = [{"id": "m", "type": "message", "role": "assistant", "content": content}]
        whole = {"id": "r", "object": "response", "error": None, "output": output, "usage": usage}
        if not body.get("stream"):
            return web.json_response(whole)
        events = [
            {"type": "response.created", "response": whole | {"output": [], "usage": None}},
            *({"type": "response.output_text.delta", "delta": piece} for piece in halves(text)),
            {"type": "response.completed", "response": whole},
        ]
        return await self.stream(request, [sse(event, named=True) for event in events])

    async def embeddings(self, request, body):
        require(set(body) <= {"model", "input", "encoding_format"}, f"Unknown fields: {list(body)}")
        data = [{"object": "embedding", "index": 0, "embedding": [0.5, 0.25]}]
        return web.json_response({"data": data, "usage": {"prompt_tokens": 7, "total_tokens": 7}})


class DeepSeek(OpenAI):
    """In thinking mode. Its ids are too long and too odd for the others, as some hosts' are."""

    model, limit_field = "deepseek-reasoner", "max_tokens"
    message_fields = OpenAI.message_fields | {"reasoning_content"}

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.thoughts = {}

    def check(self, body):
        turns = []
        for message in body["messages"]:
            calls = message.get("tool_calls", [])
            if message["role"] == "assistant":
                thought = self.thoughts.get(calls[0]["id"], "") if calls else ""
                require("reasoning_content" in message, "reasoning_content must be passed back")
                require(not calls or message["reasoning_content"] == thought, "Other reasoning")
            turns.append(re.sub(r"functions\.[a-z:]{40}", "", json.dumps(message)))
        super().check(body | {"messages": list(map(json.loads, turns))})

    def call_id(self):
        call_id = f"functions.{'x:' * 20}{next(self._ids)}"
        self.thoughts[call_id] = "Let me think."
        return call_id

    def deltas(self, answer):
        yield from ({"reasoning_content": piece} for piece in halves("Let me think."))
        yield from super().deltas(answer)


class Ollama(OpenAI):
    """It takes any prompt and keeps `window` tokens, and numbers its calls badly."""

    model, limit_field, window = "qwen3:4b", "max_tokens", 4096
    message_fields = OpenAI.message_fields | {"reasoning"}
    index = {}  # or {"index": 0}
    truncated = 0

    def check(self, body):
        super().check(body)
        tokens = len(json.dumps(body)) // 4
        self.usage = {"prompt_tokens": min(tokens, self.window), "completion_tokens": 10}
        self.truncated += tokens > self.window

    def deltas(self, answer):
        yield {"reasoning": "Hm."}
        yield {"content": answer.text or "\n\n"}
        for number, (name, arguments) in enumerate(answer.calls):
            function = {"name": name, "arguments": arguments if number else json.dumps(arguments)}
            yield {"tool_calls": [self.index | {"id": f"call_{number}", "function": function}]}

    def ending(self, answer):
        yield {"choices": [{"index": 0, "delta": None, "usage": self.usage}]}
        yield {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}


class Anthropic(Mock):
    model = "claude-sonnet-4-5"
    usage = {"input_tokens": 100, "cache_read_input_tokens": 300, "cache_creation_input_tokens": 50}
    thought = {"type": "thinking", "thinking": "Let me see.", "signature": "signed"}

    def sent_key(self, request):
        return (
            request.headers.get("x-api-key", "") if "anthropic-version" in request.headers else ""
        )

    def check(self, body):
        known = {"model", "messages", "system", "tools", "tool_choice", "stream", "max_tokens"}
        require(set(body) <= {*known, "cache_control", "thinking"}, f"Unknown in {list(body)}")
        require(body.get("thinking", {}).get("budget_tokens", 0) < body["max_tokens"], "Thinking")
        require(all("input_schema" in tool for tool in body.get("tools", ())), "No input_schema")
        waiting, used = set(), set()
        for number, message in enumerate(body["messages"]):
            require(message["role"] == ("user", "assistant")[number % 2], "Roles must alternate")
            blocks = message["content"] if isinstance(message["content"], list) else []
            answered = {block.get("tool_use_id") for block in blocks[: len(waiting)]}
            require(answered == waiting, "Every result must lead the next message")
            waiting = {block["id"] for block in blocks if block["type"] == "tool_use"}
            require(not waiting & used, "tool_use ids must be unique")
            require(all(re.fullmatch(r"[\w-]{1,64}", name) for name in waiting), "A malformed id")
            used |= waiting
            for block in blocks:
                require(block["type"] != "text" or block["text"].strip(), "A blank text block")
                require(block["type"] != "thinking" or block == self.thought, "A bad signature")
            if any(name.startswith("toolu_") for name in waiting):
                require(blocks[0] == self.thought, "Thinking must be passed back")

    async def messages(self, request, body):
        self.check(body)
        if not isinstance(answer := await self.answer(body), Answer):
            return answer
        head = {"id": "msg", "type": "message", "role": "assistant", "model": body["model"]}
        if not body.get("stream"):
            content = [{"type": "text", "text": answer.text}]
            usage = self.usage | {"output_tokens": 10}
            return web.json_response(head | {"content": content, "usage": usage})
        message = head | {"content": [], "usage": self.usage | {"output_tokens": 1}}
        events = [{"type": "message_start", "message": message}, {"type": "ping"}]
        for index, (block, deltas) in enumerate(self.blocks(answer)):
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
            events.append({"type": "content_block_stop", "index": index})
        end = {"stop_reason": "tool_use" if answer.calls else "end_turn"}
        events.append({"type": "message_delta", "delta": end, "usage": {"output_tokens": 10}})
        events.append({"type": "message_stop"})
        return await self.stream(request, [sse(e, named=True) for e in events], answer.breaks_off)

    def blocks(self, answer):
        thinking = [
            {"type": "thinking_delta", "thinking": self.thought["thinking"]},
            {"type": "signature_delta", "signature": self.thought["signature"]},
        ]
        yield {"type": "thinking", "thinking": "", "signature": ""}, thinking
        if answer.text:
            pieces = [{"type": "text_delta", "text": piece} for piece in halves(answer.text)]
            yield {"type": "text", "text": ""}, pieces
        for name, arguments in answer.calls:
            block = {"type": "tool_use", "id": f"toolu_{next(self._ids)}", "name": name}
            pieces = halves(json.dumps(arguments))
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
            yield block | {"input": {}}, deltas


def add(api, name, mock, **profile):
    """Register the mock as a provider, and forget the call that tested it."""
    body = {"name": name, "baseUrl": mock.url, "apiKey": mock.key, **profile}
    added = api.post("/providers", body)
    mock.requests.clear()
    return added
