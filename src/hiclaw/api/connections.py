"""HTTP connections, with the bounds that uvicorn lacks: on heads, number and unread replies."""

import asyncio
from typing import ClassVar, cast

import orjson
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

MAX_HEAD_BYTES = 64 << 10
MAX_CONNECTIONS = 4096
MAX_PIPELINED = 64
MAX_UNREAD_BYTES = 128 << 20
LINGER_SECONDS = 2


class ReplyWriter:
    """Sends a reply's head with its body, if that follows at once. uvicorn would send twice."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop = transport, loop
        self._head, self._begun = b"", False
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if self._begun:
            head, self._head = self._head, b""
            self._transport.write(head + data)
        else:
            self._head, self._begun = data, True
            self._loop.call_soon(self._flush)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._head and not self.is_closing():
            self.write(b"")


class Connection(HttpToolsProtocol):
    _unread: ClassVar[dict["Connection", int]] = {}  # the longest stalled first
    _unparsed = 0  # bytes that the parser holds, of a head or of trailers
    _in_head, _is_refused = True, False
    _heard_at = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._heard_at = self.loop.time()
        if len(self.connections) <= MAX_CONNECTIONS:
            return
        others = (c for c in self.connections if isinstance(c, Connection) and c is not self)
        if silent := [other for other in others if other._waits_for_client()]:
            min(silent, key=lambda other: other._heard_at).transport.abort()
        else:
            self._refuse(503, f"The server has {MAX_CONNECTIONS:,} connections. Try again.")

    def connection_lost(self, exc: Exception | None) -> None:
        self._unread.pop(self, None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._heard_at, room = self.loop.time(), MAX_HEAD_BYTES - self._unparsed
        if self._in_head and len(data) > room:
            self._feed(data[:room])
            data = data[room:]
        self._feed(data)

    def _feed(self, data: bytes) -> None:
        is_upgraded = self not in self.connections
        if self._is_refused or is_upgraded or self.transport.is_closing():
            return
        self._unparsed += len(data)
        super().data_received(data)
        if len(self.pipeline) > MAX_PIPELINED:
            self.transport.abort()
        elif self._unparsed >= MAX_HEAD_BYTES:
            limit = f"{MAX_HEAD_BYTES >> 10} KiB"
            self._refuse(431, f"A request's address and headers have at most {limit}.")

    def on_headers_complete(self) -> None:
        self._unparsed, self._in_head = 0, False
        super().on_headers_complete()
        if self.cycle and self.cycle.scope is self.scope:  # an upgrade has none of its own
            self.cycle.transport = cast(asyncio.Transport, ReplyWriter(self.transport, self.loop))

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._unparsed, self._in_head = 0, True
        super().on_message_complete()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._unread[self] = self.transport.get_write_buffer_size()
        excess = sum(self._unread.values()) - MAX_UNREAD_BYTES
        while excess > 0 and (slowest := next(iter(self._unread))) is not self:
            excess -= self._unread.pop(slowest)
            slowest.transport.abort()

    def resume_writing(self) -> None:
        self._unread.pop(self, None)
        super().resume_writing()

    def _waits_for_client(self) -> bool:
        is_answering = self.cycle and not (self.cycle.response_complete or self.cycle.more_body)
        return not is_answering and not self.transport.is_closing()

    def _refuse(self, status: int, message: str) -> None:
        """Closing at once, with its request unread, would cost the client the answer."""
        self._is_refused = True
        if self.cycle and not self.cycle.response_complete:
            self.transport.abort()
            return
        body = orjson.dumps({"message": message})
        head = b"content-type: application/json\r\nconnection: close\r\ncontent-length: %d\r\n\r\n"
        self.transport.write(STATUS_LINE[status] + head % len(body) + body)
        self.transport.write_eof()
        self.loop.call_later(LINGER_SECONDS, self.transport.abort)
