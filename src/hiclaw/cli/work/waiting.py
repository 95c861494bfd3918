"""Waiting for a task to end."""

import time

from hiclaw.cli import output, rest, views
from hiclaw.cli.failures import NotDone, Unreachable
from hiclaw.cli.output import Json

POLL_SECONDS = 0.2
RESTART_SECONDS = 60
_EXIT_CODES = {"blocked": 3, "failed": 4, "cancelled": 5}
TIMED_OUT = 6
_ENDS = ("done", *_EXIT_CODES)
_WAY_ON = {
    "failed": "`hiclaw task log {id}` shows why, and `hiclaw task retry {id}` tries again.",
    "cancelled": "",
    "question": "Reply with `hiclaw answer {id} TEXT`.",
    "approval": "`hiclaw approvals` shows the request.",
    "budget": "",
}
_RESUME = "`hiclaw task resume {id}` lets it go on."


def until_it_ends(task: Json, patience: float, form: str | None) -> None:
    """A blocked task counts as ended, since it may wait for the very person who waits here."""
    deadline, shown = time.monotonic() + patience, ""
    while task["state"] not in _ENDS and time.monotonic() < deadline:
        if shown != (shown := views.task_state(task)):
            output.remark(shown)
        time.sleep(POLL_SECONDS)
        task = _fetch(task["id"], deadline)
    # The error below tells the rest.
    brief = task | {"waitsFor": task["reason"]} if task["state"] == "blocked" else task
    if not output.as_data(form, task):
        output.say(views.task_state(brief))
    if task["state"] not in _ENDS:
        raise NotDone(
            TIMED_OUT, f"Timed out, but the task goes on: `hiclaw task wait {task['id']}`."
        )
    if task["state"] != "done":
        from hiclaw.domain.text import one_line

        way_on = _WAY_ON.get(task["reason"] or task["state"], _RESUME).format(id=task["id"])
        why = one_line(task["detail"] or "")
        message = f"{task['id']} is {task['state']}. {why} {way_on}".strip()
        raise NotDone(_EXIT_CODES[task["state"]], message)
    if form in (None, "table"):
        output.details({"summary": task["summary"], "files": [f["path"] for f in task["files"]]})


def _fetch(task_id: str, deadline: float) -> Json:
    """The task outlives a restart of the server, so the wait does too."""
    deadline = min(deadline, time.monotonic() + RESTART_SECONDS)
    while True:
        try:
            return rest.get("tasks", task_id)
        except Unreachable:
            if time.monotonic() > deadline:
                raise
            time.sleep(POLL_SECONDS)
