"""Which server the command talks to, with which token, and what it does without one."""

import json
import os
import socket
import subprocess

import pytest

from hiclaw.cli import address
from hiclaw.cli.failures import Failure
from hiclaw.cli.work import task_files
from tests.support.server import HICLAW, clean_environment


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("CONTROLLER_URL", "AUTH_TOKEN", "AUTH_TOKEN_FILE"):
        monkeypatch.delenv(f"HICLAW_{name}", raising=False)
    monkeypatch.setenv("HICLAW_DATA_DIR", str(tmp_path))
    (tmp_path / "cli-token").write_text("local-token\n")
    return tmp_path


@pytest.mark.parametrize("host", ["elsewhere.invalid", "127.0.0.1.invalid", "192.0.2.1"])
def test_the_local_token_is_only_for_this_machines_server(folder, monkeypatch, host):
    monkeypatch.setenv("HICLAW_CONTROLLER_URL", f"http://{host}:1/")
    with pytest.raises(Failure, match="HICLAW_AUTH_TOKEN"):
        address.find().token()
    (folder / "url").write_text(f"http://{host}:1\n")
    assert address.find().token() == "local-token"


def test_the_demos_folder_is_used_until_a_real_server_has_served(folder, monkeypatch):
    monkeypatch.delenv("HICLAW_DATA_DIR")
    monkeypatch.setenv("XDG_DATA_HOME", str(folder))
    (folder / "hiclaw-demo").mkdir()
    (folder / "hiclaw-demo/url").write_text("http://127.0.0.1:1\n")
    assert address.find().url == "http://127.0.0.1:1"
    (folder / "hiclaw").mkdir()  # as a start that failed leaves it
    assert address.find().folder.name == "hiclaw-demo"
    (folder / "hiclaw/url").write_text("http://127.0.0.1:2\n")
    os.utime(folder / "hiclaw/url", (1, 1))
    assert address.find().folder.name == "hiclaw"
    (folder / "hiclaw-demo/url").write_text("http://127.0.0.1:2\n")  # it took the port since
    assert address.find().folder.name == "hiclaw-demo"


@pytest.mark.parametrize("url", ["localhost:8090", "http://host:port", "file:///x", "http://["])
def test_a_malformed_address_is_refused(folder, monkeypatch, url):
    monkeypatch.setenv("HICLAW_CONTROLLER_URL", url)
    with pytest.raises(Failure, match="is not an address"):
        address.find()


def test_without_a_server_version_works_and_the_rest_name_the_fix(folder):
    def run(*arguments):
        command = [HICLAW, "--data-dir", folder, *arguments]
        return subprocess.run(command, env=clean_environment(), capture_output=True, text=True)

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        (folder / "url").write_text(f"http://127.0.0.1:{closed.getsockname()[1]}")
        version, status = run("version", "-o", "json"), run("status")
    assert version.returncode == 0 and json.loads(version.stdout)["client"]
    (line,) = status.stderr.splitlines()
    assert status.returncode == 1 and "hiclaw up" in line


@pytest.mark.parametrize("path", ["../out", "/out", "a/../../out", "a\\..\\out", ""])
def test_a_download_stays_in_its_folder(tmp_path, path):
    with pytest.raises(Failure):
        task_files.place(tmp_path, path, force=True)
