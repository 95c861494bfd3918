"""Bringing a project's tasks in line with a plan, given as data or as an edited plan.md."""

from collections.abc import Iterator
from contextlib import contextmanager

from hiclaw.domain import plans, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Invalid, NeedsApproval, Refusal
from hiclaw.domain.lifecycle import OPEN
from hiclaw.domain.plans import ParsedPlan, PlanLine
from hiclaw.domain.records import Dependency, Json, Project, Room, Task
from hiclaw.domain.requests import MAX_PLAN_TASKS, Amendment, PlannedTask, Replan
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory, files, messages, rooms, steering, tasks, transitions

MAX_OUTLINE_LINES = 60


class _AtTask(Invalid):
    def __init__(self, label: str, problem: str) -> None:
        super().__init__(f"Task {label}: {problem}")
        self.label, self.problem = label, problem


@contextmanager
def _at(label: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        located = _AtTask(label, str(refusal))
        located.status = refusal.status
        raise located from None


def replan(tx: Tx, actor: Actor, project: Project, plan: Replan) -> None:
    """`plan` is the whole plan: unfinished tasks that it leaves out are cancelled."""
    if project.state not in ("planning", "active", "paused"):
        raise Conflict(f"{project.id} is {project.state}.")
    if actor.account.is_agent and project.confirmed_at and not actor.approved:
        lines = [f"- {task.id or 'new'}: {task.title} ({task.assignee})" for task in plan.tasks]
        summary = "\n".join([f"replace the open tasks of {project.id} with these:", "", *lines])
        arguments = {"id": project.id, "plan": plan.given()}
        raise NeedsApproval("replan", arguments, summary, routine=True, admin_only=False)
    room = tx.one(Room, id=rooms.project_room(project.id))
    if plan.title and plan.title != project.title:
        tx.change(project, title=plan.title)
        tasks.note_plan_change(tx, actor, project.id, f"renamed the project to {plan.title}")
    set_tasks(tx, actor, project, plan.tasks)
    if tx.one(Project, id=project.id).change_log != project.change_log:
        tx.log(actor, "project.replanned", project.id)
        changed = f"{actor.name} changed the plan of {project.id}.\n\n{outline(tx, project)}"
        messages.notice(
            tx, project.report_room if project.state == "planning" else room.id, changed
        )


def set_tasks(tx: Tx, actor: Actor, project: Project, planned: list[PlannedTask]) -> None:
    current = {task.id: task for task in files.plan_tasks(tx, project)}
    wanted: dict[str, PlannedTask] = {}
    for number, item in enumerate(planned, 1):
        label = item.id or str(number)
        if wanted.setdefault(label, item) is not item:
            raise _AtTask(label, "it is listed twice.")
    ids = {task.id: task.id for task in current.values() if task.state == "done"}
    for label, item in wanted.items():
        ended = label in current and current[label].state in ("done", "cancelled")
        for needed in () if ended else item.depends_on:
            if needed not in wanted and needed not in ids:
                raise _AtTask(label, f"it depends on {needed}, which is not in the plan.")
        if item.return_to and item.return_to not in item.depends_on and not ended:
            raise _AtTask(label, "it can return work only to a task that it depends on.")
    for label in plans.in_order({label: item.depends_on for label, item in wanted.items()}):
        item = wanted[label]
        resolved = item.model_copy(
            update={
                "depends_on": [ids.get(needed, needed) for needed in item.depends_on],
                "return_to": ids.get(item.return_to, item.return_to),
            }
        )
        with _at(label):
            if label in current:
                ids[label] = _revise(tx, actor, tx.one(Task, id=label), resolved)
            else:
                ids[label] = _add(tx, actor, project, resolved, is_first_plan=not current)
    dropped = [
        task
        for task in current.values()
        if task.id not in wanted and task.state in (*OPEN, "failed")
    ]
    for task in dropped:
        tasks.note_plan_change(tx, actor, project.id, f"dropped {task.id}")
    cancel_all(tx, actor, dropped, "It was taken out of the plan.")


def cancel_all(tx: Tx, actor: Actor, doomed: list[Task], why: str) -> None:
    """Dependants go first, so that none is reported as blocked on the way."""
    for task_id in reversed(plans.in_order(_graph(tx, doomed))):
        transitions.cancel(tx, actor, task_id, why)


def _graph(tx: Tx, members: list[Task]) -> dict[str, list[str]]:
    needs = files.needs_by_task(tx, members)
    return {task.id: needs[task.id] for task in members}


def _add(tx: Tx, actor: Actor, project: Project, item: PlannedTask, is_first_plan: bool) -> str:
    room = tx.one(Room, id=rooms.project_room(project.id))
    task = tasks.create(
        tx,
        actor,
        item,
        project=project.id,
        phase=item.phase,
        person=project.person,
        origin=project.origin,
        private=project.private,
        report_room=room.id,
        return_to=item.return_to or None,
        reassign_to=_successor(tx, actor, item),
    )
    rooms.admit(tx, room, filter(None, [task.assignee, task.reviewer, task.reassign_to]))
    if not is_first_plan:
        tasks.note_plan_change(tx, actor, project.id, f"added {task.id}")
    return task.id


def _revise(tx: Tx, actor: Actor, task: Task, item: PlannedTask) -> str:
    assignee = directory.lookup(tx, item.assignee)
    moved = task.asked_of != directory.bare_name(item.assignee) and not (
        assignee and assignee.name == task.assignee
    )
    rewired = set(item.depends_on) != set(files.needs_of(tx, task.id))
    given = item.model_dump(exclude_unset=True, include=set(Amendment.model_fields))
    changed = {name: value for name, value in given.items() if getattr(task, name, None) != value}
    if task.state in ("done", "cancelled"):
        if moved or rewired or "title" in changed:
            raise Conflict(f"it is {task.state}, so it can no longer be changed.")
        return task.id
    layout = {
        "phase": item.phase,
        "return_to": item.return_to or None,
        "reassign_to": _successor(tx, actor, item),
    }
    if tx.ensure(task, **layout) != task or rewired:
        tasks.note_plan_change(tx, actor, task.project, f"rearranged {task.id}")
    if changed:
        steering.amend(tx, actor, task.id, Amendment.parse(changed))
    if moved:
        steering.reassign(tx, actor, task.id, item.assignee)
    if rewired:
        _rewire(tx, actor, tx.one(Task, id=task.id), item.depends_on)
    return task.id


def _rewire(tx: Tx, actor: Actor, task: Task, needs: list[str]) -> None:
    tx.remove(Dependency, task=task.id)
    for needed in dict.fromkeys(needs):
        tx.add(Dependency(task.id, needed))
    if task.state == "waiting":
        transitions.release(tx, actor, task)
    elif task.state == "blocked" and task.reason != "dependency":
        tx.change(task, resume_state="queued")
    elif task.state == "blocked" or (task.state != "failed" and transitions.unmet(tx, task)):
        transitions.restart(tx, actor, task)


def _successor(tx: Tx, actor: Actor, item: PlannedTask) -> str | None:
    return directory.assignee(tx, actor, item.reassign_to).name if item.reassign_to else None


def apply_edit(tx: Tx, actor: Actor, project: Project, parsed: ParsedPlan) -> None:
    if len(parsed.lines) > MAX_PLAN_TASKS:
        raise Invalid(f"A plan has at most {MAX_PLAN_TASKS} tasks.")
    current = {task.id: task for task in files.plan_tasks(tx, project)}
    numbers = {line.id: line.number for line in parsed.lines}
    try:
        planned = []
        for line in parsed.lines:
            with _at(line.id):
                planned.append(PlannedTask.parse(_fields(line, current.get(line.id))))
        replan(tx, actor, project, Replan.parse({"title": parsed.title or None, "tasks": planned}))
    except _AtTask as fault:
        raise plans.line_error(numbers[fault.label], fault.problem) from None
    except plans.Cycle as cycle:
        raise plans.line_error(numbers[cycle.nodes[0]], str(cycle)) from None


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


def outline(tx: Tx, project: Project) -> str:
    planned = [task for task in files.plan_tasks(tx, project) if task.state != "cancelled"]
    needs = files.needs_by_task(tx, planned)
    numbers = {task.id: str(number) for number, task in enumerate(planned, 1)}
    lines = []
    for task in planned[:MAX_OUTLINE_LINES]:
        facts = [task.asked_of, text.counted(len(task.checks), "check")]
        if after := [numbers[needed] for needed in needs[task.id] if needed in numbers]:
            facts.append(f"after {', '.join(after[:20])}")
        if task.reviewer:
            facts.append(f"reviewed by {task.reviewer}")
        lines.append(f"{numbers[task.id]}. {task.title} ({'; '.join(facts)})")
    if len(planned) > MAX_OUTLINE_LINES:
        lines.append(f"\n{len(planned) - MAX_OUTLINE_LINES} more are in plan.md.")
    return "\n".join(lines)
