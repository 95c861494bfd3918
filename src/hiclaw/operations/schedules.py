"""Recurring tasks."""

from hiclaw.domain import access, cron, text
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import Conflict, Forbidden, NeedsApproval, NotFound, Refusal, choices
from hiclaw.domain.lifecycle import OPEN
from hiclaw.domain.records import Json, Room, Schedule, Task
from hiclaw.domain.requests import ScheduleChange, ScheduleRequest, TaskRequest
from hiclaw.ledger.transaction import IS_SET, Tx, below
from hiclaw.operations import directory, messages, switches, tasks


def create(tx: Tx, actor: Actor, request: ScheduleRequest) -> Schedule:
    if tx.first(Schedule, name=request.name):
        raise Conflict(f"The schedule {request.name} exists already.")
    return put(tx, actor, request)


def change(tx: Tx, actor: Actor, name: str, changes: ScheduleChange) -> Schedule:
    schedule = _owned(tx, actor, name)
    fields = view(schedule)
    current = {key: fields[key] for key in ("name", "cron", "timezone", "enabled")}
    task = schedule.request | (changes.task or {})
    return put(tx, actor, ScheduleRequest.parse(current | changes.given() | {"task": task}))


def set_enabled(tx: Tx, actor: Actor, name: str, enabled: bool) -> Schedule:
    return change(tx, actor, name, ScheduleChange(enabled=enabled))


def put(tx: Tx, actor: Actor, request: ScheduleRequest) -> Schedule:
    timezone = request.timezone or tx.settings.zone_name
    next_at = cron.next_run(request.cron, timezone, tx.now)
    current = tx.first(Schedule, name=request.name) and _owned(tx, actor, request.name)
    if request.enabled or not current:
        _require_assignable(tx, actor, request.task)
    wanted = {"cron": request.cron, "timezone": timezone, "request": request.task.given()}
    only_disables = current and not request.enabled and current.request == wanted["request"]
    if actor.account.is_agent and not actor.approved and not only_disables:
        raise _needs_approval(tx, request, timezone)
    if current is None:
        person = actor.person if actor.person.is_person else directory.admin(tx)
        room = actor.room or person.room
        current = tx.add(Schedule(request.name, "", "", {}, person.name, room, None))
    elif current.next_at and (current.cron, current.timezone) == (request.cron, timezone):
        next_at = current.next_at
    tx.log(actor, "schedule.saved", request.name, cron=request.cron, enabled=request.enabled)
    tx.signal("timer")
    return tx.ensure(current, next_at=next_at if request.enabled else None, **wanted)


def _require_assignable(tx: Tx, actor: Actor, task: TaskRequest) -> None:
    """A Worker may ask to be given a recurring task itself, as far as its person could."""
    for_itself = directory.bare_name(task.assignee) == actor.name and actor.account.is_agent
    directory.assignee(
        tx, access.acting_alone(actor.person) if for_itself else actor, task.assignee
    )


def _needs_approval(tx: Tx, request: ScheduleRequest, timezone: str) -> NeedsApproval:
    task = request.task
    parts = [
        f"give {task.assignee} the task “{task.title}” at {text.code(request.cron)} ({timezone}):",
        text.quote(text.clipped(task.spec, 4000)),
        *(f"Check: {text.code(check)}" for check in task.checks[:10]),
    ]
    tokens = task.budget.tokens if task.budget else None
    if tokens:
        parts.append(f"Budget: {tokens:,} tokens each time")
    usual = (tokens or 0) <= tx.settings.task_budget_tokens
    return NeedsApproval("schedule", request.given(), "\n\n".join(parts), usual, admin_only=False)


def delete(tx: Tx, actor: Actor, name: str) -> None:
    _owned(tx, actor, name)
    if actor.account.is_agent and not actor.approved:
        summary = f"delete the schedule {name}"
        raise NeedsApproval("delete_schedule", {"name": name}, summary, True, admin_only=False)
    tx.remove(Schedule, name=name)
    tx.log(actor, "schedule.deleted", name)


def run_now(tx: Tx, actor: Actor, name: str) -> Task:
    schedule = _owned(tx, actor, name)
    if running := _open_run(tx, schedule):
        raise Conflict(f"The last run of {name}, {running.id}, is still {running.state}.")
    tx.log(actor, "schedule.run", name)
    return _fire(tx, schedule)


def fire_due(tx: Tx) -> None:
    """The task and the next time commit together, so a run happens once. Missed ones merge."""
    if switches.is_on(tx, "paused"):
        return
    for schedule in tx.find(Schedule, next_at=below(tx.now + 1e-6), order="next_at"):
        next_at = cron.next_run(schedule.cron, schedule.timezone, tx.now)
        schedule = tx.change(schedule, next_at=next_at)
        if running := _open_run(tx, schedule):
            tx.log(SERVER, "schedule.skipped", schedule.name, waits_for=running.id)
            continue
        try:
            with tx.attempt():
                _fire(tx, schedule)
        except Refusal as refusal:
            tx.change(schedule, next_at=None)
            body = f"The schedule {schedule.name} could not run and is now disabled. {refusal}"
            messages.notice(tx, schedule.report_room, body, to=schedule.person)


def next_due(tx: Tx) -> float | None:
    soonest = tx.first(Schedule, next_at=IS_SET, order="next_at")
    return soonest.next_at if soonest and not switches.is_on(tx, "paused") else None


def _fire(tx: Tx, schedule: Schedule) -> Task:
    person = directory.account(tx, schedule.person)
    still_there = person.name in tx.one(Room, id=schedule.report_room).members
    actor = access.acting_alone(person, schedule.report_room if still_there else person.room)
    task = tasks.create(tx, actor, TaskRequest.parse(schedule.request), schedule=schedule.name)
    tx.change(schedule, last_at=tx.now, last_task=task.id)
    return task


def _open_run(tx: Tx, schedule: Schedule) -> Task | None:
    return tx.first(Task, id=schedule.last_task or "", state=OPEN)


def listing(tx: Tx, actor: Actor) -> list[Json]:
    return [
        view(schedule) for schedule in tx.find(Schedule, order="name") if _owns(actor, schedule)
    ]


def summary(tx: Tx, actor: Actor, room: str | None) -> str:
    """For a room. Others read a shared one, so there it shows only that room's schedules."""
    lines = [
        f"- {s.name}: {text.code(s.cron)} ({s.timezone}), “{s.request['title']}” for "
        f"{s.request['assignee']}; next run: {text.timestamp(s.next_at) or 'disabled'}"
        for s in tx.find(Schedule, order="name")
        if _owns(actor, s) and room in (s.report_room, actor.person.room)
    ]
    return "\n".join(lines[:100]) or "No schedules."


def get(tx: Tx, actor: Actor, name: str) -> Json:
    return view(_owned(tx, actor, name))


def view(schedule: Schedule) -> Json:
    return {
        "name": schedule.name,
        "cron": schedule.cron,
        "timezone": schedule.timezone,
        "enabled": schedule.next_at is not None,
        "task": schedule.request,
        "person": schedule.person,
        "nextRunAt": text.timestamp(schedule.next_at),
        "lastRunAt": text.timestamp(schedule.last_at),
        "lastTask": schedule.last_task,
    }


def _owns(actor: Actor, schedule: Schedule) -> bool:
    if actor.account.role in ("worker", "leader") and schedule.request["assignee"] != actor.name:
        return actor.room == schedule.report_room and actor.person.name == schedule.person
    return actor.person.role == "admin" or actor.person.name == schedule.person


def _owned(tx: Tx, actor: Actor, name: str) -> Schedule:
    schedule = tx.first(Schedule, name=name)
    if schedule is None:
        names = choices(name, (found["name"] for found in listing(tx, actor)))
        raise NotFound(f"There is no schedule named {name!r}. Valid names: {names}.")
    if not _owns(actor, schedule):
        raise Forbidden(f"The schedule {name} is someone else's.")
    return schedule
