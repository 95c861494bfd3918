"""Starting and ending sandboxes, and the requests that a guest serves."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, Field

from hiclaw.domain.blueprints import DEFAULT_LIMITS, Blueprint, Limits
from hiclaw.domain.errors import CannotStart
from hiclaw.domain.text import one_line, storable
from hiclaw.sandbox import frames, loading
from hiclaw.sandbox.backend import SCRATCH, Backend, Started
from hiclaw.sandbox.connections import Connections
from hiclaw.sandbox.remote import Machines
from hiclaw.sandbox.stream import Channel, Done, GuestError, SandboxLost, Stream

START_SECONDS = 60
TRANSFER_SECONDS = 900
GRACE_SECONDS = 15
KEPT_OUTPUT_BYTES = 12_000  # of the start, and again of the end


_Notes = Annotated[list[Annotated[str, Field(max_length=400)]], Field(max_length=4)]


class Ran(BaseModel):
    output: str = Field(max_length=2 * KEPT_OUTPUT_BYTES + 100)
    status: int
    timed_out: bool = Field(alias="timedOut")
    spilled: bool = False
    notes: _Notes = []  # what the limits did meanwhile; `output` ends with them


class Scan(BaseModel):
    changed: list[tuple[str, int, bool, bool]]  # path, size, executable, regular
    removed: list[str]


class _Fetched(BaseModel):
    size: int = Field(0, ge=0)
    problem: str | None = Field(None, max_length=200)


class _Begun(BaseModel):
    path: str = Field(max_length=8000)


class _Noted(BaseModel):
    notes: _Notes


class Sandbox:
    def __init__(self, started: Started, blueprint: Blueprint) -> None:
        self.started, self.blueprint = started, blueprint
        self.path = ""  # its own PATH
        self.remarks: list[str] = []  # added to the next command's output
        self.stream = Stream(started.reader, started.writer)
        self.connections = Connections(self.stream)

    async def run(
        self, command: str, cwd: str, env: dict[str, str], timeout: float, spill: str = ""
    ) -> Ran:
        arguments = {"command": command, "cwd": cwd, "env": env, "keep": KEPT_OUTPUT_BYTES}
        async with self._request(
            "run", timeout + GRACE_SECONDS, timeout=timeout, spill=spill, **arguments
        ) as it:
            ran = await it.receive(Ran)
        said, self.remarks = [*self.remarks, *ran.notes], []
        ran.output = storable(ran.output + "".join(f"\n[{note}]" for note in said))
        return ran

    async def notes(self) -> list[str]:
        """What the limits have done since the last command, as to a spawned program."""
        async with self._request("notes", GRACE_SECONDS) as channel:
            return [storable(note) for note in (await channel.receive(_Noted)).notes]

    async def limit(self, limits: Limits, folders: list[str]) -> None:
        amounts = {"memory": limits.memory, "disk": limits.disk, "output": limits.output}
        amounts |= {"processes": limits.processes, "hard": limits.hard_processes}
        async with self._request("limit", START_SECONDS, folders=folders, **amounts) as channel:
            self.path = storable((await channel.receive(_Begun)).path)

    async def read(self, path: str, most: int) -> bytes:
        async with self._request("fetch", paths=[path], most=most, follow=True) as channel:
            return await channel.read_all(await _size(channel, most))

    async def write(self, path: str, content: bytes) -> None:
        async with self._request("write", path=path, size=len(content)) as channel:
            await channel.write(content)
            await channel.receive(Done)

    async def place(self, bodies: AsyncIterable[bytes], **layout: object) -> None:
        async with self._request("place", TRANSFER_SECONDS, **layout) as channel:
            waiting = b""  # small files share frames
            async for chunk in bodies:
                waiting += chunk
                if len(waiting) >= frames.MAX_FRAME:
                    await channel.write(waiting)
                    waiting = b""
            await channel.write(waiting)
            await channel.receive(Done)

    async def put(self, path: str, size: int, chunks: AsyncIterable[bytes], mode: int) -> None:
        await self.place(chunks, folders=[], sealed=[], removed=[], files=[[path, size, mode]])

    async def scan(self, folders: list[str], ignored: tuple[str, ...]) -> Scan:
        async with self._request("scan", folders=folders, ignored=ignored) as channel:
            return await channel.receive(Scan)

    async def fetch(
        self,
        paths: list[str],
        most: int,
        take: Callable[[str, int, AsyncIterator[bytes]], Awaitable[None]],
    ) -> dict[str, str]:
        """Hand each file's bytes to `take`. Returns why the others could not be read."""
        problems = {}
        async with self._request("fetch", paths=paths, most=most, follow=False) as channel:
            for path in paths:
                try:
                    size = await _size(channel, most)
                except GuestError as error:
                    problems[path] = str(error)
                else:
                    await take(path, size, channel.read(size))
        return problems

    @asynccontextmanager
    async def _request(
        self, verb: str, seconds: float = TRANSFER_SECONDS, /, **arguments: object
    ) -> AsyncIterator[Channel]:
        try:
            async with asyncio.timeout(seconds):
                with self.stream.channel() as channel:
                    await channel.send({"do": verb, **arguments})
                    yield channel
        except TimeoutError:
            raise SandboxLost("it stopped answering") from None


async def _size(channel: Channel, most: int) -> int:
    fetched = await channel.receive(_Fetched)
    if fetched.problem is not None:
        raise GuestError(one_line(storable(fetched.problem)))
    if fetched.size > most:
        raise SandboxLost("it sent more than was asked for")
    return fetched.size


class Sandboxes:
    def __init__(self, backend: Backend, defaults: Limits = DEFAULT_LIMITS) -> None:
        self.backend, self._defaults = backend, defaults
        self.machines = Machines()
        self._live: set[Sandbox] = set()
        self._ending: set[asyncio.Future[str]] = set()

    @property
    def count(self) -> int:
        return len(self._live)

    async def start(self, blueprint: Blueprint | None = None) -> Sandbox:
        blueprint = blueprint or Blueprint()
        blueprint = replace(blueprint, limits=blueprint.limits.otherwise(self._defaults))
        backend = self.machines if blueprint.remote else self.backend
        try:
            sandbox = Sandbox(await backend.start(blueprint), blueprint)
        except OSError as error:
            raise SandboxLost(f"it could not be started: {error.strerror}") from None
        self._live.add(sandbox)
        try:
            await self._load(sandbox, blueprint)
        except (SandboxLost, GuestError, TimeoutError) as error:
            complaint = await asyncio.shield(self.end(sandbox))
            raise SandboxLost(one_line(complaint or str(error) or "it did not start")) from None
        except BaseException:
            self.end(sandbox)
            raise
        return sandbox

    @asynccontextmanager
    async def temporary(self, blueprint: Blueprint | None = None) -> AsyncIterator[Sandbox]:
        """For one block. Like any new sandbox, it has no files and no way out."""
        sandbox = await self.start(blueprint)
        try:
            yield sandbox
        finally:
            self.end(sandbox)

    async def _load(self, sandbox: Sandbox, blueprint: Blueprint) -> None:
        async with asyncio.timeout(START_SECONDS):
            await sandbox.stream.greet(loading.guest_program())
        async with asyncio.timeout(TRANSFER_SECONDS):
            for layer in blueprint.layers:
                if layer not in sandbox.started.mounted:
                    await loading.copy_layer(sandbox.connections, layer)
        # Layers are not the agent's doing, so the count begins after them.
        written = [layer.target for layer in blueprint.layers if layer.writable]
        await sandbox.limit(blueprint.limits, [*SCRATCH, *written])

    def end(self, sandbox: Sandbox) -> asyncio.Future[str]:
        """Does not wait, so that it is safe to call while being cancelled."""
        self._live.discard(sandbox)
        sandbox.connections.close()
        sandbox.stream.close()
        ending = asyncio.ensure_future(sandbox.started.destroy())
        self._ending.add(ending)
        ending.add_done_callback(self._ending.discard)
        return ending

    def renew(self) -> None:
        """A guest that misses this for long ends its own sandbox."""
        for sandbox in self._live:
            sandbox.stream.send_frame(frames.RENEW, 0)

    async def prove(self) -> None:
        try:
            self.end(await self.start())
        except SandboxLost as lost:
            raise CannotStart(self.backend.advice(str(lost))) from None

    async def close(self) -> None:
        for sandbox in list(self._live):
            self.end(sandbox)
        await asyncio.gather(*self._ending)
        await self.backend.close()
