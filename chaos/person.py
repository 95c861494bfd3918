"""The admin, who asks for work and sees to what halts. Each acceptance goes into their log."""

import hashlib
import time
from collections import Counter
from contextlib import suppress

import httpx2

from chaos.client import Client, Unsure
from chaos.faults import wait_for
from chaos.site import PASSWORD
from chaos.workload import DAILY_TOKENS, HANGING, REVIEWER, THRIFTY
from tests.support.server import eventually

MOST_HELP = 3
NEGLECTS_ONE_IN = 12
MATRIX = "/_matrix/client/v3"


class Person:
    def __init__(self, site, workload, chance, logbook):
        self._workload, self._chance, self._note = workload, chance, logbook.note
        self.api = Client(f"{site.url}/api/v1", site.api.token, logbook)
        self._ids, self._helped, self._seen = {}, Counter(), set()
        self._daily = {}
        self._hire()
        login = {"type": "m.login.password", "user": "admin", "password": PASSWORD}
        session = httpx2.post(f"{site.url}{MATRIX}/login", json=login, trust_env=False, timeout=60)
        self._matrix = Client(site.url + MATRIX, session.json()["access_token"], logbook)
        self._desk = eventually(self._find_desk, 120, 0.2)

    def _hire(self):
        for name in (*self._workload.workers, REVIEWER, THRIFTY, HANGING):
            self.api.must("POST", "/workers", {"name": name})
        for name, members in self._workload.teams.items():
            staff = {"leader": {"name": f"{name}-lead"}, "workers": [{"name": m} for m in members]}
            self.api.must("POST", "/teams", {"name": name, **staff})
        for scope, tokens in DAILY_TOKENS.items():
            self._set_daily(scope, tokens)

    def _find_desk(self):
        for room in self._matrix.get("/joined_rooms")["joined_rooms"]:
            name = self._matrix.surely("GET", f"/rooms/{room}/state/m.room.name").json()
            if name.get("name") == "Manager: default":
                return room
        return None

    def do(self, job, subject):
        getattr(self, job)(subject)

    def task(self, order):
        request = order.request | {"dependsOn": [self._ids[other.label] for other in order.needs]}
        made = self.api.must("POST", "/tasks", request, headers={"Idempotency-Key": order.label})
        self._ids[order.label] = made["id"]
        self._note("task", id=made["id"], request=request)
        if order.kind == "withdrawn":
            time.sleep(self._chance.uniform(0, 0.1))
            if self.api.surely("POST", f"/tasks/{made['id']}/cancel").is_success:
                self._note("cancelled", id=made["id"])
        return made["id"]

    def project(self, plan):
        """It has no idempotency key, so the person looks before trying again."""
        title, made = f"Plan of {plan[0].label}", None
        tasks = [o.request | {"id": o.label, "dependsOn": [n.label for n in o.needs]} for o in plan]
        while not made:
            try:
                made = self.api.once("POST", "/projects", {"title": title, "tasks": tasks}).json()
            except Unsure:
                time.sleep(0.3)
                listed = self.api.get("/projects")["projects"]
                made = next((project for project in listed if project["title"] == title), None)
        route = f"/projects/{made['id']}"
        ids = {task["title"]: task["id"] for task in self.api.get(route)["tasks"]}
        for request in tasks:
            needs = [ids[label] for label in request["dependsOn"]]
            self._note("task", id=ids[request["title"]], request=request | {"dependsOn": needs})
        self.api.surely("POST", f"{route}/confirm")

    def in_matrix(self, order):
        body = f"Have {order.label} done."
        path = f"/rooms/{self._desk}/send/m.room.message/{order.label}"
        sent = self._matrix.must("PUT", path, {"msgtype": "m.text", "body": body})
        self._note("message", body=body, event=sent["event_id"])

    def in_console(self, order):
        body = f"Have {order.label} done."
        with suppress(Unsure):
            said = self.api.once("POST", "/rooms/manager/messages", {"body": body})
            self._note("message", body=body, id=said.json()["id"])

    def command(self, body):
        self.api.must("POST", "/rooms/manager/messages", {"body": body})

    def file(self, order):
        key, content = f"shared/knowledge/{order.label}.bin", order.word.encode() * 2000
        self.api.must("PUT", f"/files/{key}", content=content)
        self._note("file", key=key, hash=hashlib.sha256(content).hexdigest())

    def step_in(self, provider):
        """Use each control while a Worker's model hangs, and then let it go on."""
        order, room = self._workload.order(HANGING), f"/rooms/worker-{HANGING}/messages"
        provider.hanging[order.label] = 0
        task = self.task(order)
        eventually(lambda: provider.hanging[order.label], 120)
        plan = [self._workload.order()]
        said = {}
        for command in ("/status", "/model scripted", "/stop"):
            said[command] = self.api.must("POST", room, {"body": command})["id"]
            if command == "/status":
                self.project(plan)  # confirming it is an approval
            elif command != "/stop":  # a switch of models begins the call anew
                wait_for(lambda: provider.hanging[order.label] > 1, 10)
        self._note("stepped in", task=task, said=said, plan=plan[0].label)
        time.sleep(2)
        del provider.hanging[order.label]
        self._note("resuming", task=task)
        self.api.must("POST", f"/tasks/{task}/resume")

    def attend(self):
        """One look at what has halted or ended. Returns whether there was anything to do."""
        for task in self.api.get("/tasks", state="done", limit=20)["tasks"]:
            if task["id"] not in self._seen:
                self._seen.add(task["id"])
                self._note(
                    "done", id=task["id"], files={f["path"]: f["hash"] for f in task["files"]}
                )
        approvals = self.api.get("/approvals")["approvals"]
        for approval in approvals:
            self.api.surely("POST", f"/approvals/{approval['id']}/deny")
        halted = self.api.get("/tasks", state=["blocked", "failed", "review"])["tasks"]
        scopes = {task["budgetScope"] for task in halted} & set(DAILY_TOKENS)
        for scope in scopes:
            self._set_daily(scope, self._daily[scope] + 4 * DAILY_TOKENS[scope])
        return any([*approvals, *scopes, *map(self._help, halted)])

    def _set_daily(self, scope, tokens):
        self._note("budget", scope=scope, tokens=tokens)
        self._daily[scope] = tokens
        self.api.must("PUT", f"/budgets/{scope}", {"tokens": tokens})

    def _help(self, task):
        route, scope = f"/tasks/{task['id']}", task["budgetScope"] or ""
        if task["state"] == "review":
            if task["reviewer"] == "admin":
                self._note("approving", id=task["id"])
                self.api.surely("POST", f"{route}/review", {"approve": True})
            return task["reviewer"] == "admin"
        if task["reason"] not in (None, "question", "stuck") and not scope.startswith("task:"):
            return False
        # Some stay as they are, to show that a person was told of them.
        if not self._helped[task["id"]] and self._chance.randrange(NEGLECTS_ONE_IN) == 0:
            self._helped[task["id"]] = MOST_HELP
        if self._helped[task["id"]] == MOST_HELP:
            return False
        self._helped[task["id"]] += 1
        if scope:
            route = f"/tasks/{scope.removeprefix('task:')}"
            tokens = 2 * self.api.get(route)["budget"]["tokens"]
            self._note("budget", scope=scope, tokens=tokens)
            self.api.surely("PATCH", route, {"budget": {"tokens": tokens}})
        else:
            action = "retry" if task["state"] == "failed" else "resume"
            self.api.surely("POST", f"{route}/{action}", {"note": "Use the word in base/."})
        return True

    def is_work_left(self):
        tasks = self.api.get("/tasks", state=["queued", "running", "checking", "review", "blocked"])
        return any(t["state"] != "blocked" or t["reason"] == "provider" for t in tasks["tasks"])

    def note_views(self):
        tasks = self.api.get("/tasks", limit=10_000)["tasks"]
        plans = {
            project["id"]: self.api.surely("GET", f"/files/{project['plan']}").text
            for project in self.api.get("/projects")["projects"]
        }
        self._note("views", states={task["id"]: task["state"] for task in tasks}, plans=plans)
