"""One local server that plays skills.sh, Nacos and a git host."""

import io
import os
import subprocess
import zipfile
from pathlib import Path

from aiohttp import web

from tests.support.server import in_background

USER, PASSWORD, TOKEN = "reader", "nacos-password-71c3", "nacos-token-90ab"
_GIT_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}


def skill_md(name, body="Do it well.", description="A skill for tests.", more=""):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}\n"


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for path, content in files.items():
            writer.writestr(path, content)
    return archive.getvalue()


class Registry:
    """`skills` and `templates` are Nacos's, by name and then version; the last is the latest.

    A skill is its files. A template is Nacos's `{content, resource}`.
    """

    def __init__(self, folder=None):
        self.folder = folder and Path(folder)  # for git repositories
        self.listed = []  # what skills.sh lists
        self.skills, self.templates, self.labels = {}, {}, {}
        self.needs_login = self.is_down = False
        self.login_path = "v3/auth/user/login"
        self.git_authorization = None
        self.requests = []  # each as (path and query, Authorization header)
        in_background(self._start())

    async def _start(self):
        @web.middleware
        async def note(request, handler):
            self.requests.append((request.path_qs, request.headers.get("Authorization")))
            return web.Response(status=503) if self.is_down else await handler(request)

        app = web.Application(middlewares=[note])
        app.router.add_get("/api/search", self._search)
        app.router.add_post("/nacos/{path:.*}", self._log_in)
        app.router.add_get("/nacos/v3/admin/ai/{kind}/list", self._list)
        app.router.add_get("/nacos/v3/client/ai/{kind}", self._fetch)
        app.router.add_route("*", "/git/{name}/{step:.*}", self._upload_pack)
        self._runner = web.AppRunner(app)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.address = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.url, self.nacos = f"http://{self.address}", f"nacos://{self.address}/public"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        in_background(self._runner.cleanup())

    def git(self, repository, *arguments, **options):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments]
        folder = self.folder / repository
        return subprocess.check_output(command, cwd=folder, env=_GIT_ENV, **options)

    def commit(self, repository, files):
        """Returns the commit. None deletes a file, and a Path makes a link to it."""
        (self.folder / repository).mkdir(parents=True, exist_ok=True)
        self.git(repository, "init", "-q", "-b", "main")
        for name, content in files.items():
            path = self.folder / repository / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, Path):
                path.symlink_to(content)
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
                path.chmod(0o755 if name.endswith(".sh") else 0o644)
        self.git(repository, "add", "-A")
        self.git(repository, "commit", "-q", "-m", "Change")
        return self.git(repository, "rev-parse", "HEAD").decode().strip()

    def git_url(self, repository):
        return f"{self.url}/git/{repository}"

    def publish(self, name, files):
        """List a skill on skills.sh, in a repository of its own. Returns the commit."""
        entry = {"id": f"acme/{name}", "name": name, "installs": 7, "source": self.git_url(name)}
        self.listed += [entry] * (entry not in self.listed)
        return self.commit(name, {f"skills/{name}/{path}": body for path, body in files.items()})

    async def _search(self, request):
        found = [item for item in self.listed if request.query["q"] in item["name"]]
        return web.json_response({"skills": found})

    async def _log_in(self, request):
        if request.match_info["path"] != self.login_path:
            raise web.HTTPNotFound
        if dict(await request.post()) != {"username": USER, "password": PASSWORD}:
            raise web.HTTPForbidden
        granted = {"accessToken": TOKEN, "tokenTtl": 18000}
        return web.json_response(granted if "v1" in self.login_path else {"data": granted})

    def _shelf(self, request):
        if self.needs_login and request.headers.get("Authorization") != f"Bearer {TOKEN}":
            raise web.HTTPForbidden
        shelf = self.skills if request.match_info["kind"] == "skills" else self.templates
        return shelf if request.query["namespaceId"] == "public" else {}

    async def _list(self, request):
        words = request.query.get("skillName") or request.query.get("agentSpecName", "")
        items = [
            {"name": name, "description": f"About {name}.", "enable": True, "onlineCnt": len(known)}
            for name, known in self._shelf(request).items()
            if words in name
        ]
        return _wrapped({"totalCount": len(items), "pageItems": items})

    async def _fetch(self, request):
        name, query = request.query["name"], request.query
        versions = self._shelf(request).get(name, {})
        version = query.get("version") or next(reversed(versions), None)
        if "label" in query:
            version = self.labels.get(query["label"])
        if version not in versions:
            raise web.HTTPNotFound
        if request.match_info["kind"] == "skills":
            files = {f"{name}/{path}": body for path, body in versions[version].items()}
            return web.Response(body=zipped(files))
        return _wrapped({"name": name, **versions[version]})

    async def _upload_pack(self, request):
        name = request.match_info["name"]
        if self.git_authorization not in (None, request.headers.get("Authorization")):
            raise web.HTTPUnauthorized
        if not (self.folder / name).is_dir():
            raise web.HTTPNotFound
        command = ["-c", "uploadpack.allowAnySHA1InWant=true", "upload-pack", "--stateless-rpc"]
        if request.method == "GET":
            kind, refs = "advertisement", self.git(name, *command, "--advertise-refs", ".")
            body = b"001e# service=git-upload-pack\n0000" + refs
        else:
            kind, body = "result", self.git(name, *command, ".", input=await request.read())
        return web.Response(body=body, content_type=f"application/x-git-upload-pack-{kind}")


def _wrapped(data):
    return web.json_response({"code": 0, "message": "success", "data": data})
