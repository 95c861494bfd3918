"""Real pip, npm, git and curl in real sandboxes, on a network that the tests make up."""

import hashlib
import json

import pytest

from hiclaw.demo.scripted_model import call
from tests.support.egress import NPM_TOKEN, PIP_PASSWORD, PROXY_PASSWORD, Internet, basic
from tests.support.server import Gate, eventually, in_turn

SUBMIT = call("submit", summary="Done.")
SECRETS = (
    PROXY_PASSWORD,
    PIP_PASSWORD,
    NPM_TOKEN,
    basic("me", PIP_PASSWORD)[6:],
    basic("staff", PROXY_PASSWORD)[6:],
)
NPMRC = """
registry=https://npm.example.test/npm/
//npm.example.test/npm/:_authToken=${NPM_TOKEN}
@tea:registry=https://open.example.test/scoped/
"""


@pytest.fixture(scope="module")
def internet(tmp_path_factory):
    internet = Internet(tmp_path_factory.mktemp("internet"))
    yield internet
    internet.close()


@pytest.fixture(scope="module")
def server(internet, model):
    pip_conf = (
        f"[global]\nindex-url = https://me:{PIP_PASSWORD}@pip.example.test/pypi/simple/\n"
        f"extra-index-url = http://localhost:{internet.plain.port}/open/simple file:///nowhere\n"
    )
    internet.names({"localhost": ["127.0.0.1"]})
    with internet.server(model, pip_conf, NPMRC) as server:
        server.offer = eventually(lambda: server.api.get("/approvals")["approvals"])[0]
        server.before_the_answer = internet.resolved + internet.proxied
        server.api.say("manager", f"/approve {server.offer['id']}")
        server.api.post("/egress", {"host": "www.example.test"})
        server.hire("probe")
        yield server
    log = server.log.read_text()
    assert "Traceback" not in log and "Warning" not in log, log
    stored = server.written_down()
    assert not [secret for secret in SECRETS if secret.encode() in stored]


@pytest.fixture
def shell(server, model):
    def run(command, **task):
        model.scripts["probe"] = in_turn(call("bash", command=command), SUBMIT)
        api = server.api
        run.task = api.wait_task(api.new_task("probe", **task), "done", "failed", timeout=90)
        return outputs(model, "probe")[0]

    return run


@pytest.fixture
def impatient(internet):
    """A connection to a new host hardly waits for a person's answer."""
    internet.patience(0.1)
    yield
    internet.patience(60)


def outputs(model, agent):
    return [m["content"] for m in model.requests_of(agent)[-1].messages if m["role"] == "tool"]


def waiting(api, task):
    return [found for found in api.get("/approvals")["approvals"] if found["task"] == task]


def told(model, agent):
    return str(model.requests_of(agent)[-1].messages)


def test_the_first_start_offers_the_machines_indexes(server, internet):
    local = f"localhost:{internet.plain.port}"
    hosts = {"pip.example.test", local, "npm.example.test", "open.example.test"}
    assert set(server.offer["arguments"]["hosts"]) == hosts
    assert server.before_the_answer == []


def test_pip_and_npm_install_for_a_worker_and_for_its_checks(shell):
    install = "pip install -q teapot kettle && npm install --loglevel=error --no-audit cup @tea/pot"
    use = "teapot && python -m kettle && kettle && node -e 'require(`cup`); require(`@tea/pot`)'"
    expected = "teapot runs\nkettle runs\ncup runs\n@tea/pot runs"
    assert expected in shell(f"{install} && {use}", setup=install, checks=[use], maxAttempts=1)
    assert shell.task["verified"] == "checked", shell.task


def test_git_and_curl_work_over_http_and_https(shell, internet):
    digest = hashlib.sha256((internet.files / "large").read_bytes()).hexdigest()
    for scheme in ("http", "https"):
        site = f"{scheme}://www.example.test"
        output = shell(
            f"cd /tmp; git clone -q {site}/repo/.git r && cat r/README;"
            f"curl -sS {site}/large | tee large | sha256sum; curl -sS --data-binary @large {site}/"
        )
        assert output.split() == ["cloned", digest, "-", "20480000", "bytes"]
    assert {"CONNECT www.example.test:443", "GET http://www.example.test/large"} <= {
        *internet.proxied
    }


def test_no_login_is_in_a_sandbox_or_lent_for_more_than_downloads(shell, internet):
    mirror = "http://pip.example.test.hiclaw.internal:443"
    output = shell(
        f"env; grep -c PRIVATE $SSL_CERT_FILE; curl -sv {mirror}/hello; curl -s -d x {mirror}/pypi/"
    )
    assert f"PIP_INDEX_URL={mirror}/pypi/simple/" in output
    assert "\n0\n" in output
    assert not [secret for secret in SECRETS if secret in output]
    shell(f"curl -s --proxytunnel {mirror}/pypi/simple/")
    sent = [(path, bool(headers["Authorization"])) for path, headers in internet.requests[-3:]]
    assert sent == [("/hello", False), ("/pypi/", False), ("/pypi/simple/", True)]


def test_a_new_host_is_asked_for_once_and_not_looked_up_until_allowed(server, model, api, internet):
    fetch = "for s in http https https; do curl -sS $s://new.example.test/hello & done; wait"
    server.hire("ada", in_turn(call("bash", command=fetch), SUBMIT))
    task = api.new_task("ada")
    (approval,) = eventually(lambda: waiting(api, task))
    assert api.task(task)["state"] == "running"
    assert "new.example" not in str(internet.resolved + internet.proxied)
    api.say("manager", f"/approve {approval['id']}")
    api.wait_task(task, "done")
    assert outputs(model, "ada")[0].split() == ["hello"] * 3
    assert len([m for m in api.messages("manager") if "reach `new.example" in m["body"]]) == 2
    used = api.get("/audit", task=task, type="egress.used")["events"]
    assert [event["subject"] for event in used] == ["new.example.test"]
    assert "new.example.test" not in server.cli("egress", "list").stdout


def test_without_an_answer_the_program_and_then_the_agent_are_told(server, model, api, impatient):
    fetch, gate = call("bash", command="curl -sS http://late.example.test/hello"), Gate()

    async def script(asked):
        if asked.step == 1:
            await gate.wait()
        return fetch if asked.step < 2 else SUBMIT

    server.hire("bo", script)
    task = api.new_task("bo")
    eventually(lambda: gate.reached)
    (approval,) = waiting(api, task)
    assert f"{approval['id']} waits for a person" in outputs(model, "bo")[0]
    assert "everyone can reach" in server.cli("approve", approval["id"], "--always").stdout
    gate.open()
    api.wait_task(task, "done")
    assert f"[server] admin approved {approval['id']}" in told(model, "bo")
    assert outputs(model, "bo")[1] == "hello\n"
    assert "late.example.test" in server.cli("egress", "list").stdout


def test_a_denial_holds_for_the_task(server, model, api, internet):
    fetch = "for n in 1 2 3; do curl -sS http://no.example.test/hello; done"
    server.hire("cy", in_turn(call("bash", command=fetch), SUBMIT))
    task = api.new_task("cy")
    server.api.post(f"/approvals/{eventually(lambda: waiting(api, task))[0]['id']}/deny")
    api.wait_task(task, "done")
    assert outputs(model, "cy")[0].count("A person denied access") == 3
    assert told(model, "cy").count("cannot reach") == 1
    assert "[server] A person denied" not in told(model, "cy")
    assert "no.example" not in str(internet.resolved + internet.proxied)


def test_checks_that_waited_for_a_host_cost_no_attempt(server, api, impatient):
    server.hire("di", in_turn(SUBMIT))
    task = api.new_task("di", checks=["curl -f https://check.example.test/hello"], maxAttempts=1)
    assert api.wait_task(task, "blocked", "failed")["reason"] == "approval"
    api.post(f"/approvals/{waiting(api, task)[0]['id']}/approve")
    assert api.wait_task(task, "done", "failed")["verified"] == "checked"


def test_yolo_allows_public_hosts_and_nothing_private(shell, api, internet):
    port = internet.plain.port
    internet.names({"inside.example.test": ["127.0.0.1"], "six.example.test": ["::1"]})
    private = ["inside.example.test", "six.example.test", "127.0.0.1", "[::ffff:127.0.0.1]"]
    api.put("/system/yolo", {"on": True})
    try:
        assert shell("curl -sS https://yolo.example.test/hello") == "hello\n"
        before = len(internet.requests), len(internet.proxied)
        output = shell("".join(f"curl -s --noproxy '' http://{h}:{port}/hello;" for h in private))
    finally:
        api.put("/system/yolo", {"on": False})
    api.wait_message("manager", "YOLO mode let probe reach `yolo.example.test`")
    assert output.count("is not a public address") == len(private)
    assert (len(internet.requests), len(internet.proxied)) == before
    assert "yolo" not in str(api.get("/egress"))


def test_a_granted_name_is_resolved_once_and_reached_past_the_proxy(server, shell, internet):
    name = f"wiki.direct.test:{internet.plain.port}"
    internet.names({"wiki.direct.test": ["127.0.0.1"]})
    server.cli("egress", "allow", name, "--private", "--agent", "probe")
    assert shell(f"curl -sS -H 'Host: other.test' http://{name}/hello") == "hello\n"
    assert internet.requests[-1][1]["Host"] == name
    assert internet.requests[-1][1]["Proxy-Authorization"] is None
    assert internet.resolved.count("wiki.direct.test") == 1
    assert "direct.test" not in str(internet.proxied)


def test_no_rule_opens_hiclaw_or_its_homeserver(server, api, shell, internet):
    config = json.loads((server.data / "matrix" / "homeserver.yaml").read_text())
    internet.names({"me.direct.test": ["127.0.0.1"]})
    for port in (server.port, config["listeners"][0]["port"]):
        names = [f"{host}:{port}" for host in ("me.direct.test", "127.0.0.1", "0.0.0.0")]
        for name in names:
            api.post("/egress", {"host": name, "private": True})
        output = shell("".join(f"curl -s --noproxy '' http://{name}/health;" for name in names))
        assert output.count("is HiClaw itself") == len(names)


def test_revoking_closes_what_is_open(server, model, api, internet):
    server.cli("egress", "allow", "*.example.test")
    server.hire("ed", in_turn(call("bash", command="curl https://a.example.test/endless"), SUBMIT))
    task = api.new_task("ed")
    eventually(lambda: internet.requests and internet.requests[-1][0] == "/endless")
    server.cli("egress", "revoke", "*.example.test")
    api.wait_task(task, "done")
    assert "No rule has" in server.cli("egress", "revoke", "*.example.test", check=False).stderr


def test_bad_requests_and_dead_ends_get_plain_answers(api, model, shell):
    for host in ("blocked.example.test", "gone.direct.test"):
        api.post("/egress", {"host": host})
    output = shell(
        "curl -s -H \"X: $(printf %40000s | tr ' ' x)\" http://www.example.test/;"
        "curl -s $http_proxy/hello; curl -s -X TRACE http://www.example.test/;"
        "curl -s http://gone.direct.test/; curl -s https://blocked.example.test/"
    )
    for words in ("at most 32768", "This is a proxy", "TRACE is not", "name does not resolve"):
        assert words in output
    assert "proxy answered 403 for blocked.example.test" in told(model, "probe")


def test_a_restart_offers_nothing_again(server, shell):
    server.stop()
    server.start()
    assert shell("curl -sS https://www.example.test/hello") == "hello\n"
    offers = [m for m in server.api.messages("manager") if "package indexes" in m["body"]]
    assert len(offers) == 1


def test_a_service_keeps_its_tasks_hosts_and_asks_in_its_own_name(server, api, internet):
    gate = Gate()

    async def working(asked):
        await gate.wait()
        return SUBMIT if asked.step else call("write", path="a", content="a")

    server.hire("host", working)
    task = api.new_task("host")
    api.post("/egress", {"host": "kept.example.test", "task": task})
    gate.open()
    api.wait_task(task, "done")
    fetch = "curl -so /dev/null -w '%{http_code}\\n' http://"
    command = f"{fetch}kept.example.test/hello; {fetch}new.example.test; python3 -m http.server"
    name = api.post("/services", {"task": task, "command": command, "port": 8000})["name"]
    (asked,) = eventually(
        lambda: [a for a in api.get("/approvals")["approvals"] if a["agent"].endswith(name)]
    )
    assert (asked["agent"], asked["arguments"]) == (
        f"service-{name}",
        {"hosts": ["new.example.test"]},
    )
    assert eventually(lambda: api.get(f"/services/{name}/logs")["output"]).startswith("200")
    api.delete(f"/services/{name}")
    assert name not in str([api.get("/egress"), api.get("/approvals")])
