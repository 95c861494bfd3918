"""Wider answers to a request for a host, a project's diff, and what mends a failed page."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import act_on, card, message, nav, press, visit
from tests.support.egress import Internet
from tests.support.office import dialog, row, tab
from tests.support.repos import SUBMIT, bash, make_repo
from tests.support.server import in_turn

DROP = """node => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File(["Tea is 3."], "prices.md"));
  node.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


@pytest.fixture(scope="module")
def server(model, tmp_path_factory):
    internet = Internet(tmp_path_factory.mktemp("internet"))
    with internet.server(model, "", "") as server:
        yield server
    internet.close()


def start_project(api, assignee, **fields):
    planned = {"title": "Raise the price", "spec": "To 2.", "assignee": assignee}
    project = api.post("/projects", {"title": "Prices", "tasks": [planned], **fields})
    api.post(f"/projects/{project['id']}/confirm")
    return project


def test_a_host_card_offers_only_the_answers_that_can_work(page, server, api, inspect):
    def buttons(host):
        return card(page, f"{host}.example.test").get_by_role("button")

    for name in ("ann", "bo", "cy"):
        # A project's rule ends with the project, so its task must outlast the look at the rules.
        stays = "; sleep 120" * (name == "bo")
        fetch = bash(f"curl -sS http://{name}.example.test/hello{stays}")
        server.hire(name, in_turn(fetch, SUBMIT))
    api.new_task("ann")
    project = start_project(api, "bo")
    visit(page, server, "/inbox")
    expect(buttons("ann")).to_have_text(["Approve", "Always allow", "Deny"], timeout=60_000)
    expect(buttons("bo")).to_have_count(4, timeout=60_000)
    expect(card(page, "ann asks").locator("p > code")).to_have_text("ann.example.test")
    inspect("hosts")
    press(card(page, "ann.example.test"), "Always allow")
    press(card(page, "bo.example.test"), "Allow for the project")
    expect(buttons("ann").or_(buttons("bo"))).to_have_count(0)
    scopes = {rule["host"]: rule["scope"] for rule in api.get("/egress")["rules"]}
    assert scopes["ann.example.test"] == "always"
    assert scopes["bo.example.test"] == f"project:{project['id']}"

    lev = server.add_person("lev", 1)
    task = lev.new_task("cy")
    visit(page, server, "/inbox", "lev", lev.password)
    expect(buttons("cy")).to_have_text(["Approve", "Deny"], timeout=60_000)
    press(page, "Approve")
    api.wait_task(task, "done")


def test_a_project_shows_its_diff(page, server, api, tmp_path, inspect):
    api.post("/repos", {"source": str(make_repo(tmp_path / "shop", {"a": "1\n"}))})
    server.hire("dee", in_turn(bash("echo 2 > a"), SUBMIT))
    project = start_project(api, "dee", repo="shop")
    api.wait_task(project["tasks"][0]["id"], "done", timeout=90)
    visit(page, server, f"/projects/{project['id']}")
    tab(page, "Changes")
    expect(page.locator(".diff .added")).to_have_text(["1+2"])
    inspect("project-changes")


def test_a_failed_page_is_tried_again_and_a_theme_chosen(page, server):
    page.route("**/api/v1/schedules*", lambda route: route.abort(), times=1)
    visit(page, server, "/schedules")
    press(page, "Try again")
    expect(page.get_by_text("No schedules yet")).to_be_visible()
    expect(nav(page, "Schedules")).to_have_attribute("aria-current", "page")
    nav(page, "Settings").click()
    expect(nav(page, "Schedules")).to_have_count(0)
    page.get_by_label("Theme").select_option("dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 23, 27)")


def test_a_file_is_dropped_into_a_folder_and_another_deleted_from_a_room(page, server, api):
    visit(page, server, "/files/shared/knowledge/")
    page.get_by_text("Upload a file, or drop one here.").evaluate(DROP)
    expect(row(page, "prices.md")).to_be_visible()
    assert api.file("shared/knowledge/prices.md") == "Tea is 3."

    sent = api.post("/rooms/manager/files", content=b"oops", params={"name": "keys.txt"})
    nav(page, "Manager").click()
    act_on(message(page, "keys.txt"), "Delete the file")
    press(dialog(page), "Delete the file")
    expect(message(page, "admin deleted keys.txt")).to_be_visible()
    assert api.refused("GET", f"/files/{sent['attachment']['key']}")[0] == 404
