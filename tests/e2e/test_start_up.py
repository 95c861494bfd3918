"""Each thing that can be wrong at the start works, or gives one line that names the fix."""

import socket
import subprocess

import pytest

from hiclaw.demo.scripted_model import MODEL, call
from tests.support.server import (
    HICLAW,
    PROVIDER_KEY,
    Model,
    Server,
    clean_environment,
    free_port,
    in_turn,
)


def refusal(folder, port=None, command="up", **env):
    arguments = [HICLAW, command, "--data-dir", folder, "--port", str(port or free_port())]
    result = subprocess.run(
        arguments, env=clean_environment() | env, capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 1
    (line,) = (result.stdout + result.stderr).splitlines()
    return line


def test_a_busy_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use. Choose another with --port" in refusal(tmp_path, taken.getsockname()[1])


def test_a_missing_sandbox(tmp_path):
    assert "sudo apt install bubblewrap" in refusal(tmp_path, PATH=str(tmp_path))


def test_a_sandbox_that_the_kernel_forbids(tmp_path):
    program = tmp_path / "bwrap"
    program.write_text(
        "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n"
    )
    program.chmod(0o755)
    line = refusal(tmp_path / "data", PATH=str(tmp_path))
    assert "Permission denied" in line
    assert "Allow user namespaces" in line


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HICLAW_ADMIN_PASSWORD", "short"),
        ("HICLAW_TIMEZONE", "Mars/Olympus"),
        ("HICLAW_OPENAI_BASE_URL", "localhost:8000"),
        ("HICLAW_LLM_PROVIDER", "nobody"),
    ],
)
def test_a_bad_setting(tmp_path, name, value):
    assert name in refusal(tmp_path, **{name: value})


def test_a_second_up_and_then_data_that_must_not_be_touched(tmp_path, model):
    with Server(tmp_path, model) as server:
        assert f"already running on {server.data} (process {server.process.pid})" in refusal(
            server.data
        )
        assert server.api.get("/status")["matrixReady"]
        assert server.url in server.log.read_text()
        assert server.password in server.log.read_text()
    same = {name: value for name, value in server.env.items() if name == "HICLAW_DATABASE_URL"}
    assert "holds real data" in refusal(server.data, command="demo")
    assert "fixed as hiclaw.local" in refusal(
        server.data, HICLAW_MATRIX_DOMAIN="other.example", **same
    )
    server.sql("UPDATE alembic_version SET version_num = '9999'")
    assert "Upgrade HiClaw" in refusal(server.data, **same)


def test_a_wrong_key_names_the_fix_and_the_right_one_resumes(tmp_path, model):
    model.scripts["manager"] = lambda asked: "Now I can think."
    with Server(tmp_path, model, {"HICLAW_LLM_API_KEY": "sk-the-wrong-key"}) as server:
        api = server.api
        api.say("manager", "hello")
        shown = api.wait_message("manager", "answered 401")["body"]
        (warning,) = [
            line for line in server.log.read_text().splitlines() if line.startswith("warning")
        ]
        for text in (shown, warning):
            assert "HICLAW_LLM_API_KEY" in text
            assert "sk-the-wrong-key" not in text
        choice = {"baseUrl": model.url, "model": MODEL}
        status, why = api.refused("PUT", "/provider", choice | {"apiKey": "sk-also-wrong"})
        assert status == 400 and "401" in why and "provider update" not in why
        assert PROVIDER_KEY not in str(api.put("/provider", choice | {"apiKey": PROVIDER_KEY}))
        api.wait_message("manager", "Now I can think.")


def test_a_proxy_is_not_used_for_this_machine_and_a_local_model_needs_no_key(tmp_path):
    keyless = Model(key="")
    keyless.fallback = in_turn(call("bash", command="true"), call("submit", summary=""))
    dead_proxy = f"http://127.0.0.1:{free_port()}"
    env = dict.fromkeys(("HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "ALL_PROXY"), dead_proxy)
    env |= {"NO_PROXY": "", "no_proxy": "", "HICLAW_OPENAI_BASE_URL": keyless.url}
    with Server(tmp_path, env=env) as server:
        server.hire("ada")
        server.api.wait_task(server.api.new_task("ada", checks=["true"]), "done")
        server.matrix_settled()
        listed = subprocess.run(
            [HICLAW, "get", "workers"],
            env=server.env | {"HICLAW_DATA_DIR": str(server.data)},
            capture_output=True,
            text=True,
        )
        assert "ada" in listed.stdout
    assert keyless.requests[0].body["model"] == MODEL
    keyless.close()
