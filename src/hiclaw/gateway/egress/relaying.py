"""The proxy's side of HTTP: reading a request, and carrying it or a tunnel to its host."""

import asyncio
import re
import socket
import ssl
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

import h11

from hiclaw.domain.egress import Target
from hiclaw.domain.errors import Invalid, Refusal, TooLarge
from hiclaw.gateway.egress.host_network import HostNetwork, Unreachable
from hiclaw.gateway.egress.mirrors import Endpoint
from hiclaw.registries.host_proxy import is_loopback

MAX_HEAD_BYTES = 32 * 1024
HEAD_SECONDS = 30
IDLE_SECONDS = 600
_PIECE_BYTES = 64 * 1024
_NOT_PASSED_ON = {b"connection", b"keep-alive", b"te", b"upgrade", b"host"}

Headers = list[tuple[bytes, bytes]]


class Link:
    """One connection, which speaks HTTP until it becomes a tunnel."""

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        role: type[h11.CLIENT] | type[h11.SERVER],
    ) -> None:
        self.reader, self.writer = reader, writer
        self.http = h11.Connection(role, MAX_HEAD_BYTES)
        self.active_at = asyncio.get_running_loop().time()
        self._early = b""

    @classmethod
    async def accepted(cls, connection: socket.socket) -> Self:
        """With a callback, asyncio takes this for a server's end if TLS is started on it."""
        reader, writers = asyncio.StreamReader(), list[asyncio.StreamWriter]()
        protocol = asyncio.StreamReaderProtocol(reader, lambda _, writer: writers.append(writer))
        await asyncio.get_running_loop().connect_accepted_socket(lambda: protocol, connection)
        return cls(reader, writers[0], h11.SERVER)

    async def read(self, most: int = _PIECE_BYTES) -> bytes:
        piece, self._early = self._early or await self.reader.read(most), b""
        self.active_at = asyncio.get_running_loop().time()
        return piece

    async def write(self, piece: bytes) -> None:
        if self.writer.is_closing():
            raise ConnectionResetError
        self.writer.write(piece)
        await self.writer.drain()
        self.active_at = asyncio.get_running_loop().time()

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            # h11 measures only a head that is still incomplete, so one must not arrive whole.
            in_body = self.http.their_state is h11.SEND_BODY
            self.http.receive_data(await self.read(_PIECE_BYTES if in_body else 4096))
        return event

    async def send(self, event: h11.Event) -> None:
        await self.write(self.http.send(event) or b"")

    def start_afresh(self) -> None:
        """The tunnel is open. What arrived behind the head belongs to it."""
        self._early = self.http.trailing_data[0]
        self.http = h11.Connection(self.http.our_role, MAX_HEAD_BYTES)

    def accept_tunnel(self) -> None:
        self.start_afresh()
        self.writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")

    async def discard_rest(self) -> None:
        while await self.reader.read(_PIECE_BYTES):
            pass

    def stop_sending(self) -> None:
        if self.writer.is_closing() or not self.writer.can_write_eof():
            self.writer.close()
        else:
            self.writer.write_eof()

    def abort(self) -> None:
        self.writer.transport.abort()


@dataclass(frozen=True, slots=True)
class Wanted:
    request: h11.Request
    target: Target
    host_header: str = ""
    path: str = ""
    add_tls: bool = False
    login: str | None = field(default=None, repr=False)
    in_tunnel: bool = False

    @property
    def is_tunnel(self) -> bool:
        return self.request.method == b"CONNECT"


async def read_request(client: Link, network: HostNetwork) -> Wanted:
    request = await _read_head(client)
    asked = request.target.decode()
    if request.method == b"CONNECT":
        target = Target.parse(asked)
        if not network.relayed(target, plain=False):
            return Wanted(request, target)
        # npm tunnels plain HTTP too, once it has tunnelled HTTPS.
        client.accept_tunnel()
        request = await _read_head(client)
        path = request.target.decode()
    elif asked.lower().startswith("http://"):
        authority, _, rest = asked[len("http://") :].partition("/")
        target, path = Target.parse(authority.rpartition("@")[2], 80), f"/{rest}"
    else:
        path = ""
    _require_path(request, path)
    if not (mirrors := network.relayed(target, plain=True)):
        return Wanted(request, target, target.in_url(tls=False), path)
    logins = (mirror.login_for(request.method.decode(), path) for mirror in mirrors)
    real, tls = mirrors[0].target, mirrors[0].tls
    # A mirror may build its links from this header, and those must not lead to loopback.
    named = target if is_loopback(real) and not tls else real
    return Wanted(request, real, named.in_url(tls), path, tls, next(filter(None, logins), None))


async def look_inside(client: Link, tls: ssl.SSLContext) -> None:
    """Accept a tunnel, and be the far end of its TLS."""
    client.accept_tunnel()
    await client.writer.start_tls(tls, ssl_handshake_timeout=HEAD_SECONDS)


async def read_inside(client: Link, target: Target, network: HostNetwork) -> Wanted:
    """The next request in such a tunnel. It goes to the tunnel's host, whichever it names."""
    request = await _read_head(client)
    path = re.sub(r"^https?://[^/]*", "", request.target.decode())  # npm names the host again
    host = target.in_url(tls=True)
    _require_path(request, path)
    wanted = Wanted(request, target, host, path, add_tls=True, in_tunnel=True)
    if any(name == b"authorization" for name, _ in request.headers):
        return wanted
    return replace(wanted, login=network.login_for(target, request.method.decode(), path))


def _require_path(request: h11.Request, path: str) -> None:
    if not path.startswith("/") or request.method == b"CONNECT":
        raise Invalid("This is a proxy. Ask it for a whole http:// address, or to CONNECT.")


async def _read_head(client: Link) -> h11.Request:
    try:
        async with asyncio.timeout(HEAD_SECONDS):
            request = await client.receive()
    except h11.RemoteProtocolError as error:
        if error.error_status_hint == 431:
            raise TooLarge(f"A request's head is at most {MAX_HEAD_BYTES} bytes.") from None
        raise Invalid("This is an HTTP proxy, and that was not an HTTP request.") from None
    if not isinstance(request, h11.Request):
        raise ConnectionResetError
    if request.method.upper() == b"TRACE":  # its answer would show the logins that are added
        raise Invalid("TRACE is not passed on.")
    return request


async def refuse(client: Link, refusal: Refusal) -> None:
    """The reason is in the status line too, which is all that some programs show."""
    if client.http.our_state not in (h11.IDLE, h11.SEND_RESPONSE):
        return
    reason = f"HiClaw: {refusal}".encode("ascii", "replace")
    head = b"HTTP/1.1 %d %b\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n"
    head += b"Connection: close\r\n\r\n"
    await client.write(head % (refusal.status, reason, len(reason) + 1) + reason + b"\n")
    # Closing on a client that is still sending could cost it the answer.
    client.stop_sending()
    await asyncio.wait_for(client.discard_rest(), 1)


async def carry(
    wanted: Wanted, client: Link, host: Link, proxy: Endpoint | None, revoked: Awaitable[None]
) -> None:
    """Until the host has finished, nothing moves any more, or the host is no longer allowed."""
    if wanted.is_tunnel:
        client.accept_tunnel()
        outward, inward = _pour(client, host), _pour(host, client)
    else:
        outward, inward = _forward(wanted, client, host, proxy), _answer(host, client)

    async def send_then_wait() -> None:
        with suppress(OSError):  # a host may answer, and close, before it has read everything
            await outward
            host.stop_sending()
        await asyncio.Future()

    idle = until_idle(lambda: max(client.active_at, host.active_at))
    await first_of(inward, send_then_wait(), idle, revoked)


async def first_of(*jobs: Awaitable[None]) -> None:
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.gather(*done)
    finally:
        for task in tasks:
            task.cancel()


async def until_idle(active_at: Callable[[], float]) -> None:
    clock = asyncio.get_running_loop().time
    while (left := active_at() + IDLE_SECONDS - clock()) > 0:
        await asyncio.sleep(left)


async def _pour(source: Link, sink: Link) -> None:
    while piece := await source.read():
        await sink.write(piece)


def onward(wanted: Wanted, proxy: Endpoint | None, own: Headers | None = None) -> h11.Request:
    """The request as its host gets it: with `own` headers, or else with the sandbox's."""
    headers = [(b"Host", wanted.host_header.encode())]
    headers += [] if wanted.in_tunnel else [(b"Connection", b"close")]
    dropped = {b"authorization"} if wanted.login else set()
    headers += passed_on(wanted.request, dropped) if own is None else own
    if wanted.login:
        headers.append((b"Authorization", wanted.login.encode()))
    if proxy and proxy.login:
        headers.append((b"Proxy-Authorization", proxy.login.encode()))
    path = f"http://{wanted.target.in_url(tls=False)}" * bool(proxy) + wanted.path
    return h11.Request(method=wanted.request.method, target=path, headers=headers)


async def _forward(wanted: Wanted, client: Link, host: Link, proxy: Endpoint | None) -> None:
    """One request and no more, so that none can follow it unjudged."""
    await host.send(onward(wanted, proxy))
    await pass_body(client, host)
    await client.discard_rest()


async def read_answer(host: Link, client: Link | None = None) -> h11.Response:
    try:
        while isinstance(head := await host.receive(), h11.InformationalResponse):
            if client and client.http.they_are_waiting_for_100_continue:
                await client.send(h11.InformationalResponse(status_code=100, headers=[]))
    except (OSError, h11.RemoteProtocolError):
        head = None
    if not isinstance(head, h11.Response):
        raise Unreachable("The host gave no HTTP answer.")
    if head.status_code == 407:
        raise Unreachable("This machine's proxy answered 407: it wants another login.")
    return head


async def _answer(host: Link, client: Link) -> None:
    head = await read_answer(host, client)
    headers = [*passed_on(head), (b"Connection", b"close")]
    await client.send(
        h11.Response(status_code=head.status_code, reason=head.reason, headers=headers)
    )
    await pass_body(host, client)


async def pass_body(source: Link, sink: Link) -> None:
    while isinstance(event := await source.receive(), h11.Data):
        await sink.send(event)
    await sink.send(h11.EndOfMessage())


def passed_on(head: h11.Request | h11.Response, dropped: Iterable[bytes] = ()) -> Headers:
    unwanted = {*_NOT_PASSED_ON, *dropped}
    if any(name == b"transfer-encoding" for name, _ in head.headers):
        unwanted.add(b"content-length")  # two lengths could be read as two requests
    return [
        (name, value)
        for name, value in head.headers.raw_items()
        if name.lower() not in unwanted and not name.lower().startswith(b"proxy-")
    ]
