"""The real command against the real server."""

import asyncio
import json
import os
import pty
import re
import select
import subprocess

import pytest
import yaml

from hiclaw.demo.scripted_model import call, together
from tests.support.server import HICLAW, Gate, clean_environment, eventually, in_turn

HOSTILE = "\x1b]0;owned\x07\x1b[2J\x9b31m\u202e[bold]x[/bold]\r"
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
WRITES_AND_SUBMITS = in_turn(
    call("bash", command="mkdir -p bin; echo 'echo hi' > bin/run; chmod +x bin/run; echo 1 > n"),
    call("submit", summary="Written."),
)


@pytest.fixture
def out(server):
    return lambda *arguments, **options: server.cli(*arguments, **options).stdout


@pytest.fixture
def refused(server):
    """The one line that a failing command prints."""

    def run(*arguments, **options):
        result = server.cli(*arguments, check=False, **options)
        assert (result.returncode, result.stdout) == (1, ""), result.stderr
        (line,) = result.stderr.splitlines()
        assert line.startswith("error: ") and "Unexpected" not in line
        return line

    return run


def manifest(kind, name, **spec):
    return yaml.safe_dump({"kind": kind, "metadata": {"name": name}, "spec": spec})


def new_task(assignee, *more):
    return ("task", "create", "--title", "A task", "--spec", "Do it.", "--to", assignee, *more)


def test_apply_reports_each_resource_and_a_password_once(server, api, out, refused, tmp_path):
    (tmp_path / "a.yaml").write_text(manifest("Worker", "applied", image="custom"))
    (tmp_path / "notes.txt").write_text("not a manifest")
    person = manifest("Human", "pat", displayName="Pat", permissionLevel=1)
    both = ("apply", "-f", tmp_path, "-f", "-")

    dry = out(*both, "--dry-run", input=person)
    assert dry == "worker/applied created (dry run)\nhuman/pat created (dry run)\n"
    first = server.cli(*both, input=person)
    assert first.stdout.startswith("worker/applied created\nhuman/pat created\n")
    assert first.stderr.startswith("warning: worker/applied: image has no effect")
    api.post("/login", {"name": "pat", "password": first.stdout.split()[-1]})

    pruned = out("apply", "-f", "-", "--prune", input=person)
    assert pruned == "human/pat unchanged\nworker/applied deleted\n"
    typo = "kind: Worker\nmetadata: {name: x}\nspec:\n  modle: m\n"
    assert re.search("stdin:4: .*'model'", refused("apply", "-f", "-", input=typo))


def test_worker_flags_and_a_yaml_round_trip(server, api, out, tmp_path):
    soul = tmp_path / "SOUL.md"
    soul.write_bytes("\ufeff你好\r\nsecond line\r\n".encode())
    flags = ("--soul-file", soul, "--identity", HOSTILE + "\n", "--expose", "80, 81", "--no-wait")
    created = server.cli("create", "worker", "--name", "flagged", *flags)
    assert created.stdout == "worker/flagged created\n"
    assert "--no-wait has no effect" in created.stderr
    stored = api.get("/workers/flagged")
    assert (stored["soul"], stored["expose"][1]) == ("你好\nsecond line\n", {"port": 81})

    assert out("apply", "worker", "flagged", "--model", "no") == "worker/flagged configured\n"
    assert out("update", "worker", "flagged", "--model", "no") == "worker/flagged unchanged\n"
    as_yaml, as_json = (out("get", "wk", "flagged", "-o", form) for form in ("yaml", "json"))
    assert out("apply", "-f", "-", input=as_yaml) == "worker/flagged unchanged\n"
    assert json.loads(as_json)["identity"] == HOSTILE + "\n"
    assert not CONTROL.search(as_yaml + as_json + out("get", "worker", "flagged"))

    assert (
        "empty soul changes nothing" in server.cli("update", "worker", "flagged", "--soul=").stderr
    )
    assert out("worker", "sleep", "flagged") == "worker/flagged Sleeping\n"
    assert out("delete", "worker", "flagged") == "worker/flagged deleted\n"
    assert api.refused("GET", "/workers/flagged")[0] == 404


def test_a_team_takes_in_workers_that_exist_and_makes_the_rest(server, api, out, refused):
    server.hire("veteran")
    server.hire("outsider")
    out("create", "team", "crew", "--leader-name", "chief", "--workers", "veteran,rookie")
    out("update", "team", "crew", "--leader-model", "big", "--leader-heartbeat-every", "5m")
    team = api.get("/teams/crew")
    assert team["workerMembers"] == [{"name": "veteran", "role": "worker"}]
    assert team["workers"] == [{"name": "rookie"}]
    assert (team["leader"]["model"], team["leaderHeartbeat"]["every"]) == ("big", "5m")
    rows = out("get", "workers", "--team", "crew").splitlines()
    assert [row.split()[0] for row in rows] == ["NAME", "chief", "rookie", "veteran"]
    assert "not in Team crew" in refused("worker", "wake", "outsider", "--team", "crew")

    out("create", "team", "duo", "--leader-name", "outsider", "--leader-heartbeat-every", "1h")
    assert api.get("/teams/duo")["leaderName"] == "outsider"
    assert "update worker outsider" in refused("update", "team", "duo", "--leader-model", "m")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["apply", "worker", "w", "--zip", "w.zip"], "Cannot read w.zip"),
        (["apply", "--dry-run", "worker", "w"], "--dry-run"),
        (["create", "worker", "w", "--team", "t"], "create team --workers"),
        (["create", "worker", "w", "--name", "v"], "Two names"),
        (["create", "worker", "w", "--soul-file", "missing.md"], "missing.md"),
        (["update", "manager", "default"], "Nothing to change"),
        (["get", "teams", "--team", "t"], "--team"),
        (["get", "worker", "a b?c#d"], "no Worker named 'a b?c#d'"),
        (["get", "worker", "a/status"], "not a valid name"),
        (["gte"], "'get'"),
        (["task", "create", "--tokens", "many"], "--tokens"),
        (["chat", "--room", "nowhere", "hi"], "manager"),
        (["pause"], "--all"),
    ],
)
def test_misuse_gets_one_line(refused, arguments, named):
    assert named in refused(*arguments)


def test_cli_api_and_room_agree_on_a_task_and_its_files_download(
    server, api, out, refused, tmp_path
):
    server.hire("maker", WRITES_AND_SUBMITS)
    assert re.search("Valid names: .*maker", refused(*new_task("makr")))

    command = new_task("maker", "--check", "test -s n", "--check", "sh bin/run", "--wait")
    command += ("--idempotency-key", "每天", "-o", "json")
    task = json.loads(out(*command))
    task_id = task["id"]
    assert (task["state"], task["verified"], len(task["checks"])) == ("done", "checked", 2)
    assert task == api.task(task_id)
    assert json.loads(out(*command))["id"] == task_id
    assert re.search(f"{task_id} +done +maker", out("get", "tasks"))
    assert task_id in api.wait_message("manager", "they passed")["body"]
    assert re.search("task.checked.*maker calls submit", out("task", "log", task_id), re.S)

    out("task", "download", task_id, cwd=tmp_path)
    saved = tmp_path / task_id
    assert subprocess.check_output(["sh", "-c", saved / "bin/run"]) == b"hi\n"
    (saved / "n").write_text("mine")
    assert "--force" in refused("task", "download", task_id, "n", "--to", saved)
    assert (saved / "n").read_text() == "mine"
    out("task", "download", task_id, "n", "--to", saved, "--force")
    assert (saved / "n").read_text() == "1\n"

    linked, elsewhere = tmp_path / "linked", tmp_path / "elsewhere"
    linked.mkdir()
    elsewhere.mkdir()
    (linked / "bin").symlink_to(elsewhere)
    assert "link" in refused("task", "download", task_id, "--to", linked, "--force")
    assert not list(elsewhere.iterdir())


def test_a_blocked_task_ends_the_wait_and_a_person_finishes_it(server, api, out, refused, tmp_path):
    server.hire("asker", in_turn(call("ask", question="Which colour?"), call("ask", question="?")))
    flags = ("--tokens", "1", "--check", "grep -q blue src/a.txt", "--wait")
    waited = server.cli(*new_task("asker", *flags), check=False)
    task_id = waited.stdout.split()[0]
    assert waited.stdout == f"{task_id} blocked (budget)\n"
    assert waited.returncode == 3 and f"task amend {task_id} --tokens" in waited.stderr

    out("task", "amend", task_id, "--tokens", "900000")
    eventually(lambda: api.task(task_id)["reason"] == "question")
    assert f"{task_id}  asker asks: Which colour?" in out("approvals")
    out("answer", task_id, "Blue.")
    eventually(lambda: api.task(task_id)["detail"] == "?")
    assert any("Blue." in asked.heard for asked in server.model.requests_of("asker"))

    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.txt").write_text("blue")
    submit = ("task", "submit", task_id, "--file", "src", "--wait")
    assert "takeover" in refused(*submit, cwd=tmp_path)
    out("task", "takeover", task_id)
    assert out(*submit, cwd=tmp_path).startswith(f"{task_id} done (checked)")
    assert "asks nothing" in refused("answer", task_id, "Red.")


def test_steering_and_review(server, api, out):
    server.hire("dormant", state="Stopped")
    server.hire("author", in_turn(call("submit", summary="Done.")))
    task_id = api.new_task("dormant", reviewer="admin", title="T\x1b[2J", checks=["false"])
    out("task", "amend", task_id, "--check", "")
    assert api.task(task_id)["checks"] == []
    timed_out = server.cli("task", "wait", task_id, "--timeout", "0.1", check=False)
    assert timed_out.returncode == 6 and "Timed out" in timed_out.stderr
    assert out("task", "pause", task_id).startswith(f"{task_id} blocked (paused")
    assert "T\\u001b[2J" in out("task", "list", "--state", "blocked,failed")
    out("task", "resume", task_id)
    out("task", "reassign", task_id, "--to", "author")
    api.wait_task(task_id, "review")
    out("deny", task_id, "Shorter,", "please.")
    api.wait_message("worker-author", "Shorter, please.")
    api.wait_task(task_id, "review")
    assert out("task", "review", task_id, "--approve") == f"{task_id} done (reviewed)\n"


def test_chat_prints_replies_up_to_the_answer(server, out, refused):
    never = Gate()

    async def script(asked):
        if "hang" in asked.heard:
            await never.wait()
        if not asked.results:
            return together("Let me look.", call("bash", command="sleep 1"))
        return "NO_REPLY" if "quietly" in asked.heard else f"Found.\nadmin: {HOSTILE}"

    server.hire("talker", script)
    chat = ("chat", "--room", "worker-talker")
    replies = out(*chat, input="look\nclosely\n")
    assert replies.startswith("talker: Let me look.\ntalker: Found.\n    admin: \\u001b]0;")
    assert "[bold]x[/bold]" in replies and not CONTROL.search(replies)
    assert server.model.requests_of("talker")[0].heard.endswith("look\nclosely")
    assert out(*chat, "look quietly") == "talker: Let me look.\n"
    assert "No answer within" in refused(*chat, "hang", "--timeout", "0.5")
    commands = out(*chat, "--lines", input="/stop\n/model\n")
    assert commands.count("hiclaw: ") >= 2 and "talker uses" in commands


def test_chat_waits_past_the_managers_first_words(server, out):
    async def script(asked):
        if "hire someone" not in asked.heard:
            return "NO_REPLY"
        if not asked.results:
            return together("Hiring.", call("create_worker", name="hired", soul="Helpful."))
        await asyncio.sleep(1)
        return "Hired."

    server.model.scripts["manager"] = script
    said = [line for line in out("chat", "hire someone").splitlines() if "manager: " in line]
    assert said == ["manager: Hiring.", "manager: Hired."]


def test_live_chat_sends_lines_and_shows_what_others_say(server, api):
    server.hire("lively", lambda asked: "Hello back.")
    environment = clean_environment() | {"HICLAW_DATA_DIR": str(server.data), "TERM": "xterm"}
    terminal, device = pty.openpty()
    command = [HICLAW, "chat", "-r", "worker-lively"]
    process = subprocess.Popen(command, env=environment, stdin=device, stdout=device)
    screen = bytearray()

    def shows(text):
        while select.select([terminal], [], [], 0)[0]:
            screen.extend(os.read(terminal, 4096))
        return text in screen

    try:
        eventually(lambda: shows(b"admin> "))
        os.write(terminal, b"hello\n")
        eventually(lambda: shows(b"lively: Hello back."))
        api.say("worker-lively", "from elsewhere")
        eventually(lambda: shows(b"admin: from elsewhere"))
        assert b"admin: hello" not in screen
        os.write(terminal, b"/quit\n")
        assert process.wait(30) == 0
    finally:
        process.kill()
        os.close(terminal)
        os.close(device)


def test_a_project_is_planned_edited_and_confirmed(server, api, out, refused, tmp_path):
    server.hire("builder", in_turn(call("submit", summary="Built.")))
    plan = """title: 2027-01-02
tasks:
  - {id: a, title: 'Say "hi"', spec: First., assignee: builder, checks: [true]}
  - {id: b, title: Second, spec: Second., assignee: builder, dependsOn: [a]}
"""
    create = ("project", "create", "-f", "-", "--idempotency-key", "shop")
    project_id = out(*create, input=plan).split()[0]
    assert out(*create, input=plan).split()[0] == project_id
    chart = out("project", "get", project_id, "--mermaid")
    assert 't1["Say #34;hi#34;<br>builder: waiting"]' in chart and "t1 --> t2" in chart

    def edit(editor, *more):
        environment = {"VISUAL": editor, "TMPDIR": str(tmp_path)}
        return run(server, environment, "project", "plan", project_id, "--edit", *more)

    bad = edit("sed -i -e s/Second/Renamed/ -e s/assigned:.@builder/assigned:\\ @nobody/")
    (draft,) = tmp_path.iterdir()
    assert bad.returncode == 1 and str(draft) in bad.stderr and "nobody" in bad.stderr
    assert edit("sed -i s/@nobody/@builder/", "-f", draft).returncode == 0
    assert "Renamed" in out("project", "plan", project_id)

    assert out("approve", project_id) == f"{project_id} active\n"
    eventually(lambda: api.get(f"/projects/{project_id}")["doneTasks"] == 2)
    assert re.search(f"{project_id} .* 2 +2 +2027-01-02", out("get", "projects"))
    assert "past its confirmation" in refused("deny", project_id)


def test_schedules(server, api, out):
    server.hire("nightly", state="Stopped")
    task = ("--title", "Report", "--spec", "Write it.", "--to", "nightly", "--tokens", "5000")
    out("schedule", "create", "report", "--cron", "0 9 1 1 *", "--tz", "Asia/Shanghai", *task)
    out("schedule", "edit", "report", "--usd", "2", "--title", "Yearly")
    assert api.get("/schedules/report")["task"]["budget"] == {"tokens": 5000, "usd": 2}
    assert out("schedule", "disable", "report") == "schedule/report disabled (next run: none)\n"
    assert api.task(out("schedule", "run", "report").split()[0])["title"] == "Yearly"
    assert re.search("report +0 9 1 1 . +Asia/Shanghai +no", out("schedule", "list"))
    out("schedule", "delete", "report")
    assert api.get("/schedules")["total"] == 0


def test_an_agents_key_waits_for_approval(server, api, out, refused):
    server.hire("doomed")
    key = out("key", "create", "manager").strip()
    asked = server.cli("delete", "worker", "doomed", token=key, check=False)
    assert asked.returncode == 1 and "deleted" not in asked.stdout
    approval_id = re.search(r"ap-\w+", asked.stdout)[0]
    assert re.search(f"{approval_id} .* delete Worker doomed", out("approvals"))
    assert "carried out" in out("approve", approval_id)
    assert api.refused("GET", "/workers/doomed")[0] == 404
    out("key", "revoke", "manager")
    assert "hiclaw login" in refused("status", token=key)


def test_a_person_logs_in_with_their_own_rights(server, api, out, refused, tmp_path):
    password = out("create", "human", "sam", "--permission-level", "3").split()[-1]
    out("update", "human", "sam", "--accessible-workers", "a,b")
    out("update", "human", "sam", "--display-name", "Sam Wu", "--accessible-workers", "")
    assert api.get("/humans/sam")["accessibleWorkers"] == []
    assert "Wrong name or password" in refused("login", "sam", input="guess\n")
    saved = tmp_path / "token"
    out("login", "sam", "--save", saved, input=password + "\r\n")
    assert saved.stat().st_mode & 0o077 == 0
    as_sam = run(server, {"HICLAW_AUTH_TOKEN_FILE": str(saved)}, "get", "humans")
    (row,) = as_sam.stdout.splitlines()[1:]
    assert "Sam Wu" in row
    assert "/invite#" in out("human", "invite", "sam")
    assert "admin human.configured sam" in out("audit", "--type", "human.configured")


def test_json_is_whole_in_any_locale(server, out, monkeypatch):
    server.hire("accented", soul="Café 你好")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "Café 你好" in str(json.loads(out("get", "workers", "accented", "-o", "json")))


def test_switches(api, out):
    out("pause", "--all")
    out("yolo", "on")
    assert re.search("paused: +yes\nyolo: +yes", out("status"))
    out("resume")
    out("yolo", "off")
    assert not any(api.get("/status")[switch] for switch in ("paused", "yolo"))


def test_listing_workers_skips_proxies_and_slow_imports(server):
    proxy = server.model.url.removesuffix("/v1")
    environment = {"http_proxy": proxy, "HTTP_PROXY": proxy, "no_proxy": "", "NO_PROXY": ""}
    listed = run(server, environment | {"PYTHONPROFILEIMPORTTIME": "1"}, "get", "workers")
    assert listed.returncode == 0
    imported = {line.split()[-1].partition(".")[0] for line in listed.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"rich", "yaml", "sqlalchemy", "fastapi", "aiohttp"}


def run(server, environment, *arguments):
    command = [HICLAW, "--data-dir", server.data, *arguments]
    env = clean_environment() | environment
    return subprocess.run(command, env=env, capture_output=True, text=True)
