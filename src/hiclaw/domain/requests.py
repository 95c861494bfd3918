"""What callers send to ask for work."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, StringConstraints

from hiclaw.domain import keys
from hiclaw.domain.fields import Body, Line, Name, Prose, Text, Title, relative_path
from hiclaw.domain.lifecycle import DEFAULT_ATTEMPTS

MAX_DEPENDENCIES = 1000
MAX_PLAN_TASKS = 2000
MAX_UPLOADS = 5000


def _relative(path: str) -> str:
    return relative_path(path.removeprefix("./").rstrip("/"))


def _deliverable(path: str) -> str:
    if not keys.is_task_output(path):
        raise ValueError(f"{path} is written by the server or the requester; choose another name")
    if ignored := set(path.split("/")).intersection(keys.IGNORED_FOLDERS):
        raise ValueError(f"{ignored.pop()} is never saved, so {path} could not be handed in")
    return path


Path = Annotated[Text, AfterValidator(_relative)]
Deliverables = Annotated[list[Annotated[Path, AfterValidator(_deliverable)]], Field(max_length=200)]
Checks = Annotated[list[Prose], Field(max_length=50)]
Inputs = Annotated[
    dict[Path, Annotated[str, StringConstraints(max_length=1_000_000)]], Field(max_length=100)
]
References = Annotated[list[Line], Field(max_length=MAX_DEPENDENCIES)]
Priority = Annotated[int, Field(ge=-1000, le=1000)]
# Left out of a dump while empty, so that requests stored without such a field keep their hash.
_ADDED_LATER = Field(exclude_if=lambda value: not value)


class Budget(Body):
    tokens: Annotated[int, Field(ge=0, le=10**15)] | None = None
    usd: Annotated[float, Field(ge=0, le=10**9)] | None = None


class UploadedInput(Body):
    path: Path
    hash: Line
    executable: bool = False


class TaskRequest(Body):
    title: Title
    spec: Prose
    assignee: Title
    repo: Annotated[Line, _ADDED_LATER] = ""
    setup: Text = ""
    checks: Checks = []
    deliverables: Deliverables = []
    inputs: Inputs = {}
    uploads: Annotated[list[UploadedInput], Field(max_length=MAX_UPLOADS), _ADDED_LATER] = []
    # Host folders and stored files, which are copied into base/.
    shares: Annotated[list[Path], Field(max_length=20), _ADDED_LATER] = []
    files: Annotated[list[Text], Field(max_length=100), _ADDED_LATER] = []
    depends_on: References = []
    reviewer: Line = ""
    budget: Budget | None = None
    priority: Priority = 0
    max_attempts: Annotated[int, Field(ge=1, le=20)] = DEFAULT_ATTEMPTS


class Amendment(Body):
    title: Title | None = None
    spec: Prose | None = None
    setup: Text | None = None
    checks: Checks | None = None
    deliverables: Deliverables | None = None
    inputs: Inputs | None = None
    priority: Priority | None = None
    budget: Budget | None = None


class PlannedTask(TaskRequest):
    """`id` is an existing task's, or any label that other tasks of the plan refer to."""

    id: Line = ""
    phase: Line = ""
    return_to: Line = ""
    reassign_to: Line = ""


class ProjectRequest(Body):
    title: Title
    repo: Line = ""
    tasks: Annotated[list[PlannedTask], Field(min_length=1, max_length=MAX_PLAN_TASKS)]


class Replan(Body):
    title: Title | None = None
    tasks: Annotated[list[PlannedTask], Field(min_length=1, max_length=MAX_PLAN_TASKS)]


class ScheduleChange(Body):
    cron: Title | None = None
    timezone: Line | None = None
    enabled: bool | None = None
    task: dict[str, Any] | None = None


def _repeatable(task: TaskRequest) -> TaskRequest:
    if task.uploads:
        raise ValueError("uploads last a day, so a schedule needs `shares`, `files` or `inputs`")
    return task


class ScheduleRequest(Body):
    name: Name
    cron: Title
    timezone: Line = ""
    enabled: bool = True
    task: Annotated[TaskRequest, AfterValidator(_repeatable)]
