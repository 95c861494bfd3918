"""The package cache, between a plain HTTP client and an index on loopback that speaks TLS."""

import asyncio
import socket
import ssl
from types import SimpleNamespace

import httpx2
import pytest
from aiohttp import web

from hiclaw.domain.access import acting_alone
from hiclaw.domain.egress import RuleName, RuleRequest, Target
from hiclaw.gateway.egress import dialling, host_tools, proxy
from hiclaw.gateway.egress.mirrors import Mirror
from hiclaw.gateway.egress.stand_in import stand_in_for
from hiclaw.gateway.gateway import Caller
from hiclaw.ledger.database import Ledger
from hiclaw.operations.network import egress
from hiclaw.operations.upkeep import system
from hiclaw.settings import Settings
from tests.support.server import free_port

HOST, MOST_BYTES = "index.example.test", 100_000


@pytest.fixture
async def index(tmp_path, monkeypatch):
    state = SimpleNamespace(sent=[], peers=set(), edition="1", size=10)

    async def serve(request):
        state.peers.add(request.transport)
        headers = dict(request.query) | ({"ETag": state.edition} if "etag" in request.path else {})
        if request.headers.get("If-None-Match") == state.edition:
            return web.Response(status=304)
        state.sent.append(request.path)
        echoed = request.headers.get("X-Echo", "") + await request.text()
        body = (echoed or state.edition * state.size).encode()
        if "cut" in request.path:
            request.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhalf")
            request.transport.close()
        return web.Response(body=body, headers=headers)

    port, own = free_port(), stand_in_for([Target(HOST, 443)])
    runner = web.ServerRunner(web.Server(serve))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, ssl_context=own.tls).start()
    (tmp_path / "ca.pem").write_text(own.authority)
    url = f"https://{HOST}:{port}"

    async def tool():
        return host_tools.Tool([Mirror.parse(url)], ca_file=str(tmp_path / "ca.pem"))

    monkeypatch.setattr(host_tools, "pip", tool)
    monkeypatch.setattr(host_tools, "npm", tool)
    monkeypatch.setattr(dialling, "resolve", lambda _: [Target("127.0.0.1", 0).address])
    monkeypatch.setenv("no_proxy", "*")
    ledger = Ledger(Settings(data_dir=tmp_path, package_cache_bytes=MOST_BYTES))
    admin = acting_alone(await ledger.write(system.start))
    await ledger.write(egress.allow, admin, RuleRequest(host=f"{HOST}:{port}", private=True))
    door, jobs = socket.create_server(("127.0.0.1", 0)), []
    door.setblocking(False)

    async def accept():
        while link := await asyncio.get_running_loop().sock_accept(door):
            jobs.append(asyncio.create_task(state.proxy.handle(link[0], Caller(admin))))

    async def restart():
        state.proxy = proxy.EgressProxy(ledger, lambda: "")
        await state.proxy.run()
        trust = ssl.create_default_context(cadata=(await state.proxy._network).stand_in.authority)
        via = f"http://127.0.0.1:{door.getsockname()[1]}"
        state.http = httpx2.AsyncClient(base_url=url, proxy=via, verify=trust, trust_env=False)

    async def get(path, **options):
        return (await state.http.request("GET", path, **options)).text

    await restart()
    jobs.append(asyncio.create_task(accept()))
    state.get, state.restart, state.folder = get, restart, tmp_path / "package-cache"
    state.hung_up = lambda: asyncio.wait_for(asyncio.wait(jobs[1:]), 30)
    state.revoke = lambda: ledger.write(egress.revoke, admin, RuleName(host=f"{HOST}:{port}"))
    yield state
    await state.http.aclose()
    for job in jobs:
        job.cancel()
    await asyncio.wait(jobs)
    door.close()
    await runner.cleanup()
    await ledger.close()


async def test_files_are_fetched_once_and_pages_each_time_on_one_connection(index, monkeypatch):
    for _ in range(2):
        assert await index.get("/simple/a/") == await index.get("/a.whl") == "1" * 10
    assert (index.sent, len(index.peers)) == (["/simple/a/", "/a.whl", "/simple/a/"], 1)
    await index.restart()
    assert await index.get("/a.whl") == "1" * 10 and len(index.sent) == 3
    monkeypatch.setattr(proxy, "APPROVAL_SECONDS", 0)
    await index.revoke()
    await index.hung_up()
    with pytest.raises(httpx2.TransportError):
        await index.get("/a.whl")


async def test_nothing_that_a_sandbox_sends_changes_what_another_gets(index):
    assert await index.get("/a.whl", content="mine") == "mine"
    assert await index.get("/a.whl", headers={"X-Echo": "mine", "Authorization": "a"}) == "mine"
    assert (await index.http.put("/a.whl", content="mine")).text == "mine"
    assert await index.get("/a.whl", headers={"X-Echo": "mine"}) == "1" * 10
    assert await index.get("/a.whl") == "1" * 10


async def test_the_index_says_how_long_a_file_holds(index):
    paths = ["/etag.whl", "/b.whl?Cache-Control=no-store", "/c.whl?Cache-Control=max-age%3D99"]
    for path in paths * 2:
        await index.get(path)
    assert index.sent == ["/etag.whl", "/b.whl", "/c.whl", "/b.whl"]
    index.edition = "2"
    assert [(await index.get(path))[0] for path in paths] == ["2", "2", "1"]
    with pytest.raises(httpx2.TransportError):
        await index.get("/cut.whl")
    assert index.proxy.cache.status()["files"] == 2


async def test_the_least_used_files_make_room(index):
    index.size = MOST_BYTES // 6
    for number in range(12):
        await index.get("/often.whl")
        await index.get(f"/{number}.whl")
    assert index.sent.count("/often.whl") == 1
    index.size = MOST_BYTES
    assert len(await index.get("/large.whl")) == MOST_BYTES
    on_disk = sum(path.stat().st_size for path in index.folder.rglob("*") if path.is_file())
    assert MOST_BYTES // 2 < on_disk == index.proxy.cache.status()["bytes"] <= MOST_BYTES
