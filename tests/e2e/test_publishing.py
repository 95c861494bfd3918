"""Published services on the real server: real sandboxes, WebSockets and Chromium."""

import json
import shutil
import socket
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright
from websockets import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from hiclaw.api.forwarding import MAX_BODY_BYTES
from hiclaw.api.published import MAX_CONNECTIONS
from hiclaw.demo.scripted_model import call
from tests.support.server import eventually, in_turn

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
APP = r"""
import base64, hashlib, json, os, threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
BOOT, go_on = os.urandom(4).hex(), threading.Event()

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Upgrade"]:
            return self.echo_frames()
        if self.path == "/die":
            os._exit(3)
        if self.path == "/garbage":
            return self.wfile.write(b"this is not HTTP\r\n\r\n")
        self.send_response(200)
        self.send_header("Content-Type", "text/html" if self.path == "/page" else "text/plain")
        if self.path == "/cookies":
            self.send_header("Set-Cookie", "own=1; Domain=localhost; Path=/")
            self.send_header("Set-Cookie", "hiclaw_session_1=planted; Domain=localhost")
        self.end_headers()
        if self.path == "/go-on":
            go_on.set()
        if self.path in ("/stream", "/forever"):
            self.wfile.write(b"first\n")
            (go_on if self.path == "/stream" else threading.Event()).wait()
            return self.wfile.write(b"second\n")
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = {"path": self.path, "headers": headers, "boot": BOOT, "files": sorted(os.listdir())}
        self.wfile.write(json.dumps(seen).encode())

    def do_POST(self):
        self.send_response(200)
        self.end_headers()
        if length := self.headers["Content-Length"]:
            return self.wfile.write(self.rfile.read(int(length)))
        while size := int(self.rfile.readline() or b"0", 16):
            self.wfile.write(self.rfile.read(size + 2)[:-2][:100])

    def echo_frames(self):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest())
        chosen = b"Sec-WebSocket-Protocol: two\r\n" * ("Sec-WebSocket-Protocol" in self.headers)
        self.wfile.write(
            b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            b"Sec-WebSocket-Accept: %s\r\n%s\r\n" % (accept, chosen)
        )
        while head := self.rfile.read(2):
            short = head[1] & 127
            extra = self.rfile.read({126: 2, 127: 8}.get(short, 0))
            mask, size = self.rfile.read(4), int.from_bytes(extra, "big") or short
            data = bytes(byte ^ mask[n % 4] for n, byte in enumerate(self.rfile.read(size)))
            if data == b"bye":
                return self.wfile.write(b"\x88\x06\x0f\xa1done")
            self.wfile.write(bytes([head[0], short]) + extra + data)
            if head[0] == 0x88:
                return

ThreadingHTTPServer.request_queue_size = 128
print("ready to serve")
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
WRITE = call("write", path="app.py", content=APP)
SUBMIT = call("submit", summary="Done.")
RUN = {"command": "python3 app.py", "port": 8000}


class Site:
    """A service, reached by its Host header."""

    def __init__(self, server, name, task=None):
        self.server, self.name, self.task = server, name, task
        self.host = f"{name}.localhost:{server.port}"
        self.http = httpx2.Client(
            base_url=server.url, headers={"Host": self.host}, trust_env=False, timeout=30
        )
        self.as_admin = bearer(server.api)

    def get(self, path="/", headers=None):
        return self.http.get(path, headers=self.as_admin | (headers or {}))

    def link(self):
        return socket.create_connection(("127.0.0.1", self.server.port), 30)

    def websocket(self, headers, **options):
        uri = f"ws://{self.host}/socket"
        return connect(uri, sock=self.link(), additional_headers=headers, **options)

    def entrance_for(self, person):
        sent = urlsplit(person.http.get(f"/services/{self.name}/open").headers["location"])
        assert sent.netloc == self.host
        return f"{sent.path}?{sent.query}"

    def cookie_for(self, person):
        entered = self.http.get(self.entrance_for(person))
        self.http.cookies.clear()
        return {"Cookie": entered.headers["set-cookie"].partition(";")[0]}


def bearer(person):
    return {"Authorization": f"Bearer {person.token}"}


@contextmanager
def published(server, worker, **fields):
    server.hire(worker, in_turn(WRITE, SUBMIT))
    task = server.api.wait_task(server.api.new_task(worker), "done")["id"]
    name = server.api.post("/services", {"task": task} | RUN | fields)["name"]
    yield Site(server, name, task)
    server.api.http.delete(f"/services/{name}")


@pytest.fixture(scope="module")
def site(server):
    with published(server, "web") as site:
        yield site


def test_a_worker_publishes_frozen_files_once_a_person_approves(server, api, model):
    later = call("write", path="later.txt", content="x")
    publish = call("publish", setup="touch from-setup", **RUN)
    server.hire("ada", in_turn(WRITE, publish, later, SUBMIT))
    task, site = api.new_task("ada"), Site(server, "worker-ada-8000")
    api.wait_task(task, "blocked")
    (approval,) = [a for a in api.get("/approvals")["approvals"] if a["task"] == task]
    assert "python3 app.py" in approval["summary"] and "`app.py`" in approval["summary"]
    assert site.get().status_code == 404
    api.post(f"/approvals/{approval['id']}/approve")
    api.wait_task(task, "done")
    assert f"http://{site.host}" in json.dumps(model.requests_of("ada")[-1].messages)
    api.post(f"/services/{site.name}/restart")
    assert site.get().json()["files"] == ["app.py", "from-setup"]
    api.delete("/workers/ada")
    assert site.get().status_code == 404
    eventually(lambda: not server.running("app.py"))


def test_a_granted_port_needs_no_approval_and_takes_its_service_with_it(server, api):
    expose = [{"port": 8000}, {"port": 9000, "protocol": "grpc"}]
    server.hire("gus", in_turn(WRITE, call("publish", **RUN), SUBMIT), expose=expose)
    api.wait_task(api.new_task("gus"), "done")
    worker, site = api.get("/workers/gus"), Site(server, "worker-gus-8000")
    assert worker["exposedPorts"] == [{"port": 8000, "domain": "worker-gus-8000.localhost"}]
    assert "port 9000 is not served" in worker["message"]
    assert (site.get().status_code, site.http.get("/").status_code) == (200, 401)
    api.put("/workers/gus", {"expose": expose[1:]})
    assert site.get().status_code == 404


def test_a_services_host_serves_only_the_service_and_none_of_our_secrets(server, site):
    for path in ("/api/v1/workers", "/login", "/healthz", "/a%2Fb//c?x=%20&y"):
        assert site.get(path).json()["path"] == path
    assert site.get(headers={"Host": "Worker-Web-8000-local.hiclaw.io"}).json()["path"] == "/"
    assert site.get("/healthz", {"Host": "worker-nobody-1.localhost"}).status_code == 404
    cookies = f"a=1; hiclaw_session_{server.port}={server.api.token}; b=2"
    seen = site.get(headers={"Cookie": cookies, "X-Forwarded-For": "x"}).json()["headers"]
    assert (seen["cookie"], seen["host"]) == ("a=1; b=2", site.host)
    assert server.api.token not in str(seen)
    assert site.get("/cookies").headers.get_list("set-cookie") == ["own=1; Path=/"]
    site.http.cookies.clear()
    assert site.get("/garbage").status_code == 502


def test_only_those_who_see_the_task_are_let_in(server, site):
    inside = server.add_person("ines", 3, accessibleWorkers=["web"])
    outside = server.add_person("otto", 3)
    asked = [{}, {"Authorization": "Bearer hc-token-wrong"}, bearer(outside), bearer(inside)]
    assert [site.http.get("/", headers=h).status_code for h in asked] == [401, 401, 403, 200]
    assert outside.get("/services")["services"] == []
    for path in ("", "/logs", "/open"):
        assert outside.refused("GET", f"/services/{site.name}{path}")[0] == 404
    assert inside.refused("PATCH", f"/services/{site.name}", {"public": True})[0] == 403
    cookie = site.cookie_for(inside)
    own_login = site.http.get("/", headers=cookie | {"Authorization": "Bearer its-own"})
    assert own_login.json()["headers"]["authorization"] == "Bearer its-own"
    server.api.delete("/humans/ines")
    assert site.http.get("/", headers=cookie).status_code == 401


def test_a_ticket_works_once_and_its_cookie_for_one_service(server, api, site):
    entrance = site.entrance_for(api)
    assert [site.http.get(entrance).status_code for _ in range(2)] == [303, 401]
    cookie = site.cookie_for(api)
    assert "cookie" not in site.http.get("/", headers=cookie).json()["headers"]
    as_session = {"Authorization": f"Bearer {cookie['Cookie'].partition('=')[2]}"}
    assert api.http.get("/me", headers=as_session).status_code == 401
    assert site.http.get("/", headers={"Cookie": cookie["Cookie"][:-9]}).status_code == 401
    with published(server, "other") as other:
        assert other.http.get(site.entrance_for(api)).status_code == 401
        assert other.http.get("/", headers=cookie).status_code == 401
        from_other = cookie | {"Origin": f"http://{other.host}"}
        assert site.http.post("/", headers=from_other).status_code == 403
        former = other.cookie_for(api)
        api.delete(f"/services/{other.name}")
        api.post("/services", {"task": other.task} | RUN)
        assert other.http.get("/", headers=former).status_code == 401


def test_bodies_stream_both_ways(site):
    with site.http.stream("GET", "/stream", headers=site.as_admin) as reply:
        lines = reply.iter_lines()
        assert next(lines) == "first"
        site.get("/go-on")
        assert list(lines) == ["second"]
    big = bytes(range(256)) * 20_000
    assert site.http.post("/", content=big, headers=site.as_admin).content == big
    with site.link() as link, link.makefile("rb") as answer:
        link.sendall(request_head(site, "Transfer-Encoding: chunked"))
        for word in (b"one\n", b"two\n"):
            link.sendall(b"4\r\n%s\r\n" % word)
            assert word in iter(answer.readline, b"")


def request_head(site, framing):
    login = f"Authorization: {site.as_admin['Authorization']}"
    return f"POST / HTTP/1.1\r\nHost: {site.host}\r\n{login}\r\n{framing}\r\n\r\n".encode()


def test_bodies_and_connections_are_limited(site):
    with site.link() as link:
        link.sendall(request_head(site, f"Content-Length: {MAX_BODY_BYTES + 1}"))
        assert link.recv(100).startswith(b"HTTP/1.1 413")
    with site.link() as link, pytest.raises(ConnectionError):
        link.sendall(request_head(site, "Transfer-Encoding: chunked"))
        for _ in range(2 * MAX_BODY_BYTES >> 20):
            link.sendall(b"100000\r\n%s\r\n" % bytes(1 << 20))
    with ExitStack() as held:

        def hold_one():
            reply = held.enter_context(site.http.stream("GET", "/forever", headers=site.as_admin))
            return reply.status_code == 200 or reply.close()

        for _ in range(MAX_CONNECTIONS):
            eventually(hold_one)  # the uploads keep their places until their end is noticed
        assert site.get().status_code == 503
    eventually(lambda: site.get().status_code == 200)


def test_websockets_pass_until_the_visitor_logs_out(server, site):
    with pytest.raises(InvalidStatus, match="401"), site.websocket({}):
        pass
    with site.websocket(site.as_admin, subprotocols=["one", "two"]) as websocket:
        assert websocket.subprotocol == "two"
        for message in ("héllo", bytes(300_000), ""):
            websocket.send(message)
            assert websocket.recv(30) == message
        websocket.send("bye")
        with pytest.raises(ConnectionClosed, match=r"4001.*done"):
            websocket.recv(30)
    person = server.add_person("lou", 1)
    cookie = site.cookie_for(person)
    with (
        pytest.raises(InvalidStatus, match="403"),
        site.websocket(cookie, origin="http://worker-other-1.localhost"),
    ):
        pass
    with site.websocket(cookie, origin=f"http://{site.host}") as websocket:
        person.post("/logout")
        with pytest.raises(ConnectionClosed, match="1008"):
            websocket.recv(30)


def test_a_browser_logs_in_at_the_console_and_comes_back(server, site):
    echo = """() => new Promise((done, fail) => {
        const socket = new WebSocket(`ws://${location.host}/`);
        socket.onopen = () => socket.send("ping");
        socket.onmessage = (event) => done(event.data);
        socket.onerror = fail;
    })"""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        context, address = browser.new_context(), f"http://{site.host}/deep?a=1&b=%2F"
        page, console = context.new_page(), context.new_page()
        page.goto(address)
        assert page.url.startswith(f"{server.url}/login")
        page.get_by_label("Name").fill("admin")
        page.get_by_label("Password").fill(server.password)
        page.keyboard.press("Enter")
        expect(page).to_have_url(address, timeout=30_000)
        assert "cookie" not in json.loads(page.inner_text("body"))["headers"]
        page.goto(f"http://{site.host}/page")
        assert page.evaluate("document.cookie") == ""
        assert page.evaluate(echo) == "ping"
        assert page.evaluate("fetch('/', {method: 'POST'}).then(r => r.status)") == 200
        log_out = f"""fetch("{server.url}/api/v1/logout", {{
            method: "POST", credentials: "include", headers: {{"X-HiClaw-Console": "1"}}
        }}).then(reply => reply.status, () => "blocked")"""
        assert page.evaluate(log_out) == "blocked"
        console.goto(f"{server.url}/login")
        assert console.evaluate(log_out) == 204
        page.goto(address)
        assert page.url.startswith(f"{server.url}/login")


def test_a_failing_setup_is_shown_and_the_command_never_runs(server, api):
    with published(server, "sue", setup="echo no compiler; exit 2") as site:
        problem = eventually(lambda: api.get(f"/services/{site.name}")["problem"])
        output = api.get(f"/services/{site.name}/logs")["output"]
    assert problem == "setup ended with exit status 2"
    assert "no compiler" in output and "ready to serve" not in output


def test_the_command_line(server, site):
    def service(*arguments):
        return server.cli("service", *arguments).stdout

    said = service("publish", site.task, "--command", "python3 app.py", "--port", 8001, "--public")
    second = Site(server, "worker-web-8001")
    assert f"http://{second.host} (public)" in said
    boot = second.http.get("/").json()["boot"]
    assert server.api.token not in second.get().text
    assert "ready to serve" in service("logs", second.name)
    assert second.host in service("list") and "running" in service("get", second.name)
    service("private", second.name)
    assert second.http.get("/").status_code == 401
    service("restart", second.name)
    assert second.get().json()["boot"] != boot
    service("remove", second.name)
    assert "no service" in server.cli("service", "get", second.name, check=False).stderr


def test_a_service_stops_while_everything_is_paused(server, api, site):
    server.cli("pause", "--all")
    eventually(lambda: not server.running("app.py"))
    assert "paused" in site.get().json()["message"]
    server.cli("resume", "--all")
    assert site.get().status_code == 200


def test_services_come_back_and_a_failing_one_is_reported_once(server, site):
    def failures():
        return server.api.get(f"/services/{broken.name}")["failures"]

    boot = site.get().json()["boot"]
    assert site.get("/die").status_code == 502
    assert eventually(lambda: site.get().json().get("boot")) != boot
    cookie = site.cookie_for(server.api)
    with published(server, "bad", command="sleep 600 & echo no such table; exit 7") as broken:
        report = server.api.wait_message("manager", f"{broken.name} has failed 3 times")["body"]
        assert "exit status 7" in report and report.count("no such table") == 1
        assert "failing" in broken.get().json()["message"]
        before = failures()
        server.kill()
        server.start()
        assert site.http.get("/", headers=cookie).json()["path"] == "/"
        eventually(lambda: failures() > before)
        assert str(server.api.messages("manager")).count(f"{broken.name} has failed") == 1
