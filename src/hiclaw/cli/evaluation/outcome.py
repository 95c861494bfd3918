"""What the person has at the end of a job."""

import time
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

from hiclaw.cli.evaluation import setting_up
from hiclaw.cli.evaluation.person import Person
from hiclaw.cli.evaluation.stage import Stage
from hiclaw.cli.failures import Refused
from hiclaw.cli.output import Json
from hiclaw.domain import cron, text
from hiclaw.domain.records import MANAGER

MAX_DELIVERED_BYTES = 200 << 20
NEXT_RUNS = 14


@dataclass(frozen=True, slots=True)
class Outcome:
    facts: Json  # what checks read as outcome.json
    files: dict[str, bytes]
    left_out: list[str]  # delivered beyond MAX_DELIVERED_BYTES
    bundle: bytes  # of the person's repository

    @property
    def results(self) -> list[Json]:
        return _results(self.facts["tasks"])


def _results(tasks: list[Json]) -> list[Json]:
    """The tasks whose files were handed to the person."""
    return [task for task in tasks if task["state"] == "done" and not task["parent"]]


async def gather(stage: Stage, person: Person) -> Outcome:
    tasks = [
        # The listing has only the first of a task's files.
        await stage.get(f"tasks/{task['id']}") if task["totalFiles"] > len(task["files"]) else task
        for task in (await stage.every("tasks"))[::-1]  # oldest first, which settles ties
    ]
    tasks.sort(key=lambda task: task["updatedAt"])
    messages = list(person.heard)
    for project in await stage.every("projects"):
        messages += await stage.messages(f"project-{project['id']}")
    messages.sort(key=lambda message: message["id"])
    source = stage.folder / setting_up.REPO
    facts = {
        "text": _texts(messages, person.requests),
        "messages": messages,
        "tasks": tasks,
        "requests": person.requests,
        "workers": await stage.every("workers"),
        "teams": await stage.every("teams"),
        "services": sorted(await stage.every("services"), key=lambda one: one["updatedAt"]),
        "schedules": [
            one | {"nextRuns": _next_runs(one)} for one in await stage.every("schedules")
        ],
        "branch": await _branch(stage, _results(tasks)),
    }
    bundle = setting_up.git(source, "bundle", "create", "-", "--all") if source.exists() else b""
    return Outcome(facts, *await _files(stage, _results(tasks)), bundle)


def _texts(messages: list[Json], requests: list[Json]) -> dict[str, str]:
    told = [
        message
        for message in messages
        if message["kind"] in ("text", "notice")
        and (message["fromServer"] or message["sender"] == MANAGER)
        # Requests and hand-offs quote what agents were told, which is no news to the person.
        and not message["asks"]
        and (message["fromServer"] or not message["task"])
    ]
    # The Manager is told not to repeat the server's report, so the two count together.
    reports = [at for at, message in enumerate(told) if message["fromServer"] and message["task"]]
    final = told[reports[-1] if reports else -1 :]
    return {
        "chat": "\n\n".join(message["body"] for message in told),
        "final": "\n\n".join(message["body"] for message in final),
        "requests": "\n".join(
            f"{request['action']}: {' '.join(request['summary'].split())}" for request in requests
        ),
    }


def _next_runs(schedule: Json) -> list[str | None]:
    moments = [time.time()]
    while schedule["enabled"] and len(moments) <= NEXT_RUNS:
        moments.append(cron.next_run(schedule["cron"], schedule["timezone"], moments[-1]))
    return [text.timestamp(moment) for moment in moments[1:]]


async def _branch(stage: Stage, results: list[Json]) -> str | None:
    """That of the last result which changed something."""
    for task in reversed(results):
        with suppress(Refused):  # it has no repository
            diff = await stage.get(f"tasks/{task['project'] or task['id']}/diff")
            if diff["totalFiles"]:
                return str(diff["branch"])
    return None


async def _files(stage: Stage, results: list[Json]) -> tuple[dict[str, bytes], list[str]]:
    """Where two tasks delivered one path, the later wins. A revision replaces all."""
    revised = {task["revises"] for task in results}
    newest = {
        file["path"]: (task["id"], file["size"])
        for task in results
        if task["id"] not in revised
        for file in task["files"]
    }
    files, left_out, room = {}, [], MAX_DELIVERED_BYTES
    for path, (task_id, size) in sorted(newest.items(), key=lambda item: item[1][1]):
        if (room := room - size) < 0:
            left_out.append(path)
        else:
            files[path] = (await stage.send("GET", f"tasks/{task_id}/files/{quote(path)}")).content
    return files, left_out
