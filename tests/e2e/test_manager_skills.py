"""Each of the Manager's capabilities, asked for in chat."""

import asyncio
import itertools
import json

import pytest

from hiclaw.demo.scripted_model import call, together
from tests.support.server import eventually, in_turn

SUBMIT = call("submit", summary="Done.")
WORK = {"title": "A job", "spec": "Do it."}
_wishes = itertools.count()


@pytest.fixture(scope="module")
def chat(model, api):
    def ask(skill, tool, /, *, person=api, of="manager", **arguments):
        """The agent loads the skill and makes the call. Returns the call's result."""
        room = of if of == "manager" else f"worker-{of}"
        wish, heard = f"wish {next(_wishes)}.", []

        def script(asked):
            said = [m for m in asked.messages if m["role"] == "user" and wish in m["content"]]
            since = asked.messages[asked.messages.index(said[0]) :] if said else []
            outputs = [message["content"] for message in since if message["role"] == "tool"]
            if not said or heard:
                return "NO_REPLY"
            if len(outputs) < 2:
                return call(tool, **arguments) if outputs else call("load_skill", name=skill)
            heard.extend([*outputs, asked.tools])
            return f"Answered {wish}"

        model.scripts[of] = script
        person.say(room, wish)
        person.wait_message(room, f"Answered {wish}")
        body, result, offered = heard
        assert not body.startswith("Refused"), body
        assert tool in offered
        return result

    return ask


@pytest.fixture(scope="module")
def approved(chat, api):
    def ask(skill, tool, /, **arguments):
        result = chat(skill, tool, **arguments)
        assert result.startswith("Not done yet"), result
        (approval,) = api.get("/approvals")["approvals"]
        outcome = api.post(f"/approvals/{approval['id']}/approve")["outcome"]
        assert "It has been carried out" in outcome
        return approval["summary"]

    return ask


def test_a_skills_tools_arrive_with_it(chat, model):
    assert '"totalWorkers": 0' in chat("channel-management", "look_up", what="system")
    before, after, _ = model.requests_of("manager")
    assert set(after.tools) - set(before.tools) == {"look_up", "manage", "post"}
    assert "github-operations: The Worker reads or changes" in before.messages[0]["content"]


def test_a_tool_works_before_its_skill_is_loaded(server, model, api):
    api.post("/teams", {"name": "early", "leader": {"name": "bird"}})
    model.scripts["bird"] = in_turn(call("look_up", what="workers"), "Looked.")
    api.say("worker-bird", "Who is here?")
    api.wait_message("worker-bird", "Looked.")
    assert '"name": "bird"' in model.requests_of("bird")[1].results[0]


def test_workers(chat, approved, api):
    skill = "worker-management"
    hired = chat(skill, "create_worker", name="ada", skills=["github-operations", "cooking"])
    assert "cooking is not installed" in hired
    assert "github-operations" in chat(skill, "look_up", what="skills", name="ada")
    approved(skill, "manage", action="update", kind="Worker", name="ada", spec={"soul": "Brisk."})
    assert api.file("agents/ada/SOUL.md") == "Brisk."
    assert chat(skill, "worker_state", name="ada", action="sleep") == "ada is Sleeping."
    assert '"name": "ada", "phase": "Sleeping"' in chat(skill, "look_up", what="workers")
    approved(skill, "manage", action="delete", kind="Worker", name="ada")
    assert api.refused("GET", "/workers/ada")[0] == 404


def test_teams_and_their_leaders(chat, api):
    spec = {"leader": {"name": "lea"}, "workers": [{"name": "wes", "soul": "Writes."}]}
    chat("team-management", "manage", action="create", kind="Team", name="docs", spec=spec)
    assert "Writes." in chat("team-management", "look_up", what="teams", name="docs")
    chat("worker-lifecycle", "worker_state", name="wes", action="sleep", of="lea")
    assert api.get("/workers/wes")["phase"] == "Sleeping"
    path = "teams/docs/shared/style.md"
    chat("team-task-management", "share_file", path=path, content="Short.", of="lea")
    assert api.file(path) == "Short."
    assert "Only the admin" in chat("team-project-management", "look_up", what="budgets", of="lea")


def test_templates(chat, api):
    assert "content (" in chat("hiclaw-find-worker", "find_templates", query="content")
    chat("hiclaw-find-worker", "hire_from_template", template="content", name="press")
    assert api.get("/teams/press")["totalWorkers"] > 0


def test_people(chat, approved, api):
    spec = {"displayName": "Hu", "permissionLevel": 3}
    approved("human-management", "manage", action="create", kind="Human", name="hu", spec=spec)
    assert api.get("/humans/hu")["permissionLevel"] == 3
    assert '"name": "hu"' in chat("human-management", "look_up", what="humans")


def test_rooms(server, chat, api):
    server.hire("roo")
    assert "worker-roo" in chat("channel-management", "look_up", what="rooms")
    chat("channel-management", "post", room="worker-roo", text="Release at noon.")
    assert api.wait_message("worker-roo", "Release at noon.")["sender"] == "manager"


def test_tasks_and_schedules(server, chat, approved, api):
    server.hire("tam", in_turn(call("ask", question="Which colour?"), SUBMIT))
    task = chat("task-management", "delegate", to="tam", **WORK).split()[1]
    api.wait_task(task, "blocked")
    chat("task-management", "steer_task", id=task, action="message", text="Blue.")
    api.wait_task(task, "done")
    job = {"name": "leap", "cron": "0 9 29 2 *", "task": {"to": "tam", **WORK}}
    approved("task-management", "schedule", action="save", **job)
    assert api.get("/schedules/leap")["cron"] == "0 9 29 2 *"


def test_projects(server, chat, api):
    server.hire("pam", in_turn(SUBMIT))
    steps = [{"id": "a", "to": "pam", **WORK}]
    chat("project-management", "create_project", title="Launch", tasks=steps)
    api.say("manager", "/approve")
    eventually(lambda: api.get("/projects")["projects"][0]["status"] == "completed")
    assert '"doneTasks": 1' in chat("project-management", "look_up", what="projects")


def test_files(chat, api):
    skill, path = "file-sync-management", "shared/knowledge/brand.md"
    chat(skill, "share_file", path=path, content="Blue.")
    assert api.file(path) == "Blue."
    assert path in chat(skill, "look_up", what="files", name="shared/knowledge/")
    assert "must start with" in chat(skill, "share_file", path="shared/skills/x/a.md", content="")


def test_mcp_servers(server, model, chat, approved, api):
    skill = "mcp-server-management"
    server.hire("mia")
    preset = ("--preset", "github", "--api-url", model.url, "--credential-file", "-")
    server.cli("mcp", "add", "github", *preset, input="ghp_only_for_tests")
    assert "get_me" in chat(skill, "look_up", what="mcp", name="github")
    assert "no MCP server 'jira'" in chat(skill, "grant_mcp", server="jira", agent="mia")
    approved(skill, "grant_mcp", server="github", agent="mia", tools=["get_me"])
    assert api.get("/mcp-servers/github")["grants"] == {"mia": ["get_me"]}
    approved(skill, "grant_mcp", server="github", agent="mia", revoke=True)
    assert api.get("/mcp-servers/github")["grants"] == {}


def test_hosts(chat, approved):
    skill = "mcp-server-management"
    assert "for everyone" in approved(skill, "allow_host", host="example.org")
    assert "example.org" in chat(skill, "look_up", what="hosts")
    approved(skill, "allow_host", host="example.org", revoke=True)
    assert "example.org" not in chat(skill, "look_up", what="hosts")


def test_models(server, chat, approved, api):
    server.hire("moe")
    for kind, name in (("Worker", "moe"), ("Manager", "default")):
        change = {"kind": kind, "name": name, "spec": {"model": "larger"}}
        approved("model-switch", "manage", action="update", **change)
    assert '{"name": "moe", "model": "larger"}' in chat("model-switch", "look_up", what="models")
    assert server.model.requests_of("manager")[-1].body["model"] == "larger"


def test_budgets_change_only_on_approval_even_in_yolo_mode(chat, api):
    def limit():
        lines = chat("budget-management", "look_up", what="budgets").splitlines()
        return next(row for row in map(json.loads, lines) if row["scope"] == "team:*")["budget"]

    api.put("/system/yolo", {"on": True})
    chat("budget-management", "set_budget", scope="team:*", tokens=1234)
    api.put("/system/yolo", {"on": False})
    assert limit()["tokens"] != 1234
    api.say("manager", "/approve")
    assert limit()["tokens"] == 1234
    assert '"agent": "manager"' in chat("budget-management", "look_up", what="usage")


def test_services(server, chat, approved, api):
    skill = "service-publishing"
    publish = call("publish", command="python3 -m http.server 8000", port=8000)
    server.hire("web", in_turn(call("write", path="index.html", content="Hi"), publish, SUBMIT))
    expose = {"expose": [{"port": 8000}]}
    approved(skill, "manage", action="update", kind="Worker", name="web", spec=expose)
    api.wait_task(chat(skill, "delegate", to="web", **WORK).split()[1], "done")
    name = json.loads(chat(skill, "look_up", what="services"))["name"]
    approved(skill, "manage_service", name=name, action="public")
    assert api.get(f"/services/{name}")["public"]
    approved(skill, "manage_service", name=name, action="remove")
    assert api.get("/services")["services"] == []


def test_nobody_borrows_the_admins_rights_through_a_skill(server, chat, api):
    pat = server.add_person("pat", 1)
    raised = chat("budget-management", "set_budget", scope="system", usd=9000, person=pat)
    assert raised.startswith("Refused: Only the admin")
    assert "Only the admin" in chat("budget-management", "look_up", what="usage", person=pat)
    assert api.get("/approvals")["approvals"] == []


@pytest.mark.parametrize(
    ("tool", "arguments", "way_out"),
    [
        ("delegate", {"to": "nobody", "title": "T", "spec": "S"}, "call create_worker."),
        ("create_worker", {"name": "odd", "model": "a good one"}, "Leave it out"),
        ("delegate", {"task": "T"}, "It needs: to, title, spec."),
        ("steer_task", {"id": "nobody", "action": "message", "text": "Go"}, "call delegate"),
        ("read_file", {"path": "/home/agent/squares.txt"}, "Workers make new ones"),
    ],
)
def test_a_refusal_says_what_to_do_instead(chat, tool, arguments, way_out):
    assert way_out in chat("task-management", tool, **arguments)


def test_one_reply_orders_its_tasks_by_their_titles(server, model, api):
    server.hire("chained", in_turn(call("submit", summary="Done.")))
    work = {"to": "chained", "spec": "Do it."}
    both = together(
        call("delegate", title="Build", **work),
        call("delegate", title="Test", depends_on=["Build"], **work),
    )
    replies = iter([both, "Both are given out."])
    model.scripts["manager"] = lambda asked: next(replies, "NO_REPLY")
    api.say("manager", "Build it, then test it.")
    api.wait_message("manager", "Both are given out.")
    test, build = api.get("/tasks", assignee="chained")["tasks"]
    assert api.task(test["id"])["dependsOn"] == [build["id"]]


def test_a_loosely_written_name_means_the_same_worker_each_time(chat):
    skill = "worker-management"
    assert chat(skill, "create_worker", name="Data_ Analyst") == "Hired data-analyst."
    assert "for data-analyst" in chat(skill, "delegate", to="data_analyst", title="T", spec="S")


@pytest.mark.parametrize(("first", "calls"), [("brief", 1), ("absent", 2)])
def test_closing_words_save_a_call_unless_something_failed(server, model, api, first, calls):
    async def never(asked):
        await asyncio.Event().wait()

    server.hire(name := f"brief-{calls}", never)
    work, wish, asked_with = {"title": "T", "spec": "S"}, f"Wish {calls}.", []
    given = together(
        call("delegate", to=f"{first}-{calls}", **work),
        call("delegate", to=name, closing_words=f"Closing {first}.", **work),
    )

    def script(asked):
        # Other tests' tasks may wake it again after this turn.
        ends = (f"Closing {first}.", f"Explaining {first}.")
        if wish not in str(asked.messages) or any(m.get("content") in ends for m in asked.messages):
            return "NO_REPLY"
        asked_with.append(asked)
        return given if len(asked_with) == 1 else f"Explaining {first}."

    model.scripts["manager"] = script
    api.say("manager", wish)
    api.wait_message("manager", f"ing {first}.")
    api.wait_quiet("manager")
    said = [message["body"] for message in api.messages("manager")]
    assert (len(asked_with), f"Closing {first}." in said) == (calls, calls == 1)


@pytest.mark.parametrize("mends", [True, False])
def test_work_that_was_refused_is_not_dropped_in_silence(server, model, api, mends):
    server.hire(name := f"second-try-{mends}".lower(), in_turn(call("submit", summary="Done.")))
    wish = f"Wish for {name}."
    wrong, right = (call("delegate", to=to, title="T", spec="S") for to in ("nobody", name))
    replies = [wrong, right if mends else call("status"), f"It is with {name}."]

    def script(asked):
        return replies.pop(0) if replies and wish in str(asked.messages) else "NO_REPLY"

    model.scripts["manager"] = script
    since = api.say("manager", wish)["id"]
    api.wait_message("manager", f"It is with {name}.")
    assert api.get("/tasks", assignee=name)["total"] == mends
    said = [message["body"] for message in api.messages("manager") if message["id"] > since]
    assert ("The last `delegate` call of manager was refused, and had no effect." in said) != mends
