"""A small internet on loopback: sites, package indexes and a company's proxy in front of them."""

import base64
import hashlib
import io
import json
import select
import socket
import ssl
import subprocess
import sys
import tarfile
import threading
import zipfile
from contextlib import suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.server import Server, clean_environment

PROXY_PASSWORD, PIP_PASSWORD, NPM_TOKEN = "proxy-pw-81f3", "pip-pw-77c0", "npm-token-5e21"


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


class _Listener(ThreadingHTTPServer):
    def __init__(self, handler, tls=None):
        super().__init__(("127.0.0.1", 0), handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_):
        pass  # clients that hang up


class Internet:
    """Every name ends in .test. The proxy leads all of them to the same two sites."""

    def __init__(self, folder):
        self.folder, self.files = folder, folder / "www"
        self.requests, self.proxied = [], []
        self.names({})
        self.patience(60)
        _publish(self.files)
        self.ca = folder / "ca.pem"
        key = folder / "key.pem"
        names = "subjectAltName=DNS:*.example.test,DNS:localhost"
        make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
        _run(*make.split(), "-addext", names, "-keyout", key, "-out", self.ca)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.ca, key)
        self.ca.write_text(key.read_text() + self.ca.read_text())
        self.plain, self.secure = _Listener(self._site()), _Listener(self._site(), tls)
        self.proxy = _Listener(self._proxy())

    def close(self):
        for listener in (self.plain, self.secure, self.proxy):
            listener.shutdown()
            listener.server_close()

    def names(self, addresses):
        (self.folder / "names.json").write_text(json.dumps(addresses))
        (self.folder / "resolved").touch()

    def patience(self, seconds):
        """How long a connection to a new host waits for a person's answer."""
        (self.folder / "patience").write_text(str(seconds))

    @property
    def resolved(self):
        return (self.folder / "resolved").read_text().split()

    def server(self, model, pip_conf, npmrc):
        """HiClaw on a machine that has only this network, and these settings."""
        (self.folder / "pip.conf").write_text(pip_conf)
        (self.folder / "npmrc").write_text(npmrc)
        command = (sys.executable, str(Path(__file__).with_name("egress_server.py")), "up")
        server = Server(self.folder, model, command=command)
        inherited = ("pip_", "npm_config_", "http_proxy", "https_proxy", "all_proxy", "no_proxy")
        kept = {k: v for k, v in server.env.items() if not k.lower().startswith(inherited)}
        proxy = f"http://staff:{PROXY_PASSWORD}@127.0.0.1:{self.proxy.port}"
        server.env = kept | {
            "EGRESS_TEST_FOLDER": str(self.folder),
            "PYTHONSAFEPATH": "1",
            "http_proxy": proxy,
            "HTTPS_PROXY": proxy,
            "NO_PROXY": "127.0.0.1, .direct.test",
            "NODE_EXTRA_CA_CERTS": str(self.ca),
            "PIP_CONFIG_FILE": str(self.folder / "pip.conf"),
            "NPM_CONFIG_USERCONFIG": str(self.folder / "npmrc"),
            "NPM_TOKEN": NPM_TOKEN,
        }
        return server

    def _site(self):
        internet = self
        logins = {"/pypi/": basic("me", PIP_PASSWORD), "/npm/": f"Bearer {NPM_TOKEN}"}

        class Site(SimpleHTTPRequestHandler):
            def __init__(self, *arguments):
                super().__init__(*arguments, directory=internet.files)

            def log_message(self, *_):
                pass

            def do_GET(self):
                self.path = urlsplit(self.path).path  # npm names the host even inside a tunnel
                internet.requests.append((self.path, self.headers))
                login = next((v for k, v in logins.items() if self.path.startswith(k)), None)
                if login and self.headers["Authorization"] != login:
                    self.send_error(401)
                elif self.path == "/endless":
                    self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nstarted\n")
                    self.rfile.read()
                else:
                    super().do_GET()

            def do_POST(self):
                internet.requests.append((self.path, self.headers))
                body = self.rfile.read(int(self.headers["Content-Length"]))
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n%d bytes\n" % len(body))

        return Site

    def _proxy(self):
        internet = self

        class Proxy(SimpleHTTPRequestHandler):
            rbufsize = 0

            def log_message(self, *_):
                pass

            def do_GET(self):
                internet.proxied.append(f"{self.command} {self.path}")
                if self.headers["Proxy-Authorization"] != basic("staff", PROXY_PASSWORD):
                    return self.send_error(407)
                if "blocked" in self.path:
                    return self.send_error(403)
                tunnel = self.command == "CONNECT"
                site = internet.secure if tunnel else internet.plain
                with socket.create_connection(("127.0.0.1", site.port)) as onward:
                    if tunnel:
                        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                    else:
                        del self.headers["Proxy-Authorization"]
                        path = urlsplit(self.path)._replace(scheme="", netloc="").geturl()
                        lines = [f"{self.command} {path} HTTP/1.0"]
                        lines += [f"{name}: {value}" for name, value in self.headers.items()]
                        onward.sendall("\r\n".join([*lines, "", ""]).encode())
                    return _join(self.connection, onward)

            do_CONNECT = do_POST = do_GET

        return Proxy


def _join(one, other):
    with suppress(OSError):
        while True:
            for source in select.select([one, other], [], [])[0]:
                if not (piece := source.recv(65536)):
                    return
                (other if source is one else one).sendall(piece)


def _run(*command, **options):
    subprocess.run(command, check=True, capture_output=True, env=clean_environment(), **options)


def _publish(root):
    def put(path, content):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content if isinstance(content, bytes) else content.encode())

    put("hello", "hello\n")
    put("large", bytes(range(256)) * 80_000)
    for index, name in (("pypi", "teapot"), ("open", "kettle")):
        wheel = f"{name}-1.0-py3-none-any.whl"
        put(f"{index}/packages/{wheel}", _wheel(name))
        put(f"{index}/simple/{name}/index.html", f'<a href="../../packages/{wheel}">{wheel}</a>')
    for index, host, name in (("npm", "npm", "cup"), ("scoped", "open", "@tea/pot")):
        tarball = _tarball(name)
        put(f"{index}/files/it.tgz", tarball)
        dist = {
            "tarball": f"https://{host}.example.test/{index}/files/it.tgz",
            "shasum": hashlib.sha1(tarball).hexdigest(),
        }
        versions = {"1.0.0": {"name": name, "version": "1.0.0", "dist": dist}}
        listed = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        put(f"{index}/{name}", json.dumps(listed))
    put("repo/README", "cloned\n")
    git = "git -c user.name=t -c user.email=t@example.test"
    steps = f"git init -q && git add . && {git} commit -qm first && git update-server-info"
    _run("sh", "-c", steps, cwd=root / "repo")


def _wheel(name):
    content, info = io.BytesIO(), f"{name}-1.0.dist-info"
    with zipfile.ZipFile(content, "w") as wheel:
        wheel.writestr(f"{name}.py", f"def main(): print('{name} runs')")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{name} = {name}:main\n")
        wheel.writestr(f"{info}/RECORD", "")
    return content.getvalue()


def _tarball(name):
    files = {
        "package.json": json.dumps({"name": name, "version": "1.0.0"}),
        "index.js": f"console.log('{name} runs')",
    }
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"package/{path}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()
