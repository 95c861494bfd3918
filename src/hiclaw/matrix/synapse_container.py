"""Synapse in a container, for macOS, where it has no wheels. It takes the usual launcher's place.

The container has no network. Its port, and its calls to the server, ride a guest's stream, so
nothing depends on how an engine's virtual machine reaches its host. It ends with this process,
which ends when its standard input does.
"""

import asyncio
import json
import signal
import socket
import sys
from contextlib import AsyncExitStack, closing, suppress
from importlib.metadata import requires
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from hiclaw.domain.blueprints import Blueprint, Limits
from hiclaw.domain.errors import CannotStart
from hiclaw.domain.records import Json
from hiclaw.sandbox.connections import splice
from hiclaw.sandbox.containers import Containers
from hiclaw.sandbox.engine import FAULTS, Engine
from hiclaw.sandbox.frames import MAX_FRAME
from hiclaw.sandbox.sandboxes import Sandbox, Sandboxes
from hiclaw.sandbox.stream import GuestError, SandboxLost

_FOLDER, _CALLBACK_PORT = "/data", 18080
_LIMITS = Limits(memory=8 << 30, disk=1 << 50)
_RENEW_SECONDS = 20


def recipe() -> str:
    (wanted,) = {r.split(";")[0] for r in requires("hiclaw") or () if "matrix-synapse" in r}
    return (
        "FROM docker.io/library/debian:bookworm-slim\n"
        "RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends "
        "ca-certificates python3-venv && python3 -m venv /opt/synapse\n"
        f"RUN /opt/synapse/bin/pip install -q --no-cache-dir '{wanted.strip()}'\n"
    )


class _WithItsFolder(Containers):
    def config(self, *arguments: Any, **named: Any) -> Json:
        config = super().config(*arguments, **named)
        bind = {"Type": "bind", "Source": str(self.data_dir), "Target": _FOLDER}
        # The folder is for its owner alone, whom the container may know by another number.
        config["HostConfig"] |= {"Mounts": [bind], "CapAdd": ["DAC_OVERRIDE"]}
        return config


async def _run(folder: Path, engine_address: str) -> None:
    async with AsyncExitStack() as stack:
        engine = await Engine.find(engine_address)
        stack.push_async_callback(engine.docker.close)
        backend = _WithItsFolder(engine, folder, await engine.built("synapse", recipe()))
        await backend.remove_leftovers()
        sandboxes = Sandboxes(backend)
        stack.push_async_callback(sandboxes.close)
        sandbox = await sandboxes.start(Blueprint(limits=_LIMITS))
        port = await _configure(sandbox, folder)

        async def visit(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with closing(writer), suppress(GuestError, SandboxLost):
                inside = await sandbox.connections.connect(port)
                await splice((reader, writer), await asyncio.open_connection(sock=inside))

        stack.callback((await asyncio.start_server(visit, "127.0.0.1", port)).close)
        start = "/opt/synapse/bin/python -m synapse.app.homeserver -c /root/homeserver.yaml"
        link = await sandbox.connections.spawn(
            f"umask 077; exec {start} 2>&1", _FOLDER, {"PYTHONPATH": "/root"}, "/dev/null"
        )
        output, writer = await asyncio.open_connection(sock=link)
        stack.callback(writer.close)
        while not output.at_eof():
            with suppress(TimeoutError):
                said = await asyncio.wait_for(output.read(MAX_FRAME), _RENEW_SECONDS)
                print(said.decode(errors="replace"), end="", flush=True)
            sandboxes.renew()


async def _configure(sandbox: Sandbox, folder: Path) -> int:
    """Gives it our settings and module, with a way back to the server. Returns its port."""
    config, service = (
        json.loads((folder / f"{name}.yaml").read_text()) for name in ("homeserver", "service")
    )
    server, inside = urlsplit(service["url"]), f"http://127.0.0.1:{_CALLBACK_PORT}"

    async def call_back(link: socket.socket) -> None:
        caller = await asyncio.open_connection(sock=link)
        with closing(caller[1]), suppress(OSError):
            await splice(caller, await asyncio.open_connection(server.hostname, server.port))

    await sandbox.connections.serve(_CALLBACK_PORT, call_back)
    config["modules"] = json.loads(json.dumps(config["modules"]).replace(service["url"], inside))
    config["app_service_config_files"] = ["/root/service.yaml"]
    for name, content in (("homeserver", config), ("service", service | {"url": inside})):
        await sandbox.write(f"/root/{name}.yaml", json.dumps(content).encode())
    plugin = files("hiclaw.matrix").joinpath("synapse_plugin.py").read_bytes()
    await sandbox.write("/root/hiclaw/matrix/synapse_plugin.py", plugin)
    return int(config["listeners"][0]["port"])


async def _main(folder: str, engine_address: str) -> None:
    loop, running = (
        asyncio.get_running_loop(),
        asyncio.create_task(_run(Path(folder), engine_address)),
    )

    def stop() -> None:
        loop.remove_reader(0)
        running.cancel()

    loop.add_reader(0, stop)
    loop.add_signal_handler(signal.SIGTERM, stop)
    try:
        await running
    except (CannotStart, SandboxLost, GuestError, *FAULTS) as problem:
        sys.exit(f"The homeserver's container failed: {problem}")
    except asyncio.CancelledError:
        pass


if __name__ == "__main__":
    asyncio.run(_main(*sys.argv[1:]))
