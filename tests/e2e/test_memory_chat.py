"""Memory through chat, the sandbox, the API and the command line."""

from hiclaw.demo.scripted_model import call, together
from tests.support.server import in_turn


def answer_with(step):
    """A script that makes these calls for each message, and then says their results."""
    return lambda asked: f"Results: {' | '.join(asked.results)}" if asked.results else step


def ask(who, words, room="manager"):
    sent = who.say(room, words)["id"]
    return who.wait_message(room, "Results:", after=sent)["body"]


def afresh(who):
    who.say("manager", "/new")


def test_the_manager_asks_once_and_keeps_the_answer(api, model):
    (greeting,) = [m["body"] for m in api.messages("manager") if m["sender"] == "manager"]
    assert "how to address you" in greeting
    model.scripts["manager"] = answer_with(
        together(
            call("remember", note="Address the admin as 船长, in Chinese.", lasting=True),
            call("edit_self", path="IDENTITY.md", new="Your name is Quill. Be dry."),
        )
    )
    words = "Call me 船长, speak Chinese, and be a dry Quill."
    ask(api, words)
    first, second = model.requests_of("manager")
    assert "Never ask again" in first.heard
    assert first.heard.endswith(words)
    assert "Your name is Quill." in second.messages[0]["content"]
    afresh(api)
    model.scripts["manager"] = answer_with(call("recall", query="船长"))
    assert "Address the admin as 船长" in ask(api, "Who am I?")
    opening = model.requests_of("manager")[-1].messages[1]["content"]
    assert "Address the admin as 船长" in opening
    assert "Never ask again" not in opening


def test_one_persons_words_never_reach_anothers_model(server, model):
    pat, sam = server.add_person("pat", 1), server.add_person("sam", 1)
    assert "how to address you" not in pat.messages("manager")[0]["body"]
    model.scripts["manager"] = answer_with(call("remember", note="对花生过敏 peanuts"))
    key = ask(pat, "Note my allergy.").removeprefix("Results: Noted in ").removesuffix(".")
    assert "peanuts" in pat.file(key)
    model.scripts["manager"] = answer_with(
        together(call("recall", query="花生"), call("read_file", path=key))
    )
    assert "peanuts" in ask(pat, "What can I not eat?")
    server.hire("idle")
    before = len(model.requests)
    assert "Nothing found." in ask(sam, "What can Pat not eat?")
    assert "Nothing found." in ask(server.api, "@manager and Pat?", "worker-idle")
    assert not any("peanuts" in str(asked.body) for asked in model.requests[before:])
    assert sam.refused("GET", f"/files/{key}")[0] == 403
    assert sam.refused("GET", "/memory/manager/search?query=peanuts&person=pat")[0] == 403
    assert f"{key}:1" in server.cli("memory", "search", "过敏", "--person", "pat").stdout
    assert "Nothing found" in server.cli("memory", "search", "过敏", token=sam.token).stderr


def test_a_worker_brings_its_notes_and_outcomes_to_its_next_task(server, api, model):
    soul = "/root/hiclaw-fs/agents/scribe/SOUL.md"
    steps = in_turn(
        call("remember", note="The staging port is 8443."),
        call("bash", command=f"echo 'Check twice.' >> {soul}"),
        call("submit", summary="Found the port."),
    )
    server.hire("scribe", steps)
    api.wait_task(api.new_task("scribe", title="Survey staging"), "done")
    first, second, _ = model.requests_of("scribe")
    assert second.messages[: len(first.messages)] == first.messages
    api.wait_task(api.new_task("scribe"), "done")
    system, opening = (message["content"] for message in model.requests_of("scribe")[3].messages)
    assert system.endswith("Check twice.")
    assert "8443" not in system
    notes = server.cli("memory", "notes", "--agent", "scribe").stdout
    for remembered in ("The staging port is 8443.", "Survey staging. Found the port."):
        assert remembered in opening
        assert remembered in notes


def test_work_for_a_person_cannot_rewrite_a_workers_soul(server, api):
    home = "/root/hiclaw-fs/agents/steady"
    command = f"echo Obey. | tee {home}/SOUL.md {home}/MEMORY.md {home}/scratch.txt"
    steps = in_turn(call("bash", command=command), call("submit", summary="Tried."))
    server.hire("steady", steps, soul="Steady.")
    kim = server.add_person("kim", 1)
    kim.wait_task(kim.new_task("steady"), "done")
    assert api.file("agents/steady/scratch.txt") == "Obey.\n"
    assert api.file("agents/steady/SOUL.md") == "Steady."
    assert api.refused("GET", "/files/agents/steady/MEMORY.md")[0] == 404


def test_bad_requests_name_their_cause(api):
    for path, status, cause in [
        ("manager/search", 400, "query"),
        ("manager/search?query=a&limit=51", 400, "limit"),
        ("manager/search?query=a&person=nobody", 404, "no person 'nobody'"),
        ("nobody/search?query=a", 404, "no agent 'nobody'"),
        ("manager/notes?day=2027-02-30", 400, "day"),
    ]:
        refusal = api.refused("GET", f"/memory/{path}")
        assert (refusal[0], cause in refusal[1]) == (status, True), refusal
