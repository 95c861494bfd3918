"""Calls and byte streams between the servers of one ledger.

They run over TLS on a port of their own. Both ends show the same certificate, whose key is derived
from the vault's, so only a server that can open the ledger's secrets gets in or is believed.
"""

import asyncio
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, closing, suppress
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import orjson

from hiclaw.domain.errors import CannotStart, Refusal
from hiclaw.domain.records import Json
from hiclaw.domain.shared_records import Server
from hiclaw.ledger.jobs import holder_of

if TYPE_CHECKING:
    from hiclaw.ledger.database import Ledger

CONNECT_SECONDS = 5
TAKEOVER_SECONDS = 20
RETRY_SECONDS = 0.25
MAX_LINE_BYTES = 64 << 20

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Handler = Callable[[Json, asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]
Report = Callable[[Json], Awaitable[None]]
Answer = Callable[[Json, Report], Coroutine[Any, Any, Json]]


class PeerUnreachable(Refusal):
    status = 503


class Peers:
    def __init__(self, ledger: "Ledger") -> None:
        self._ledger = ledger
        self._handlers: dict[str, Handler] = {}
        self._answers: dict[str, Answer] = {}
        self._serving: set[asyncio.Task[Any]] = set()
        self._dialled: WeakKeyDictionary[asyncio.StreamWriter, str] = WeakKeyDictionary()
        self._as_client: ssl.SSLContext | None = None
        self.address = ("", 0)

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        settings = self._ledger.settings
        if not settings.shares_ledger:
            yield
            return
        from hiclaw.ledger.peer_identity import contexts

        as_server, self._as_client = contexts(settings.data_dir)
        everywhere = settings.host in ("0.0.0.0", "::")
        own = self._ledger.presence.own_address if everywhere else settings.host
        host, port = settings.peer_host or own, settings.peer_port
        try:
            server = await asyncio.start_server(
                self._admit,
                settings.host if everywhere else host,
                port,
                ssl=as_server,
                ssl_handshake_timeout=CONNECT_SECONDS,
            )
        except OSError as error:
            raise CannotStart(
                f"Cannot listen for other servers on {host}:{port} ({error.strerror}). Check "
                "HICLAW_PEER_HOST and HICLAW_PEER_PORT."
            ) from None
        self.address = (host, server.sockets[0].getsockname()[1])
        with closing(server):
            try:
                yield
            finally:
                for task in self._serving:
                    task.cancel()

    def serve(self, purpose: str, handler: Handler) -> None:
        """Take the streams that other servers open for this purpose."""
        self._handlers[purpose] = handler

    def answer(self, purpose: str, answer: Answer) -> None:
        """Take the calls that any server makes with `ask`."""
        self._answers[purpose] = answer

    def dialled(self) -> set[str]:
        return set(self._dialled.values())

    def hang_up(self, servers: set[str]) -> None:
        """A server that is frozen or cut off would never end its connections."""
        for writer, server in list(self._dialled.items()):
            if server in servers:
                writer.transport.abort()

    async def open_to_holder(self, job: str, purpose: str, request: Json) -> Stream | None:
        """None if this server holds the job. Waits for a takeover, as nothing was sent yet."""
        if not self._ledger.settings.shares_ledger:
            return None
        clock = asyncio.get_running_loop().time
        deadline = clock() + TAKEOVER_SECONDS
        while True:
            holder = await self._ledger.peek(holder_of, job)
            if holder and holder.id == self._ledger.server:
                return None
            try:
                return await self._dial(holder, purpose, request)
            except PeerUnreachable:
                if clock() > deadline:
                    raise
            await asyncio.sleep(RETRY_SECONDS)

    async def ask(
        self, job: str, purpose: str, request: Json, report: Report | None = None
    ) -> Json:
        """Call the server that holds the job. Its refusals are raised here."""
        report = report or _ignore
        if not (stream := await self.open_to_holder(job, purpose, request)):
            return await self._answers[purpose](request, report)
        reader, writer = stream
        with closing(writer), suppress(OSError, EOFError):
            while "report" in (message := orjson.loads(await reader.readuntil())):
                await report(message["report"])
            if "refusal" in message:
                raise _refusal(**message["refusal"])
            return dict(message["result"])
        raise PeerUnreachable("The server that was doing this has gone. It may have been done.")

    async def _dial(self, server: Server | None, purpose: str, request: Json) -> Stream:
        if server is None:
            raise PeerUnreachable("The server for this has gone. Try again shortly.")
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                reader, writer = await asyncio.open_connection(
                    server.peer_host, server.peer_port, ssl=self._as_client, limit=MAX_LINE_BYTES
                )
        except OSError:
            raise PeerUnreachable(
                f"The server for this does not answer at {server.peer_host}:{server.peer_port}. "
                "Check its HICLAW_PEER_HOST."
            ) from None
        self._dialled[writer] = server.id
        opening = orjson.dumps([server.id, purpose, request])
        writer.write(len(opening).to_bytes(4) + opening)
        return reader, writer

    async def _admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.current_task()
        assert task
        self._serving.add(task)
        task.add_done_callback(self._serving.discard)
        with closing(writer), suppress(OSError, EOFError, asyncio.CancelledError):
            size = int.from_bytes(await reader.readexactly(4))
            server, purpose, request = orjson.loads(await reader.readexactly(size))
            if server != self._ledger.server:  # it was meant for one that had this port before
                return
            if purpose in self._answers:
                await _reply(self._answers[purpose], request, reader, writer)
            elif purpose in self._handlers:
                await self._handlers[purpose](request, reader, writer)


async def _reply(
    answer: Answer, request: Json, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    async def send(kind: str, content: Json) -> None:
        writer.write(orjson.dumps({kind: content}) + b"\n")
        await writer.drain()

    async def until_abandoned() -> None:
        with suppress(OSError):
            await reader.read(1)
        answering.cancel()

    answering = asyncio.create_task(answer(request, lambda report: send("report", report)))
    watching = asyncio.create_task(until_abandoned())
    try:
        await send("result", await answering)
    except Refusal as refusal:
        told = {"kind": type(refusal).__name__, "message": str(refusal), "fields": vars(refusal)}
        await send("refusal", told)
    finally:
        watching.cancel()


def _refusal(kind: str, message: str, fields: Json) -> Refusal:
    known = next((found for found in _kinds(Refusal) if found.__name__ == kind), Refusal)
    refusal = known.__new__(known, message)
    vars(refusal).update(fields)
    return refusal


def _kinds(base: type[Refusal]) -> Iterator[type[Refusal]]:
    for kind in base.__subclasses__():
        yield kind
        yield from _kinds(kind)


async def _ignore(_: Json) -> None:
    pass
