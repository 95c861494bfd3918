"""How each collection looks on a terminal."""

from typing import Any

from hiclaw.cli import output, rest
from hiclaw.cli.output import Json

_AGENT = {"NAME": "name", "PHASE": "phase", "MODEL": "model", "RUNTIME": "runtime"}
COLUMNS = {
    "workers": _AGENT | {"TEAM": "team", "TASK": "task"},
    "managers": _AGENT,
    "teams": {"NAME": "name", "PHASE": "phase", "LEADER": "leaderName", "WORKERS": "workerNames"},
    "humans": {
        "NAME": "name",
        "PHASE": "phase",
        "LEVEL": "permissionLevel",
        "DISPLAY NAME": "displayName",
        "MATRIX ID": "matrixUserID",
    },
    "tasks": {
        "ID": "id",
        "STATE": "state",
        "ASSIGNEE": "assignee",
        "TITLE": "title",
        "WAITS FOR": "waitsFor",
    },
    "projects": {
        "ID": "id",
        "STATUS": "status",
        "DONE": "doneTasks",
        "TASKS": "totalTasks",
        "TITLE": "title",
    },
    "schedules": {
        "NAME": "name",
        "CRON": "cron",
        "TIME ZONE": "timezone",
        "ENABLED": "enabled",
        "NEXT RUN": "nextRunAt",
        "LAST TASK": "lastTask",
    },
    "rooms": {"ID": "id", "KIND": "kind", "TITLE": "title", "MEMBERS": "members"},
}


def show_all(plural: str, form: str | None, **query: Any) -> None:
    page = rest.get(plural, **query)
    if not output.as_data(form, page):
        _table(plural, page[plural])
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
        _table("tasks", item["tasks"])
    elif plural == "teams":
        members = [
            f"{member['name']} ({member['role']}, {member.get('phase', 'missing')})"
            for member in item["members"]
        ]
        output.details(item | {"members": members})
    else:
        output.details(item)


def _table(plural: str, items: list[Json]) -> None:
    columns = COLUMNS[plural]
    if items:
        output.table(list(columns), ([item[key] for key in columns.values()] for item in items))
    else:
        output.remark(f"No {plural}.")


def task_state(task: Json) -> str:
    why = task["verified"] or task["waitsFor"]
    lead = "waits for " if task["waitsFor"] and task["state"] != "blocked" else ""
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
