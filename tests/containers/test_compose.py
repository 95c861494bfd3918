"""The server's image, started by Compose with the repository's own file."""

import subprocess
from pathlib import Path

import httpx2
import pytest
import yaml

from tests.support.server import HICLAW, Api, clean_environment, eventually, free_port

ROOT = Path(__file__).parents[2]
REQUEST = "hire a Python developer and have them write a CSV de-duplicator with tests"


@pytest.fixture
def compose(engine, tmp_path):
    document = yaml.safe_load((ROOT / "compose.yaml").read_text())
    service = document["services"]["hiclaw"]
    service["command"] = ["demo"]
    # Docker's command line translates this option; Podman 4.3 has another name for it.
    service["security_opt"] = [
        option.replace("systempaths=unconfined", "unmask=ALL") for option in service["security_opt"]
    ]
    (file := tmp_path / "compose.yaml").write_text(yaml.safe_dump(document))
    port = free_port()
    env = clean_environment() | {"DOCKER_HOST": f"unix://{engine}"}
    env["HICLAW_PORT_GATEWAY"] = str(port)

    def compose(*arguments, text=True):
        command = ["docker-compose", "-p", "hiclaw-test", "-f", file, *arguments]
        ran = subprocess.run(command, env=env, capture_output=True, text=text)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    compose.url = f"http://127.0.0.1:{port}"
    yield compose
    print(compose("logs"))
    compose("down", "--volumes")


def start(compose):
    def is_ready():
        try:
            return httpx2.get(f"{compose.url}/readyz", trust_env=False).status_code == 200
        except httpx2.TransportError:
            return False

    compose("up", "--detach", "--no-build")
    eventually(is_ready, 60, 0.2)


def test_a_checked_task_is_done_in_the_container_and_outlives_it(compose, tmp_path):
    start(compose)
    assert "Password:" in compose("logs")
    assert compose("exec", "-T", "hiclaw", "id", "-u") == "10001\n"
    assert "Running" in compose("exec", "-T", "hiclaw", "hiclaw", "get", "managers")
    api = Api(compose.url, compose("exec", "-T", "hiclaw", "cat", "cli-token").strip())
    api.say("manager", REQUEST)
    task = eventually(lambda: api.get("/tasks")["tasks"], 60)[0]["id"]
    assert api.wait_task(task, "done", timeout=90)["verified"] == "checked"
    backup = tmp_path / "hiclaw.tar.gz"
    backup.write_bytes(compose("exec", "-T", "hiclaw", "hiclaw", "backup", "-", text=False))
    subprocess.run([HICLAW, "restore", "--check", backup], env=clean_environment(), check=True)
    compose("down")
    start(compose)
    assert api.task(task)["state"] == "done"
