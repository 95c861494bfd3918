"""Running git in a bare repository of ours.

Its configuration is all given here. With no hook, filter, driver or submodule configured, nothing
in a commit can make git run a program.
"""

import asyncio
import os
import re
import signal
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from hiclaw.domain import text
from hiclaw.domain.errors import Refusal, TooLarge
from hiclaw.files import space

OLDEST_GIT = "2.38"  # for `merge-tree --write-tree`
TIMEOUT_SECONDS = 600
MAX_OUTPUT_BYTES = 64 << 20
_INHERITED = ("PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO")
_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "core.bigFileThreshold": "32m",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "fetch.unpackLimit": "1",
    "http.followRedirects": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
    "user.name": "HiClaw",
    "user.email": "hiclaw@hiclaw.invalid",
}
Input = bytes | IO[bytes]


class GitFailed(Refusal):
    status = 422

    def __init__(self, message: str, code: int = -1) -> None:
        super().__init__(message)
        self.code = code


class Git:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = dict(_CONFIG)
        self.env = {
            name: value
            for name, value in os.environ.items()
            if name in _INHERITED or name.lower().endswith("_proxy")
        } | {
            "HOME": os.devnull,
            "LC_ALL": "C",
            "GIT_DIR": str(folder),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_ALLOW_PROTOCOL": "file:http:https:ssh",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_ALLOC_LIMIT": "1g",
        }

    def create(self, refs: Mapping[str, str], branch: str) -> None:
        """What `git init --bare` makes, without a process."""
        for name in ("objects/pack", "objects/info", "refs"):
            (self.folder / name).mkdir(parents=True)
        (self.folder / "HEAD").write_text(f"ref: refs/heads/{branch or 'main'}\n")
        (self.folder / "packed-refs").write_text("".join(f"{refs[r]} {r}\n" for r in sorted(refs)))

    async def stream(
        self, *arguments: str, given: Input = b"", env: Mapping[str, str] | None = None
    ) -> AsyncGenerator[bytes]:
        # In the environment, since anyone on the host can read a command line.
        settings = {"GIT_CONFIG_COUNT": str(len(self.config))}
        for number, (key, value) in enumerate(self.config.items()):
            settings |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        with TemporaryFile(dir=self.folder) as typed, TemporaryFile(dir=self.folder) as errors:
            if isinstance(given, bytes):
                typed.write(given)
                typed.seek(0)
            try:
                process = await asyncio.create_subprocess_exec(
                    "git",
                    *arguments,
                    stdin=typed if isinstance(given, bytes) else given,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=errors,
                    cwd=self.folder,
                    env={**self.env, **settings, **(env or {})},
                    start_new_session=True,
                )
            except FileNotFoundError:
                raise GitFailed("Repositories need git on the server. Install it.") from None
            assert process.stdout
            timer = asyncio.get_running_loop().call_later(TIMEOUT_SECONDS, _kill, process)
            try:
                while chunk := await process.stdout.read(256 << 10):
                    yield chunk
                await process.wait()
            finally:
                timer.cancel()
                _kill(process)
                await process.communicate()
            if code := process.returncode:
                space.require_room(self.folder)
                errors.seek(0)
                why = text.one_line(errors.read(4000).decode(errors="replace"), 600)
                why = f"It took over {TIMEOUT_SECONDS} seconds." if code == -9 else why
                raise GitFailed(text.storable(f"git {arguments[0]} failed: {why}"), code)

    async def output(
        self,
        *arguments: str,
        given: Input = b"",
        env: Mapping[str, str] | None = None,
        tolerated: tuple[int, ...] = (),
        first: int | None = None,
    ) -> tuple[int, bytes]:
        """The exit status, and all that it wrote or else a little over the `first` bytes."""
        written = bytearray()
        try:
            async with aclosing(self.stream(*arguments, given=given, env=env)) as chunks:
                async for chunk in chunks:
                    written += chunk
                    if first is not None and len(written) > first:
                        break
                    if len(written) > MAX_OUTPUT_BYTES:
                        raise TooLarge(f"git {arguments[0]} has over 64 MiB to say about this.")
        except GitFailed as failure:
            if failure.code not in tolerated:
                raise
            return failure.code, bytes(written)
        return 0, bytes(written)

    async def run(
        self, *arguments: str, given: Input = b"", env: Mapping[str, str] | None = None
    ) -> str:
        _, written = await self.output(*arguments, given=given, env=env)
        return written.decode(errors="replace").strip()


def is_too_old(version: str) -> bool:
    """`version` is what `git version` prints."""
    found, oldest = (list(map(int, re.findall(r"\d+", each)[:2])) for each in (version, OLDEST_GIT))
    return found < oldest


def revisions(wanted: list[str], known: list[str]) -> bytes:
    """The input of `pack-objects --revs`."""
    lines = [*filter(None, wanted), *(f"^{commit}" for commit in known if commit)]
    return "".join(f"{line}\n" for line in lines).encode()


def _kill(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
