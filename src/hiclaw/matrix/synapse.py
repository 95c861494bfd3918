"""The embedded homeserver: a child process that is restarted when it dies, and dies with us."""

import asyncio
import base64
import json
import os
import secrets
import socket
import sqlite3
import subprocess
import sys
from collections.abc import Awaitable, Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import structlog

from hiclaw.domain.chat import MAX_ATTACHMENT_BYTES
from hiclaw.domain.errors import CannotStart
from hiclaw.domain.records import Json
from hiclaw.files import private, space
from hiclaw.matrix import homeserver
from hiclaw.settings import Settings

log = structlog.get_logger()
FAILED_STARTS_ALLOWED = 3
SKIPPED_IDS = 1000
_INHERITED: tuple[str, ...] = ("PATH", "HOME", "LANG", "PYTHONPATH", "LD_LIBRARY_PATH")
# By which a container engine is found.
_INHERITED += ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "XDG_RUNTIME_DIR")


@dataclass(frozen=True, slots=True)
class Placement:
    """Where Synapse finds HiClaw, listens and keeps its data."""

    server_url: str
    host: str = "127.0.0.1"
    port: int = 0  # any that is free
    database: str = ""  # PostgreSQL's address, or else SQLite


def client_defaults(is_encrypted: bool) -> Json:
    """What Element reads from discovery before it makes a room."""
    return {"io.element.e2ee": {"default": is_encrypted, "force_disable": not is_encrypted}}


class Synapse:
    prefix = ""

    def __init__(
        self,
        settings: Settings,
        domain: str,
        session: aiohttp.ClientSession,
        placement: Placement | None = None,
    ) -> None:
        self._settings, self._session = settings, session
        self._placement = placement or Placement(settings.local_url)
        self._folder = settings.data_dir / "matrix"
        self._folder.mkdir(parents=True, exist_ok=True)
        self.domain = domain
        self.as_token, self.hs_token = homeserver.tokens(settings)
        self.url = ""
        self.serving = asyncio.Event()

    async def run(self, on_start: Callable[[], Awaitable[None]]) -> None:
        failures, has_served = 0, False
        while True:
            process = await self._spawn_once_there_is_room()
            try:
                if await self._comes_up(process):
                    failures, has_served = 0, True
                    self.serving.set()
                    await _while_running(process, on_start)
            finally:
                self.serving.clear()
                await _stop(process)
            failures += 1
            if failures == FAILED_STARTS_ALLOWED and not has_served:
                raise CannotStart(f"The homeserver does not start. See {self._folder}/output.log.")
            log.warning("the homeserver ended; restarting it", status=process.returncode)
            await asyncio.sleep(min(0.1 * 2**failures, 30))

    async def _spawn_once_there_is_room(self) -> subprocess.Popen[bytes]:
        while True:
            try:
                return self._spawn()
            except Exception as error:
                if not space.is_full(error):
                    raise
            await asyncio.sleep(1)

    def _spawn(self) -> subprocess.Popen[bytes]:
        _skip_ids_in_doubt(self._folder / "homeserver.db")
        if port := self._placement.port:
            self.url = self._settings.local_url
        else:
            with socket.create_server(("127.0.0.1", 0)) as probe:
                port = probe.getsockname()[1]
            self.url = f"http://127.0.0.1:{port}"
        seed = base64.b64encode(secrets.token_bytes(32)).decode().rstrip("=")
        private.read_or_create(self._folder / "signing.key", lambda: f"ed25519 a_1 {seed}")
        service = homeserver.registration(
            self._settings, self.domain, self._placement.server_url, ""
        )
        configs = {"homeserver": self._config(port), "service": service, "log": _LOGGING}
        for name, config in configs.items():
            private.write(self._folder / f"{name}.yaml", json.dumps(config, indent=1))
        launcher = ["synapse_plugin", str(os.getpid()), str(self._folder / "homeserver.yaml")]
        if self._settings.matrix_container:
            launcher = ["synapse_container", str(self._folder), self._settings.sandbox_engine]
        with (self._folder / "output.log").open("wb") as output:
            # It needs neither our keys nor the host's proxy.
            return subprocess.Popen(
                [sys.executable, "-m", f"hiclaw.matrix.{launcher[0]}", *launcher[1:]],
                cwd=self._folder,
                env={name: os.environ[name] for name in _INHERITED if name in os.environ},
                stdin=subprocess.PIPE,  # the container's launcher ends when this closes
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    async def _comes_up(self, process: subprocess.Popen[bytes]) -> bool:
        while process.poll() is None:
            try:
                async with self._session.get(f"{self.url}/health") as response:
                    if response.status == 200:
                        return True
            except aiohttp.ClientError:
                pass
            await asyncio.sleep(0.05)
        return False

    def _config(self, port: int) -> Json:
        ample = {"per_second": 1000, "burst_count": 10_000}
        placed = self._placement
        database = {"name": "sqlite3", "args": {"database": "homeserver.db"}}
        if placed.database:
            database = {"name": "psycopg2", "args": {"dsn": placed.database}}
        login = {"url": f"{placed.server_url}/_hiclaw/matrix-login", "token": self.hs_token}
        listener = {"port": port, "bind_addresses": [placed.host], "type": "http"}
        public_url = self._settings.public_url and {"public_baseurl": self._settings.url}
        return (public_url or {}) | {
            "server_name": self.domain,
            "report_stats": False,
            "signing_key_path": "signing.key",
            "macaroon_secret_key": homeserver.secret(self._settings, "macaroon-key"),
            "media_store_path": "media",
            "max_upload_size": MAX_ATTACHMENT_BYTES,
            "database": database,
            "log_config": "log.yaml",
            "listeners": [listener | {"resources": [{"names": ["client"]}]}],
            "app_service_config_files": ["service.yaml"],
            "modules": [{"module": "hiclaw.matrix.synapse_plugin.LedgerLogin", "config": login}],
            "password_config": {"localdb_enabled": False},
            "enable_registration": False,
            "federation_domain_whitelist": [],
            "trusted_key_servers": [],
            "presence": {"enabled": False},
            "rc_message": {"per_second": 50, "burst_count": 500},
            # Our own limit on failed logins covers the console and Matrix alike.
            "rc_login": dict.fromkeys(("address", "account", "failed_attempts"), ample),
            "rc_joins": {"local": ample},
            "rc_invites": dict.fromkeys(("per_room", "per_user", "per_issuer"), ample),
            **dict.fromkeys(("rc_registration", "rc_room_creation", "rc_joins_per_room"), ample),
        }


_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {
        "file": {
            "class": "logging.handlers.RotatingFileHandler",
            "formatter": "plain",
            "filename": "homeserver.log",
            "maxBytes": 10 << 20,
            "backupCount": 1,
        }
    },
    "root": {"level": "WARNING", "handlers": ["file"]},
}


def _skip_ids_in_doubt(database: Path) -> None:
    """On SQLite, Synapse numbers on from the first gap after each stream's recorded position.

    A kill can leave stored events beyond such a gap. It would then hide them from look-ups, and
    fail on reaching their numbers.
    """
    if not database.exists():
        return
    with closing(sqlite3.connect(database)) as connection, connection:
        if connection.execute("PRAGMA table_info(stream_positions)").fetchall():
            step = f"CASE WHEN stream_id < 0 THEN -{SKIPPED_IDS} ELSE {SKIPPED_IDS} END"
            connection.execute(f"UPDATE stream_positions SET stream_id = stream_id + {step}")


async def _while_running(
    process: subprocess.Popen[bytes], work: Callable[[], Awaitable[None]]
) -> None:
    working = asyncio.ensure_future(work())
    try:
        await _ended(process)
    finally:
        working.cancel()


async def _ended(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is not None:
        return
    if sys.platform == "darwin":  # it has no pidfd
        await asyncio.to_thread(process.wait)
        return
    loop, ended, descriptor = (
        asyncio.get_running_loop(),
        asyncio.Event(),
        os.pidfd_open(process.pid),
    )
    loop.add_reader(descriptor, ended.set)
    try:
        await ended.wait()
    finally:
        loop.remove_reader(descriptor)
        os.close(descriptor)
    process.wait()


async def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        await asyncio.wait_for(_ended(process), 5)
    except TimeoutError:
        process.kill()
        process.wait()
