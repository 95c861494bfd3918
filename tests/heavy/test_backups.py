"""Backups and upgrades with a real server, a real homeserver and a Matrix client."""

import stat
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from hiclaw.demo.scripted_model import call
from tests.support import released
from tests.support.matrix import MatrixUser
from tests.support.server import HICLAW, Api, Server, clean_environment, eventually, in_turn

SUBMIT = call("submit", summary="Done.")


def test_a_backup_taken_amid_chat_shows_each_message_once_in_matrix(model, tmp_path):
    (tmp_path / "new").mkdir()
    (secret := tmp_path / "passphrase").write_bytes("correct horse\r\n".encode("utf-16"))
    file, sealed = tmp_path / "backup", ("--passphrase-file", secret)
    with Server(tmp_path, model) as old, MatrixUser(old.url, "admin", old.password) as admin:
        old.hire("ada", in_turn(SUBMIT))
        room, token = admin.room("Worker: ada"), admin.client.access_token
        admin.send_file(room, "notes.txt", b"kept in Synapse")
        old.api.wait_message("worker-ada", "notes.txt")
        with ThreadPoolExecutor(1) as pool:
            backing_up, number = pool.submit(old.cli, "backup", file, *sealed), 0
            while not backing_up.done():  # faster than Synapse takes them
                old.api.say("worker-ada", f"/status {(number := number + 1)}")
                eventually(lambda: old.api.get("/status")["matrixBacklog"] < 20, 90, 0.05)
            assert "verified" in backing_up.result().stdout
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert "exists already" in old.cli("backup", file, check=False).stderr
        assert "is running" in old.cli("restore", file, "--replace", *sealed, check=False).stderr
        key = (old.data / "matrix/signing.key").read_text()

    new = Server(tmp_path / "new", model)
    with file.open("rb") as piped:
        new.cli("restore", "-", *sealed, stdin=piped)
    assert (new.data / "matrix/signing.key").read_text() == key
    with new, MatrixUser(new.url, "admin", old.password) as admin:
        assert new.api.token == old.api.token
        admin.client.access_token = token  # a session from before still works
        new.api.say("worker-ada", "/status afterwards")
        new.matrix_settled()
        events = admin.events(room)
        in_matrix = [event["content"]["body"] for event in events]
        in_ledger = [message["body"] for message in new.api.messages("worker-ada")]
        asked = [body for body in in_ledger if body.startswith("/status")]
        assert 2 < len(asked) <= number + 1
        assert [body for body in in_matrix if body.startswith("/status")] == asked
        marks = Counter(str(event["content"]) for event in events)
        assert set(marks.values()) == {1}
        assert admin.download(admin.wait_event(room, "notes.txt")) == b"kept in Synapse"
        new.api.wait_task(new.api.new_task("ada"), "done", timeout=90)


@pytest.mark.parametrize("version", released.FORMATS)
def test_an_earlier_release_s_work_carries_on(model, tmp_path, version):
    server = Server(tmp_path, model)
    model.requests.clear()
    passwords = released.unpack(version, server.data, model.url)
    token = (server.data / "cli-token").read_text().strip()
    deploy = call("bash", command="echo deployed >> log.txt")
    model.scripts |= {name: in_turn(SUBMIT) for name in ("ada", "cy", "dee")}
    model.scripts["bob"] = in_turn(deploy, deploy, SUBMIT)
    with server:
        api = server.api
        assert api.token == token
        pat = Api(
            server.url, api.post("/login", {"name": "pat", "password": passwords["pat"]})["token"]
        )
        assert pat.get("/workers/kim")["team"] == "crew"
        assert pat.refused("GET", "/workers/bob")[0] in (403, 404)
        assert "hiclaw runtime install hermes" in api.get("/workers/hal")["message"]
        assert api.file("shared/knowledge/prices.md") == "Prices are in euros.\n"
        assert "Tuesdays" in str(api.get("/memory/ada/search", query="supplier"))
        assert "aubergines" in str(api.get("/messages", q="aubergines"))
        ids = {task["title"]: task["id"] for task in api.get("/tasks")["tasks"]}
        once = {"title": "done", "spec": "Do it.", "assignee": "ada", "checks": ["test -s out.txt"]}
        assert api.post("/tasks", once, headers={"Idempotency-Key": "once"})["id"] == ids["done"]
        assert "out.txt" in str(api.get(f"/tasks/{ids['done']}/log"))
        assert api.task(ids["budget"])["reason"] == "budget"

        api.patch(f"/tasks/{ids['budget']}", {"budget": {"tokens": 10**6}})
        (approval,) = api.get("/approvals")["approvals"]
        api.post(f"/approvals/{approval['id']}/approve")
        api.post(f"/tasks/{ids['question']}/message", {"body": "Teal"})
        server.cli("approve", ids["review"])
        api.post(f"/projects/{api.get('/projects')['projects'][0]['id']}/confirm")
        ids["weekly"] = api.post("/schedules/weekly/run")["id"]
        for title, task in ids.items():
            api.wait_task(task, title if title in ("failed", "cancelled") else "done", timeout=180)
        assert api.file(f"shared/tasks/{ids['running']}/out.txt") == "kept\n"
        assert api.file(f"shared/tasks/{ids['approval']}/log.txt") == "deployed\n"
        assert model.requests_of("dee")[0].step == 1
    assert "Traceback" not in server.log.read_text()


def test_a_backup_can_be_piped_into_a_check(tmp_path):
    released.unpack("0001", tmp_path)
    options = {"env": clean_environment(), "capture_output": True, "check": True}
    made = subprocess.run([HICLAW, "backup", "-", "--data-dir", tmp_path], **options)
    assert b"every secret" in made.stderr
    checked = subprocess.run([HICLAW, "restore", "-", "--check"], input=made.stdout, **options)
    assert b"is intact" in checked.stdout
