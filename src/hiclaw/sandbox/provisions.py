"""Meeting a package's needs: installed once in a fresh sandbox, and unpacked in the later ones.

The installers run inside, under the task's egress rules. The server keeps what they made as an
archive that it never opens, for that agent alone, and never takes it from one machine to another.
"""

import asyncio
import hashlib
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from hiclaw.domain import needs
from hiclaw.sandbox.sandboxes import Sandbox

INSTALL_SECONDS = 900
MAX_ARCHIVE_BYTES = 4 << 30
_ARCHIVE = "/tmp/needs.tar"
_PACK = f"mkdir -p .local; tar -cf {_ARCHIVE} .local $(ls -d node_modules 2>/dev/null)"
# What the toolchain is, since a wheel or a binary that suits one may not suit the next.
_TOOLCHAIN = "uname -m; cat /etc/os-release; python3 -V; node -v"


async def meet(sandbox: Sandbox, env: dict[str, str], data: Path) -> None:
    """Before anything else runs there. A failure is told with the next command's output."""
    blueprint = sandbox.blueprint
    if not (commands := needs.commands(blueprint.needs)):
        return
    toolchain = (await sandbox.run(_TOOLCHAIN, "/", {}, 60)).output
    place = _place(data, blueprint.agent, blueprint.remote)
    kept = place / f"{_digest(blueprint.needs, blueprint.image, blueprint.machine, toolchain)}.tar"
    if await _restore(sandbox, kept):
        return
    failures = []
    for tool, command in commands.items():
        ran = await sandbox.run(command, "/tmp", env, INSTALL_SECONDS)
        if ran.status:
            names = " ".join(getattr(blueprint.needs, tool))
            failures.append(f"{tool} could not install {names}:\n{ran.output.strip()[-600:]}")
    if not failures:
        await _keep(sandbox, kept)
    sandbox.remarks += failures


def forget(data: Path, agent: str) -> None:
    for remote in (False, True):
        shutil.rmtree(_place(data, agent, remote), ignore_errors=True)


def _place(data: Path, agent: str, remote: bool) -> Path:
    return data / "needs" / _digest(agent, remote)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


async def _restore(sandbox: Sandbox, kept: Path) -> bool:
    async def pieces() -> AsyncIterator[bytes]:
        while piece := await asyncio.to_thread(archive.read, 1 << 20):
            yield piece

    try:
        archive = kept.open("rb")
    except FileNotFoundError:
        return False
    with archive:
        await sandbox.put(_ARCHIVE, os.fstat(archive.fileno()).st_size, pieces(), 0o600)
    unpack = f"tar --no-same-owner -xf {_ARCHIVE} && rm {_ARCHIVE}"
    return not (await sandbox.run(unpack, "/root", {}, INSTALL_SECONDS)).status


async def _keep(sandbox: Sandbox, kept: Path) -> None:
    async def take(_: str, size: int, pieces: AsyncIterator[bytes]) -> None:
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
            with (partial := Path(folder, "partial")).open("wb") as file:
                async for piece in pieces:
                    file.write(piece)
            if size < MAX_ARCHIVE_BYTES:
                for outdated in kept.parent.glob("*.tar"):
                    outdated.unlink(missing_ok=True)
                partial.replace(kept)

    if not (await sandbox.run(_PACK, "/root", {}, INSTALL_SECONDS)).status:
        await sandbox.fetch([_ARCHIVE], MAX_ARCHIVE_BYTES, take)
    await sandbox.run(f"rm -f {_ARCHIVE}", "/", {}, 60)
