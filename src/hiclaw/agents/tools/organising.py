"""The tools that change the organisation. Most of what they ask needs a person's approval."""

from typing import Annotated, Literal

from pydantic import Field

from hiclaw.agents.tools.coordinating import WorkWithInputs, as_name
from hiclaw.agents.tools.tool import Arguments, LedgerTool
from hiclaw.domain import text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Invalid
from hiclaw.domain.fields import Line, Text
from hiclaw.domain.records import Json, Kind, Schedule
from hiclaw.domain.requests import ScheduleChange, ScheduleRequest
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.staff import resources
from hiclaw.operations.staff.worker_state import act
from hiclaw.operations.work import schedules


class Hire(Arguments):
    name: Annotated[Line, Field(description="Lower case, without spaces, such as dev-1")]
    soul: Annotated[Text, Field(description="Its role and strengths, in a few sentences")] = ""
    model: Annotated[Line, Field(description="Only if the person named one")] = ""
    skills: list[Line] = []


class Manage(Arguments):
    action: Literal["create", "update", "delete"]
    kind: Kind
    name: Line
    spec: Json = {}


class Rest(Arguments):
    name: Line
    action: Literal["wake", "sleep"]


class Recurring(Arguments):
    action: Literal["save", "enable", "disable", "run", "delete"]
    name: Annotated[Line, Field(description="Lower-case letters, digits and hyphens")]
    cron: Annotated[Line, Field(description="Five fields")] | None = None
    timezone: Line | None = None
    task: WorkWithInputs | None = None


@LedgerTool
def create_worker(tx: Tx, actor: Actor, args: Hire) -> str:
    """Hire a Worker. It can take work at once."""
    if " " in args.model.strip():
        raise Invalid("`model` takes a model's id. Leave it out, unless the person named one.")
    fields = {name: value for name, value in args.model_dump().items() if value}
    outcome = resources.create(tx, actor, "Worker", fields | {"name": as_name(args.name)})
    return "\n".join([f"Hired {outcome.name}.", *outcome.notes])


@LedgerTool
def worker_state(tx: Tx, actor: Actor, args: Rest) -> str:
    """Wake a Worker, or rest one that has no work."""
    return f"{args.name} is {act(tx, actor, args.name, args.action)['phase']}."


@LedgerTool
def manage(tx: Tx, actor: Actor, args: Manage) -> str:
    """Create, update or delete a resource. `spec` for a Worker: soul, skills, model, state
    (Running or Stopped). The skill for each other kind gives its fields."""
    if args.action == "create":
        outcome = resources.create(tx, actor, args.kind, args.spec | {"name": args.name})
    elif args.action == "update":
        outcome = resources.update(tx, actor, args.kind, args.name, args.spec)
    else:
        outcome = resources.delete(tx, actor, args.kind, args.name)
    return "\n".join([f"{outcome.kind} {outcome.name} {outcome.action}.", *outcome.notes])


@LedgerTool
def schedule(tx: Tx, actor: Actor, args: Recurring) -> str:
    """Manage a recurring task. `save` creates or changes one, once the person approves."""
    if args.action == "run":
        return f"Started {schedules.run_now(tx, actor, args.name).id}."
    if args.action == "delete":
        schedules.delete(tx, actor, args.name)
        return "Deleted."
    fields = {"cron": args.cron, "timezone": args.timezone}
    task = {"task": args.task.as_request() if args.task else None}
    if args.action != "save":
        saved = schedules.set_enabled(tx, actor, args.name, args.action == "enable")
    elif tx.first(Schedule, name=args.name):
        saved = schedules.change(tx, actor, args.name, ScheduleChange.parse(fields | task))
    else:
        request = ScheduleRequest.parse(fields | task | {"name": args.name})
        saved = schedules.create(tx, actor, request)
    return f"Next run: {text.timestamp(saved.next_at) or 'none, as it is disabled'}."
