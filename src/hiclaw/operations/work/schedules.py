"""Recurring tasks."""

from contextlib import suppress
from dataclasses import replace

from pydantic.alias_generators import to_camel

from hiclaw.domain import access, cron, keys, text
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import Conflict, Forbidden, NeedsApproval, NotFound, Refusal, choices
from hiclaw.domain.lifecycle import OPEN
from hiclaw.domain.records import Json, Room, Schedule, Task
from hiclaw.domain.repos import NO_REPO
from hiclaw.domain.requests import ScheduleChange, ScheduleRequest, TaskRequest
from hiclaw.domain.words import joined, moment, phrase, term
from hiclaw.ledger.transaction import IS_SET, Tx, above, below
from hiclaw.operations import directory
from hiclaw.operations.messaging import messages
from hiclaw.operations.personal.preferences import timezone_of
from hiclaw.operations.repos import registry
from hiclaw.operations.storage import file_rights
from hiclaw.operations.upkeep import switches
from hiclaw.operations.work import tasks

# A clock set back by less repeats no run. One set back by more was wrong, and is believed anew.
LONGEST_SETBACK = 24 * 3600


def create(tx: Tx, actor: Actor, request: ScheduleRequest) -> Schedule:
    if tx.first(Schedule, name=request.name):
        raise Conflict(phrase("The schedule {request} exists already.", request=request.name))
    return put(tx, actor, request)


def change(tx: Tx, actor: Actor, name: str, changes: ScheduleChange) -> Schedule:
    schedule = _owned(tx, actor, name)
    fields = view(schedule)
    current = {key: fields[key] for key in ("name", "cron", "timezone", "enabled")}
    given = (changes.task or {}).items()
    task = schedule.request | {to_camel(key) if "_" in key else key: value for key, value in given}
    return put(tx, actor, ScheduleRequest.parse(current | changes.given() | {"task": task}))


def set_enabled(tx: Tx, actor: Actor, name: str, enabled: bool) -> Schedule:
    return change(tx, actor, name, ScheduleChange(enabled=enabled))


def put(tx: Tx, actor: Actor, request: ScheduleRequest) -> Schedule:
    if tx.first(Schedule, name=request.name):
        current = _owned(tx, actor, request.name)
    else:
        person = directory.person_for(tx, actor)
        room = actor.room or person.room
        current = tx.add(Schedule(request.name, "", "", {}, person.name, room, None))
    if actor.account.is_agent and request.task.given() != current.request:
        task = _within_reach(tx, actor, request.task, current.request)
        request = request.model_copy(update={"task": task})
    timezone = request.timezone or current.timezone or timezone_of(actor.person, tx.settings)
    wanted = replace(current, cron=request.cron, timezone=timezone, request=request.task.given())
    same_times = (current.cron, current.timezone) == (wanted.cron, wanted.timezone)
    next_at = (same_times and current.next_at) or _next_run(tx, wanted)
    # Disabling always works, whatever has become of the assignee.
    if request.enabled or wanted != current:
        _require_assignable(tx, actor, request.task)
        _rehearse(tx, wanted)
        if actor.lacks_approval:
            raise _needs_approval(
                current, request.model_copy(update={"timezone": timezone}), next_at
            )
    tx.log(actor, "schedule.saved", request.name, cron=request.cron, enabled=request.enabled)
    tx.signal("timer")
    return tx.change(
        current,
        cron=wanted.cron,
        timezone=timezone,
        request=wanted.request,
        next_at=next_at if request.enabled else None,
    )


def _next_run(tx: Tx, schedule: Schedule) -> float:
    ran_at = schedule.last_at or 0
    after = ran_at if 0 < ran_at - tx.now <= LONGEST_SETBACK else tx.now
    return cron.next_run(schedule.cron, schedule.timezone, after)


def _rehearse(tx: Tx, schedule: Schedule) -> None:
    """Whatever would refuse a run refuses the schedule now, while someone is there to fix it."""
    with tx.attempt(rehearsal=True):
        _fire(tx, schedule)


def _require_assignable(tx: Tx, actor: Actor, task: TaskRequest) -> None:
    """A Worker may ask to be given a recurring task itself, as far as its person could."""
    for_itself = directory.bare_name(task.assignee) == actor.name and actor.account.is_agent
    directory.assignee(
        tx, access.acting_alone(actor.person) if for_itself else actor, task.assignee
    )


def _within_reach(tx: Tx, actor: Actor, task: TaskRequest, before: Json) -> TaskRequest:
    """A run has its person's rights, which an agent must not borrow by way of a schedule."""
    for path in task.files:
        file_rights.require(tx, actor, path.removeprefix(f"{keys.SANDBOX_ROOT}/"), "read")
    for task_id in task.depends_on:
        directory.task(tx, actor, task_id)
    given = task.given()
    as_before = all(given.get(name) == before.get(name) for name in ("repo", "checks"))
    if as_before or task.repo in ("", NO_REPO) or "checks" not in given:
        return task
    repo = registry.named(tx, actor, task.repo).name
    return task.model_copy(update={"checks": registry.checks_set_by(tx, actor, repo, task.checks)})


def _needs_approval(current: Schedule, request: ScheduleRequest, next_at: float) -> NeedsApproval:
    runs = (
        phrase("next due at {time}", time=moment(next_at)) if request.enabled else term("disabled")
    )
    summary = phrase("save the schedule {request}, {runs}", request=request.name, runs=runs)
    usual = request.task.given().get("budget") == current.request.get("budget")
    return NeedsApproval("schedule", request.given(), summary, routine=usual, admin_only=not usual)


def delete(tx: Tx, actor: Actor, name: str) -> None:
    _owned(tx, actor, name)
    if actor.lacks_approval:
        summary = phrase("delete the schedule {name}", name=name)
        raise NeedsApproval("delete_schedule", {"name": name}, summary, True, admin_only=False)
    tx.remove(Schedule, name=name)
    tx.log(actor, "schedule.deleted", name)


def run_now(tx: Tx, actor: Actor, name: str) -> Task:
    schedule = _owned(tx, actor, name)
    if running := _open_run(tx, schedule):
        raise Conflict(
            phrase(
                "The last run of {name}, {running}, is still {state}.",
                name=name,
                running=running.id,
                state=term(running.state),
            )
        )
    tx.log(actor, "schedule.run", name)
    return _fire(tx, schedule)


def fire_due(tx: Tx) -> None:
    """The task and the next time commit together, so a run happens once. Missed ones merge."""
    if switches.is_on(tx, "paused"):
        return
    for schedule in tx.find(Schedule, next_at=above(tx.now + LONGEST_SETBACK)):
        with suppress(Refusal):  # reported when it is due
            bound = cron.next_run(schedule.cron, schedule.timezone, tx.now + LONGEST_SETBACK)
            if (schedule.next_at or 0) > bound:
                tx.change(schedule, next_at=_next_run(tx, schedule))
    for schedule in tx.find(Schedule, next_at=below(tx.now + 1e-6), order="next_at"):
        try:
            with tx.attempt():
                tx.change(schedule, next_at=_next_run(tx, schedule))
                if running := _open_run(tx, schedule):
                    tx.log(SERVER, "schedule.skipped", schedule.name, waits_for=running.id)
                else:
                    tx.log(SERVER, "schedule.fired", schedule.name, task=_fire(tx, schedule).id)
        except Refusal as refusal:
            tx.change(schedule, next_at=None)
            body = phrase(
                "The schedule {schedule} could not run and is now disabled. {refusal}",
                schedule=schedule.name,
                refusal=refusal,
            )
            messages.notice(tx, schedule.report_room, body, to=schedule.person, news="failed")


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
    return tx.first(Task, schedule=schedule.name, state=OPEN)


def listing(tx: Tx, actor: Actor) -> list[Json]:
    return [
        view(schedule) for schedule in tx.find(Schedule, order="name") if _owns(actor, schedule)
    ]


def summary(tx: Tx, actor: Actor, room: str | None) -> str:
    """For a room. Others read a shared one, so there it shows only that room's schedules."""
    lines = [
        phrase(
            "- {name}: {cron} ({timezone}), “{title}” for {assignee}; next run: {value}",
            name=s.name,
            cron=text.code(s.cron),
            timezone=s.timezone,
            title=s.request["title"],
            assignee=s.request["assignee"],
            value=moment(s.next_at) if s.next_at else term("disabled"),
        )
        for s in tx.find(Schedule, order="name")
        if _owns(actor, s) and room in (s.report_room, actor.person.room)
    ]
    return joined("\n", lines[:100]) or phrase("No schedules.")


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
    is_private = schedule.report_room.startswith("dm-")
    if is_private and not access.may_repeat(actor, schedule.report_room):
        return False
    if actor.account.role in ("worker", "leader") and schedule.request["assignee"] != actor.name:
        return actor.room == schedule.report_room and actor.person.name == schedule.person
    return actor.person.role == "admin" or actor.person.name == schedule.person


def _owned(tx: Tx, actor: Actor, name: str) -> Schedule:
    schedule = tx.first(Schedule, name=name)
    if schedule is None:
        names = choices(name, (found["name"] for found in listing(tx, actor)))
        raise NotFound(
            phrase(
                "There is no schedule named {name}. Valid names: {names}.",
                name=repr(name),
                names=names,
            )
        )
    if not _owns(actor, schedule):
        raise Forbidden(phrase("The schedule {name} is someone else's.", name=name))
    return schedule
