"""The installation under test, in either set-up, and copying out what it has stored."""

import json
import shutil
import sqlite3
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil

from chaos.relay import Relay
from tests.support import minio, postgres
from tests.support.server import PROVIDER_KEY, Server

PASSWORD = "admin-password-90c4e1d7"
PLANTED = {"variable": "planted-variable-3b7e55a1", "file": "planted-file-c81f02d6"}
# Shorter than the defaults, so that a run does not sit through their minutes.
TIMES = {"HICLAW_MODEL_TIMEOUT": "3", "HICLAW_PROVIDER_RETRY_SECONDS": "2"}


class Site(Server):
    """SQLite and a folder. The log lies outside the small disk, as a service's would."""

    relays = {}

    def __init__(self, folder, provider):
        own = {"HICLAW_ADMIN_PASSWORD": PASSWORD, "HICLAW_TIMEZONE": "UTC", "HICLAW_LANGUAGE": "en"}
        super().__init__(folder, provider, TIMES | own | {"PLANTED": PLANTED["variable"]})
        self.folder, self.disk, self.data = folder, folder / "disk", folder / "disk/data"
        self._awaits_ready = True
        (folder / "planted").write_text(PLANTED["file"])
        self.hiding_places = [folder / "planted", self.data / "cli-token", self.data / "secret.key"]

    def sabotage(self, promise):
        self.command = (sys.executable, "-m", "chaos.sabotage", promise, "up")

    def launch(self):
        """Start it, without waiting until it is ready."""
        self._awaits_ready = False
        try:
            self.start()
        finally:
            self._awaits_ready = True

    def _is_ready(self, http):
        return not self._awaits_ready or super()._is_ready(http)

    def sandboxes(self):
        """The outermost process of each."""
        # Far cheaper than psutil's look at every process, which would slow the run.
        listed = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text()
        return list(filter(None, map(_if_sandbox, listed.split())))

    def secrets(self):
        tokens = json.loads((self.data / "matrix/service.yaml").read_text())
        kept = {place.name: place.read_text().strip() for place in self.hiding_places}
        return kept | {
            "provider key": PROVIDER_KEY,
            "admin password": PASSWORD,
            "planted variable": PLANTED["variable"],
            "as_token": tokens["as_token"],
            "hs_token": tokens["hs_token"],
        }

    def copy_out(self):
        """Once the server has stopped. The small disk ends with the run."""
        _copy_database(self.data / "matrix/homeserver.db", self.folder / "homeserver.db")
        shutil.copy(self.data / "matrix/homeserver.log", self.folder)
        self._copy_ledger(self.folder / "ledger.db")
        (self.folder / "bodies").mkdir()
        for name, body in self._bodies():
            (self.folder / "bodies" / name).write_bytes(body)

    def _copy_ledger(self, target):
        _copy_database(self.data / "ledger.db", target)

    def _bodies(self):
        return ((path.name, path.read_bytes()) for path in self.data.glob("files/??/*"))


class SharedSite(Site):
    """PostgreSQL and MinIO, each behind a relay."""

    def __init__(self, folder, provider, stack: ExitStack):
        super().__init__(folder, provider)
        self._postgres = stack.enter_context(postgres.Postgres())
        self._database = self._postgres.new_database()
        stack.callback(shutil.rmtree, folder / "minio")
        self._minio = stack.enter_context(minio.Minio(folder / "minio"))
        self.relays = {"database": Relay(self._postgres.port), "store": Relay(self._minio.port)}
        endpoint = {"fs_endpoint": f"http://127.0.0.1:{self.relays['store'].port}"}
        url = {"database_url": self._postgres.url(self._database, self.relays["database"].port)}
        self.env |= minio.as_environment(self._minio.new_bucket("chaos") | endpoint | url)

    def secrets(self):
        return super().secrets() | {"database": postgres.PASSWORD, "store": minio.SECRET}

    def _copy_ledger(self, target):
        """Row for row into SQLite, so that the evidence outlasts the database server."""

        def ask(statement):
            return self._postgres.sql(statement, self._database)

        tables = ask(
            "SELECT table_name, array_agg(column_name::text ORDER BY ordinal_position) "
            "FROM information_schema.columns WHERE table_schema = 'public' GROUP BY table_name"
        )
        with closing(sqlite3.connect(target)) as copy, copy:
            for table, columns in tables:
                copy.execute(f"CREATE TABLE {table} ({', '.join(map(json.dumps, columns))})")
                rows = [
                    [
                        json.dumps(value) if isinstance(value, list | dict) else value
                        for value in row
                    ]
                    for row in ask(f"SELECT * FROM {table}")
                ]
                copy.executemany(
                    f"INSERT INTO {table} VALUES ({','.join('?' * len(columns))})", rows
                )

    def _bodies(self):
        from obstore.store import S3Store

        keys = {"access_key_id": minio.KEY, "secret_access_key": minio.SECRET}
        bucket = S3Store(
            "chaos", endpoint=self._minio.url, client_options={"allow_http": True}, **keys
        )
        for listed in bucket.list("bodies").collect():
            yield listed["path"].rpartition("/")[2], bytes(bucket.get(listed["path"]).bytes())


def _if_sandbox(pid):
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(int(pid))
        if process.name() == "bwrap" and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def _copy_database(source, target):
    with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(target)) as copy:
        original.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")
