"""A person's edit of plan.md, applied as changes to the project or refused with its line."""

from hiclaw.domain import plans
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Invalid
from hiclaw.domain.plans import ParsedPlan, PlanLine
from hiclaw.domain.records import Json, Project, Task
from hiclaw.domain.requests import PlannedTask, Replan
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.work import planning, tasks

MAX_REMARKS = 20


def apply(tx: Tx, actor: Actor, project: Project, content: bytes) -> None:
    parsed = plans.parse_plan(_decoded(content))
    _require_current(project, parsed)
    if not parsed.lines:
        raise Invalid("plan.md lists no task. To drop the project, cancel it.")
    if len(parsed.remarks) > MAX_REMARKS:
        raise Invalid(f"An edit adds at most {MAX_REMARKS} lines to the Change Log.")
    current = {task.id: task for task in directory.plan_tasks(tx, project)}
    numbers = {line.id: line.number for line in parsed.lines}
    try:
        planned = []
        for line in parsed.lines:
            with planning.at_task(line.id):
                planned.append(PlannedTask.parse(_fields(line, current.get(line.id))))
        # Ended tasks stay in plan.md, so it may list more than a request could.
        plan = Replan.model_construct(title=_title(parsed, planned[0]), tasks=planned)
        planning.replan(tx, actor, project, plan)
    except planning.FaultyTask as fault:
        located = plans.line_error(numbers[fault.label], fault.problem)
        located.status = fault.status
        raise located from None
    for remark in parsed.remarks:
        tasks.note_plan_change(tx, actor, project.id, remark.replace("\0", ""))


def _decoded(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise plans.line_error(line, "this is not UTF-8; save the file as UTF-8") from None


def _require_current(project: Project, parsed: ParsedPlan) -> None:
    """An old copy, or another project's, would undo whatever it does not list."""
    if (stated := parsed.header.get("id")) and stated.value != project.id:
        raise plans.line_error(stated.number, f"this is not the plan of {project.id}")
    if parsed.changes_seen < len(project.change_log):
        raise Conflict(
            f"plan.md has changed since this copy: {project.change_log[-1]}. Fetch it again."
        )
    if (stated := parsed.header.get("status")) and stated.value != project.state:
        problem = f"the project is {project.state}; confirm, pause, resume or cancel it instead"
        raise plans.line_error(stated.number, problem)


def _title(parsed: ParsedPlan, any_task: PlannedTask) -> str | None:
    if not (stated := parsed.header.get("title")):
        return None
    try:
        return Replan.parse({"title": stated.value, "tasks": [any_task]}).title
    except Invalid as fault:
        raise plans.line_error(stated.number, str(fault)) from None


def _fields(line: PlanLine, task: Task | None) -> Json:
    # Other markers may simply be older than the task's state, so they are not read as wishes.
    if line.marker == "x" and (task is None or task.state != "done"):
        raise Invalid("a task is done when its checks pass, not by a tick in the plan.")
    return {
        "id": line.id,
        "title": line.title,
        "spec": line.spec or (task.spec if task else line.title),
        "assignee": line.assignee,
        "dependsOn": line.depends_on,
        "phase": line.phase,
        "returnTo": line.return_to,
        "reassignTo": line.reassign_to,
    }
