"""A real `hiclaw up` process, with real Synapse and bubblewrap. Only the model is scripted."""

import asyncio
import os
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx2
import psutil

from hiclaw.demo.scripted_model import MODEL, ScriptedModel
from tests.support.stored import ledger_bytes

PROVIDER_KEY = "sk-test-provider-key-5c1d7e90"
HICLAW = str(Path(sys.executable).with_name("hiclaw"))

_untried_ports = iter(range(21000, 30000))
_loop = asyncio.new_event_loop()
threading.Thread(target=_loop.run_forever, daemon=True).start()


def in_background(coroutine, timeout=60):
    """Run a coroutine on the loop that serves the scripted model and the Matrix clients."""
    return asyncio.run_coroutine_threadsafe(coroutine, _loop).result(timeout)


def eventually(probe, timeout=30, interval=0.02):
    """The first true value of `probe`."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout} s"
        time.sleep(interval)
    return value


def free_port():
    """Below those that the kernel gives out, and claimed among test processes until this one ends.

    So nothing takes it before its server starts, or while that is down.
    """
    for port in _untried_ports:
        with suppress(OSError), socket.socket(socket.AF_UNIX) as claim:
            claim.bind(f"\0hiclaw-tests-{port}")
            socket.create_server(("127.0.0.1", port)).close()
            claim.detach()  # stays open
            return port
    raise AssertionError("no port is left")


def clean_environment():
    """It names a container engine that is not there, so that no test finds this machine's."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith("HICLAW_")}
    return kept | {"HICLAW_SANDBOX_ENGINE": str(Path(__file__).with_name("no-engine.sock"))}


class Gate:
    """Something for a script to wait at, which a test opens."""

    def __init__(self):
        self.reached = 0
        self._open = asyncio.Event()

    async def wait(self):
        self.reached += 1
        await self._open.wait()

    def open(self):
        _loop.call_soon_threadsafe(self._open.set)


class Model:
    """Scripts by agent name, with `fallback` for the rest. Every request is kept."""

    def __init__(self, key=PROVIDER_KEY):
        self.scripts = {}
        self.fallback = lambda asked: "NO_REPLY"
        self.requests = []
        self._server = ScriptedModel(self._answer, key)
        in_background(self._server.__aenter__())
        self.url = self._server.url

    def _answer(self, asked):
        self.requests.append(asked)
        return self.scripts.get(asked.agent, self.fallback)(asked)

    def requests_of(self, agent):
        return [asked for asked in self.requests if asked.agent == agent]

    def close(self):
        in_background(self._server.__aexit__())


def in_turn(*answers):
    """A script that gives these answers in order, and the last one from then on."""
    return lambda asked: answers[min(asked.step, len(answers) - 1)]


class Api:
    """The REST API as one caller. Each verb asserts success and returns the JSON."""

    def __init__(self, url, token):
        self.token = token
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx2.Client(
            base_url=f"{url}/api/v1", headers=headers, trust_env=False, timeout=60
        )

    def _call(self, method, path, body=None, **options):
        response = self.http.request(method, path, json=body, **options)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def get(self, path, **params):
        return self._call("GET", path, params=params or None)

    def post(self, path, body=None, **options):
        return self._call("POST", path, body, **options)

    def put(self, path, body=None, **options):
        return self._call("PUT", path, body, **options)

    def patch(self, path, body):
        return self._call("PATCH", path, body)

    def delete(self, path):
        return self._call("DELETE", path)

    def refused(self, method, path, body=None, **options):
        """The status and message of a request that must fail."""
        response = self.http.request(method, path, json=body, **options)
        assert response.is_error, f"{method} {path} succeeded: {response.text}"
        return response.status_code, response.json()["message"]

    def file(self, key):
        response = self.http.get(f"/files/{key}")
        assert response.is_success, response.text
        return response.content.decode()

    def say(self, room, body, **more):
        return self.post(f"/rooms/{room}/messages", {"body": body, **more})

    def messages(self, room):
        return self.get(f"/rooms/{room}/messages", limit=1000)["messages"]

    def wait_message(self, room, text, timeout=30, after=0):
        def find():
            return [m for m in self.messages(room) if text in m["body"] and m["id"] > after]

        try:
            return eventually(find, timeout)[-1]
        except AssertionError:
            said = "\n".join(f"{m['sender']}: {m['body']}" for m in self.messages(room))
            raise AssertionError(f"{text!r} was never said in {room}:\n{said}") from None

    def wait_quiet(self, room):
        """Until no agent owes the room a turn."""
        eventually(lambda: not self.get(f"/rooms/{room}/replying")["agents"])

    def new_task(self, assignee, **fields):
        body = {"title": "A task", "spec": "Do it.", "assignee": assignee} | fields
        return self.post("/tasks", body)["id"]

    def task(self, task_id):
        return self.get(f"/tasks/{task_id}")

    def wait_task(self, task_id, *states, timeout=30):
        try:
            return eventually(lambda: (t := self.task(task_id))["state"] in states and t, timeout)
        except AssertionError:
            raise AssertionError(f"never {states}: {self.task(task_id)}") from None


class Server:
    def __init__(self, folder, model=None, env=None, command=(HICLAW, "up"), **popen):
        self.data = Path(folder) / "data"
        self.log = Path(folder) / "server.log"
        self.model, self.command, self.popen = model, command, popen
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        provider = model and {
            "HICLAW_OPENAI_BASE_URL": model.url,
            "HICLAW_LLM_API_KEY": PROVIDER_KEY,
            "HICLAW_DEFAULT_MODEL": MODEL,
        }
        # With no package index in use, the first start offers none for approval.
        offline = {"PIP_NO_INDEX": "1", "npm_config_offline": "true", "SKILLS_API_URL": "off"}
        # A script that waits at a gate would hold up every stop.
        prompt = {"HICLAW_SHUTDOWN_SECONDS": "0"}
        self.env = clean_environment() | offline | prompt | (provider or {}) | (env or {})
        self.process = None

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*self.command, "--data-dir", self.data, "--port", str(self.port)],
                env=self.env,
                stdout=log,
                stderr=log,
                **self.popen,
            )
        with httpx2.Client(trust_env=False, timeout=60) as http:
            eventually(lambda: self._is_ready(http), 120)
        self.api = Api(self.url, (self.data / "cli-token").read_text().strip())
        return self

    def _is_ready(self, http):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return http.get(f"{self.url}/readyz").status_code == 200
        except httpx2.TransportError:
            return False

    @property
    def password(self):
        return (self.data / "admin-password").read_text().strip()

    def sql(self, statement):
        """Read or change the ledger behind the server's back, in either database."""
        if url := self.env.get("HICLAW_DATABASE_URL"):
            import psycopg

            connection = psycopg.connect(url)
        else:
            connection = sqlite3.connect(self.data / "ledger.db")
        with closing(connection):
            cursor = connection.execute(statement)
            rows = cursor.fetchall() if cursor.description else []
            connection.commit()
        return rows

    def written_down(self):
        """The bytes of its ledger and its log."""
        url = self.env.get("HICLAW_DATABASE_URL")
        return ledger_bytes(self.data, url) + self.log.read_bytes()

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def running(self, word):
        """Its descendants whose command line has this word."""
        found = []
        for process in self.descendants():
            try:
                if word in " ".join(process.cmdline()):
                    found.append(process)
            except psutil.Error:
                continue
        return found

    def sleeper(self, seconds):
        """A sandbox's `sleep`, once it runs. Ending it lets the rest of its command go on."""

        def find():
            for process in self.descendants():
                with suppress(psutil.Error):
                    if process.cmdline() == ["sleep", str(seconds)]:
                        return process
            return None

        return eventually(find, 90, 0.05)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(30)
            finally:
                self.kill()

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()

    def cli(self, *arguments, token=None, check=True, **options):
        env = clean_environment() | {"HICLAW_DATA_DIR": str(self.data)}
        env |= {"HICLAW_AUTH_TOKEN": token} if token else {}
        result = subprocess.run(
            [HICLAW, *map(str, arguments)], env=env, capture_output=True, text=True, **options
        )
        assert not check or result.returncode == 0, result.stdout + result.stderr
        return result

    def hire(self, name, script=None, **spec):
        if script:
            self.model.scripts[name] = script
        return self.api.post("/workers", {"name": name, **spec})

    def add_person(self, name, level, **spec):
        """A new Human's API client, with their `password`."""
        body = {"name": name, "displayName": name, "permissionLevel": level, **spec}
        password = self.api.post("/humans", body)["initialPassword"]
        person = Api(
            self.url, self.api.post("/login", {"name": name, "password": password})["token"]
        )
        person.password = password
        return person

    def matrix_settled(self, timeout=90):
        eventually(lambda: self.api.get("/status")["matrixBacklog"] == 0, timeout, 0.1)
