"""Connections and programs over a real sandbox's stream."""

import asyncio
import hashlib
import random

import pytest

from hiclaw.sandbox.bubblewrap import Bubblewrap
from hiclaw.sandbox.sandboxes import Sandboxes
from hiclaw.sandbox.stream import GuestError

BODY = random.Random(1).randbytes(5_000_000)


@pytest.fixture
async def sandbox(tmp_path):
    sandboxes = Sandboxes(Bubblewrap(tmp_path))
    yield await sandboxes.start()
    await sandboxes.close()


async def test_programs_inside_reach_a_served_port_in_parallel(sandbox):
    async def answer(connection):
        reader, writer = await asyncio.open_connection(sock=connection)
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.0 200 OK\r\n\r\n" + BODY)
        writer.close()
        await writer.wait_closed()

    await sandbox.connections.serve(7000, answer)
    fetch = "for n in 1 2 3 4; do curl -s 127.0.0.1:7000 | sha256sum & done; wait"
    ran = await sandbox.run(fetch, "/tmp", {}, 60)
    assert ran.output.split() == [hashlib.sha256(BODY).hexdigest(), "-"] * 4


async def test_the_server_reaches_a_port_inside(sandbox):
    with pytest.raises(GuestError, match="nothing listens"):
        await sandbox.connections.connect(7001)
    await sandbox.write("/tmp/body", BODY)
    start = "python -m http.server 7001 & until curl -sI 127.0.0.1:7001; do sleep .05; done"
    await sandbox.run(start, "/tmp", {}, 60)
    reader, writer = await asyncio.open_connection(sock=await sandbox.connections.connect(7001))
    writer.write(b"GET /body HTTP/1.0\r\n\r\n")
    assert (await reader.read()).endswith(BODY)
    writer.close()


async def test_a_spawned_program_ends_with_its_connection_and_a_stalled_one_holds_up_nothing(
    sandbox,
):
    program = await sandbox.connections.spawn("read word; echo $word; yes", "/tmp", {}, "/tmp/log")
    reader, writer = await asyncio.open_connection(sock=program)
    writer.write(b"hello\n")
    assert await reader.readline() == b"hello\n"
    running = "grep -qsx yes /proc/*/comm"
    assert (await sandbox.run(f"until {running}; do :; done", "/tmp", {}, 30)).status == 0
    writer.close()
    assert (await sandbox.run(f"while {running}; do :; done", "/tmp", {}, 30)).status == 0
