"""A package's apt, pip and npm needs, from small indexes that the test serves."""

import hashlib
import io
import json
import subprocess
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from hiclaw.demo.scripted_model import call
from tests.support.packages import archive
from tests.support.podman import SANDBOX_IMAGE, build
from tests.support.server import Server, in_turn

HOST = "10.89.8.1"
NEEDS = {"apt_packages": ["greeter"], "pip_packages": ["tiny==1.0"], "npm_packages": ["wee"]}
USE = "greeter; python3 -c 'import tiny'; node -e 'require(\"wee\")'"
SUBMIT = call("submit", summary="Done.")


def publish_deb(folder):
    control = "Package: greeter\nVersion: 1\nArchitecture: all\nMaintainer: -\nDescription: -\n"
    for name, text in {
        "DEBIAN/control": control,
        "DEBIAN/postinst": "#!/bin/sh\ntouch /etc/greeter-configured\n",
        "usr/bin/greeter": "#!/bin/sh\necho from apt\n",
    }.items():
        (path := folder / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
    subprocess.run(["dpkg-deb", "-b", "tree", "greeter.deb"], cwd=folder, check=True)
    deb = (folder / "greeter.deb").read_bytes()
    facts = f"Filename: greeter.deb\nSize: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n"
    (folder / "Packages").write_text(control + facts)


def publish_wheel(folder):
    info = {
        "METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    files = {f"tiny-1.0.dist-info/{name}": text for name, text in info.items()}
    (folder / "simple/tiny").mkdir(parents=True)
    wheel = archive(files | {"tiny.py": "print('from pip')"})
    (folder / "simple/tiny/tiny-1.0-py3-none-any.whl").write_bytes(wheel)


def publish_npm(folder, url):
    about = {"name": "wee", "version": "1.0.0"}
    with tarfile.open(folder / "wee.tgz", "w:gz") as packed:
        files = {"package.json": json.dumps(about), "index.js": "console.log('from npm')"}
        for name, text in files.items():
            (entry := tarfile.TarInfo(f"package/{name}")).size = len(text)
            packed.addfile(entry, io.BytesIO(text.encode()))
    versions = {"1.0.0": about | {"dist": {"tarball": f"{url}/wee.tgz"}}}
    (folder / "wee").write_text(json.dumps({"name": "wee", "versions": versions}))


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            index.asked.append(self.path)

    folder = tmp_path_factory.mktemp("index")
    subprocess.run(["ip", "addr", "add", f"{HOST}/32", "dev", "lo"], check=True)
    with ThreadingHTTPServer((HOST, 0), partial(Handler, directory=folder)) as index:
        index.url, index.folder, index.asked = f"http://{HOST}:{index.server_port}", folder, []
        publish_deb(folder)
        publish_wheel(folder)
        publish_npm(folder, index.url)
        threading.Thread(target=index.serve_forever).start()
        yield index
        index.shutdown()


@pytest.fixture(scope="module", params=["bubblewrap", "podman"])
def server(request, index, model, engine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    image = build(
        "indexed",
        f"FROM {SANDBOX_IMAGE}\nCOPY . /srv/apt\n"
        "RUN echo 'deb [trusted=yes] file:/srv/apt /' > /etc/apt/sources.list\n",
        index.folder,
    )
    env = {"PIP_NO_INDEX": "0", "PIP_INDEX_URL": f"{index.url}/simple"}
    env |= {"npm_config_offline": "false", "npm_config_registry": index.url}
    env |= {"HICLAW_SANDBOX": request.param, "HICLAW_SANDBOX_ENGINE": engine}
    # The suite has a mount namespace of its own, in which this hides the host's apt settings.
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/etc/apt"], check=True)
    Path("/etc/apt/sources.list").write_text(f"deb [trusted=yes] {index.url} /\n")
    Path("/var/lib/dpkg").mkdir(exist_ok=True)
    Path("/var/lib/dpkg/status").touch()
    try:
        with Server(folder, model, env | {"HICLAW_SANDBOX_IMAGE": image}) as server:
            server.api.post("/egress", {"host": index.url.removeprefix("http://"), "private": True})
            yield server
    finally:
        subprocess.run(["umount", "/etc/apt"], check=True)


def hire(server, name, needs, command):
    package = server.data.parent / f"{name}.zip"
    package.write_bytes(archive({"manifest.json": json.dumps({"worker": needs})}))
    server.model.scripts[name] = in_turn(call("bash", command=command), SUBMIT)
    server.cli("apply", "worker", "--name", name, "--zip", package)


def test_needs_are_installed_once_for_turns_and_checks(server, model, index):
    hire(server, "equipped", NEEDS, f"{USE}; ls /etc/greeter-* 2>&-; true")
    task = server.api.new_task("equipped", checks=[USE], maxAttempts=1)
    ended = server.api.wait_task(task, "done", "failed", timeout=120)
    # Only in an image is a Debian package's own script run.
    configured = "/etc/greeter-configured\n" * (server.env["HICLAW_SANDBOX"] == "podman")
    said = model.requests_of("equipped")[-1].results[0]
    assert said == "from apt\nfrom pip\nfrom npm\n" + configured
    assert ended["state"] == "done"
    assert len([path for path in index.asked if path.endswith(".whl")]) == 1
    index.asked.clear()
    server.api.wait_task(server.api.new_task("equipped", checks=[USE]), "done", timeout=60)
    assert index.asked == []


def test_the_agent_is_told_what_could_not_be_installed(server, model):
    hire(server, "wanting", {"pip_packages": ["absent"]}, "echo working")
    server.api.wait_task(server.api.new_task("wanting"), "done", timeout=120)
    said = model.requests_of("wanting")[-1].results[0]
    assert said.startswith("working\n\n[pip could not install absent")
