"""The tools with which the Manager and Leaders hand out work and follow it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from hiclaw.agents.tools import hands
from hiclaw.agents.tools.tool import Arguments, LedgerTool
from hiclaw.domain import keys, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Invalid, NotFound
from hiclaw.domain.fields import Line, Text
from hiclaw.domain.lifecycle import OPEN
from hiclaw.domain.records import Json, Task
from hiclaw.domain.requests import Amendment, ProjectRequest, Replan, TaskRequest
from hiclaw.domain.transcript import Reply
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.messaging import hearing
from hiclaw.operations.overview import task_search
from hiclaw.operations.storage import file_access
from hiclaw.operations.transcripts import background
from hiclaw.operations.work import planning, projects, schedules, steering, task_views, tasks

MAX_LISTED = 40
ClosingWords = Annotated[
    Text, Field(description="With your last call: what to tell the person if all calls succeed")
]
# A native agent's loop says them itself, which saves a model call. Other runtimes go on.
_SAY_IT = " Your closing words are not said yet."


def as_name(written: str) -> str:
    """Models write `Data Analyst` or `data_analyst`, and mean the same each time."""
    return re.sub(r"[\s_]+", "-", written.strip().lower())


class Work(Arguments):
    to: Annotated[Line, Field(description="A Worker's or Team's name")]
    title: Text
    spec: Annotated[Text, Field(description="The whole request: they cannot see this chat")]
    repo: Line = ""
    checks: list[Text] = []
    deliverables: Annotated[list[Text], Field(description="Paths in the task's folder")] = []
    shares: Annotated[list[Text], Field(description="Host folders to copy in")] = []

    def as_request(self) -> Json:
        fields = self.model_dump(exclude_unset=True, exclude={"closing_words"})
        return {"assignee": fields.pop("to"), **fields}


class WorkWithInputs(Work):
    inputs: Annotated[
        dict[str, str],
        Field(description="Path to text of read-only files, such as your tests; put in base/"),
    ] = {}


class Delegate(WorkWithInputs):
    depends_on: Annotated[list[Line], Field(description="Ids or titles of tasks to build on")] = []
    reviewer: Annotated[Line, Field(description="An agent or person who must approve it")] = ""
    setup: Annotated[Text, Field(description="A command to run before the checks")] = ""
    files: Annotated[list[Text], Field(description="Attached or stored files to put in base/")] = []
    closing_words: ClosingWords = ""


class Planned(Work):
    id: Annotated[Line, Field(description="A label of your choice, or an existing task's id")]
    phase: Line = ""
    depends_on: list[Line] = []
    reviewer: Line = ""
    return_to: Annotated[Line, Field(description="A dependency that this task may send back")] = ""
    reassign_to: Annotated[Line, Field(description="Who takes over if a revision is needed")] = ""


class Plan(Arguments):
    title: Text
    repo: Annotated[Line, Field(description="The repository that its tasks change")] = ""
    tasks: list[Planned]
    replaces: Annotated[Line, Field(description="A project's id, to replace its plan")] = ""


class Steer(Arguments):
    id: Annotated[Line, Field(description="A task's or project's id")]
    action: Literal["message", "retry", "reassign", "amend", "pause", "resume", "cancel"]
    text: Annotated[Text, Field(description="The message or advice; for amend, the new spec")] = ""
    to: Line = ""
    checks: list[Text] | None = None
    inputs: Annotated[dict[str, str], Field(description="Overwrites these in base/")] | None = None
    priority: int | None = None
    closing_words: ClosingWords = ""


class Status(Arguments):
    about: Annotated[Line, Field(description="A task's id, or a word to look for")] = ""


@contextmanager
def _if_missing(way_out: str) -> Iterator[None]:
    """A weak model tries whatever the refusal names last, so name only the next step."""
    try:
        yield
    except (Invalid, NotFound) as refusal:
        raise type(refusal)(f"{refusal} {way_out}") from None


def _id_of(tx: Tx, actor: Actor, name: str) -> str:
    """Within one reply, a model knows only the titles of the tasks that it has just given out."""
    own = {"parent": actor.task} if actor.task else {"origin": actor.conversation}
    if not any(own.values()) or tx.count(Task, id=name):
        return name
    titled = partial(tx.find, Task, title=name.strip(), order="-seq", limit=10, only="id", **own)
    if len(found := titled(state=OPEN)) == 1:
        return found[0].id
    # One that has ended may be last week's, where this reply's own was refused.
    if ids := ", ".join(task.id for task in found or titled()):
        which = "Several open tasks have" if found else "Only tasks that have ended have"
        raise Invalid(f"depends_on: {which} the title {name!r}: {ids}. Give the ids that you mean.")
    return name


@LedgerTool
def delegate(tx: Tx, actor: Actor, args: Delegate) -> str:
    """Give a task to a Worker or Team. The result is reported without your asking."""
    to = args.to if directory.lookup(tx, args.to) else as_name(args.to)
    with _if_missing("To hire one, call create_worker."):
        assignee = directory.assignee(tx, actor, to)
    request = args.as_request() | {"assignee": to}
    if args.depends_on:
        request["depends_on"] = [_id_of(tx, actor, name) for name in args.depends_on]
    task = tasks.create(tx, actor, TaskRequest.parse(request))
    if actor.room and not actor.task:  # closing words are written before the model learns of it
        hearing.say_if_silent(tx, actor.room, assignee, actor.person.name)
    waiting = task_views.waits_for(tx, task)
    held_up = f" It waits for {waiting}." if waiting and waiting != "a free slot" else ""
    return f"Created {task.id} for {task.asked_of}.{held_up}" + _SAY_IT * bool(args.closing_words)


@LedgerTool
def create_project(tx: Tx, actor: Actor, args: Plan) -> str:
    """Propose a plan of several tasks. The server shows it to the person and runs it once they
    confirm."""
    plan = {"title": args.title, "tasks": [task.as_request() for task in args.tasks]}
    if args.replaces:
        planning.replan(tx, actor, projects.owned(tx, actor, args.replaces), Replan.parse(plan))
        return f"The plan of {args.replaces} is replaced."
    project = projects.create(tx, actor, ProjectRequest.parse(plan | {"repo": args.repo}))
    waits = " The plan is posted, and waits for confirmation." * (project.state == "planning")
    return f"Created {project.id}.{waits}"


@LedgerTool
def steer_task(tx: Tx, actor: Actor, args: Steer) -> str:
    """Act on a task. `message` steers it, answers its question, or if it is done starts a
    follow-up with the same files. A project takes pause, resume and cancel."""
    return _steer(tx, actor, args) + _SAY_IT * bool(args.closing_words)


def closing_words(reply: Reply) -> str:
    """What a reply, whose calls have all succeeded, has left to be said."""
    last = reply.calls[-1]
    tool = {delegate.name: delegate, steer_task.name: steer_task}.get(last.name)
    return getattr(tool.parse(last.arguments), "closing_words", "") if tool else ""


def _steer(tx: Tx, actor: Actor, args: Steer) -> str:
    if args.id.startswith("proj-"):
        if args.action not in ("pause", "resume", "cancel"):
            raise Invalid("A project takes pause, resume or cancel. create_project replans it.")
        return f"{args.id} is {getattr(projects, args.action)(tx, actor, args.id).state}."
    with _if_missing("To start new work, call delegate."):
        directory.task(tx, actor, args.id)
    match args.action:
        case "message" if not args.text:
            raise Invalid("Give the message in `text`.")
        case "message" | "retry" | "resume" | "cancel":
            task = getattr(steering, args.action)(tx, actor, args.id, args.text)
        case "pause":
            task = steering.pause(tx, actor, args.id)
        case "reassign":
            task = steering.reassign(tx, actor, args.id, args.to)
            if args.text:
                steering.tell(tx, actor, task, args.text)
        case "amend":
            changes = {"spec": args.text or None, "checks": args.checks, "priority": args.priority}
            amendment = Amendment.parse(changes | {"inputs": args.inputs or None})
            task = steering.amend(tx, actor, args.id, amendment)
            changed = ", ".join(amendment.given()) or "nothing"
            onward = {"blocked": " To go on, resume it.", "failed": " To go on, retry it."}
            replaced = f"Replaced {changed} of {task.id}, which is {task.state}."
            return replaced + onward.get(task.state, "")
    return f"{task.id} is {task.state}."


@LedgerTool
def status(tx: Tx, actor: Actor, args: Status) -> str:
    """Look up Workers, Teams, tasks and schedules, when someone asks about them."""
    if args.about.startswith("task-"):
        task = directory.task(tx, actor, args.about)
        paths = ", ".join(file["path"] for file in keys.presentable(task.files)[:MAX_LISTED])
        summary = text.quote(text.clipped(task.summary, 2000))
        facts = [task_views.line(tx, task), task.detail, summary, paths and f"Files: {paths}"]
        return "\n".join(filter(None, facts))
    sought = task_search.Filter(() if args.about else (*OPEN, "failed"), about=args.about)
    found, total = task_search.page(tx, actor, sought, MAX_LISTED)
    wanted = args.about.casefold()
    staff = [f"- {name}: {about}" for name, about in background.roster(tx, actor).items()]
    staff = [line for line in staff if wanted in line.casefold()]
    lines = [f"Workers and Teams: {len(staff)}", *staff[:MAX_LISTED]]
    lines.append(f"{'Tasks' if wanted else 'Unfinished tasks'}: {total}")
    lines += [task_views.line(tx, task) for task in found]
    return "\n".join([*lines, schedules.summary(tx, actor, actor.room)])


@LedgerTool
def read_file(tx: Tx, actor: Actor, args: hands.Read) -> str:
    """Read a text file that is attached, or stored as shared/tasks/<id>/report.md is."""
    with _if_missing("This reads stored files, by their whole path. Workers make new ones."):
        file = file_access.fetch(tx, actor, args.path.removeprefix(f"{keys.SANDBOX_ROOT}/"))
    content = file.content or tx.bodies.read(file.hash, hands.MAX_TEXT_BYTES)
    return text.disowned(hands.page(content, args))
