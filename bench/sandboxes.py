"""A sandbox's own cost, on each backend that works on this machine."""

import statistics
import tempfile
import time
from pathlib import Path

import uvloop

from bench.tools import Row
from hiclaw.domain.blueprints import Blueprint, Layer
from hiclaw.domain.errors import CannotStart
from hiclaw.sandbox.choice import BACKENDS, open_sandboxes
from hiclaw.settings import load

LAYER_FILES = (200, 20_000)


async def median_milliseconds(action, times):
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        await action()
        taken.append(1000 * (time.perf_counter() - began))
    return statistics.median(taken)


async def start_milliseconds(sandboxes, blueprint, times):
    started = []

    async def start():
        started.append(await sandboxes.start(blueprint))

    taken = await median_milliseconds(start, times)
    for sandbox in started:
        await sandboxes.end(sandbox)
    return taken


def layer(folder, files):
    for number in range(files):
        (path := folder / f"{number // 100}/{number}").parent.mkdir(0o777, True, True)
        path.write_bytes(bytes(2000))
    return Blueprint(layers=(Layer(str(folder), "/root/tree", writable=True),))


async def figures(sandboxes, folder):
    yield "start", await start_milliseconds(sandboxes, Blueprint(), 9), "ms"
    sandbox = await sandboxes.start()
    yield "a command", await median_milliseconds(lambda: sandbox.run("true", "/", {}, 60), 30), "ms"
    memory = await sandbox.run("sleep 0.3; grep VmRSS /proc/$PPID/status", "/", {}, 60)
    yield "the guest's resident memory", int(memory.output.split()[1]) / 1024, "MiB"
    for files in LAYER_FILES:
        taken = await start_milliseconds(sandboxes, layer(folder / f"tree-{files}", files), 3)
        yield f"start with a writable layer of {files:,} files", taken, "ms"


async def measure(name, folder):
    settings = load(data_dir=folder, sandbox=name)
    try:
        if name == "containers" and not settings.sandbox_engine:
            raise CannotStart("It may build an image, so name the engine in HICLAW_SANDBOX_ENGINE.")
        sandboxes = await open_sandboxes(settings)
    except CannotStart as problem:
        return [f"| Sandbox, {name}: not timed. {problem} | | | | | |"]
    try:
        found = figures(sandboxes, folder)
        return [Row(f"Sandbox, {name}: {what}", *figure) async for what, *figure in found]
    finally:
        await sandboxes.close()


def each_backend():
    """HICLAW_SANDBOX_ENGINE and HICLAW_SANDBOX_IMAGE apply, as they do for the server."""
    names = {opener: name for name, opener in reversed(BACKENDS.items())}  # without synonyms
    for name in sorted(names.values()):
        with tempfile.TemporaryDirectory() as folder:
            yield from uvloop.run(measure(name, Path(folder)))
