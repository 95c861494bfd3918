"""A project's plan: its order, and `plan.md` written and read back."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from hiclaw.domain import keys, text
from hiclaw.domain.documents import as_json
from hiclaw.domain.errors import Invalid
from hiclaw.domain.lifecycle import plan_marker
from hiclaw.domain.records import Project, Task

UNNAMED_PHASE = "Work"
MAX_LINE_CHARS = 20_000

_TASK = re.compile(r"[-*+]\s+\[(.?)\]\s+(\S+)\s+(?:—|–|--?)\s+(.*)")
_FIELDS = re.compile(
    r"assigned[:：]\s*@?([^\s:,，]+)(?::[^\s,，]+)?(?:\s*[,，]\s*depends(?: on)?[:：](.*))?", re.I
)
_PHASE = re.compile(r"###\s+(?:Phase\s+\d+\s*[:：]\s*)?(.+)", re.I)
_NOTE = re.compile(r"[-*+]\s+(?:\*\*)?(Spec|Result|On REVISION_NEEDED)(?:\*\*)?[:：]\s*(.*)", re.I)
_ON_REVISION = re.compile(r"return to\s+(\S+)|reassign to\s+@?([^\s:]+)\S*", re.I)


@dataclass(slots=True)
class PlanLine:
    number: int
    marker: str
    id: str
    title: str
    assignee: str
    depends_on: list[str]
    phase: str
    spec: str = ""
    return_to: str = ""
    reassign_to: str = ""


@dataclass(slots=True)
class ParsedPlan:
    title: str = ""
    lines: list[PlanLine] = field(default_factory=list)
    changes_seen: int | None = None  # entries of its change log, which tell how old a copy is


def in_order(graph: Mapping[str, Iterable[str]]) -> list[str]:
    """The graph's own nodes, each after what it depends on."""
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        raise Cycle(error.args[1]) from None
    return [node for node in order if node in graph]


class Cycle(Invalid):
    def __init__(self, nodes: list[str]) -> None:
        super().__init__(f"These tasks wait for each other: {' → '.join(nodes)}.")
        self.nodes = nodes


def plan_markdown(
    project: Project,
    tasks: list[Task],
    needs: Mapping[str, list[str]],
    room_id: str | None,
    user_id: Callable[[str], str],
) -> str:
    in_team = project.team is not None
    lines = [
        f"# {'Team Project' if in_team else 'Project'}: {project.title}",
        "",
        f"**ID**: {project.id}",
        f"**Status**: {project.state}",
        f"**Team**: {project.team}" if in_team else f"**Room**: {room_id or 'pending'}",
        f"**Created**: {text.timestamp(project.created_at)}",
        f"**Confirmed**: {text.timestamp(project.confirmed_at) or 'pending'}",
        "",
        "## Workers" if in_team else "## Team",
        "",
        *(f"- {user_id(name)}" for name in dict.fromkeys(task.assignee for task in tasks)),
        "",
        "## DAG Task Plan" if in_team else "## Task Plan",
    ]
    phases: dict[str, list[Task]] = {}
    for task in tasks:
        phases.setdefault(task.phase or UNNAMED_PHASE, []).append(task)
    for number, (phase, members) in enumerate(phases.items(), 1):
        lines += ["", f"### Phase {number}: {phase}", ""]
        for task in members:
            fields = f"assigned: {user_id(task.assignee)}"
            if needs.get(task.id):
                fields += f", {'depends' if in_team else 'depends on'}: {', '.join(needs[task.id])}"
            lines.append(f"- [{marker(task)}] {task.id} — {task.title} ({fields})")
            lines.append(f"  - Spec: {spec_path(task.id)}")
            if task.state == "done":
                lines.append(f"  - Result: {keys.task_folder(task.id)}result.md")
            if task.return_to:
                lines.append(f"  - **On REVISION_NEEDED**: return to {task.return_to}")
            if task.reassign_to:
                lines.append(f"  - **On REVISION_NEEDED**: reassign to {user_id(task.reassign_to)}")
    lines += ["", "## Change Log", "", *(f"- {entry}" for entry in project.change_log)]
    return "\n".join(lines) + "\n"


def marker(task: Task) -> str:
    return plan_marker(task.state, bool(task.revises or task.attempts))


def spec_path(task_id: str) -> str:
    return f"{keys.task_folder(task_id)}spec.md"


def project_json(project: Project, tasks: list[Task], room_id: str | None) -> str:
    place = {"team": project.team} if project.team else {"project_room_id": room_id}
    return as_json(
        {
            "project_id": project.id,
            "title": project.title,
            **place,
            "status": project.state,
            "workers": list(dict.fromkeys(task.assignee for task in tasks)),
            "requester": project.requester,
            "created_at": text.timestamp(project.created_at),
            "confirmed_at": text.timestamp(project.confirmed_at),
        }
    )


def parse_plan(markdown: str) -> ParsedPlan:
    """The title and the task section. The other sections are views, and are not read."""
    plan, phase = ParsedPlan(), ""
    in_tasks = in_log = found = False
    for number, raw in enumerate(markdown.splitlines(), 1):
        if len(raw) > MAX_LINE_CHARS:
            raise line_error(number, f"a line has at most {MAX_LINE_CHARS} characters")
        line = " ".join(raw.split())
        if line.startswith("# "):
            plan.title = re.sub(r"^(Team )?Project[:：] ?", "", line[2:])
        elif line.startswith("## "):
            in_tasks = line.lower().endswith("task plan")
            found |= in_tasks
            if in_log := line.lower().endswith("change log"):
                plan.changes_seen = 0
        elif in_log and line.startswith(("-", "*", "+")):
            plan.changes_seen = (plan.changes_seen or 0) + 1
        elif not in_tasks or not line:
            continue
        elif heading := _PHASE.fullmatch(line):
            phase = "" if heading[1] == UNNAMED_PHASE else heading[1]
        elif task := _TASK.fullmatch(line):
            plan.lines.append(_task_line(number, task, phase))
        elif (note := _NOTE.fullmatch(line)) and plan.lines:
            _add_note(plan.lines[-1], number, note[1].lower(), note[2])
        else:
            raise line_error(number, "expected `- [ ] <id> — <title> (assigned: @<worker>)`")
    if not found:
        raise Invalid("plan.md has no `## Task Plan` section.")
    return plan


def line_error(number: int, problem: str) -> Invalid:
    return Invalid(f"plan.md line {number}: {problem.rstrip('.')}.")


def _task_line(number: int, task: re.Match[str], phase: str) -> PlanLine:
    rest = task[3]
    opening = max(rest.rfind("("), rest.rfind("（"))
    fields = _FIELDS.fullmatch(rest[opening + 1 : -1].strip()) if rest[-1] in ")）" else None
    if opening < 1 or not fields:
        raise line_error(number, "end the line with `(assigned: @<worker>, depends on: <id>)`")
    needs = re.findall(r"[^\s,，]+", fields[2] or "")
    mark = task[1].lower() or " "
    return PlanLine(number, mark, task[2], rest[:opening].strip(), fields[1].lower(), needs, phase)


def _add_note(line: PlanLine, number: int, kind: str, value: str) -> None:
    if kind == "spec" and value != spec_path(line.id):
        line.spec = value
    elif kind.startswith("on "):
        action = _ON_REVISION.fullmatch(value)
        if not action:
            raise line_error(number, "expected `return to <id>` or `reassign to @<worker>`")
        line.return_to = action[1] or line.return_to
        line.reassign_to = action[2] or line.reassign_to
