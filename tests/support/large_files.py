"""The largest file there may be, on every path that it can take, with the server's memory."""

import hashlib
import random
import threading
from contextlib import contextmanager

import psutil

from hiclaw.demo.scripted_model import call
from hiclaw.domain.keys import MAX_FILE_BYTES
from tests.support.server import in_turn

KEY = "shared/knowledge/large.bin"


def round_trip(server):
    """For each leg, how far the server's resident memory rose above its start, in MiB."""
    api, rises, process = server.api, {}, psutil.Process(server.process.pid)
    server.hire("warm", in_turn(call("bash", command="echo >a"), call("submit", summary="Done.")))
    api.wait_task(api.new_task("warm"), "done")
    before = process.memory_info().rss

    @contextmanager
    def leg(name):
        ended, peak = threading.Event(), [before]

        def watch():
            while not ended.wait(0.01):
                peak[0] = max(peak[0], process.memory_info().rss)

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            ended.set()
        rises[name] = (peak[0] - before) / 2**20

    def fetched(path):
        with api.http.stream("GET", path) as response:
            return _hash(response.iter_bytes())

    with leg("upload"):
        api.put(f"/files/{KEY}", content=_blocks(), timeout=300)
    with leg("download"):
        assert fetched(f"/files/{KEY}") == _hash(_blocks())
    with leg("through a sandbox"):
        command = f"(printf x; tail -c +2 /root/hiclaw-fs/{KEY}) >copy.bin"
        server.hire("mover", in_turn(call("bash", command=command), call("submit", summary="Ok.")))
        task = api.wait_task(api.new_task("mover"), "done", "failed", "blocked", timeout=400)
        assert fetched(f"/tasks/{task['id']}/files/copy.bin") == _hash(_blocks(b"x"))
    return rises


def _blocks(first=b"\0"):
    filler = random.Random(1).randbytes((1 << 20) - 8)
    for number in range(MAX_FILE_BYTES >> 20):
        yield (b"\0" if number else first) + number.to_bytes(7) + filler


def _hash(chunks):
    hasher = hashlib.sha256()
    for chunk in chunks:
        hasher.update(chunk)
    return hasher.hexdigest()
