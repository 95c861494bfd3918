"""Rooms: unread counts, completion, files, cards, search and notifications."""

import io
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from hiclaw.demo.scripted_model import call
from hiclaw.domain.chat import MAX_ATTACHMENT_BYTES, MAX_MESSAGE_CHARS
from hiclaw.operations.messaging.commands import COMMANDS
from tests.support.browser import (
    HOSTILE,
    act_on,
    box,
    card,
    message,
    nav,
    press,
    visit,
    watched_page,
)
from tests.support.server import Gate, eventually, in_turn

TRANSFER = """([kind, name, text]) => {
  const files = new DataTransfer();
  files.items.add(new File([text], name));
  const event = kind === "paste"
    ? new ClipboardEvent(kind, {clipboardData: files, bubbles: true, cancelable: true})
    : new DragEvent(kind, {dataTransfer: files, bubbles: true, cancelable: true});
  document.querySelector("textarea").dispatchEvent(event);
}"""


@pytest.fixture(scope="module")
def pat(server):
    return server.add_person("pat", 1)


def send(page, words):
    box(page).fill(words)
    box(page).press("Enter")
    expect(box(page)).to_have_value("")


def test_unread_counts_follow_a_person_to_another_browser(page, browser, server, api, pat):
    server.hire("counter")
    pat.say("worker-counter", "Read before")
    visit(page, server, "/rooms/worker-counter")
    eventually(lambda: api.get("/me/unread")["rooms"]["worker-counter"]["count"] == 0)
    nav(page, "Inbox").click()
    expect(page.get_by_text("Nothing waits on you")).to_be_visible()
    pat.say("worker-counter", "One")
    pat.say("worker-counter", "Two, @admin")
    expect(nav(page, "counter").locator(".urgent")).to_have_text("2")
    with watched_page(browser) as other:
        visit(other, server, "/inbox")
        expect(nav(other, "counter").get_by_label("2 unread")).to_be_visible()
        other.keyboard.press("Alt+Shift+ArrowUp")
        expect(other.locator(".unread-line + .message")).to_contain_text("One")
        eventually(lambda: api.get("/me/unread")["rooms"]["worker-counter"]["count"] == 0)
    page.reload()
    expect(nav(page, "counter")).to_have_text("counter")


def test_names_and_commands_are_completed(page, inspect, server):
    server.hire("completer")
    visit(page, server, "/rooms/worker-completer")
    expect(page.get_by_text("Nothing has been said here yet")).to_be_visible()
    box(page).press_sequentially("@com")
    box(page).press("Tab")
    box(page).press_sequentially("/")
    offered = page.get_by_role("option").locator(".name:not(.hint)").all_inner_texts()
    assert len(offered) > 10 and {name[1:] for name in offered} <= COMMANDS.keys()
    inspect("completion")
    box(page).press_sequentially("st")
    box(page).press("Enter")
    expect(box(page)).to_have_value("@completer /status ")
    box(page).press("Enter")
    expect(message(page, "No open tasks.")).to_be_visible()
    box(page).press_sequentially("mail me at a@com")
    expect(page.get_by_role("option")).to_have_count(0)

    page.get_by_role("button", name="members").click()
    inspect("members")
    press(page.get_by_role("listitem").filter(has_text="manager"), "Mention")
    expect(box(page)).to_have_value("@manager mail me at a@com")


def test_an_agent_shows_as_working_until_it_answers_or_is_stopped(page, server):
    gate = Gate()

    async def slowly(asked):
        await gate.wait()
        return "Here it is."

    server.hire("ponderer", slowly)
    visit(page, server, "/rooms/worker-ponderer")
    working = page.get_by_text("ponderer is working on an answer")
    for end in (lambda: press(page, "Stop"), gate.open):
        send(page, "Think hard")
        expect(working).to_be_visible()
        end()
        expect(working).to_have_count(0)
    expect(message(page, "Here it is.")).to_have_count(1)


def test_markdown_replies_edits_and_copies(page, inspect, server, api, pat):
    server.hire("editor")
    code = 'def total(rows):  # in cents\n    return sum(row["price"] * 100 for row in rows)'
    table = "| Month | Sales |\n|---|---|\n| May | 1,200 |"
    pat.say("worker-editor", f"@admin see **this**:\n\n```python\n{code}\n```\n\n{table}")
    page.context.grant_permissions(["clipboard-read"])
    visit(page, server, "/rooms/worker-editor")
    first = message(page, "see this").first
    expect(first.locator(".code-comment")).to_have_text("# in cents")
    press(first, "Copy the code")
    assert page.evaluate("navigator.clipboard.readText()") == code
    act_on(first, "Copy a link to it")
    assert "/rooms/worker-editor?at=" in page.evaluate("navigator.clipboard.readText()")
    expect(first.get_by_role("button", name="Edit the message")).to_have_count(0)

    act_on(first, "Copy the text")
    assert page.evaluate("navigator.clipboard.readText()").endswith(table)
    act_on(first, "Reply to pat")
    press(page, "Cancel the reply")
    expect(page.locator(".replying")).to_be_hidden()
    act_on(first, "Reply to pat")
    send(page, "Looks god")
    box(page).press("ArrowUp")
    expect(box(page)).to_have_value("Looks god")
    send(page, "Looks good")
    mine = message(page, "Looks good")
    expect(mine).to_contain_text("(edited)")
    box(page).fill("Half a thought")
    act_on(mine, "Edit the message")
    box(page).press("Escape")
    expect(box(page)).to_have_value("Half a thought")
    mine.get_by_role("button", name="pat:").click()
    expect(page.locator(".sought")).to_contain_text("May")

    root = api.messages("worker-editor")[0]["id"]
    pat.say("worker-editor", "On the side", thread=root)
    act_on(message(page, "On the side"), "Reply to pat")
    send(page, "Still on the side")
    assert api.wait_message("worker-editor", "Still on")["thread"] == root
    inspect("room")


def test_files_are_chosen_dropped_and_pasted_then_previewed(page, inspect, server, api):
    server.hire("reader")
    picture = io.BytesIO()
    Image.linear_gradient("L").resize((640, 360)).save(picture, "PNG")
    files = {
        "图 1.png": picture.getvalue(),
        "wide.csv": "名称,价格\r\n茶,3\r\n".encode("utf-16"),
        "old.txt": "café".encode("cp1252"),
        "unwanted.txt": b"",
    }
    visit(page, server, "/rooms/worker-reader")
    with page.expect_file_chooser() as asked:
        press(page, "Attach files")
    asked.value.set_files([{"name": n, "mimeType": "", "buffer": b} for n, b in files.items()])
    page.evaluate(TRANSFER, ["drop", "page.svg", f"<svg onload='alert(1)'>{HOSTILE}</svg>"])
    page.evaluate(TRANSFER, ["paste", "long.log", "茶" * 100_000])
    press(page, "Remove unwanted.txt")
    inspect("tray")
    send(page, "All of them & more")
    sent = [said for said in api.messages("worker-reader") if said["attachment"]]
    names = [said["attachment"]["name"] for said in sent]
    assert names == ["图 1.png", "wide.csv", "old.txt", "page.svg", "long.log"]
    assert sent[-1]["body"] == "All of them & more"
    expect(page.get_by_role("log").locator("img")).to_have_js_property("naturalWidth", 640)
    inspect("files")

    dialog = page.get_by_role("dialog")
    for name, shown in (
        ("wide.csv", "名称,价格"),
        ("old.txt", "not UTF-8"),
        ("long.log", "Only the first 256.0 KiB"),
        ("page.svg", HOSTILE),
    ):
        press(page, f"Preview {name}")
        expect(dialog).to_contain_text(shown)
        press(dialog, "Close")
    press(page, "Preview 图 1.png")
    inspect("preview")
    headers = page.request.get(server.url + sent[3]["attachment"]["url"]).headers
    assert headers["content-disposition"].startswith("attachment")
    assert headers["content-security-policy"].startswith("sandbox")


def test_cards_in_a_room_answer_only_what_the_server_asked(page, inspect, server, model, api):
    server.hire("spare")
    deletes = call("manage", action="delete", kind="Worker", name="spare")
    model.scripts["manager"] = lambda asked: (
        deletes if asked.heard.endswith("let spare go") and not asked.results else "NO_REPLY"
    )
    server.hire("asker", in_turn(call("ask", question="Tabs?"), call("submit", summary="Done.")))
    visit(page, server, "/rooms/manager")
    task = api.new_task("asker", title="Format the code")
    page.get_by_label("Your answer").fill("Spaces.")
    send(page, "let spare go")
    asking = api.wait_message("manager", "asks to")["body"]
    send(page, asking)
    expect(page.locator(".from-server + .asks")).to_have_count(2)
    inspect("cards")
    press(card(page, "manager asks, for admin"), "Deny")
    press(page, "Answer")
    expect(page.locator(".asks")).to_have_count(0)
    api.wait_task(task, "done")
    assert "Spaces." in model.requests_of("asker")[-1].heard
    assert api.get("/workers/spare")["name"] == "spare"


def test_search_jumps_to_a_hit_and_scrolls_on_without_a_gap(page, inspect, server, api):
    server.hire("archive", state="Stopped")
    for number in range(330):
        api.say("worker-archive", f"Entry {number} " + ("zebra 斑马" if number == 20 else "plain"))
    visit(page, server, "/rooms/worker-archive")
    page.get_by_role("link", name="Search this room").click()
    page.get_by_role("searchbox").fill("plain")
    expect(page.locator(".hit")).to_have_count(30)
    press(page, "Show more")
    expect(page.locator(".hit")).to_have_count(60)
    inspect("search")
    press(page, "Search all rooms")
    page.get_by_role("searchbox").fill("nothing-like-it")
    expect(page.get_by_text("No message matches")).to_be_visible()
    page.get_by_role("searchbox").fill("斑马")
    page.get_by_role("link", name="zebra").click()
    expect(page.locator(".sought")).to_be_in_viewport()
    expect(page.locator(".sought")).to_contain_text("Entry 20 ")

    api.say("worker-archive", "Entry 330 arrives meanwhile")
    page.mouse.move(600, 400)
    eventually(lambda: page.mouse.wheel(0, 3000) or message(page, "Entry 330").count(), 60, 0.1)
    held = [int(n) for n in re.findall(r"Entry (\d+)", page.get_by_role("log").inner_text())]
    assert held == list(range(held[0], 331)) and held[0] > 20

    page.reload()
    press(page, "Jump to the latest")
    expect(message(page, "Entry 330")).to_be_in_viewport()


def test_a_mention_notifies_a_person_who_looks_elsewhere(page, server, pat):
    server.hire("herald")
    # Headless Chromium has no notification centre, and its pages always have the focus.
    page.add_init_script("""
      window.shown = [];
      document.hasFocus = () => false;
      window.Notification = class {
        static permission = "granted";
        static requestPermission = async () => "granted";
        constructor(title, {body}) { shown.push(Object.assign(this, {title, body})); }
        close() {}
      };""")
    visit(page, server, "/inbox")
    press(page, "Notify me")
    expect(page.get_by_role("button", name="Notify me")).to_have_count(0)
    pat.say("worker-herald", "Small talk")
    pat.say("worker-herald", "@admin look at this")
    shown = eventually(lambda: page.evaluate("shown.map(({title, body}) => [title, body])"))
    assert shown == [["pat · herald", "look at this"]]
    page.evaluate("shown[0].onclick()")
    expect(page.locator(".sought")).to_contain_text("look at this")


def test_a_stream_that_falls_silent_is_opened_again_where_it_was(page, server, api):
    server.hire("sleeper", state="Stopped")
    page.clock.install()
    visit(page, server, "/rooms/worker-sleeper")
    expect(box(page)).to_be_visible()
    with page.expect_request("**/events?*after=*"):
        page.clock.fast_forward(51_000)
    api.say("worker-sleeper", "Still there?")
    expect(message(page, "Still there?")).to_have_count(1)


def test_what_cannot_be_sent_says_why_and_stays(page, server, tmp_path):
    server.hire("porter", state="Stopped")
    visit(page, server, "/rooms/worker-porter")
    with (tmp_path / "huge.bin").open("wb") as huge:
        huge.truncate(MAX_ATTACHMENT_BYTES + 1)
    page.locator("[type=file]").set_input_files(huge.name)
    expect(page.get_by_text("huge.bin is larger than 50.0 MiB")).to_be_visible()
    press(page, "Dismiss")
    box(page).fill("x" * (MAX_MESSAGE_CHARS + 1))
    press(page, "Send")
    expect(page.get_by_role("alert")).to_contain_text("Not sent.")
    page.reload()
    assert len(box(page).input_value()) == MAX_MESSAGE_CHARS + 1


def test_a_second_press_after_a_lost_answer_says_nothing_twice(page, server, api):
    server.hire("echo", state="Stopped")
    visit(page, server, "/rooms/worker-echo")

    def send_and_lose_the_answer(route):
        page.route(route, lambda sent: (sent.fetch(), sent.abort()), times=1)
        press(page, "Send")
        expect(page.get_by_role("alert")).to_contain_text("Not sent.")

    def send():
        press(page, "Send")
        expect(box(page)).to_have_value("")
        expect(page.locator("form[aria-busy]")).to_have_count(0)
        return [said["body"] for said in api.messages("worker-echo") if said["sender"] == "admin"]

    box(page).fill("Once")
    send_and_lose_the_answer("**/messages")
    assert send() == ["Once"]
    box(page).fill("Look")
    note = {"name": "note.txt", "mimeType": "text/plain", "buffer": b"A note"}
    page.locator("[type=file]").set_input_files(note)
    send_and_lose_the_answer("**/files?*")
    assert send() == ["Once", "Look"]
    box(page).fill("Yes")
    send_and_lose_the_answer("**/messages")
    box(page).fill("")
    box(page).fill("Yes")
    assert send() == ["Once", "Look", "Yes", "Yes"]


def test_a_plan_is_cancelled_from_its_card_after_a_second_thought(page, server, api):
    server.hire("planner", state="Stopped")
    planned = [{"title": "Draft", "spec": "Write it.", "assignee": "planner"}]
    project = api.post("/projects", {"title": "Atlas", "tasks": planned})["id"]
    visit(page, server, "/rooms/manager")
    for answer, status in (("Go back", "planning"), ("Cancel project", "cancelled")):
        press(page.locator(".asks"), "Cancel project")
        press(page.get_by_role("dialog"), answer)
        expect(page.locator(".asks form[aria-busy]")).to_have_count(0)
        assert api.get(f"/projects/{project}")["status"] == status
