"""Every chat command. It has been carried out and answered when its message is accepted."""

from bench.sweep.routes import send
from bench.sweep.stage import NARROW
from hiclaw.api.context import API_PREFIX
from hiclaw.operations.messaging.commands import COMMANDS

INTERFACE = "Chat"
LISTS = ("/status", "/schedules")
SAID = {
    "manager": """
        /help; /commands; /status; /status $queued; /model; /models; /yolo; /schedules
        /pause $queued; /resume $paused; /cancel $queued; /retry $failed; /answer $queued Yes.
        /approve $theirs; /deny $theirs; /approve $review; /pause $project; /resume $project
        /schedule disable daily; /schedule enable daily
        /yolo on; /yolo off; /pause --all; /resume --all
    """,
    "worker-tom": "/status; /model default; /new; /reset; /clear",
    "worker-w1": "/compact",
    "worker-tim": "/stop; /resume",
}


def _lines():
    for room, said in SAID.items():
        for line in said.strip().replace("\n", ";").split(";"):
            yield room, line.strip()


def run(stage):
    stage.server.api.new_task("tim")  # for /stop and /resume
    for room, line in _lines():
        for role in ("a", NARROW) if line in LISTS else ("a",):
            name = f"{line} in {room}" + ", narrow rights" * (role == NARROW)
            url, body = f"{API_PREFIX}/rooms/{room}/messages", stage.named(line, uses_up=True)

            def say(role=role, url=url, body=body):
                return send(stage, role, "POST", url, json={"body": body})

            stage.time(INTERFACE, name, say, 3 if line in LISTS else 1)
            if refusal := _refusal(stage):
                stage.times.pop((INTERFACE, name), None)
                stage.failures[INTERFACE, name] = refusal
            stage.settle()


def _refusal(stage):
    """A refusal is a notice that mentions the sender, straight after their message."""
    asked, answer = stage.server.api.get("/audit", limit=2)["events"]
    if asked["actor"] == "admin" and asked["type"] == answer["type"] == "message.posted":
        path = f"/rooms/{answer['room']}/messages/{answer['subject']}"
        said = stage.server.api.get(path)["body"]
        return said if said.startswith("@admin") else None
    return None


def not_timed():
    said = {line.split()[0] for _, line in _lines()}
    return [(f"/{name}", None) for name in COMMANDS if f"/{name}" not in said]
