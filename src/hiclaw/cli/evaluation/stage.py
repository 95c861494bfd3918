"""A throwaway server for one run of one job, and its REST API as the admin."""

import asyncio
import json
import socket
import sqlite3
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2

from hiclaw.cli import output
from hiclaw.cli.evaluation import borrowing
from hiclaw.cli.failures import Failure, Refused
from hiclaw.cli.output import Json

START_SECONDS, STOP_SECONDS, REQUEST_SECONDS = 300, 60, 120
LOG = "server.log"


@dataclass(frozen=True, slots=True)
class Stage:
    folder: Path
    http: httpx2.AsyncClient

    async def send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        response = await self.http.request(method, f"/api/v1/{path}", **options)
        if response.is_error:
            raise Refused(response.status_code, f"{method} {path}: {_message(response)}")
        return response

    async def get(self, path: str, **query: Any) -> Json:
        return dict((await self.send("GET", path, params=query)).json())

    async def every(self, kind: str, **query: Any) -> list[Json]:
        return list((await self.get(kind, **query))[kind])

    async def post(self, path: str, **body: Any) -> None:
        await self.send("POST", path, json=body or None)

    async def messages(self, room: str, after: int = 0) -> list[Json]:
        found: list[Json] = []
        while page := (await self.get(f"rooms/{room}/messages", after=after))["messages"]:
            found += page
            after = page[-1]["id"]
        return found

    def rows(self, query: str) -> list[Any]:
        """From its ledger, for what the API does not show, and for when the server has died."""
        with closing(sqlite3.connect(self.folder / "data" / "ledger.db")) as connection:
            return connection.execute(query).fetchall()

    async def events(self, kind: str = "", limit: int = 10_000) -> list[Json]:
        return list((await self.get("audit", type=kind, limit=limit))["events"])


def _message(response: httpx2.Response) -> str:
    with suppress(ValueError, LookupError):
        return str(response.json()["message"])
    return f"HTTP {response.status_code}"


@asynccontextmanager
async def opened(folder: Path, catalogue: Json, language: str) -> AsyncIterator[Stage]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with (folder / LOG).open("wb") as log:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", f"{__package__}.tethered", folder, str(port)),
            stdin=asyncio.subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=borrowing.environment() | {"HICLAW_LANGUAGE": language},
            start_new_session=True,  # Ctrl-C is ours, so that transcripts can still be kept
        )
    assert process.stdin
    try:
        process.stdin.write(json.dumps(catalogue).encode() + b"\n")
        async with httpx2.AsyncClient(
            base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=REQUEST_SECONDS
        ) as http:
            await _until_it_serves(process, http, folder)
            token = (folder / "data" / "cli-token").read_text().strip()
            http.headers["Authorization"] = f"Bearer {token}"
            yield Stage(folder, http)
    finally:
        process.stdin.close()
        try:
            await asyncio.wait_for(process.wait(), STOP_SECONDS)
        except TimeoutError:
            process.kill()
            await process.wait()


async def _until_it_serves(
    process: asyncio.subprocess.Process, http: httpx2.AsyncClient, folder: Path
) -> None:
    """The API is enough: no work waits for the homeserver."""
    with suppress(TimeoutError):
        async with asyncio.timeout(START_SECONDS):
            while process.returncode is None:
                with suppress(httpx2.TransportError):
                    if (await http.get("/healthz")).is_success:
                        return
                await asyncio.sleep(0.2)
    raise Failure(f"The evaluation's server did not start. {last_words(folder)}")


def last_words(folder: Path) -> str:
    lines = (folder / LOG).read_text(errors="replace").strip().splitlines()
    return output.one_line(lines[-1]) if lines else ""
