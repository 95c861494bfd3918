"""What keeps a busy server's requests cheap must delay no reply and keep no garbage."""

import asyncio
import gc

from hiclaw.api.connections import ReplyWriter
from hiclaw.control import process


class Wire:
    def __init__(self):
        self.sent, self.closed = [], False

    def write(self, data):
        self.sent.append(data)

    def close(self):
        self.closed = True

    def is_closing(self):
        return self.closed


def begun_reply():
    wire = Wire()
    writer = ReplyWriter(wire, asyncio.get_running_loop())
    writer.write(b"head ")
    return wire, writer


async def test_a_head_goes_with_the_body_that_follows_it():
    wire, writer = begun_reply()
    writer.write(b"first")
    writer.write(b"second")
    assert wire.sent == [b"head first", b"second"]
    await asyncio.sleep(0)
    assert len(wire.sent) == 2


async def test_a_head_does_not_wait_for_a_slow_body():
    wire, writer = begun_reply()
    await asyncio.sleep(0)
    assert wire.sent == [b"head "]
    writer.write(b"late")
    assert wire.sent == [b"head ", b"late"]


async def test_a_head_is_sent_before_a_close_and_never_after_one():
    wire, writer = begun_reply()
    writer.close()
    lost, _ = begun_reply()
    lost.close()
    await asyncio.sleep(0)
    assert (wire.sent, wire.closed, lost.sent) == ([b"head "], True, [])


async def test_the_collector_rests_after_a_run_and_is_then_as_eager_as_before(monkeypatch):
    monkeypatch.setattr(process, "COLLECTOR_REST_SECONDS", 0)
    usual = gc.get_threshold()
    with process.pacing_the_collector():
        gc.collect(0)
        assert gc.get_threshold()[0] == process.COLLECTOR_REST_OBJECTS
        async with asyncio.timeout(30):
            while gc.get_threshold() != usual:
                await asyncio.sleep(0)
    gc.collect(0)
    assert gc.get_threshold() == usual
