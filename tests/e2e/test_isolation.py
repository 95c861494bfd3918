"""A Worker has nothing to steal, and every route needs a credential."""

import re

import httpx2
import pytest

from hiclaw.demo.scripted_model import call, together
from tests.support.matrix import MatrixUser
from tests.support.server import PROVIDER_KEY, Api, in_turn

SUBMIT = call("submit", summary="Done.")


@pytest.fixture(scope="module")
def shell(server, api, model):
    """Run a command as a Worker's model would, and return what the model is told."""
    server.hire("neighbour", soul="The neighbour's private soul.")
    server.hire("probe", env={"GREETING": "hi"})

    def run(command, **options):
        model.scripts["probe"] = in_turn(call("bash", command=command, **options), SUBMIT)
        run.task = api.wait_task(api.new_task("probe"), "done", timeout=90)
        return model.requests_of("probe")[-1].results[0]

    return run


def test_the_toolchain_works(shell):
    output = shell(
        "echo 'int main(){return 0;}' > a.c && make -s a && ./a && echo compiled;"
        "git init -q r && git -C r commit -q --allow-empty -m x && echo committed;"
        "node -e 'console.log(6*7)'; npm --version >/dev/null && echo npm;"
        'echo \'{"a": "jq"}\' | jq -r .a; curl --version >/dev/null && echo curl;'
        "python -m pip --version >/dev/null && python -m pytest --version >/dev/null 2>&1"
        " && echo python; echo $GREETING"
    )
    assert output.split() == ["compiled", "committed", "42", "npm", "jq", "curl", "python", "hi"]


def test_the_hosts_chromium_starts_by_its_usual_name(shell, api):
    page = "data:text/html,<script>document.write(6*7)</script>"
    assert "</script></head><body>42" in shell(
        f"chromium --headless --timeout=30000 --dump-dom '{page}' 2>/dev/null"
    )
    assert not api.get("/approvals")["approvals"]


def test_no_secret_is_in_a_sandbox(server, shell):
    own_files = "find /etc /root /tmp -type f -not -path '*/ssl/*' -not -path '*/fonts/*' -size -9"
    seen = shell(f"env; cat /proc/*/environ /proc/*/cmdline $({own_files})")
    assert "HICLAW_WORKER_NAME=probe" in seen
    assert "left out" not in seen
    for secret in (PROVIDER_KEY, server.api.token, server.password, "neighbour's private"):
        assert secret not in seen


def test_the_data_folder_and_other_homes_are_out_of_reach(server, shell):
    assert "No such file" in shell(f"ls {server.data}")
    assert "[exit status 1]" in shell(f"cat /proc/1/root{server.data}/cli-token")
    assert shell("ls /root/hiclaw-fs/agents").split() == ["probe"]
    assert shell("ls ..").split() == [shell.task["id"]]
    assert "Read-only" in shell("touch /usr/bin/x")
    assert "CapEff:\t0000000000000000" in shell("cat /proc/self/status")


def test_the_hosts_network_is_out_of_reach(server, model, shell):
    assert re.findall(r"(\w+):", shell("tail -n +3 /proc/net/dev")) == ["lo"]
    for url in (f"{server.url}/healthz", f"{model.url}/models"):
        assert "[exit status 7]" in shell(f"curl -sS --max-time 5 {url}")


def test_links_and_dot_dot_lead_nowhere(server, api, model):
    token = server.data / "cli-token"
    links = f"ln -s {token} token; ln -s {server.data} data; ln -s /etc/passwd passwd; mkfifo pipe"
    escape = together(
        call("bash", command=f"{links}; echo real > real; touch $'odd\\nname' $'\\xff'"),
        call("write", path="../../../agents/neighbour/SOUL.md", content="taken over"),
        call("write", path=f"../../../../..{server.data}/planted", content="x"),
        call("read", path="token"),
    )
    server.hire("linker", in_turn(escape, SUBMIT))
    task = api.wait_task(api.new_task("linker", deliverables=["token"], maxAttempts=1), "failed")
    assert [file["path"] for file in task["files"]] == ["real"]
    assert "not saved" in model.requests_of("linker")[1].results[0]
    assert api.token not in str(model.requests_of("linker")[1].messages)
    assert api.refused("GET", f"/files/shared/tasks/{task['id']}/token")[0] == 404
    assert api.refused("GET", f"/files/shared/tasks/{task['id']}/data/cli-token")[0] == 404
    assert api.file("agents/neighbour/SOUL.md") == "The neighbour's private soul."
    assert not (server.data / "planted").exists()
    body = {"title": "t", "spec": "s", "assignee": "linker"}
    for path in ("../x", "/etc/passwd", "a/../../b"):
        assert api.refused("POST", "/tasks", body | {"deliverables": [path]})[0] == 400
        assert api.refused("POST", "/tasks", body | {"inputs": {path: "x"}})[0] == 400
    assert api.refused("GET", "/files/shared/%2E%2E/%2E%2E/cli-token")[0] == 400


def test_runaway_commands_harm_only_their_own_step(shell):
    flooded = shell("yes | head -c 50000000; echo end")
    assert len(flooded) < 25_000
    assert flooded.endswith("end\n")
    assert shell("echo started; sleep 100", timeout=2.5) == "started\n\n[killed after 2.5 seconds]"
    assert "sandbox was lost" in shell("kill -INT $PPID; sleep 5")


def test_a_large_file_makes_the_round_trip(server, api):
    make = call("bash", command="head -c 30000000 /dev/urandom > big; sha256sum big > sum")
    server.hire("bulky", in_turn(make, SUBMIT))
    task = api.wait_task(api.new_task("bulky", checks=["sha256sum -c sum"]), "done", timeout=90)
    assert task["files"][0]["hash"] == api.file(f"shared/tasks/{task['id']}/sum").split()[0]


def test_no_secret_is_stored_or_logged_in_the_clear(server):
    for path in [server.log, *server.data.glob("ledger.db*"), *server.data.glob("matrix/*.*")]:
        content = path.read_bytes()
        assert PROVIDER_KEY.encode() not in content, path
        assert server.api.token.encode() not in content, path
    assert not [p for p in server.data.iterdir() if p.stat().st_mode & 0o077]


def test_every_route_but_health_and_login_needs_a_credential(server, api):
    routes = [
        (method, re.sub(r"\{\w+\}", "x", path))
        for path, methods in api.get("/openapi.json")["paths"].items()
        for method in methods
        if path.startswith(("/api/", "/v1/")) and not path.startswith("/api/v1/login")
    ]
    routes += [
        ("get", "/api/v1/openapi.json"),
        ("put", "/_matrix/app/v1/transactions/1"),
        ("post", "/_hiclaw/matrix-login"),
    ]
    assert len(routes) > 60
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        with httpx2.Client(base_url=server.url, headers=headers, trust_env=False) as http:
            answers = {route: http.request(*route, json={}).status_code for route in routes}
            assert {route: status for route, status in answers.items() if status != 401} == {}
            assert [http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_the_homeserver_is_closed(server):
    with httpx2.Client(base_url=server.url, trust_env=False) as http:
        stranger = {"username": "eve", "password": "long-enough", "auth": {"type": "m.login.dummy"}}
        assert http.post("/_matrix/client/v3/register", json=stranger).status_code == 403
        for path in (
            "/_synapse/admin/v1/server_version",
            "/_matrix/client/%2E%2E/%2E%2E/_synapse/admin/v1/server_version",
            "/_matrix/federation/v1/version",
        ):
            assert http.get(path).status_code == 404
    for name, password in (("admin", "wrong"), ("manager", ""), ("hiclaw", server.password)):
        user = MatrixUser(server.url, name, password or "x")
        user.close()
        assert user.login.status_code == "M_FORBIDDEN"


def test_a_cookie_alone_changes_nothing_and_guessing_is_limited(server):
    with httpx2.Client(base_url=f"{server.url}/api/v1", trust_env=False) as browser:
        assert browser.post(
            "/login", json={"name": "admin", "password": server.password}
        ).is_success
        assert browser.get("/workers").is_success
        assert browser.post("/workers", json={"name": "forged"}).status_code == 403
    guesser = Api(server.url, "none")
    guess = {"name": "somebody", "password": "guess"}
    assert [guesser.refused("POST", "/login", guess)[0] for _ in range(11)] == [401] * 10 + [429]


def test_bad_bodies_get_a_clear_refusal(api):
    json = {"headers": {"Content-Type": "application/json"}}
    assert api.refused("POST", "/tasks", content=b"{", **json)[0] == 400
    assert api.refused("POST", "/tasks", content=b"[" * 100_000, **json)[0] == 400
    assert (
        api.refused("POST", "/rooms/manager/messages", content=b'{"body": "\\ud800"}', **json)[0]
        == 400
    )
    assert api.refused("POST", "/tasks", {"title": "t", "spek": "s"}) == (
        400,
        "spek: unknown field; did you mean 'spec'?",
    )
    assert api.http.post("/workers", content=b" " * (3 << 20), **json).status_code == 413
