"""An ACP agent's process in a sandbox. Nothing that it sends is trusted."""

import asyncio
import importlib
import json
from base64 import b64encode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from hiclaw.domain.json_weight import bounded
from hiclaw.domain.records import Json
from hiclaw.domain.text import one_line, storable
from hiclaw.domain.words import phrase
from hiclaw.operations.staff.resource_views import VERSION
from hiclaw.sandbox.sandboxes import Sandbox
from hiclaw.sandbox.stream import GuestError, SandboxLost

if TYPE_CHECKING:
    from acp.connection import Connection

LOG = "/tmp/runtime.log"
PROTOCOL = 1
MAX_LINE_BYTES = 16 << 20
MAX_OPEN_REQUESTS = 64
MAX_DEPTH = 64
# Given one socket for both ways, a program built on asyncio takes input for a closed output.
_PIPED = "(\n%s\n) < <(cat) | cat; kill -KILL 0"
OnUpdate = Callable[[Json, int], Awaitable[None]]  # takes its size too


class Broken(Exception):
    """The program ended, hung or left the protocol. Another start may go better."""


class _Lines:
    """The library's own transport would buffer a line of any length, and any number of them."""

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        on_update: OnUpdate,
    ) -> None:
        self._reader, self._writer, self._on_update = reader, writer, on_update
        self._unanswered = 0
        self.fault = phrase("it ended")

    async def send(self, message: Json) -> None:
        self._writer.write(json.dumps(message).encode() + b"\n")
        await self._writer.drain()
        self._unanswered -= "method" not in message

    async def receive(self) -> Json | None:
        while line := await self._line():
            message = _parsed(line)
            if message.get("method") == "session/update":
                await self._on_update(part(part(message, "params"), "update"), len(line))
            elif "id" in message and isinstance(message.get("error") or {}, dict):
                self._unanswered += "method" in message
                if self._unanswered <= MAX_OPEN_REQUESTS:
                    return message
                self.fault = phrase("it made over {most} requests at once", most=MAX_OPEN_REQUESTS)
                break
        return None

    async def close(self) -> None:
        self._writer.close()

    async def _line(self) -> bytes:
        try:
            return await self._reader.readline()
        except ValueError:
            self.fault = phrase("it sent a message of over {most} MiB", most=MAX_LINE_BYTES >> 20)
        except ConnectionError:
            pass
        return b""


def _parsed(line: bytes) -> Json:
    """Programs also print banners here. JavaScript's may cut a character in half."""
    try:
        message = json.loads(bounded(line), parse_constant=str)  # NaN could not be stored
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) and _is_shallow(message) else {}


def _is_shallow(message: Json) -> bool:
    level: list[Any] = [message]
    for _ in range(MAX_DEPTH):
        inner = (v for held in level for v in (held.values() if isinstance(held, dict) else held))
        if not (level := [value for value in inner if isinstance(value, dict | list)]):
            return True
    return False


def part(holder: object, name: str) -> Json:
    found = holder.get(name) if isinstance(holder, dict) else None
    return found if isinstance(found, dict) else {}


def blocks(words: str, pictures: list[tuple[str, bytes]]) -> list[Json]:
    """Content as both ACP and MCP have it. Each picture comes with its media type."""
    return [{"type": "text", "text": words}] + [
        {"type": "image", "mimeType": kind, "data": b64encode(content).decode()}
        for kind, content in pictures
    ]


class Program:
    def __init__(self, on_update: OnUpdate, may: Callable[[Json], Awaitable[bool]]) -> None:
        self._on_update, self._may = on_update, may
        self._connection: Connection | None = None
        self._session, self._sees = "", False

    async def start(self, sandbox: Sandbox, command: str, folder: str, env: dict[str, str]) -> None:
        library = await asyncio.to_thread(importlib.import_module, "acp.connection")
        link = await sandbox.connections.spawn(_PIPED % command, folder, env, LOG)
        reader, writer = await asyncio.open_connection(sock=link, limit=MAX_LINE_BYTES)
        self._lines = _Lines(reader, writer, self._on_update)
        self._connection = library.Connection(self._answer, self._lines)
        client = {"name": "hiclaw", "version": VERSION}
        hello = {"protocolVersion": PROTOCOL, "clientCapabilities": {}, "clientInfo": client}
        answer = await self._ask("initialize", hello)
        self._sees = bool(
            part(part(answer, "agentCapabilities"), "promptCapabilities").get("image")
        )
        if (spoken := answer.get("protocolVersion")) != PROTOCOL:
            raise Broken(
                phrase(
                    "it speaks version {its} of ACP, not {ours}", its=_words(spoken), ours=PROTOCOL
                )
            )

    async def open_session(self, folder: str, servers: list[Json]) -> None:
        opened = await self._ask("session/new", {"cwd": folder, "mcpServers": servers})
        self._session = _words(opened.get("sessionId"))

    async def prompt(self, words: str, pictures: list[tuple[str, bytes]]) -> str:
        """Returns why it stopped."""
        asked = {"sessionId": self._session, "prompt": blocks(words, pictures * self._sees)}
        return _words((await self._ask("session/prompt", asked)).get("stopReason"))

    async def cancel(self) -> None:
        assert self._connection
        with suppress(ConnectionError):  # the prompt fails with it
            await self._connection.send_notification("session/cancel", {"sessionId": self._session})

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def _ask(self, method: str, params: Json) -> Json:
        from acp.exceptions import RequestError

        assert self._connection
        try:
            result = await self._connection.send_request(method, params)
        except ConnectionError:
            raise Broken(self._lines.fault) from None
        except RequestError as error:
            said = _words(f"{error} {error.data or ''}")
            raise Broken(
                phrase("it answered {method} with an error: {said}", method=method, said=said)
            ) from None
        return result if isinstance(result, dict) else {}

    async def _answer(self, method: str, params: Any, _: bool) -> Json:
        from acp.exceptions import RequestError

        if method != "session/request_permission" or not isinstance(params, dict):
            raise RequestError.method_not_found(_words(method))
        # Never "always": each request is ruled by itself.
        wanted = "allow_once" if await self._may(part(params, "toolCall")) else "reject_once"
        options = params.get("options")
        for option in options if isinstance(options, list) else ():
            if isinstance(option, dict) and option.get("kind") == wanted:
                return {"outcome": {"outcome": "selected", "optionId": option.get("optionId")}}
        return {"outcome": {"outcome": "cancelled"}}


async def last_words(sandbox: Sandbox) -> str:
    """The end of what the program wrote to its standard error."""
    with suppress(SandboxLost, GuestError):
        return (await sandbox.run(f"tail -c 1500 {LOG} 2>/dev/null", "/", {}, 10)).output.strip()
    return ""


def _words(value: object) -> str:
    return one_line(storable(str(value)))
