"""Whose open requests are counted together."""

import asyncio

from hiclaw.api import admission
from hiclaw.gateway.gateway import Caller


async def test_sandboxes_share_a_placeholder_key_but_not_a_limit(books, monkeypatch):
    monkeypatch.setattr(admission, "MAX_OPEN_REQUESTS", 2)
    admitted, statuses, released = [], [], asyncio.Event()

    async def app(scope, receive, send):
        admitted.append(scope["state"]["caller"].actor.name)
        await released.wait()

    async def send(message):
        statuses.append(message.get("status"))

    def request(agent, key):
        scope = {"type": "http", "method": "POST", "path": "/v1/messages"}
        scope |= {"headers": [(b"x-api-key", key)], "state": {"caller": Caller(books.actor(agent))}}
        return guarded(scope, None, send)

    guarded = admission.in_front_of(app)
    for name in ("ada", "bob"):
        books.create("Worker", name)
    requests = [("ada", b"sandbox"), ("ada", b"sandbox"), ("bob", b"sandbox"), ("ada", b"other")]
    answers = asyncio.gather(*(request(*each) for each in requests))
    asyncio.get_running_loop().call_soon(released.set)
    await answers
    assert (admitted, statuses[0]) == (["ada", "ada", "bob"], 429)
