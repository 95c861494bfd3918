"""`hiclaw project`."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from hiclaw.cli import inputs, output, rest, views
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format
from hiclaw.cli.output import Json

project = typer.Typer(help="Plan and run projects: graphs of tasks that a person confirms.")

ProjectId = Annotated[str, typer.Argument(metavar="PROJECT")]
PlanFile = Annotated[
    str, typer.Option("--file", "-f", help="YAML or JSON with `title` and `tasks`, or - for stdin.")
]


def _plan_in(filename: str) -> Json:
    from hiclaw.cli import yaml_files

    return yaml_files.mapping(filename, inputs.read_text(filename))


@project.command()
def create(
    file: PlanFile, idempotency_key: inputs.IdempotencyKey = None, form: Format = None
) -> None:
    """Propose a project. Nothing runs until it is confirmed."""
    headers = inputs.key_header(idempotency_key)
    created = rest.call("POST", ["projects"], _plan_in(file), headers=headers)
    views.show_project_state(created, form)
    if created["status"] == "planning":
        output.remark(f"Start it with `hiclaw project confirm {created['id']}`.")


@project.command("list")
def list_projects(form: Format = None) -> None:
    """List projects, newest first."""
    views.show_all("projects", form)


@project.command()
def get(
    project_id: ProjectId,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="As a Mermaid flowchart.")] = False,
    form: Format = None,
) -> None:
    """Show a project and its tasks."""
    if mermaid and form:
        raise Failure("Give --mermaid or -o, not both.")
    found = rest.get("projects", project_id)
    if mermaid:
        output.say(_flowchart(found["tasks"]))
    else:
        views.show_one("projects", found, form)


def _flowchart(tasks: list[Json]) -> str:
    nodes = {task["id"]: f"t{number}" for number, task in enumerate(tasks, 1)}
    lines = []
    for task in tasks:
        node = nodes[task["id"]]
        title = "".join(f"#{ord(c)};" if c in '"#<>&`%\\' else c for c in task["title"])
        lines.append(f'{node}["{title}<br>{task["assignee"]}: {task["state"]}"]')
        lines += [f"{nodes[needed]} --> {node}" for needed in task["dependsOn"] if needed in nodes]
        if task["parent"] in nodes:
            lines.append(f"{nodes[task['parent']]} -.-> {node}")
    return "\n  ".join(["flowchart TD", *lines])


def _act(ctx: typer.Context, project_id: ProjectId, form: Format = None) -> None:
    views.show_project_state(rest.post("projects", project_id, str(ctx.info_name)), form)


project.command("confirm", help="Confirm the plan, which starts it.")(_act)
project.command("pause", help="Stop its tasks where they are.")(_act)
project.command("resume", help="Let a paused project go on.")(_act)
project.command("cancel", help="Cancel a project and its unfinished tasks.")(_act)
project.command("complete", help="Close a project with what is done.")(_act)


@project.command()
def replan(project_id: ProjectId, file: PlanFile, form: Format = None) -> None:
    """Replace the plan. Unfinished tasks whose ids it leaves out are cancelled."""
    views.show_project_state(rest.post("projects", project_id, "replan", body=_plan_in(file)), form)


@project.command()
def plan(
    project_id: ProjectId,
    edit: Annotated[bool, typer.Option("--edit", help="Edit it in $VISUAL or $EDITOR.")] = False,
    file: Annotated[
        str | None, typer.Option("--file", "-f", help="An edited copy to apply, or - for stdin.")
    ] = None,
) -> None:
    """Print plan.md, or apply an edit of it. With both flags, the editor starts from the file."""
    path = ["files", *rest.get("projects", project_id)["plan"].split("/")]
    if file is None:
        with rest.opened("GET", path) as response:
            current = response.read().decode()
        if not edit:
            output.say(current.removesuffix("\n"))
            return
    else:
        current = inputs.read_text(file)
    if edit or file == "-":
        is_changed = _put_from_draft(project_id, path, current, edit, must_change=file is None)
    else:
        is_changed = bool(rest.call("PUT", path, current.encode()))
    output.say(f"{project_id} plan {'applied' if is_changed else 'unchanged'}")


def _put_from_draft(
    project_id: str, path: list[str], text: str, edit: bool, must_change: bool
) -> bool:
    """The draft is removed only once the server has taken it."""
    descriptor, name = tempfile.mkstemp(".md", f"{project_id}-plan-")
    os.close(descriptor)
    draft = Path(name)
    draft.write_text(text, encoding="utf-8")
    try:
        if edit:
            _run_editor(name)
        edited = inputs.read_text(name)
        if is_changed := edited != text or not must_change:
            rest.call("PUT", path, edited.encode())
    except Failure as failure:
        again = f"hiclaw project plan {project_id} --edit -f {shlex.quote(name)}"
        raise Failure(f"{output.one_line(str(failure))} Your edit is kept: `{again}`") from None
    draft.unlink()
    return is_changed


def _run_editor(filename: str) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # Through the shell, as git does, since the variable may hold arguments.
    if code := subprocess.call(f"{editor} {shlex.quote(filename)}", shell=True):
        raise Failure(f"The editor `{editor}` ended with code {code}; check $EDITOR.")
