"""Reading one commit of a git repository. Nothing is checked out, so nothing in it can run."""

import asyncio
import os
import re
import shutil
import signal
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from hiclaw.domain import text
from hiclaw.domain.errors import Invalid, TooLarge
from hiclaw.registries.web import Login, Unavailable

TIMEOUT_SECONDS = 90
MAX_PACK_BYTES = 100 << 20
MAX_OUTPUT_BYTES = 16 << 20
_REF = re.compile(r"\w[\w./+@-]{0,199}", re.ASCII)
_FILE_MODES = ("100644", "100755")  # and so no link and no submodule
_INHERITED = {"PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO"}
_CONFIG = {
    "core.hooksPath": os.devnull,
    "fetch.unpackLimit": "1",  # one pack file, which the limit on a file's size bounds
    "gc.auto": "0",
    "maintenance.auto": "false",
    "http.followRedirects": "false",
}


@dataclass(frozen=True, slots=True)
class Blob:
    id: str
    size: int
    executable: bool


class Repository:
    def __init__(self, folder: str, login: Login | None) -> None:
        self._folder = folder
        self._environment = _environment(folder, login)
        self.commit = ""
        self.files: dict[str, Blob] = {}

    async def fetch(self, url: str, ref: str) -> None:
        await self._git("init", "--quiet", "--bare", "--template=")
        options = ("--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules")
        await self._git("fetch", *options, "--", url, ref)
        self.commit = (await self._git("rev-parse", "FETCH_HEAD^{commit}")).decode().strip()
        tree = await self._git("ls-tree", "-r", "-l", "-z", self.commit)
        for entry in filter(None, tree.decode(errors="replace").split("\0")):
            facts, _, path = entry.partition("\t")
            mode, _, blob, size = facts.split()
            if mode in _FILE_MODES and size.isdecimal():
                self.files[path] = Blob(blob, int(size), mode == "100755")

    async def read(self, paths: list[str]) -> list[bytes]:
        blobs = [self.files[path] for path in paths]
        wanted = "".join(f"{blob.id}\n" for blob in blobs).encode()
        output = await self._git("cat-file", "--batch", given=wanted)
        contents, end = [], -1
        for blob in blobs:
            start = output.index(b"\n", end + 1) + 1
            end = start + blob.size
            contents.append(output[start:end])
        return contents

    async def _git(self, *arguments: str, given: bytes = b"") -> bytes:
        # Git talks through files, so the one limit on a file's size bounds everything.
        most = MAX_PACK_BYTES if arguments[0] == "fetch" else MAX_OUTPUT_BYTES
        source, out, errors = (Path(self._folder, name) for name in ("in", "out", "errors"))
        source.write_bytes(given)
        script = f'ulimit -c 0; ulimit -f {most // 512} && exec git "$@" <in >out 2>errors'
        process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", script, "git", *arguments),
            cwd=self._folder,
            env=self._environment,
            start_new_session=True,
        )
        try:
            status = await process.wait()
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
        if status == 0:
            return out.read_bytes()
        written = (path for path in Path(self._folder).rglob("*") if path.is_file())
        if any(path.stat().st_size >= most for path in written):
            raise TooLarge(f"The repository is too large: over {most >> 20} MiB to {arguments[0]}.")
        with errors.open(errors="replace") as log:
            why = text.one_line(log.read(2000), 300)
        if "could not read Username" in why or "Authentication failed" in why:
            raise Invalid("The repository does not exist, or needs a login that it accepts.")
        if "couldn't find remote ref" in why or "not our ref" in why:
            raise Invalid(f"The repository has no such branch, tag or commit ({why}).")
        raise Unavailable(f"git could not {arguments[0]}: {why}")


@asynccontextmanager
async def fetched(
    url: str, ref: str, login: Login | None, scratch: Path
) -> AsyncIterator[Repository]:
    """`ref` is a branch, a tag or a full commit id; by default the repository's HEAD."""
    if ref and not _REF.fullmatch(ref):
        raise Invalid(f"The version {ref[:80]!r} is not a branch, a tag or a commit.")
    if not shutil.which("git"):
        raise Invalid("Installing from a repository needs git on the server. Install git.")
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        repository = Repository(folder, login)
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                await repository.fetch(url, ref or "HEAD")
                yield repository
        except TimeoutError:
            raise Unavailable(f"{url} was not fetched within {TIMEOUT_SECONDS} s.") from None


def _environment(folder: str, login: Login | None) -> dict[str, str]:
    config = dict(_CONFIG)
    if login:  # in the environment, since anyone on the host can read a command line
        config["http.extraHeader"] = f"Authorization: {login.basic}"
    environment = {
        name: value
        for name, value in os.environ.items()
        if name in _INHERITED or name.lower().endswith("_proxy")
    }
    for number, (key, value) in enumerate(config.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return environment | {
        "HOME": folder,
        "GIT_DIR": f"{folder}/repository",
        "GIT_CONFIG_COUNT": str(len(config)),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ALLOW_PROTOCOL": "https:http",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ALLOC_LIMIT": "256m",
    }
