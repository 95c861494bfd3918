"""One live connection to a server. It opens on demand, and closes when idle or broken."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

from hiclaw.domain import text
from hiclaw.domain.errors import Refusal
from hiclaw.domain.mcp.masking import Mask
from hiclaw.domain.mcp.servers import Connection, ServerFailed
from hiclaw.domain.records import Json


class Progress(Protocol):
    async def __call__(self, progress: float, total: float | None, message: str | None) -> None: ...


Ask = Callable[[str, Json, Progress | None], Awaitable[Json]]
Connect = Callable[["Link"], AbstractAsyncContextManager[Ask]]


class Rejected(Refusal):
    """The server's own JSON-RPC error."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class SessionGone(ServerFailed):
    """The server has forgotten the session, so the request had no effect."""

    def __init__(self) -> None:
        super().__init__("The MCP server keeps losing its session.")


class Link:
    def __init__(self, name: str, connection: Connection, connect: Connect) -> None:
        self.name, self.connection = name, connection
        self.mask = Mask(connection.secrets)
        self.trouble = ""  # what the transport saw, which says more than the library's errors
        self.last_words: Callable[[], Awaitable[str]] | None = None
        self.retired = False
        self._users = 0
        self._idle: asyncio.TimerHandle | None = None
        self._unused = asyncio.Event()
        self._ready: asyncio.Future[Ask] = asyncio.get_running_loop().create_future()
        self._fault: BaseException | None = None
        # The library's scopes must be left by the task that entered them.
        self.task = asyncio.create_task(self._hold(connect))

    async def ask(self, method: str, params: Json, progress: Progress | None = None) -> Json:
        """Whatever comes back is masked, errors too."""
        self._users += 1
        if self._idle:
            self._idle.cancel()
        try:
            async with asyncio.timeout(self.connection.call_seconds):
                waited: list[asyncio.Future[Any]] = [self._ready, self.task]
                await asyncio.wait(waited, return_when=asyncio.FIRST_COMPLETED)
                if self.task.done():
                    raise ConnectionError("the connection closed")
                return self.mask(await self._ready.result()(method, params, progress))
        except SessionGone:
            self.retire()
            raise
        except Rejected:
            raise
        except Refusal as refusal:
            raise type(refusal)(self.mask(str(refusal))) from None
        except Exception as error:
            self.retire()
            raise ServerFailed(await self._explain(error)) from None
        finally:
            self._users -= 1
            self._rest()

    def retire(self) -> None:
        """Take no new requests, and close once those under way have ended."""
        self.retired = True
        self._rest()

    def _rest(self) -> None:
        if self._users:
            return
        if self._idle:
            self._idle.cancel()
        if not self.retired:
            loop = asyncio.get_running_loop()
            self._idle = loop.call_later(self.connection.idle_seconds, self.retire)
        elif self._ready.done():
            self._unused.set()
        else:
            self.task.cancel()

    async def _hold(self, connect: Connect) -> None:
        try:
            async with connect(self) as ask:
                self._ready.set_result(ask)
                await self._unused.wait()
        except Exception as error:
            self._fault = error
        finally:
            self.retired = True

    async def _explain(self, error: BaseException) -> str:
        if isinstance(error, TimeoutError):
            why = f"no answer within {self.connection.call_seconds:g} s"
        else:
            error = self._fault or error
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            # A validation error quotes a part of its input, which masking would miss.
            said = "its reply is not valid MCP" if isinstance(error, ValueError) else str(error)
            why = self.trouble or said or type(error).__name__
        why = text.one_line(self.mask(why), 300).rstrip(".")
        if self.last_words and (words := self.mask(await self.last_words()).strip()):
            why += f". It said: {text.clipped(words, 1000)}"
        return f"The MCP server {self.name} ({self.connection.address}) failed: {why}."
