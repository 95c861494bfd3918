"""The proxy's limits, with its clocks turned down and one host on loopback."""

import asyncio
import socket

import pytest

from hiclaw.domain.access import acting_alone
from hiclaw.domain.egress import RuleRequest
from hiclaw.gateway.egress import proxy, relaying
from hiclaw.gateway.gateway import Caller
from hiclaw.ledger.database import Ledger
from hiclaw.operations.network import egress
from hiclaw.operations.upkeep import system
from hiclaw.settings import Settings


@pytest.fixture
async def connect(tmp_path, monkeypatch):
    """Opens a connection to the proxy. The host at `.authority` echoes what it gets."""

    async def echo(reader, writer):
        while piece := await reader.read(1024):
            writer.write(piece)
        writer.close()

    monkeypatch.setenv("PATH", "")
    ledger = Ledger(Settings(data_dir=tmp_path))
    admin = acting_alone(await ledger.write(system.start))
    under_test, handlers = proxy.EgressProxy(ledger, lambda: ""), []
    await under_test.run()

    async def connect(sent):
        ours, theirs = socket.socketpair()
        handlers.append(asyncio.create_task(under_test.handle(theirs, Caller(admin))))
        reader, writer = await asyncio.open_connection(sock=ours)
        writer.write(sent)
        return reader, writer

    async with await asyncio.start_server(echo, "127.0.0.1", 0) as host:
        authority = f"127.0.0.1:{host.sockets[0].getsockname()[1]}"
        connect.tunnel = f"CONNECT {authority} HTTP/1.1\r\nHost: x\r\n\r\n".encode()
        await ledger.write(egress.allow, admin, RuleRequest(host=authority, private=True))
        yield connect
        await asyncio.gather(*handlers)
    await ledger.close()


async def test_a_tunnel_carries_early_bytes_and_ends_when_idle(connect, monkeypatch):
    monkeypatch.setattr(relaying, "IDLE_SECONDS", 2)
    monkeypatch.setattr(relaying, "HEAD_SECONDS", 2)
    (tunnel, one), (stalled, other) = await connect(connect.tunnel + b"hi"), await connect(b"GET ")
    assert (await tunnel.read()).endswith(b"established\r\n\r\nhi")
    assert await stalled.read() == b""
    one.close()
    other.close()


async def test_a_connection_too_many_is_refused_and_a_closed_one_makes_room(connect, monkeypatch):
    monkeypatch.setattr(proxy, "MAX_CONNECTIONS", 1)
    first, first_writer = await connect(connect.tunnel)
    assert b" 200 " in await first.readline()
    second, second_writer = await connect(connect.tunnel)
    assert (await second.read()).startswith(b"HTTP/1.1 429 ")
    second_writer.close()
    first_writer.write_eof()
    await first.read()
    third, third_writer = await connect(connect.tunnel)
    assert b" 200 " in await third.readline()
    first_writer.close()
    third_writer.close()
