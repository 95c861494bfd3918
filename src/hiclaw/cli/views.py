"""How each collection looks on a terminal."""

from typing import Any

from hiclaw.cli import output, rest
from hiclaw.cli.output import Json

_AGENT = ("name", "phase", "model", "runtime")
COLUMNS = {
    "workers": (*_AGENT, "team", "task"),
    "managers": _AGENT,
    "teams": ("name", "phase", "LEADER=leaderName", "WORKERS=workerNames"),
    "humans": (
        "name",
        "phase",
        "LEVEL=permissionLevel",
        "DISPLAY NAME=displayName",
        "MATRIX ID=matrixUserID",
    ),
    "tasks": ("id", "state", "assignee", "title", "WAITS FOR=waitsFor"),
    "projects": ("id", "status", "DONE=doneTasks", "TASKS=totalTasks", "title"),
    "schedules": (
        "name",
        "cron",
        "TIME ZONE=timezone",
        "enabled",
        "NEXT RUN=nextRunAt",
        "LAST TASK=lastTask",
    ),
    "rooms": ("id", "kind", "title", "members"),
}


def show_all(plural: str, form: str | None, **query: Any) -> None:
    page = rest.get(plural, **query)
    output.show_list(form, page, plural, COLUMNS[plural], f"No {plural}.")
    if page["total"] > len(page[plural]):
        output.remark(
            f"These are the newest {len(page[plural])} of {page['total']}. "
            "`hiclaw task list` takes --limit and --before."
        )


def show_one(plural: str, item: Json, form: str | None) -> None:
    if output.as_data(form, item):
        return
    if plural == "tasks":
        files = [f"{file['path']} ({file['size']} bytes)" for file in item["files"]]
        output.details(item | {"files": files})
    elif plural == "projects":
        output.details(item | {"tasks": None})
        output.say("")
        output.records(item["tasks"], COLUMNS["tasks"], "No tasks.")
    elif plural == "teams":
        members = [
            f"{member['name']} ({member['role']}, {member.get('phase', 'missing')})"
            for member in item["members"]
        ]
        output.details(item | {"members": members})
    else:
        output.details(item)


def task_state(task: Json) -> str:
    # Every task waits for a slot at first, however idle the server is.
    waits = task["waitsFor"] != "a free slot" and task["waitsFor"]
    why = task["verified"] or waits
    lead = "waits for " if waits and task["state"] != "blocked" else ""
    return f"{task['id']} {task['state']}" + (f" ({lead}{why})" if why else "")


def show_task_state(task: Json, form: str | None = None) -> None:
    if not output.as_data(form, task):
        output.say(task_state(task))


def show_project_state(project: Json, form: str | None = None) -> None:
    if not output.as_data(form, project):
        output.say(f"{project['id']} {project['status']}")


def event_line(event: Json) -> str:
    on_behalf = f" for {event['person']}" if event["person"] not in (None, event["actor"]) else ""
    facts = output.plain(event["data"] | {"room": event["room"]})
    line = f"{event['at']} {event['actor']}{on_behalf} {event['type']} {event['subject']} {facts}"
    return output.one_line(line)
