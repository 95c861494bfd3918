"""The console's chat with 1,000 Workers, 10,000 tasks and a room of 100,000 messages."""

import random
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from bench.tools import Row
from hiclaw.domain import access
from hiclaw.domain.records import Delivery, Task
from hiclaw.domain.requests import TaskRequest
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.messaging import messages
from hiclaw.operations.personal import search
from hiclaw.operations.staff import resources
from hiclaw.operations.work import tasks
from tests.support.books import Books
from tests.support.browser import chromium, visit, watched_page
from tests.support.server import Model, Server

WORKERS, TASKS, MESSAGES = 1000, 10_000, 100_000
WORDS = [f"word{number}" for number in range(5000)]
ROUTES = {
    "Rooms": "/rooms",
    "Unread counts": "/me/unread",
    "Inbox, with 1,000 questions": "/me/inbox",
    "A page of history": "/rooms/manager/messages?html=true&limit=50&before=60000",
    "Search, rare word": "/messages?q=needle",
    "Search, word in every message": "/messages?q=report",
}
# In the page, so that no time is spent between the browser and this program.
UNTIL = """async ([act, selector]) => {
  const began = act ? performance.now() : 0;
  if (act) document.querySelector(act).click();
  while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
  return performance.now() - began;
}"""


def populate(tx, admin):
    for number in range(WORKERS):
        resources.create(tx, admin, "Worker", {"name": f"w{number}", "state": "Stopped"})
    for number in range(TASKS):
        asked = {"title": f"Task {number}", "spec": "Do it.", "assignee": f"w{number % WORKERS}"}
        task = tx.one(Task, id=tasks.create(tx, admin, TaskRequest.parse(asked)).id)
        asks = {"state": "blocked", "reason": "question", "detail": "Which one?"}
        tx.change(task, **({"state": "done", "verified": "unchecked"} if number % 10 else asks))
    pick = random.Random(0)
    for number in range(MESSAGES):
        words = " ".join(pick.choices(WORDS, k=15)) + " needle" * (number == MESSAGES // 2)
        messages.post(tx, access.SERVER, "manager", f"**Report** {number}: {words}")


def fill(folder):
    """Returns the seconds that indexing took."""
    folder.mkdir()
    with Books(folder) as books:
        books.run(populate, books.admin)
        books.run(Tx.remove, Delivery)  # as if Matrix had caught up
        began = time.perf_counter()
        while books.run(search.index_more):
            pass
        return time.perf_counter() - began


def median_milliseconds(server, route):
    return 1000 * statistics.median(
        server.api.http.get(route).raise_for_status().elapsed.total_seconds() for _ in range(9)
    )


def in_browser(server):
    with chromium() as browser, watched_page(browser) as page:
        visit(page, server, "/search?q=needle")
        page.wait_for_selector(".hit")
        yield "Jump to a search hit", page.evaluate(UNTIL, [".hit", ".sought"])
        yield "Open the inbox", page.evaluate(UNTIL, ['[href="/inbox"]', "article.card"])
        yield "Open the large room", page.evaluate(UNTIL, ['[href="/rooms/manager"]', ".message"])
        yield "Open the palette", page.evaluate(UNTIL, ["#finder", ".option"])
        page.reload()
        yield "Load the console in the large room", page.evaluate(UNTIL, [None, ".message"])


def at_scale():
    with tempfile.TemporaryDirectory() as folder, closing(Model()) as model:
        yield Row("Console: index all messages, once", fill(Path(folder) / "data"), "s")
        with Server(folder, model) as server:
            for name, route in ROUTES.items():
                yield Row(f"Console, server: {name}", median_milliseconds(server, route), "ms")
            for name, milliseconds in in_browser(server):
                yield Row(f"Console, browser: {name}", milliseconds, "ms")
