"""An OpenAI-compatible server whose replies come from a Python function."""

import asyncio
import inspect
import itertools
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Self

from aiohttp import web

MODEL = "scripted"
_PIECE_CHARS = 24


@dataclass(frozen=True)
class Asked:
    """One request, with the views of it that scripts need."""

    body: dict[str, Any]
    size: int

    @property
    def messages(self) -> list[dict[str, Any]]:
        return list(self.body["messages"])

    @property
    def tools(self) -> list[str]:
        return [tool["function"]["name"] for tool in self.body.get("tools", ())]

    @property
    def agent(self) -> str:
        """From the system prompt, which starts "You are <name>,"."""
        return str(self.messages[0]["content"]).removeprefix("You are ").partition(",")[0]

    @property
    def heard(self) -> str:
        """The last thing that a person, an agent or the server said."""
        return next((m["content"] for m in reversed(self.messages) if m["role"] == "user"), "")

    @property
    def results(self) -> list[str]:
        """The results of the tool calls made since then."""
        since = itertools.takewhile(lambda m: m["role"] != "user", reversed(self.messages))
        return [message["content"] for message in since if message["role"] == "tool"][::-1]

    @property
    def step(self) -> int:
        """How many replies the conversation has so far."""
        return sum(message["role"] == "assistant" for message in self.messages)


@dataclass
class Answer:
    """`calls` holds names with arguments; arguments given as text are sent unchanged."""

    text: str = ""
    calls: list[tuple[str, dict[str, Any] | str]] = field(default_factory=list)
    status: int = 200  # any other sends `text` as the error
    reports_usage: bool = True
    breaks_off: bool = False
    pause: float = 0  # between the pieces of a stream


def call(tool: str, /, **arguments: Any) -> Answer:
    return Answer(calls=[(tool, arguments)])


def together(*answers: Answer | str) -> Answer:
    words = " ".join(answer for answer in answers if isinstance(answer, str))
    return Answer(
        words, [c for answer in answers if isinstance(answer, Answer) for c in answer.calls]
    )


Script = Callable[[Asked], Answer | str | Awaitable[Answer | str]]


class ScriptedModel:
    """Counts four bytes as a token, and keeps to the output limit that it is sent."""

    def __init__(self, script: Script, key: str = "", port: int = 0) -> None:
        self.script, self.key, self.port = script, key, port
        self._ids = itertools.count(1)
        app = web.Application(client_max_size=64 << 20)
        app.add_routes(
            [web.post("/v1/chat/completions", self._complete), web.get("/v1/models", self._models)]
        )
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=1024).start()
        self.port = self._runner.addresses[0][1]
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    def count(self, asked: Asked, written: str) -> dict[str, int]:
        """The tokens that a reply costs, whether or not it reports them."""
        wanted = len(written) // 4 + 1
        output = min(wanted, asked.body.get("max_tokens", wanted))
        return {"prompt_tokens": asked.size // 4, "completion_tokens": output}

    async def _models(self, request: web.Request) -> web.StreamResponse:
        refusal = self._wrong_key(request)
        return web.json_response({"data": [{"id": MODEL}]}) if refusal is None else refusal

    def _wrong_key(self, request: web.Request) -> web.Response | None:
        sent = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return _error(401, f"Incorrect API key: {sent}") if self.key and sent != self.key else None

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        if (refusal := self._wrong_key(request)) is not None:
            return refusal
        raw = await request.read()
        asked = Asked(json.loads(raw), len(raw))
        pending = self.script(asked)
        given = await pending if inspect.isawaitable(pending) else pending
        answer = Answer(given) if isinstance(given, str) else given
        if answer.status != 200:
            return _error(answer.status, answer.text)
        calls = [
            {
                "index": index,
                "id": f"call_{next(self._ids)}",
                "type": "function",
                "function": {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)},
            }
            for index, (name, a) in enumerate(answer.calls)
        ]
        counts = self.count(asked, answer.text + json.dumps(calls))
        usage = (
            {"usage": counts | {"total_tokens": sum(counts.values())}}
            if answer.reports_usage
            else {}
        )
        head = {"id": f"reply-{next(self._ids)}", "created": 1, "model": asked.body["model"]}
        end = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
        if asked.body.get("stream"):
            return await _stream(request, answer, calls, head, end, usage)
        message = {"role": "assistant", "content": answer.text, "tool_calls": calls or None}
        choices = {"object": "chat.completion", "choices": [end | {"message": message}]}
        return web.json_response(head | choices | usage)


async def _stream(
    request: web.Request,
    answer: Answer,
    calls: list[dict[str, Any]],
    head: dict[str, Any],
    end: dict[str, Any],
    usage: dict[str, Any],
) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)

    async def send(chunk: dict[str, Any]) -> None:
        event = head | {"object": "chat.completion.chunk"} | chunk
        await response.write(f"data: {json.dumps(event)}\n\n".encode())

    deltas: list[dict[str, Any]] = [{"role": "assistant"}]
    deltas += [{"content": piece} for piece in _pieces(answer.text, _PIECE_CHARS)]
    for whole in calls:
        arguments = whole["function"]["arguments"]
        deltas.append({"tool_calls": [whole | {"function": whole["function"] | {"arguments": ""}}]})
        deltas += [
            {"tool_calls": [{"index": whole["index"], "function": {"arguments": piece}}]}
            for piece in _pieces(arguments, len(arguments) // 2 + 1)
        ]
    for delta in deltas:
        await send({"choices": [{"index": 0, "delta": delta, "finish_reason": None}]})
        if answer.pause:
            await asyncio.sleep(answer.pause)
    if not answer.breaks_off:
        await send({"choices": [end | {"delta": {}}]})
        if usage:
            await send({"choices": [], **usage})
        await response.write(b"data: [DONE]\n\n")
    return response


def _pieces(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(0, len(text), size)]


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"message": message}}, status=status)
