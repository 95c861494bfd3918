"""Setting up in a real terminal, the units, the shells, and `doctor` with the server down."""

import json
import os
import pty
import select
import signal
import socket
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from hiclaw.demo.scripted_model import MODEL, call
from tests.support.server import (
    HICLAW,
    PROVIDER_KEY,
    Gate,
    Server,
    clean_environment,
    eventually,
    free_port,
)

PASSWORD = 'a "long" $one\\'


def environment(folder, **more):
    path = f"{Path(HICLAW).parent}:{os.environ['PATH']}"
    return clean_environment() | {"HICLAW_DATA_DIR": str(folder), "PATH": path} | more


def hiclaw(folder, *arguments, **env):
    options = {"env": environment(folder, **env), "capture_output": True, "text": True}
    return subprocess.run([HICLAW, *arguments], stdin=subprocess.DEVNULL, **options)


class Terminal:
    def __init__(self, command, env):
        self._ours, theirs = pty.openpty()
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.process = subprocess.Popen(["setsid", "--ctty", *command], env=env, **ends)
        os.close(theirs)
        self.shown, self._read = "", 0

    def expect(self, text, then=""):
        deadline = time.monotonic() + 60
        while (at := self.shown.find(text, self._read)) < 0:
            assert time.monotonic() < deadline, self.shown
            if select.select([self._ours], [], [], 1)[0]:
                self.shown += os.read(self._ours, 65536).decode(errors="replace")
        self._read = at + len(text)
        os.write(self._ours, then.encode())

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)


@pytest.fixture(scope="module")
def server(model, tmp_path_factory):
    """One that has only what `hiclaw setup` saved."""
    server = Server(tmp_path_factory.mktemp("server"), env={"HICLAW_SHUTDOWN_SECONDS": "1000"})
    server.model = model
    with closing(Terminal([HICLAW, "setup"], environment(server.data))) as terminal:
        for question, answer in (
            ("Provider [later]: ", "nobody"),
            ("Provider [later]: ", "other"),
            ("Address: ", model.url),
            ("needs none): ", "sk-the-wrong-one"),
            ("[Y/n]: ", ""),
            ("Provider [other]: ", ""),
            (f"Address [{model.url}]: ", ""),
            ("present one): ", PROVIDER_KEY),
            (f"Model [{MODEL}]: ", ""),
            ("Port [18080]: ", "70000"),
            ("Port [18080]: ", str(server.port)),
            ("name [admin]: ", "kim"),
            ("makes one): ", "short"),
            ("makes one): ", PASSWORD),
            ("again: ", PASSWORD),
        ):
            terminal.expect(question, answer + "\n")
        terminal.expect("Saved in")
    assert PROVIDER_KEY not in terminal.shown
    assert "provider update" not in terminal.shown
    assert "A port is a number" in terminal.shown
    assert PASSWORD not in terminal.shown
    assert {path.stat().st_mode & 0o077 for path in (server.data, *server.data.iterdir())} == {0}
    with server:
        server.hire("ada-lovelace")
        yield server


def test_the_start_takes_the_answers_in_and_leaves_no_secret_in_clear(server):
    assert server.api.post("/login", {"name": "kim", "password": PASSWORD})["token"]
    assert server.api.get("/status")["model"] == MODEL
    (saved,) = server.data.glob("*.env")
    assert saved.read_text() == f'HICLAW_PORT_GATEWAY="{server.port}"\n'


@pytest.mark.parametrize("key", ["\x03", "\x04"])
def test_setup_that_is_broken_off_says_that_it_saved_nothing(tmp_path, key):
    with closing(Terminal([HICLAW, "setup"], environment(tmp_path / "data"))) as terminal:
        terminal.expect("Provider [later]: ", "\n")
        terminal.expect("Port [18080]: ", key)
        terminal.expect("\nerror: Stopped. Nothing was saved.")
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("words", "told"),
    [("help task wait", "Usage: hiclaw task wait"), ("worker list", "`hiclaw get workers`")],
)
def test_a_guessed_command_leads_to_the_real_one(tmp_path, words, told):
    result = hiclaw(tmp_path, *words.split())
    assert told in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("command", "loading"),
    [
        ("bash --norc", "source <(hiclaw completion bash)"),
        ("zsh -f", "autoload -U compinit; compinit -u -D; source <(hiclaw completion zsh)"),
        ("fish --no-config", "hiclaw completion fish | source"),
    ],
)
def test_a_shell_completes_a_workers_name(server, tmp_path, command, loading):
    env = environment(server.data, HOME=str(tmp_path), TERM="vt100")
    with closing(Terminal(command.split(), env)) as terminal:
        terminal.expect("", f"{loading}; printf '%s-%s\\n' is loaded\n")
        terminal.expect("is-loaded", "hiclaw worker status ad\t")
        terminal.expect("lovelace")


def test_a_watch_draws_the_terminal_anew(server):
    with closing(Terminal([HICLAW, "get", "workers", "-w"], environment(server.data))) as terminal:
        terminal.expect("ada-lovelace")
        server.hire("newcomer")
        terminal.expect("\x1b[H")
        terminal.expect("newcomer", "\x03")
        assert terminal.process.wait(30) == 130


def test_ctrl_c_waits_for_no_step_and_costs_no_attempt(server):
    gate = Gate()

    async def script(asked):
        await gate.wait()
        return call("submit", summary="Done.")

    server.hire("bo", script)
    task = server.api.new_task("bo")
    eventually(lambda: gate.reached)
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(60) == 0
    gate.open()
    assert server.start().api.wait_task(task, "done")["attempts"] == 1


def test_doctor_finds_what_would_stop_a_start(server):
    def failures(**env):
        result = hiclaw(server.data, "doctor", "-o", "json", **env)
        assert "secret-word" not in result.stdout + result.stderr
        checks = json.loads(result.stdout)["checks"]
        found = {check["check"]: str(check) for check in checks if check["state"] == "failed"}
        assert result.returncode == bool(found)
        return found

    server.hire("cy", runtime="hermes")
    assert "hiclaw runtime install hermes" in failures()["runtimes"]
    server.stop()
    assert set(failures()) == {"runtimes"}
    dead = f"http://127.0.0.1:{free_port()}"
    with socket.create_server(("127.0.0.1", server.port)):
        found = failures(
            PATH="/nowhere",
            HICLAW_OPENAI_BASE_URL=server.model.url,
            HICLAW_LLM_API_KEY="sk-secret-word",
            HICLAW_MATRIX_URL=dead,
            HICLAW_MATRIX_DOMAIN="hiclaw.local",
            HICLAW_FS_ENDPOINT=dead,
            HICLAW_FS_BUCKET="bucket",
            HICLAW_FS_ACCESS_KEY="name",
            HICLAW_FS_SECRET_KEY="secret-word",
        )
    assert set(found) == {"port", "sandbox", "provider", "homeserver", "store", "runtimes"}
    with closing(sqlite3.connect(server.data / "ledger.db")) as ledger, ledger:
        ledger.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "Upgrade HiClaw" in failures()["database"]
    (server.data / "ledger.db").write_bytes(b"not a database" * 100)
    assert "from a backup" in failures()["database"]


@pytest.mark.parametrize("scope", [[], ["--system"]])
def test_systemd_takes_the_unit(tmp_path, scope):
    folder, unit = tmp_path / 'my "100%" $data', tmp_path / "hiclaw.service"
    unit.write_text(hiclaw(folder, "service", "install", "--print", *scope, SUDO_USER="").stdout)
    verify = ["systemd-analyze", *(scope or ["--user"]), "verify", unit]
    env = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}
    result = subprocess.run(verify, capture_output=True, text=True, env=env)
    assert result.returncode == 0, result.stderr
    assert "hiclaw.service" not in result.stderr
    assert not folder.exists()


def test_install_keeps_secrets_out_of_the_unit(tmp_path):
    """Stand-ins record what systemd would be asked."""
    for name in ("systemctl", "loginctl"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\n')
        (tmp_path / name).chmod(0o755)
    folder, unit = tmp_path / "data", tmp_path / "systemd/user/hiclaw.service"
    env = {"PATH": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path), "SUDO_USER": ""}
    result = hiclaw(folder, "service", "install", HICLAW_SMTP_PASS="secret-word", **env)
    assert result.returncode == 0, result.stderr
    assert "secret-word" in (folder / "settings.env").read_text()
    assert "secret-word" not in unit.read_text() + result.stdout
    assert hiclaw(folder, "service", "uninstall", **env).returncode == 0
    assert not unit.exists()
    asked = [line.split()[:2] for line in (tmp_path / "calls").read_text().splitlines()]
    verbs = [second if first == "--user" else first for first, second in asked]
    assert verbs == ["show", "daemon-reload", "enable", "enable-linger", "start", "disable"]
    unit.write_text("[Service]\n")
    assert "Move it away" in hiclaw(folder, "service", "install", **env).stderr


def test_install_leaves_nothing_where_systemd_does_not_answer(tmp_path):
    (tmp_path / "systemctl").write_text("#!/bin/sh\necho Failed to connect to bus >&2; exit 1\n")
    (tmp_path / "systemctl").chmod(0o755)
    env = {"PATH": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path), "SUDO_USER": ""}
    result = hiclaw(tmp_path / "data", "service", "install", HICLAW_SMTP_PASS="secret", **env)
    assert "connect to bus. Nothing was installed." in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["systemctl"]
