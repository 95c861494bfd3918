"""OpenClaw's cron jobs as schedules, and back."""

import re
from datetime import UTC, datetime

from hiclaw.domain import text
from hiclaw.domain.errors import Invalid
from hiclaw.domain.records import Json, Schedule
from hiclaw.domain.requests import ScheduleRequest

MAX_JOBS = 50
# What a task has and OpenClaw's job has not. A budget is for whoever imports it to set.
_TASK_FIELDS = ("title", "setup", "checks", "deliverables", "priority", "maxAttempts")
_MINUTE, _HOUR, _DAY = 60_000, 3_600_000, 86_400_000


def label(job: Json, number: int) -> str:
    return text.one_line(text.storable(str(job.get("name") or job.get("id") or number)), 80)


def as_schedule(job: Json, number: int, agent: str) -> ScheduleRequest:
    payload, extra = _part(job, "payload"), _part(job, "hiclaw")
    message = payload.get("message") or payload.get("text")
    if not isinstance(message, str):
        raise Invalid("it has no payload.message or payload.text")
    cron, timezone = _times(job.get("schedule"))
    title = label(job, number)
    slug = "-".join(re.findall("[a-z0-9]+", title.lower())) or f"job-{number}"
    task = {"title": title} | {field: extra[field] for field in _TASK_FIELDS if field in extra}
    return ScheduleRequest.parse(
        {
            "name": f"{agent[:40]}-{slug}"[:63],
            "cron": cron,
            "timezone": timezone,
            "enabled": job.get("enabled"),
            "task": task | {"spec": message, "assignee": agent},
        }
    )


def as_job(schedule: Schedule, agent: str) -> Json:
    task = schedule.request
    return {
        "name": schedule.name.removeprefix(f"{agent[:40]}-"),
        "enabled": schedule.next_at is not None,
        "schedule": {"kind": "cron", "expr": schedule.cron, "tz": schedule.timezone},
        "sessionTarget": "isolated",
        "payload": {"kind": "agentTurn", "message": task["spec"]},
        "hiclaw": {field: task[field] for field in _TASK_FIELDS if field in task},
    }


def _part(job: Json, name: str) -> Json:
    part = job.get(name)
    return part if isinstance(part, dict) else {}


def _times(schedule: object) -> tuple[str, object]:
    if isinstance(schedule, str):
        schedule = {"expr": schedule}
    if not isinstance(schedule, dict):
        raise Invalid("it has no schedule")
    kind = schedule.get("kind", "cron")
    if kind == "every":
        return _every(schedule.get("everyMs"), schedule.get("anchorMs") or 0), "UTC"
    if kind != "cron":
        raise Invalid(f"only `cron` and `every` jobs recur, and its kind is {str(kind)[:20]!r}")
    fields = str(schedule.get("expr", "")).split()
    if len(fields) == 6 and not fields.pop(0).isdecimal():
        raise Invalid("it runs more than once a minute")
    return " ".join(fields), schedule.get("tz")


def _every(interval: object, anchor: object) -> str:
    if not isinstance(interval, int) or not isinstance(anchor, int) or interval <= 0:
        raise Invalid("everyMs and anchorMs must be whole numbers of milliseconds")
    at = datetime.fromtimestamp(anchor % (7 * _DAY) // 1000, UTC)
    if interval % _MINUTE == 0 and _HOUR % interval == 0 and interval < _HOUR:
        step = interval // _MINUTE
        return f"{at.minute % step}-59/{step} * * * *"
    if interval % _HOUR == 0 and _DAY % interval == 0 and interval < _DAY:
        step = interval // _HOUR
        return f"{at.minute} {at.hour % step}-23/{step} * * *"
    if interval in (_DAY, 7 * _DAY):
        return f"{at.minute} {at.hour} * * {'*' if interval == _DAY else at.isoweekday() % 7}"
    raise Invalid("cron cannot say its interval, which must divide an hour or a day, or be a week")
