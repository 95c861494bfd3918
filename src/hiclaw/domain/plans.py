"""A project's plan: its order, and `plan.md` written and read back."""

import heapq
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
FIELDS_SHOWN = "id title assignee state phase revises attempts return_to reassign_to"  # of a task
MAX_LINE_CHARS = 40_000
_MARKERS = " ~x!→"

_TASK = re.compile(r"[-*+]\s+\[(.?)\]\s+(\S+)\s+(?:—|–|--?)\s+(.*)")
_FIELDS = re.compile(
    r"assigned[:：]\s*@?([^\s:,，]+)(?::[^\s,，]+)?(?:\s*[,，]\s*depends(?: on)?[:：](.*))?", re.I
)
_PHASE = re.compile(r"###\s+(?:Phase\s+\d+\s*[:：]\s*)?(.+)", re.I)
_NOTE = re.compile(r"[-*+]\s+(?:\*\*)?(Spec|Result|On REVISION_NEEDED)(?:\*\*)?[:：]\s*(.*)", re.I)
_KEY = re.compile(r"\*\*(ID|Status)(?:\*\*[:：]|[:：]\*\*) ?(.*)", re.I)
_LOGGED = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ \S+: ")
_SPEC_PATH = re.compile(r"\S*/([^/\s]+)/spec\.md")
_ON_REVISION = re.compile(r"return to\s+(\S+)|reassign to\s+@?([^\s:]++)\S*", re.I)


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


@dataclass(frozen=True, slots=True)
class Stated:
    number: int
    value: str


@dataclass(slots=True)
class ParsedPlan:
    header: dict[str, Stated] = field(default_factory=dict)  # title, id and status
    lines: list[PlanLine] = field(default_factory=list)
    changes_seen: int = 0  # the server's entries in its change log, which tell how old a copy is
    remarks: list[str] = field(default_factory=list)  # the entries that a person added


def in_order(graph: Mapping[str, Iterable[str]]) -> list[str]:
    """The graph's own nodes, each after what it depends on, and otherwise as they were given."""
    nodes = list(graph)
    places = {node: place for place, node in enumerate(nodes)}
    sorter = TopologicalSorter(
        {places[node]: [places[n] for n in needs if n in places] for node, needs in graph.items()}
    )
    try:
        sorter.prepare()
    except CycleError as error:
        raise Cycle([nodes[place] for place in error.args[1]]) from None
    ready: list[int] = []
    order = []
    while sorter.is_active():
        for place in sorter.get_ready():
            heapq.heappush(ready, place)
        first = heapq.heappop(ready)
        order.append(nodes[first])
        sorter.done(first)
    return order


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
        *(["**Parent Task**: none"] if in_team else []),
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
    """The header, the task section and the change log. The list of Workers is only a view."""
    plan, phase, section = ParsedPlan(), "", ""
    missing = {"task plan": "Task Plan", "change log": "Change Log"}
    for number, raw in enumerate(re.split(r"\r\n?|\n", markdown), 1):
        if len(raw) > MAX_LINE_CHARS:
            raise line_error(number, f"a line has at most {MAX_LINE_CHARS} characters")
        line = " ".join(raw.split())
        task = _TASK.fullmatch(line)
        if not line.strip("-"):
            continue
        if line.startswith("## "):
            section = line[3:].lower().removeprefix("dag ")
            missing.pop(section, None)
        elif section != "task plan":
            # Passing over it would cancel that task, or fail to add it, without a word.
            if task:
                raise line_error(number, "a task belongs under `## Task Plan`, in a `###` phase")
            _read_outside_tasks(plan, section, number, line)
        elif heading := _PHASE.fullmatch(line):
            phase = heading[1]
        elif task:
            plan.lines.append(_task_line(number, task, phase))
        elif (note := _NOTE.fullmatch(line)) and plan.lines:
            _add_note(plan.lines[-1], number, note[1].lower(), note[2])
        else:
            raise line_error(number, "expected `- [ ] <id> — <title> (assigned: @<worker>)`")
    for name in missing.values():
        raise Invalid(f"plan.md has no `## {name}` section. Edit a whole, current copy.")
    return plan


def _read_outside_tasks(plan: ParsedPlan, section: str, number: int, line: str) -> None:
    if section == "change log":
        entry = re.sub(r"^[-*+] ", "", line)
        if _LOGGED.match(entry):
            plan.changes_seen += 1
        else:
            plan.remarks.append(entry)
    elif section not in ("", "team", "workers"):
        raise line_error(number, "plan.md keeps no other sections; put this in the Change Log")
    elif line.startswith("# "):
        plan.header["title"] = Stated(number, re.sub(r"^(Team )?Project[:：] ?", "", line[2:]))
    elif key := _KEY.fullmatch(line):
        plan.header[key[1].lower()] = Stated(number, key[2].lower())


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
    if mark not in _MARKERS:
        raise line_error(number, f"[{mark}] is not a marker; to drop a task, delete its lines")
    return PlanLine(number, mark, task[2], rest[:opening].strip(), fields[1].lower(), needs, phase)


def _add_note(line: PlanLine, number: int, kind: str, value: str) -> None:
    if kind == "spec":
        path = _SPEC_PATH.fullmatch(value)
        if not path:
            line.spec = f"{line.spec}\n{value}".strip()
        elif path[1] != line.id:
            raise line_error(number, f"this is the spec of {path[1]}; write {line.id}'s in words")
    elif kind.startswith("on "):
        action = _ON_REVISION.fullmatch(value)
        if not action:
            raise line_error(number, "expected `return to <id>` or `reassign to @<worker>`")
        line.return_to = action[1] or line.return_to
        line.reassign_to = (action[2] or line.reassign_to).lower()
