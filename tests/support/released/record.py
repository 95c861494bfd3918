"""Records a release's data folder as text. Run it in that release's tree, with that release's code:

PYTHONPATH=src:. python record.py SCRATCH_FOLDER OUTPUT_FOLDER
"""

import json
import socket
import sqlite3
import sys
from pathlib import Path

from hiclaw.demo.scripted_model import call
from tests.support.server import Gate, Model, Server, eventually, in_turn

SUBMIT = call("submit", summary="Done.")
WRITE = call("bash", command="echo kept > out.txt")
DEPLOY = call("bash", command="echo deployed >> log.txt")


def fill(server, api):
    gate = Gate()

    async def cut_off(asked):
        if asked.step:
            await gate.wait()
        return WRITE

    server.hire("ada", in_turn(WRITE, SUBMIT), soul="You keep the café's books. 你好")
    server.hire("bob", in_turn(DEPLOY, DEPLOY, SUBMIT), toolRules={"bash": "ask"})
    server.hire("cy", in_turn(call("ask", question="Which hue?")))
    server.hire("dee", cut_off)
    server.hire("hal", runtime="hermes")
    api.post("/teams", {"name": "crew", "leader": {"name": "lee"}, "workers": [{"name": "kim"}]})
    pat = server.add_person("pat", 2, accessibleTeams=["crew"], accessibleWorkers=["ada"])
    provider = {
        "name": "spare",
        "baseUrl": server.model.url,
        "apiKey": server.env["HICLAW_LLM_API_KEY"],
    }
    api.post("/providers", provider)
    for content in (b"First draft\n", b"Prices are in euros.\n"):
        api.put("/files/shared/knowledge/prices.md", content=content)
    api.put("/files/shared/knowledge/gone.md", content=b"Deleted since.\n")
    api.delete("/files/shared/knowledge/gone.md")
    api.put("/files/agents/ada/MEMORY.md", content=b"The supplier delivers on Tuesdays.\n")
    weekly = {"title": "Weekly", "spec": "Count the stock.", "assignee": "ada"}
    api.post("/schedules", {"name": "weekly", "cron": "0 9 1 1 *", "task": weekly})
    once = {"title": "done", "spec": "Do it.", "assignee": "ada", "checks": ["test -s out.txt"]}
    api.wait_task(
        api.post("/tasks", once, headers={"Idempotency-Key": "once"})["id"], "done", timeout=90
    )
    for title, assignee, state, fields in (
        ("failed", "ada", "failed", {"checks": ["false"], "maxAttempts": 1}),
        ("review", "ada", "review", {"reviewer": "admin"}),
        ("budget", "ada", "blocked", {"budget": {"tokens": 10}}),
        ("approval", "bob", "blocked", {}),
        ("question", "cy", "blocked", {}),
    ):
        last = api.new_task(assignee, title=title, **fields)
        api.wait_task(last, state, timeout=90)
    api.new_task("ada", title="waiting", dependsOn=[last])
    api.post(f"/tasks/{api.new_task('ada', title='cancelled', dependsOn=[last])}/cancel")
    steps = [
        weekly | {"id": "a", "title": "plan a"},
        weekly | {"title": "plan b", "dependsOn": ["a"]},
    ]
    api.post("/projects", {"title": "Launch", "tasks": steps})
    server.model.scripts["manager"] = lambda asked: "Good morning."
    api.say("manager", "Remember the aubergines")
    api.wait_message("manager", "Good morning.")
    api.new_task("dee", title="running")
    eventually(lambda: gate.reached, 90)
    api.new_task("dee", title="queued")
    server.matrix_settled()
    return {"admin": server.password, "pat": pat.password}


def record(scratch, output):
    with Server(scratch, Model(), {"HICLAW_TIMEZONE": "UTC"}) as server:
        passwords = fill(server, server.api)
        server.kill()
    data = server.data
    ledger = sqlite3.connect(data / "ledger.db")
    output.mkdir(exist_ok=True)
    # The text index is whole in its shadow tables, and cannot be written to while it is loaded.
    of_index = 'INSERT INTO "passage_words" '
    script = "".join(f"{line}\n" for line in ledger.iterdump() if not line.startswith(of_index))
    script = script.replace(f"{socket.gethostname()}:{data}", "host:data")
    (output / "ledger.sql").write_text(script.replace(server.model.url, "MODEL_URL"))
    paths = [data / "secret.key", data / "cli-token", data / "admin-password"]
    paths += sorted(data.glob("files/??/*"))
    files = {str(path.relative_to(data)): path.read_text() for path in paths}
    folder = json.dumps({"passwords": passwords, "files": files}, indent=1)
    (output / "folder.json").write_text(folder + "\n")


if __name__ == "__main__":
    record(*map(Path, sys.argv[1:]))
