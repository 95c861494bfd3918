"""fuzz FOLDER [OPTION...]: run Schemathesis, as the admin, on a real server with some history."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

from tests.heavy.openapi.furniture import furnish
from tests.support.mcp_servers import Service, web_server
from tests.support.registries import Registry, skill_md
from tests.support.server import Model, Server

VERSION = "4.32.5"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hiclaw-tests"
INSTALLED = CACHE / f"schemathesis-{VERSION}"
# Two streams never end, and logging out would end the run's own token.
LEFT_OUT = "v1/(events|file-changes|logout)$"


def install():
    if not (INSTALLED / "bin").exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", INSTALLED]
        subprocess.run([*pip, f"schemathesis=={VERSION}"], check=True)


def _settings(host, registry):
    registries = {"SKILLS_API_URL": registry.url, "HICLAW_NACOS_REGISTRY_URI": registry.nacos}
    return registries | {"HOME": str(host)}


def main(folder, *options):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "This needs a network namespace."
    (host := folder / "host").mkdir()
    with (
        web_server(Service()) as service,
        Registry(folder / "registry") as registry,
        Server(folder, Model(), _settings(host, registry), cwd=host) as server,
    ):
        registry.publish("pdf", {"SKILL.md": skill_md("pdf")})
        known = furnish(server, host, service) | {"url": server.url, "token": server.api.token}
        (folder / "openapi.json").write_text(json.dumps(server.api.get("/openapi.json")))
        env = {
            "PYTHONPATH": f"{INSTALLED}{os.pathsep}{Path(__file__).parents[3]}",
            "STATUSES": str(folder / "statuses"),
            "SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("hooks.py")),
            "KNOWN": json.dumps(known),
            "HOST_FOLDER": str(host),
        }
        command = (
            f"run openapi.json --url {server.url} --checks not_a_server_error --seed 1 "
            "--phases coverage,fuzzing --max-examples 25 --generation-database none --no-shrink "
            f"--suppress-health-check all --request-timeout 60 --exclude-path-regex {LEFT_OUT}"
        )
        program = [sys.executable, INSTALLED / "bin/schemathesis", *command.split(), *options]
        login = ["--header", f"Authorization: Bearer {server.api.token}"]
        ran = subprocess.run([*program, *login], cwd=folder, env=os.environ | env)
    assert "Traceback" not in server.log.read_text(), server.log.read_text()
    return ran.returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), *sys.argv[2:]))
