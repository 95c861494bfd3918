"""The admin, who asks for work and sees to what halts. Each acceptance goes into their log."""

import hashlib
import time
from collections import Counter
from contextlib import contextmanager

import httpx2

from chaos.client import Client
from chaos.faults import wait_for
from chaos.site import PASSWORD
from chaos.workload import DAILY_BUDGETS, HANGING, PRICE, REVIEWER, THRIFTY
from tests.support.server import eventually, in_background

MOST_HELP = 3
STOP_SECONDS = 2  # longer than the checker allows a call after a stop
NEGLECTS_ONE_IN = 12
MATRIX = "/_matrix/client/v3"
# More than the Manager may give a task without a person's approval.
LAVISH = {"usd": 75}


class Person:
    def __init__(self, site, workload, chance, logbook):
        self._workload, self._chance, self._note = workload, chance, logbook.note
        self.api = Client(f"{site.url}/api/v1", site.api.token, logbook)
        self._ids, self._helped, self._seen = {}, Counter(), set()
        self._daily = Counter()
        self._hire()
        key = self.api.must("POST", "/gateway/consumers", {"name": "manager"})["api_key"]
        self._as_manager = Client(f"{site.url}/api/v1", key, logbook)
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
        pricing = {"provider": "default", "model": "*", "price": PRICE}
        assert self.api.surely("PUT", "/models/prices", pricing).is_success
        for scope, (_, first, _) in DAILY_BUDGETS.items():
            self._raise_daily(scope, first)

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
        made = self.api.create("/tasks", request)
        self._ids[order.label] = made["id"]
        self._note("task", id=made["id"], request=request)
        if order.kind == "withdrawn":
            time.sleep(self._chance.uniform(0, 0.1))
            if self.api.surely("POST", f"/tasks/{made['id']}/cancel").is_success:
                self._note("cancelled", id=made["id"])
        return made["id"]

    def project(self, plan):
        self.api.surely("POST", f"/projects/{self._propose(plan)}/confirm")

    def _propose(self, plan):
        tasks = [o.request | {"id": o.label, "dependsOn": [n.label for n in o.needs]} for o in plan]
        made = self.api.create("/projects", {"title": f"Plan of {plan[0].label}", "tasks": tasks})
        ids = {task["title"]: task["id"] for task in made["tasks"]}
        for request in tasks:
            needs = [ids[label] for label in request["dependsOn"]]
            self._note("task", id=ids[request["title"]], request=request | {"dependsOn": needs})
        self.api.surely("GET", f"/files/{made['plan']}")  # so that a view which goes stale shows
        return made["id"]

    def in_matrix(self, order):
        body = f"Have {order.label} done."
        path = f"/rooms/{self._desk}/send/m.room.message/{order.label}"
        sent = self._matrix.must("PUT", path, {"msgtype": "m.text", "body": body})
        self._note("message", body=body, event=sent["event_id"])

    def in_console(self, order):
        body = f"Have {order.label} done."
        self._note("message", body=body, id=self.command(body))

    def command(self, body, room="manager"):
        return self.api.create(f"/rooms/{room}/messages", {"body": body})["id"]

    def file(self, order):
        key, content = f"shared/knowledge/{order.label}.bin", order.word.encode() * 2000
        self.api.must("PUT", f"/files/{key}", content=content)
        self._note("file", key=key, hash=hashlib.sha256(content).hexdigest())

    @contextmanager
    def hanging_task(self, provider):
        """Yields its id, and the models that have been asked about it."""
        order = self._workload.order(HANGING)
        models = provider.hanging[order.label] = []
        task = self.task(order)
        eventually(lambda: models, 120)
        yield task, models
        in_background(provider.release(order.label))

    @contextmanager
    def stepping_in(self, provider):
        """Use each control while a Worker's model hangs. Its task stays stopped for the block."""
        planned, lavish = self._workload.order(), self._workload.order()
        request, model, said = lavish.request | {"budget": LAVISH}, f"model-{planned.label}", {}

        def say(command):
            said[command] = self.command(command, f"worker-{HANGING}")

        with self.hanging_task(provider) as (task, models):
            say("/status")
            say(f"/approve {self._propose([planned])}")
            say(f"/approve {self._as_manager.must('POST', '/tasks', request)['approval']['id']}")
            say(f"/model {model}")
            wait_for(lambda: model in models, 60)  # a switch of models begins the call anew
            say("/stop")
            approved = [planned.label, lavish.label]
            self._note("stepped in", task=task, said=said, model=model, approved=approved)
            for made in self.api.get("/tasks", assignee=lavish.assignee)["tasks"]:
                if made["title"] == lavish.label:
                    self._note("task", id=made["id"], request=request | {"dependsOn": []})
            wait_for(lambda: not provider.is_hanging(), STOP_SECONDS)
            yield
            self._note("resuming", task=task)
        # `/stop` also pauses the task of an earlier hang, if that is still open.
        for held in self.api.get("/tasks", assignee=HANGING, state="blocked")["tasks"]:
            if held["reason"] == "paused":
                self.api.surely("POST", f"/tasks/{held['id']}/resume")

    def attend(self):
        """One look at what has halted or ended. Returns whether there was anything to do."""
        for task in self.api.get("/tasks", state="done", limit=20)["tasks"]:
            if task["id"] not in self._seen:
                self._seen.add(task["id"])
                self._note(
                    "done", id=task["id"], files={f["path"]: f["hash"] for f in task["files"]}
                )
        asked = self.api.get("/approvals")["approvals"]
        approvals = [a for a in asked if a["action"] != "create_task"]  # see `stepping_in`
        for approval in approvals:
            self.api.surely("POST", f"/approvals/{approval['id']}/deny")
        halted = self.api.get("/tasks", state=["blocked", "failed", "review"])["tasks"]
        scopes = {task["budgetScope"] for task in halted} & set(DAILY_BUDGETS)
        for scope in scopes:
            self._raise_daily(scope, DAILY_BUDGETS[scope][2])
        return any([*approvals, *scopes, *map(self._help, halted)])

    def _raise_daily(self, scope, by):
        self._daily[scope] += by
        budget = {DAILY_BUDGETS[scope][0]: self._daily[scope]}
        self._note("budget", scope=scope, **budget)
        self.api.must("PUT", f"/budgets/{scope}", budget)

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
            limits = self.api.get(route)["budget"]
            measure = "tokens" if limits["usd"] is None else "usd"
            budget = {measure: 2 * limits[measure]}
            self._note("budget", scope=scope, **budget)
            self.api.surely("PATCH", route, {"budget": budget})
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
        states, usage = (
            {task["id"]: task[field] for task in tasks} for field in ("state", "usage")
        )
        self._note("views", states=states, usage=usage, plans=plans)
