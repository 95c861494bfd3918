"""A job's hidden checks. They run here, where no agent is, and their commands in a sandbox."""

import asyncio
import io
import json
import socket
import tarfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
from aiohttp import web

from hiclaw.cli.evaluation.jobs import Check, Job, found
from hiclaw.cli.evaluation.outcome import Outcome
from hiclaw.cli.evaluation.stage import Stage
from hiclaw.cli.output import Json, one_line
from hiclaw.domain import shell
from hiclaw.sandbox import reading
from hiclaw.sandbox.choice import open_sandboxes
from hiclaw.sandbox.sandboxes import Sandbox, Sandboxes
from hiclaw.settings import Settings

CHECK_SECONDS, RENEW_SECONDS, APP_PORT = 120, 20, 18800
MAX_REASON_CHARS, MAX_PAGE_BYTES = 600, 16 << 20
_PLACES = {"RESULT": "/root/result", "JOB": "/root/job", "OUTCOME": "/root/outcome.json"}
_UNPACK = """mkdir -p "$RESULT" && tar -xf /tmp/all.tar -C /root && rm /tmp/all.tar
if [ -e /root/repo.bundle ]; then
  git clone -q --mirror /root/repo.bundle "$REPO/.git" && cd "$REPO" && git config core.bare false
  git checkout -qf "${BRANCH:-main}" --
fi"""
_NOT_FORWARDED = {"host", "connection", "content-length", "transfer-encoding", "authorization"}


class Judge:
    def __init__(self, sandboxes: Sandboxes, stage: Stage, job: Job, outcome: Outcome) -> None:
        self._sandboxes, self._stage, self._job, self._outcome = sandboxes, stage, job, outcome
        self._archive = b""

    async def verdict(self, check: Check) -> Json:
        if check.run:
            why = await self._run(check, check.run)
        elif check.file:
            why = await self._file(check, check.file)
        else:
            why = _mismatch(
                check, self._outcome.facts["text"][check.text], f"the {check.text} text"
            )
        return {"name": check.name, "passed": not why, "why": why}

    async def _file(self, check: Check, pattern: str) -> str:
        """One file that fits is enough, but none may hold what `lacks` forbids."""
        files = self._outcome.files
        paths = [p for p in files if fnmatchcase(p, pattern) or fnmatchcase(p, f"*/{pattern}")]
        if not paths:
            return f"no {pattern} was delivered, {self._delivered()}"
        if not (check.has or check.lacks):
            return ""
        texts = {}
        for path in paths:
            read = await self._read(path)
            if read.problem and check.lacks:  # what was not read may hold it
                return f"{path} could not be read: {read.problem}"
            texts[path] = read.text
        forbidden = (_forbidden(check, text, path) for path, text in texts.items())
        missing = [_missing(check, text, path) for path, text in texts.items()]
        return next(filter(None, forbidden), missing[0] if all(missing) else "")

    def _delivered(self) -> str:
        names = [*self._outcome.files, *(f"{p} (too large)" for p in self._outcome.left_out)]
        return f"only {', '.join(sorted(names)[:10])}" if names else "nor any other file"

    async def _read(self, path: str) -> reading.Extracted:
        content, kind = self._outcome.files[path], reading.kind_of(path)
        if kind in (None, "html"):
            text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
            return reading.Extracted(parts=[("", text)])
        async with self._sandboxes.temporary() as sandbox:
            return await reading.read(sandbox, kind or "", content)

    async def _run(self, check: Check, command: str) -> str:
        """Each in a fresh sandbox, since delivered code that one runs could spoil the next."""
        facts = self._outcome.facts
        env = _PLACES | {"PYTHONDONTWRITEBYTECODE": "1"}
        if self._outcome.bundle:
            env |= {"REPO": "/root/repo", "BRANCH": facts["branch"] or ""}
        self._archive = self._archive or self._packed()
        async with self._sandboxes.temporary() as sandbox:
            await sandbox.write("/tmp/all.tar", self._archive)
            ran = await sandbox.run(shell.strict(_UNPACK), "/", env, CHECK_SECONDS)
            if ran.status:
                return f"the result could not be unpacked: {_end_of(ran.output)}"
            if facts["services"]:
                await self._lead_to_app(sandbox, facts["services"][-1]["url"])
                env["APP_URL"] = f"http://127.0.0.1:{APP_PORT}"
            ran = await sandbox.run(shell.strict(command), env["RESULT"], env, CHECK_SECONDS)
        if ran.timed_out:
            return f"it took over {CHECK_SECONDS} seconds"
        if ran.status:
            return _end_of(ran.output) or f"exit status {ran.status}"
        return _mismatch(check, ran.output, "its output")

    def _packed(self) -> bytes:
        outcome, packed = self._outcome, io.BytesIO()
        entries = {f"result/{path}": content for path, content in outcome.files.items()}
        entries |= {f"job/{name}": path.read_bytes() for name, path in self._job.files("").items()}
        entries["outcome.json"] = json.dumps(outcome.facts).encode()
        entries |= {"repo.bundle": outcome.bundle} if outcome.bundle else {}
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for name, content in entries.items():
                entry = tarfile.TarInfo(name)
                entry.size, entry.mode = len(content), 0o755
                archive.addfile(entry, io.BytesIO(content))
        return packed.getvalue()

    async def _lead_to_app(self, sandbox: Sandbox, url: str) -> None:
        """As the person visits it. Their token stays out here."""
        server = web.Server(partial(self._visit, urlsplit(url).netloc), access_log=None)

        async def accept(connection: socket.socket) -> None:
            await asyncio.get_running_loop().connect_accepted_socket(server, connection)

        await sandbox.connections.serve(APP_PORT, accept)

    async def _visit(self, host: str, request: web.BaseRequest) -> web.Response:
        def passed(headers: list[tuple[str, str]]) -> list[tuple[str, str]]:
            return [pair for pair in headers if pair[0].lower() not in _NOT_FORWARDED]

        http, body = self._stage.http, bytearray()
        url = http.base_url.copy_with(raw_path=request.rel_url.raw_path_qs.encode())
        sent = [("Accept-Encoding", "identity"), ("Host", host)]
        sent += passed(list(request.headers.items()))
        try:
            content = await request.read()
            async with http.stream(request.method, url, headers=sent, content=content) as reply:
                async for piece in reply.aiter_raw():
                    body += piece
                    if len(body) > MAX_PAGE_BYTES:
                        return web.Response(status=502, text="The reply is over 16 MiB.")
        except httpx2.HTTPError as error:
            return web.Response(status=502, text=f"The app did not answer: {error!r}")
        headers = passed(reply.headers.multi_items())
        return web.Response(status=reply.status_code, body=body, headers=headers)


def _mismatch(check: Check, text: str, subject: str) -> str:
    return _forbidden(check, text, subject) or _missing(check, text, subject)


def _forbidden(check: Check, text: str, subject: str) -> str:
    match = next(filter(None, (found(pattern, text) for pattern in check.lacks)), None)
    return f"{subject} has {one_line(match[0])[:200]!r}" if match else ""


def _missing(check: Check, text: str, subject: str) -> str:
    pattern = next((pattern for pattern in check.has if not found(pattern, text)), None)
    return f"{subject} has nothing like /{pattern}/: {_end_of(text)!r}" if pattern else ""


def _end_of(output: str) -> str:
    line = one_line(output[-4 * MAX_REASON_CHARS :])
    return line if len(line) <= MAX_REASON_CHARS else f"…{line[-MAX_REASON_CHARS:]}"


@asynccontextmanager
async def own_sandboxes(settings: Settings, folder: Path) -> AsyncIterator[Sandboxes]:
    async def keep_alive() -> None:
        while True:
            await asyncio.sleep(RENEW_SECONDS)
            sandboxes.renew()

    folder.mkdir()
    sandboxes = await open_sandboxes(settings.model_copy(update={"data_dir": folder}))
    renewing = asyncio.create_task(keep_alive())
    try:
        yield sandboxes
    finally:
        renewing.cancel()
        await sandboxes.close()
