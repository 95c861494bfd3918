"""One whole job in a Matrix client that we did not write, plain and encrypted."""

import os
import sys

import pytest
from playwright.sync_api import expect

from hiclaw.demo.scripted_model import call
from tests.browser.conftest import CACHE
from tests.support.matrix import attached_path, picture, serving
from tests.support.server import Server, eventually, free_port

pytestmark = pytest.mark.timeout(600)
SUM = "awk -F, 'NR > 1 {sum += $2} END {print sum}' base/sales.csv > total.txt"


def manager(asked):
    if asked.results or "[admin]" not in asked.heard:
        return "NO_REPLY"
    if not (path := attached_path(asked)):
        return "Hello. Send me the figures."
    if path.endswith(".png"):
        return f"I have the logo at `{path}`."
    logo = next(m["content"] for m in asked.messages if "I have the logo" in str(m["content"]))
    files = [path, logo.split("`")[1]]
    work = {"title": "Total the sales", "spec": "Sum them.", "checks": ["grep -qx 42 total.txt"]}
    return call("delegate", to="ada", files=files, reviewer="admin", **work)


def ada(asked):
    steps = [
        call("ask", question="Which regions count?"),
        call("bash", command=f"{SUM}; cp base/logo.png ."),
        call("submit", summary="The total is **42**."),
    ]
    return steps[asked.step]


@pytest.fixture(scope="module")
def hydrogen(tmp_path_factory):
    port, log = free_port(), tmp_path_factory.mktemp("hydrogen") / "log"
    files = ["-m", "http.server", port, "--bind", "127.0.0.1", "-d", CACHE / "hydrogen/dist"]
    with serving([sys.executable, *files], f"http://127.0.0.1:{port}/index.html", log):
        yield f"http://127.0.0.1:{port}/index.html"


def tile(page, text):
    return page.locator(".Timeline_message").filter(has_text=text).last


def choose(page, text, option):
    tile(page, text).hover()
    tile(page, text).locator(".Timeline_messageOptions").click()
    page.locator(".menu").get_by_role("button", name=option).click()


def attach(page, kind, name, media_type, content):
    page.locator(".sendFile").click()
    with page.expect_file_chooser() as chooser:
        page.locator(".menu").get_by_role("button", name=f"Send {kind}").click()
    chooser.value.set_files({"name": name, "mimeType": media_type, "buffer": content})


def write(page, words):
    page.locator(".MessageComposer textarea").fill(words)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("mode", ["plain", "encrypted"])
def test_a_job_from_file_to_approved_result(browser, hydrogen, model, tmp_path, mode):
    model.scripts["manager"] = manager
    env = {"HICLAW_MATRIX_E2EE": str(int(mode == "encrypted"))}
    with (
        Server(tmp_path, model, env) as server,
        browser.new_context(viewport={"width": 1200, "height": 2000}) as context,
    ):
        server.hire("ada", ada)
        server.matrix_settled()
        page = context.new_page()
        page.goto(f"{hydrogen}?homeserver={server.url}")
        try:
            work_through(page, server, mode)
        finally:
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=f"{folder}/hydrogen-{mode}.png")
    stored = b"".join(p.read_bytes() for p in (server.data / "matrix").rglob("*") if p.is_file())
    for words in (b"Good morning", b"north,40", b"Which regions"):
        assert (words in stored) == (mode == "plain")
    assert "Traceback" not in server.log.read_text()


def work_through(page, server, mode):
    page.locator("#username").fill("admin")
    page.locator("#password").fill(server.password)
    page.keyboard.press("Enter")
    page.locator(".RoomList a").filter(has_text="Manager: default").click()
    hint = "Send an encrypted message…" if mode == "encrypted" else "Send a message…"
    expect(page.get_by_placeholder(hint)).to_be_visible()
    write(page, "Good morning.")
    expect(tile(page, "Send me the figures.")).to_be_visible()

    attach(page, "picture", "logo.png", "image/png", picture())
    expect(tile(page, "will look at your files when you write")).to_be_visible()
    write(page, "That is our logo.")
    expect(tile(page, "I have the logo")).to_be_visible()
    attach(page, "file", "sales.csv", "text/csv", b"region,sales\nnorth,40\nsouth,2\n")
    eventually(lambda: any(m["body"] == "sales.csv" for m in server.api.messages("manager")))
    write(page, "Total these.")
    choose(page, "Which regions", "Reply")
    write(page, "All of them.")
    choose(page, "Or react with", "👍")
    (task,) = server.api.get("/tasks")["tasks"]
    assert server.api.wait_task(task["id"], "done")["verified"] in ("checked", "reviewed")
    expect(tile(page, "Task Completed")).to_be_visible()

    with page.expect_download() as download:
        page.get_by_role("button", name="Download total.txt").last.click()
    assert download.value.path().read_bytes() == b"42\n"
    expect(page.locator(".Timeline_message:not(.own) img").last).to_have_js_property(
        "naturalWidth", 320
    )
    expect(page.locator(".Timeline_message.unverified")).to_have_count(0)
