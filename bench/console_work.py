"""The console's pages for work and the organisation, with 1,000 Workers and 10,000 tasks."""

import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from bench.console_chat import TASKS, UNTIL, WORKERS, median_milliseconds
from bench.tools import Row
from hiclaw.domain import keys
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import Delivery, Task
from hiclaw.domain.requests import TaskRequest
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.staff import resources
from hiclaw.operations.storage import files
from hiclaw.operations.work import tasks
from tests.support.books import Books
from tests.support.browser import chromium, visit, watched_page
from tests.support.server import Model, Server

ROUTES = {
    "A column of the board": "/tasks?state=done&limit=50",
    "Tasks by a word": "/tasks?q=4321&limit=50",
    "The chart of agents": "/organisation",
    "The top folder": "/folders",
    "100 tasks' folders": "/folders?prefix=shared/tasks/&limit=100",
    "100 files": "/files?prefix=shared/tasks/&limit=100",
}
PAGES = {
    "Open the board": ('[href="/tasks"]', ".task-card"),
    "Open a task": (".task-card", ".tab-panel .list"),
    "Open the chart of agents": ('[href="/agents"]', ".branch .agent"),
    "Open an agent": (".branch .agent a", ".tab-panel td"),
    "Open the files": ('[href="/files"]', ".entry-name"),
}


def populate(tx, admin):
    for number in range(WORKERS):
        resources.create(tx, admin, "Worker", {"name": f"w{number}", "state": "Stopped"})
    body = tx.bodies.put(b"A report.")
    for number in range(TASKS):
        asked = {"title": f"Task {number}", "spec": "Do it.", "assignee": f"w{number % WORKERS}"}
        task = tx.one(Task, id=tasks.create(tx, admin, TaskRequest.parse(asked)).id)
        report = Change(f"{keys.task_folder(task.id)}report.md", 0, body.hash, body.size)
        files.write(tx, task.assignee, report)
        if number >= WORKERS:
            tx.change(task, state="done", verified="unchecked")


@contextmanager
def populated_server():
    with tempfile.TemporaryDirectory() as folder, closing(Model()) as model:
        (data := Path(folder) / "data").mkdir()
        with Books(data) as books:
            books.run(populate, books.admin)
            books.run(Tx.remove, Delivery)  # as if Matrix had caught up
        with Server(folder, model) as server:
            yield server


def at_scale():
    with populated_server() as server:
        admin, person = server.api, server.add_person("three", 3, accessibleWorkers=["w7"])
        for who, server.api in (("admin", admin), ("level 3", person)):
            for name, route in ROUTES.items():
                yield Row(f"Work, {who}: {name}", median_milliseconds(server, route), "ms")
        with chromium() as browser, watched_page(browser) as page:
            visit(page, server, "/projects")
            page.wait_for_selector(".empty")
            for name, steps in PAGES.items():
                yield Row(f"Work, browser: {name}", page.evaluate(UNTIL, list(steps)), "ms")
