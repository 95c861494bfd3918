"""One of everything, around the Worker `tom` of Team `alpha`, and a caller of each role.

What is pia's alone says PRIVATE, what is the Team's says TEAMWORK, and credentials say SECRET.
Variables, which no agent reads back, say VARIABLE.
"""

import asyncio
import base64
import json
import re
import sqlite3
from string import Template

from hiclaw.agents import host_copies
from hiclaw.control import knowledge_index
from hiclaw.demo.scripted_model import MODEL
from hiclaw.domain import keys
from hiclaw.domain.errors import NeedsApproval
from hiclaw.domain.records import Task
from hiclaw.domain.repo_records import Branch, Checkout
from hiclaw.domain.requests import ProjectRequest, ScheduleRequest
from hiclaw.gateway.gateway import Caller
from hiclaw.operations.authority import approvals, credentials
from hiclaw.operations.materials import share_copies
from hiclaw.operations.repos import branches
from hiclaw.operations.storage import files
from hiclaw.operations.transcripts import turns
from hiclaw.operations.work import dispatch, projects, schedules
from tests.support.registries import skill_md, zipped
from tests.support.repos import git, make_repo

ROLES = {
    "n": "nobody",
    "k": "a consumer key",
    "f": "a files token of the level 2 person",
    "1": "a person of level 1",
    "2": "a person of level 2, with alpha",
    "3": "a person of level 3, with tom, whom the work is for",
    "o": "a person of level 3, with bob only",
    "a": "the admin",
    "W": "tom's sandbox, for the admin",
    "X": "bob's sandbox, for the admin",
    "L": "the sandbox of alpha's Leader, for the admin",
    "M": "the Manager's sandbox, in the admin's room",
    "m": "the Manager's sandbox, for the person with bob only",
}
PEOPLE = {
    "1": ("one", 1, {}),
    "2": ("two", 2, {"accessibleTeams": ["alpha"]}),
    "3": ("three", 3, {"accessibleWorkers": ["tom", "tim", "ted"]}),
    "o": ("other", 3, {"accessibleWorkers": ["bob"]}),
    "p": ("pia", 1, {}),
}
BLIND = {"SECRET": set(ROLES), "PRIVATE": set(ROLES) - set("aM"), "TEAMWORK": set("nkoXm")}
BLIND["VARIABLE"] = set(ROLES) - {"a"}
PASSWORD = "a long enough password"


def skill(version):
    return zipped({"SKILL.md": skill_md("tidy", version)})


def work(assignee="tom", mark="TEAMWORK", **more):
    return {"title": f"{mark} title", "spec": f"{mark} spec", "assignee": assignee} | more


class World:
    def __init__(self, books, server, folder, model, service):
        self.books, self.server, self.folder = books, server, folder
        self.who = {"n": ""}
        self.names = {"model": MODEL, "provider": model.url, "service": service}

    async def do(self, role, method, path, body=None, **content):
        reply = await self.server.ask(
            self.who[role], method, f"/api/v1{path}", json=body, **content
        )
        assert reply.status < 300, (method, path, reply.body)
        return reply.json() if reply.body else None

    async def build(self):
        for step in (self._people, self._setup, self._tasks, self._material, self._turns):
            await step()
        await self._index()
        path = self.books.settings.data_dir / "ledger.db"
        self._live, self._saved = sqlite3.connect(path), sqlite3.connect(":memory:")
        self._live.execute("PRAGMA synchronous = OFF")
        self._live.backup(self._saved)
        self._version = self._version_now()

    async def _index(self):
        services = self.server.services
        indexing = asyncio.create_task(knowledge_index.run(services.ledger, services.sandboxes))
        assert (await self.do("a", "GET", "/knowledge/search?query=pears"))["results"]
        indexing.cancel()
        await services.ledger.write(lambda _: None)

    def _version_now(self):
        return self._live.execute("PRAGMA data_version").fetchone()

    def filled(self, value):
        return json.loads(Template(json.dumps(value)).substitute(self.names))

    def undo(self):
        """Put the ledger and the host folder back. Returns whether anything had changed."""
        if changed := self._version_now() != self._version:
            self._saved.backup(self._live)
            (self.folder / "site/page.txt").write_text("old\n")
            self._version = self._version_now()
        return changed

    def close(self):
        self._live.close()
        self._saved.close()

    async def _people(self):
        books = self.books
        members = [{"name": "tom", "soul": "TEAMWORK soul"}, {"name": "tim"}, {"name": "ted"}]
        members[0]["env"] = {"A": "VARIABLE"}
        books.create("Team", "alpha", leader={"name": "lead"}, workers=members)
        books.create("Team", "beta", leader={"name": "boss"}, workers=[])
        for name in ("bob", "spare"):
            books.create("Worker", name, env={"A": "VARIABLE"})
        books.create("Worker", "far", containerManaged=False)
        books.create("Manager", "second", model=MODEL)
        for name, level, reach in PEOPLE.values():
            books.create("Human", name, displayName=name, permissionLevel=level, **reach)
        hashed = credentials.chosen_passwords.hash(PASSWORD)
        for role, (name, *_) in (PEOPLE | {"a": ("admin",)}).items():
            account = books.actor(name).account
            books.run(lambda tx, a=account: tx.change(a, password_hash=hashed))
            self.who[role] = (await self.log_in(name))["token"]
        self.who["f"] = (await self.do("2", "POST", "/credentials/sts"))["security_token"]
        key = await self.do("a", "POST", "/gateway/consumers", {"name": "app"})
        self.who["k"] = key["api_key"]

    async def log_in(self, name):
        return await self.do("n", "POST", "/login", {"name": name, "password": PASSWORD})

    async def _setup(self):
        names, service = self.names, self.names["service"]
        provider = {"baseUrl": names["provider"], "model": MODEL, "apiKey": "sk-SECRET"}
        await self.do("a", "PUT", "/provider", provider)
        await self.do("a", "POST", "/providers", provider | {"name": "extra"})
        alias = {"name": "pool", "targets": [{"provider": "default", "model": MODEL}]}
        await self.do("a", "PUT", "/models/aliases", alias)
        await self.do("a", "POST", "/gateway/consumers/app/bind")
        await self.do(
            "a", "PUT", "/mcp-servers/tools", {"url": f"{service}/mcp", "credential": "mcp-SECRET"}
        )
        for agent in ("tom", "app"):
            await self.do("a", "PUT", f"/mcp-servers/tools/grants/{agent}")
        await self.do("a", "PUT", "/budgets/agent:tom", {"tokens": 10**9})
        await self.do("a", "PUT", "/store/holds/kept", {})
        await self.do("a", "POST", "/egress", {"host": "old.example.org"})
        await self.do("a", "POST", "/machines/far/token")
        await self.do("a", "POST", "/skill-installs", {"source": "pdf", "scope": "agent:tim"})
        await self.do("a", "POST", "/matrix/links", {"name": "two", "userId": "@two:hiclaw.local"})
        (link,) = re.findall(r"http[^']+", str(await self.do("a", "POST", "/humans/one/invite")))
        names["invitation"] = re.split("[#=]", link)[-1]
        for version in ("First.", "Second."):
            await self.do("a", "POST", "/skill-uploads?scope=team:alpha", content=skill(version))
        hook = {"address": f"{service}/hook-SECRET", "secret": "signing-SECRET"}
        await self.do("a", "PUT", "/me/notifications/webhook", hook)

    async def _new(self, name, role="3", **fields):
        self.names[name] = (await self.do(role, "POST", "/tasks", work(**fields)))["id"]
        return self.names[name]

    async def _tasks(self):
        books, names = self.books, self.names
        await self._new("done")
        books.work("tom", writes={"out.txt": "TEAMWORK result"})
        await self._new("review", reviewer="three")
        books.work("tom")
        await self._new("failed", maxAttempts=1, checks=["false"])
        books.work("tom", passes=False)
        await self.do("3", "POST", f"/tasks/{await self._new('paused')}/pause")
        await self.do("3", "POST", f"/tasks/{await self._new('taken')}/takeover")
        service = {"task": names["done"], "command": "serve", "port": 8000}
        names["site"] = (await self.do("3", "POST", "/services", service))["name"]
        said = await self.do("3", "POST", "/rooms/worker-tom/files?name=a.txt", content=b"TEAMWORK")
        names["sent"] = said["id"]
        said = await self.do("3", "POST", "/rooms/worker-tom/messages", {"body": "TEAMWORK chat"})
        names["said"] = said["id"]

    async def _material(self):
        books, names = self.books, self.names
        source = make_repo(self.folder / "shop", {"a.txt": "a"})
        names["source"], commit = str(source), git(source, "rev-parse", "HEAD")
        repo = {"source": str(source), "name": "shop", "people": ["three"]}
        await self.do("a", "POST", "/repos", repo | {"agents": ["tom", "tim"]})
        await self.do("a", "POST", "/repos", {"source": str(source), "name": "idle"})
        coded = await self._new("coded", repo="shop", assignee="tim")
        branch = books.run(branches.begin, books.task(coded), commit, "").branch
        books.run(lambda tx: tx.change(tx.one(Checkout, task=coded), base=commit, commit=commit))
        finished = {"start": "0" * 40, "commit": commit, "final": True}
        books.run(lambda tx: tx.change(tx.one(Branch, name=branch), **finished))
        books.run(lambda tx: tx.change(tx.one(Task, id=coded), state="done", verified="checked"))

        (host := self.folder / "site").mkdir()
        (host / "page.txt").write_text("old\n")
        names["host"] = str(host)
        await self.do("a", "POST", "/shares", {"path": str(host), "agents": ["tom"]})
        running = await self._new("running", "a", shares=["site"], priority=9)
        (copy,) = books.run(share_copies.wanted)
        taken = await host_copies.take(books.bodies, books.run(share_copies.source, copy), "")
        books.run(share_copies.deliver, copy, taken)
        await self.do("a", "PUT", "/knowledge/limits/ours", {"teams": ["alpha"]})
        for key, content in {
            f"{keys.task_folder(running)}site/page.txt": "new\n",
            "shared/knowledge/all.md": "pears",
            "shared/knowledge/ours/team.md": "pears TEAMWORK",
            "teams/alpha/shared/notes.md": "TEAMWORK notes",
            "agents/tom/MEMORY.md": "pears TEAMWORK",
            "agents/tom/skills/own/SKILL.md": skill_md("own"),
            "private/dm-pia/manager/MEMORY.md": "pears PRIVATE",
            "private/dm-pia/tom/MEMORY.md": "pears PRIVATE",
        }.items():
            books.run(files.write_text, "admin", key, content)
        await self.do("2", "POST", "/file-leases", {"prefix": "teams/alpha/shared/held/"})

    async def _turns(self):

        books, names = self.books, self.names
        in_private = books.actor("manager", person="pia", room="dm-pia")
        pia = books.actor("pia", room="dm-pia")
        await self.do("p", "POST", "/rooms/manager/messages", {"body": "PRIVATE chat"})
        names["secret"] = books.new_task(by=in_private, **work("spare", "PRIVATE"))
        books.work("spare", writes={"out.txt": "PRIVATE result"})
        books.new_task(by=pia, **work("tom", "PRIVATE"))
        plan = {"title": "PRIVATE plan", "tasks": [work("spare", "PRIVATE")]}
        names["hidden"] = books.run(projects.create, in_private, ProjectRequest.parse(plan)).id
        daily = {"name": "hers", "cron": "0 9 * * *", "task": work("tom", "PRIVATE")}
        books.run(schedules.create, pia, ScheduleRequest.parse(daily))
        await self.do("3", "POST", "/schedules", daily | {"name": "daily", "task": work()})
        plan = {"title": "TEAMWORK plan", "tasks": [work(repo="")]}
        for name in ("project", "halted"):
            names[name] = (await self.do("3", "POST", "/projects", plan))["id"]
            await self.do("3", "POST", f"/projects/{names[name]}/confirm")
        await self.do("3", "POST", f"/projects/{names['halted']}/pause")
        await self._new("queued")
        bobs = await self._new("bobs", "a", assignee="bob", mark="Plain")
        books.run(files.write_text, "bob", f"{keys.task_folder(bobs)}page.txt", "x")
        for role, room in (("a", "manager"), ("o", "manager"), ("a", "leader-dm-lead")):
            await self.do(role, "POST", f"/rooms/{room}/messages", {"body": "Hello"})
        wanted = {
            ("tom", "admin"): "W",
            ("bob", "admin"): "X",
            ("lead", "admin"): "L",
            ("manager", "admin"): "M",
            ("manager", "other"): "m",
        }
        for agent in ("tom", "bob", "lead", "manager"):
            for lease in books.run(dispatch.claim_turns, "test", agent, True):
                actor = books.run(turns.begin_step, lease, 0).actor
                if role := wanted.get((agent, actor.person.name)):
                    self.who[role] = Caller(actor, lease)
        assert set(ROLES) <= set(self.who)
        for name, actor, mark, admin_only in (
            ("theirs", books.actor("tom", person="three", room="worker-tom"), "TEAMWORK", False),
            ("admins", books.actor("tom", person="three", room="worker-tom"), "TEAMWORK", True),
            ("hers", in_private, "PRIVATE", False),
        ):
            bound = {"tool": "bash", "arguments": {"command": f"{mark} {name}"}}
            need = NeedsApproval(approvals.TOOL_CALL, bound, mark, admin_only=admin_only)
            names[name] = books.run(approvals.request, actor, need).id
        write_back = await self.do(
            "M", "POST", "/shares/site/write-back", {"task": names["running"]}
        )
        names["writing"] = write_back["approval"]["id"]
        diff = await self.do("a", "GET", f"/shares/site/diff?task={names['running']}")
        names["digest"] = diff["digest"]
        manifest = b"apiVersion: hiclaw.io/v1beta1\nkind: Worker\nmetadata: {name: new}\nspec: {}"
        names["manifest"] = base64.b64encode(manifest).decode()


def expected(allowed, role):
    at_once, _, by_approval = allowed.partition("?")
    return "allowed" if role in at_once else "asks" if role in by_approval else "refused"


def faults_of(role, allowed, outcome, changed, said):
    """What is wrong with one call's result."""
    faults = [f"sees {mark}" for mark, blind in BLIND.items() if role in blind and mark in said]
    if outcome != expected(allowed, role):
        faults.append(f"{outcome}, not {expected(allowed, role)}")
    if outcome == "refused" and changed:
        faults.append("changed the ledger")
    return [f"{role} ({ROLES[role]}): {fault}: {said[:150]}" for fault in faults]
