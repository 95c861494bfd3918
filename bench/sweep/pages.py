"""Every page of the console and each of its tabs, in Chromium, until it is drawn."""

import math
from contextlib import contextmanager

from bench.sweep.stage import NARROW, Timing
from hiclaw.api.context import API_PREFIX
from hiclaw.console.pages import NAVIGATION
from tests.rights.world import PASSWORD
from tests.support.browser import chromium, visit, watched_page

INTERFACE = "Console"
ENTRANCES = ("/login", "/invite", "/forgotten")
ADDRESSES = {
    "/rooms/{room}": "/rooms/worker-tom",
    "/search": "/search?q=report",
    "/tasks/{task}": "/tasks/$done",
    "/projects/{project}": "/projects/$project",
    "/files/{key:path}": "/files/shared/tasks/",
    "/agents/{name}": "/agents/tom",
    "/teams/{name}": "/teams/alpha",
    "/mcp/{name}": "/mcp/tools",
}
BEYOND_NARROW = ("/teams/{name}", "/mcp/{name}", "/setup")
QUIET_MILLISECONDS = 30
# Notes when the frame after each change had been laid out and painted.
WATCH = """
  window.began = window.drawn = 0;
  new MutationObserver(() => {
    window.drawn = Infinity;
    requestAnimationFrame(() => setTimeout(() => (window.drawn = performance.now())));
  }).observe(document, { childList: true, subtree: true });
"""
GO = """async (address) => {
  const router = await import("/static/js/router.js");
  window.began = performance.now();
  router.go(address);
}"""
REFUSED = "document.querySelector('#view')?.textContent.includes('This cannot be shown')"
CHOOSE = "(tab) => { window.began = performance.now(); tab.click(); }"


def _addresses():
    return {route: ADDRESSES.get(route, route) for route in NAVIGATION["routes"]}


class _Visit:
    def __init__(self, stage, page, role):
        self.stage, self.page, self.role = stage, page, role
        self.open, self.started, self.requests = set(), 0, []
        page.add_init_script(WATCH)
        page.on("request", self._note)
        page.on("response", self._keep)
        for ending in ("requestfinished", "requestfailed"):
            page.on(ending, lambda request: self.open.discard(request))

    def _note(self, request):
        if f"{API_PREFIX}/events" not in request.url:
            self.open.add(request)
            self.started += 1

    def _keep(self, response):
        path = response.url.removeprefix(self.stage.server.url)
        is_read = response.ok and response.request.method == "GET"
        if is_read and path.startswith(API_PREFIX) and not path.startswith(f"{API_PREFIX}/events"):
            for name in ("done", "project"):
                path = path.replace(self.stage.names[name], f"${name}")
            self.requests.append((self.role, path))

    @contextmanager
    def timed(self, name):
        yield
        seen = None
        while True:
            self.page.wait_for_timeout(QUIET_MILLISECONDS)
            before, seen = seen, (self.started, self.page.evaluate("drawn - began"))
            if before == seen and not self.open and math.isfinite(seen[1]):
                break
        key = INTERFACE, name + ", narrow rights" * (self.role == NARROW)
        if self.page.evaluate(REFUSED):
            self.stage.failures[key] = " ".join(self.page.inner_text("#view").split())[:200]
        else:
            self.stage.times[key] = Timing(seen[1])

    def walk(self, addresses):
        for route, address in addresses.items():
            with self.timed(route):
                self.page.evaluate(GO, self.stage.named(address))
            for tab in self.page.query_selector_all("[role=tab][aria-selected=false]"):
                with self.timed(f"{route}, tab {tab.inner_text().rstrip('0123456789, ')}"):
                    tab.evaluate(CHOOSE)


def run(stage):
    """Returns the requests that the pages made, each with the role that made it."""
    admins = {place["href"] for place in NAVIGATION["places"] if place.get("adminOnly")}
    narrow = {k: v for k, v in _addresses().items() if k not in (*admins, *BEYOND_NARROW)}
    requests = []
    with chromium() as browser:
        for role, name, addresses in (("a", "admin", _addresses()), (NARROW, "three", narrow)):
            with watched_page(browser) as page:
                watch = _Visit(stage, page, role)
                for path in ENTRANCES if role == "a" else ():
                    with watch.timed(path):
                        page.goto(stage.server.url + path)
                with watch.timed("Load the console"):
                    password = PASSWORD if role == NARROW else None
                    visit(page, stage.server, "/rooms/worker-tom", name, password)
                    page.wait_for_selector(".message")
                watch.walk(addresses)
                requests += watch.requests
    return requests


def not_timed():
    return [(route, None) for route, address in _addresses().items() if "{" in address]
