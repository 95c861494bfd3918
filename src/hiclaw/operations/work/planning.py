"""Bringing a project's tasks in line with a plan."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from hiclaw.domain import plans, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Forbidden, Invalid, NeedsApproval, Refusal
from hiclaw.domain.lifecycle import UNFINISHED
from hiclaw.domain.records import Dependency, Json, Project, Room, Task
from hiclaw.domain.repos import NO_REPO
from hiclaw.domain.requests import MAX_PLAN_TASKS, Amendment, PlannedTask, Replan
from hiclaw.domain.words import counted, joined, phrase, term
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.messaging import messages, rooms
from hiclaw.operations.repos import registry
from hiclaw.operations.work import readiness, steering, tasks, transitions

MAX_OUTLINE_LINES = 60


class FaultyTask(Invalid):
    def __init__(self, label: str, problem: str, status: int = Invalid.status) -> None:
        super().__init__(f"Task {label}: {problem}")
        self.label, self.problem, self.status = label, problem, status


@contextmanager
def at_task(label: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise FaultyTask(label, str(refusal), refusal.status) from None
    except NeedsApproval:
        # Approving one task by itself would make it outside the plan.
        raise FaultyTask(label, "only a person can set this budget.", Forbidden.status) from None


def replan(tx: Tx, actor: Actor, project: Project, plan: Replan) -> None:
    """`plan` is the whole plan: unfinished tasks that it leaves out are cancelled."""
    if project.state not in ("planning", "active", "paused"):
        raise Conflict(
            phrase("{project} is {state}.", project=project.id, state=term(project.state))
        )
    if plan.title and plan.title != project.title:
        tx.change(project, title=plan.title)
        tasks.note_plan_change(tx, actor, project.id, f"renamed the project to {plan.title}")
    dropped = set_tasks(tx, actor, project, plan.tasks)
    if tx.one(Project, id=project.id).change_log == project.change_log:
        return
    # Asked last, so that nobody is asked about a plan that cannot apply. Raising undoes the above.
    if actor.lacks_approval and project.confirmed_at:
        cancelled = ", ".join(text.code(f"{task.id} {task.title}") for task in dropped)
        summary = phrase(
            "replace the plan of {project}, cancelling {cancelled}",
            project=project.id,
            cancelled=cancelled or phrase("no task"),
        )
        arguments = {"id": project.id, "version": len(project.change_log), "plan": plan.given()}
        raise NeedsApproval("replan", arguments, summary, routine=True, admin_only=False)
    tx.log(actor, "project.replanned", project.id)
    room = project.report_room if project.state == "planning" else rooms.project_room(project.id)
    changed = phrase(
        "{name} changed the plan of {project}.\n\n{outline}",
        name=actor.name,
        project=project.id,
        outline=outline(tx, project),
    )
    messages.notice(tx, room, changed, asks=project.id if project.state == "planning" else None)


def replan_approved(tx: Tx, actor: Actor, project: Project, arguments: Json) -> None:
    if len(project.change_log) != arguments["version"]:
        raise Conflict(f"The plan of {project.id} has changed since this was asked. Ask again.")
    replan(tx, actor, project, Replan.parse(arguments["plan"]))


def set_tasks(tx: Tx, actor: Actor, project: Project, planned: list[PlannedTask]) -> list[Task]:
    """Returns the tasks that were dropped."""
    current = {task.id: task for task in directory.plan_tasks(tx, project)}
    needs = directory.needs_by_task(tx, list(current.values()))
    ids = {task.id: task.id for task in current.values() if task.state == "done"}
    wanted = _by_label(planned, current)
    changes = []
    with tasks.editing_plan(tx, actor, project.id):
        for label in _in_order(wanted, needs):
            item, task = wanted[label], current.get(label)
            with at_task(label):
                item = item.model_copy(update=_references(item, task, ids))
                if task is None:
                    ids[label] = _add(tx, actor, project, item)
                    changes += [f"added {ids[label]}"] * bool(current)
                else:
                    ids[label] = label
                    if _revise(tx, actor, tx.one(Task, id=label), needs[label], item):
                        changes.append(f"rearranged {label}")
    dropped = [t for t in current.values() if t.id not in wanted and t.state in UNFINISHED]
    changes += [f"dropped {task.id}" for task in dropped]
    if changes:
        tasks.note_plan_change(tx, actor, project.id, ", ".join(changes))
    cancel_all(tx, actor, dropped, phrase("It was taken out of the plan."))
    return dropped


def _by_label(planned: list[PlannedTask], current: dict[str, Task]) -> dict[str, PlannedTask]:
    wanted: dict[str, PlannedTask] = {}
    for number, item in enumerate(planned, 1):
        label = item.id or str(number)
        if wanted.setdefault(label, item) is not item:
            raise FaultyTask(label, "it is listed twice.")
    new = [label for label in wanted if label not in current]
    kept = sum(task.id in wanted and task.state in UNFINISHED for task in current.values())
    if new and kept + len(new) > MAX_PLAN_TASKS:
        raise FaultyTask(new[-1], f"a plan has at most {MAX_PLAN_TASKS} unfinished tasks.")
    return wanted


def _in_order(wanted: dict[str, PlannedTask], needs: dict[str, list[str]]) -> list[str]:
    try:
        return plans.in_order({label: item.depends_on for label, item in wanted.items()})
    except plans.Cycle as cycle:
        # The plan had no cycle before, so blame a dependency that is new.
        edges = pairwise(cycle.nodes)
        blamed = next(label for needed, label in edges if needed not in needs.get(label, ()))
        raise FaultyTask(blamed, str(cycle)) from None


def _references(item: PlannedTask, task: Task | None, ids: dict[str, str]) -> Json:
    """Its labels as ids. `ids` has the done tasks, and all that it can depend on in the plan."""
    if task and task.state not in UNFINISHED:
        return {}
    for needed in item.depends_on:
        if needed not in ids:
            raise Invalid(f"it depends on {needed}, which is not in the plan.")
    as_before = task and task.return_to == item.return_to
    if item.return_to and item.return_to not in item.depends_on and not as_before:
        raise Invalid("it can return work only to a task that it depends on.")
    return {
        "depends_on": [ids[needed] for needed in item.depends_on],
        "return_to": ids.get(item.return_to, item.return_to),
    }


def cancel_all(tx: Tx, actor: Actor, doomed: list[Task], why: str) -> None:
    """Dependants go first, so that none is reported as blocked on the way."""
    needs = directory.needs_by_task(tx, doomed)
    for task_id in reversed(plans.in_order({task.id: needs[task.id] for task in doomed})):
        transitions.cancel(tx, actor, task_id, why)


def _add(tx: Tx, actor: Actor, project: Project, item: PlannedTask) -> str:
    task = tasks.create(
        tx,
        actor,
        item,
        project=project.id,
        phase=item.phase,
        person=project.person,
        origin=project.origin,
        private=project.private,
        report_room=rooms.project_room(project.id),
        return_to=item.return_to or None,
        reassign_to=_successor(tx, actor, item),
    )
    _admit(tx, task)
    return task.id


def _admit(tx: Tx, task: Task) -> None:
    room = tx.one(Room, id=rooms.project_room(task.project or ""))
    rooms.admit(tx, room, filter(None, [task.assignee, task.reviewer, task.reassign_to]))


def _revise(tx: Tx, actor: Actor, task: Task, needs: list[str], item: PlannedTask) -> bool:
    """Only what differs is validated, so a plan put back as it is can never be refused.

    Returns whether the task was rearranged. Other changes note themselves in the change log.
    """
    differs = _differences(tx, actor, task, needs, item)
    if task.state not in UNFINISHED:
        if differs & item.model_fields_set:
            raise Conflict(f"it is {task.state}, so it can no longer be changed.")
        return False
    if fixed := differs & {"inputs", "max_attempts", "repo", "reviewer"}:
        raise Conflict(f"its {min(fixed)} cannot change. List it under a new id to replace it.")
    layout = {"phase": item.phase, "return_to": item.return_to or None}
    if "reassign_to" in differs:
        layout["reassign_to"] = _successor(tx, actor, item)
    if rearranged := differs & layout.keys():
        _admit(tx, tx.change(task, guard=(), **{name: layout[name] for name in rearranged}))
    if amended := differs & Amendment.model_fields.keys():
        steering.amend(tx, actor, task.id, Amendment.parse(item.model_dump(include=amended)))
    if "assignee" in differs:
        steering.reassign(tx, actor, task.id, item.assignee)
    if "depends_on" in differs:
        _rewire(tx, actor, tx.one(Task, id=task.id), item.depends_on)
    return bool(rearranged) or "depends_on" in differs


def _differences(tx: Tx, actor: Actor, task: Task, needs: list[str], item: PlannedTask) -> set[str]:
    """A task's place in the plan is always as given. Of the rest, what is left out stays."""
    same = {
        "assignee": directory.bare_name(item.assignee) == task.asked_of
        or _means(tx, item.assignee, task.assignee),
        "depends_on": set(item.depends_on) == set(needs),
        "phase": (item.phase or plans.UNNAMED_PHASE) == (task.phase or plans.UNNAMED_PHASE),
        "return_to": item.return_to == (task.return_to or ""),
        "reassign_to": _means(tx, item.reassign_to, task.reassign_to),
        "spec": item.spec.strip() == task.spec.strip(),
    }
    for name in item.model_fields_set - same.keys() - {"id"}:
        if name == "reviewer":
            same[name] = _means(tx, item.reviewer, task.reviewer)
        elif name == "repo":
            same[name] = item.repo.lower() in ("", task.repo or NO_REPO)
        elif name == "checks":
            wanted = registry.checks_set_by(tx, actor, task.repo, item.checks)
            same[name] = task.checks in (item.checks, wanted)
        elif name == "inputs":
            same[name] = not item.inputs
        else:
            same[name] = getattr(item, name) == getattr(task, name, None)
    return {name for name, is_same in same.items() if not is_same}


def _means(tx: Tx, written: str, name: str | None) -> bool:
    """Whether this is that account's name or Matrix id, even if it has been deleted since."""
    if not name:
        return not written
    return directory.bare_name(written) in (name, directory.account(tx, name).handle)


def _rewire(tx: Tx, actor: Actor, task: Task, needs: list[str]) -> None:
    tx.remove(Dependency, task=task.id)
    for needed in dict.fromkeys(needs):
        tx.add(Dependency(task.id, needed))
    if task.state == "waiting":
        transitions.release(tx, actor, task)
    elif task.state == "blocked" and task.reason != "dependency":
        tx.change(task, resume_state="queued")
    elif task.state == "blocked" or (task.state != "failed" and readiness.unmet(tx, task)):
        transitions.restart(tx, actor, task)


def _successor(tx: Tx, actor: Actor, item: PlannedTask) -> str | None:
    return directory.assignee(tx, actor, item.reassign_to).name if item.reassign_to else None


def outline(tx: Tx, project: Project) -> str:
    planned = [task for task in directory.plan_tasks(tx, project) if task.state != "cancelled"]
    needs = directory.needs_by_task(tx, planned)
    numbers = {task.id: str(number) for number, task in enumerate(planned, 1)}
    lines = []
    for task in planned[:MAX_OUTLINE_LINES]:
        facts = [task.asked_of, counted(len(task.checks), "check")]
        if after := [numbers[needed] for needed in needs[task.id] if needed in numbers]:
            facts.append(phrase("after {after}", after=", ".join(after[:20])))
        if task.repo:
            facts.append(phrase("in {repo}", repo=task.repo))
        if task.reviewer:
            facts.append(phrase("reviewed by {reviewer}", reviewer=task.reviewer))
        lines.append(
            phrase(
                "{numbers}. {title} ({facts})",
                numbers=numbers[task.id],
                title=task.title,
                facts=joined("; ", facts),
            )
        )
    if len(planned) > MAX_OUTLINE_LINES:
        lines.append(
            phrase("\n{count} more are in plan.md.", count=len(planned) - MAX_OUTLINE_LINES)
        )
    return joined("\n", lines)
