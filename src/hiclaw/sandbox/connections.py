"""Connections into and out of a sandbox. Each is an ordinary socket on this side."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import closing, suppress
from typing import Any, TypeVar

import structlog

from hiclaw.sandbox.frames import MAX_FRAME
from hiclaw.sandbox.stream import Channel, Done, GuestError, SandboxLost, Stream

log = structlog.get_logger()
T = TypeVar("T")
MAX_CONNECTIONS_PER_PORT = 64
ANSWER_SECONDS = 30

# Owns the socket. It is cancelled when the sandbox ends.
Handler = Callable[[socket.socket], Awaitable[None]]
Ends = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Connections:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._tasks: set[asyncio.Task[None]] = set()

    async def serve(self, port: int, handler: Handler) -> None:
        """Listen on the sandbox's loopback. Past the limit, its programs wait their turn."""
        with self._stream.channel() as channel:
            await channel.send({"do": "listen", "port": port})
            await _in_time(channel.receive(Done))
        self._start(self._accept(port, handler))

    async def connect(self, port: int) -> socket.socket:
        """To a port inside. Raises GuestError if nothing listens there."""
        return await self.open({"do": "connect", "port": port})

    async def spawn(self, command: str, cwd: str, env: dict[str, str], log: str) -> socket.socket:
        """A program's input and output. Its errors go to the file `log` in the sandbox."""
        request = {"do": "spawn", "command": command, "cwd": cwd, "env": env, "log": log}
        return await self.open(request)

    async def open(self, request: dict[str, Any], seconds: float = ANSWER_SECONDS) -> socket.socket:
        return await _in_time(self._open(request), seconds)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _accept(self, port: int, handler: Handler) -> None:
        slots = asyncio.Semaphore(MAX_CONNECTIONS_PER_PORT)

        async def handle(connection: socket.socket) -> None:
            try:
                await handler(connection)
            finally:
                slots.release()

        with suppress(SandboxLost, GuestError):
            while await slots.acquire():
                self._start(handle(await self._open({"do": "accept", "port": port})))

    async def _open(self, request: dict[str, Any]) -> socket.socket:
        opened: asyncio.Future[socket.socket] = asyncio.get_running_loop().create_future()

        async def carry() -> None:
            try:
                with self._stream.channel() as channel:
                    await channel.send(request)
                    await channel.receive(Done)
                    if not opened.done():
                        ours, theirs = socket.socketpair()
                        opened.set_result(theirs)
                        await relay(channel, *await asyncio.open_connection(sock=ours))
            except (SandboxLost, GuestError) as error:
                if not opened.done():
                    opened.set_exception(error)
            finally:
                if not opened.done():
                    opened.set_exception(SandboxLost("it ended"))

        self._start(carry())
        return await opened

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        def forget(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and task.exception():
                log.error("a sandbox's connection failed", exc_info=task.exception())

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(forget)


async def relay(
    channel: Channel, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """Ends when our side closes or stops sending. The sandbox's side may stop sending first."""

    async def from_sandbox() -> None:
        with suppress(SandboxLost, ConnectionError):
            while piece := await channel.receive_piece():
                writer.write(piece)
                await writer.drain()
            writer.write_eof()
            await channel.receive_piece(0)  # nothing more comes, but the loss of the sandbox does
        writer.close()

    receiving = asyncio.create_task(from_sandbox())
    try:
        with suppress(ConnectionError):
            while piece := await reader.read(MAX_FRAME):
                await channel.send_piece(piece)
        await channel.send_piece(b"")
    finally:
        receiving.cancel()
        writer.close()


async def splice(one: Ends, other: Ends) -> None:
    """Carry bytes both ways until either side ends."""

    async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with closing(sink), suppress(OSError, RuntimeError):  # uvloop's word for a closed transport
            while piece := await source.read(MAX_FRAME):
                sink.write(piece)
                await sink.drain()

    await asyncio.gather(carry(one[0], other[1]), carry(other[0], one[1]))


async def _in_time(answer: Awaitable[T], seconds: float = ANSWER_SECONDS) -> T:
    try:
        return await asyncio.wait_for(answer, seconds)
    except TimeoutError:
        raise SandboxLost("it stopped answering") from None
