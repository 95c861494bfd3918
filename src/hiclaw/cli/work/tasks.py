"""`hiclaw task`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hiclaw.cli import inputs, output, rest, views
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format, Note, Repeated, TaskId
from hiclaw.cli.output import Json
from hiclaw.cli.work import task_files, waiting
from hiclaw.cli.work import task_flags as flags

task = typer.Typer(help="Give out, follow and steer tasks.")

Wait = Annotated[bool, typer.Option("--wait", help="Wait for the end; exit 0 only if it is done.")]
Timeout = Annotated[str | None, typer.Option(help="Stop waiting after this long, such as 10m.")]
Outputs = Annotated[
    list[str] | None,
    typer.Option("--output", metavar="DIR", help="Wait, then save what is handed in to DIR."),
]
ShortFormat = Annotated[
    Literal["table", "json", "yaml"] | None, typer.Option("-o", help="How to print it.")
]


@task.command()
def create(
    ctx: typer.Context,
    title: flags.Title = None,
    spec: flags.Spec = None,
    spec_file: flags.SpecFile = None,
    assignee: flags.Assignee = None,
    repo: flags.Repo = None,
    checks: flags.Checks = None,
    deliverables: flags.Deliverables = None,
    setup: flags.Setup = None,
    depends_on: Annotated[Repeated, inputs.names("Tasks that must be done first.")] = None,
    reviewer: flags.Reviewer = None,
    tokens: flags.Tokens = None,
    usd: flags.Usd = None,
    priority: flags.Priority = None,
    idempotency_key: inputs.IdempotencyKey = None,
    files: task_files.Inputs = None,
    shares: flags.Shares = None,
    wait: Wait = False,
    timeout: Timeout = None,
    outputs: Outputs = None,
    force: task_files.Force = False,
    form: ShortFormat = None,
) -> None:
    """Give a task to a Worker or a Team."""
    folder, shown = _destination(outputs, form)
    patience = _patience(wait or folder is not None, timeout)
    headers = inputs.key_header(idempotency_key)
    body = flags.new_task(ctx) | ({"uploads": task_files.send_inputs(files)} if files else {})
    created = rest.call("POST", ["tasks"], body, headers=headers)
    _report(created, shown, patience)
    if folder:
        task_files.save(created["id"], folder, force)


def _destination(outputs: list[str] | None, form: str | None) -> tuple[Path | None, str | None]:
    """--output also names the format, as it does for every other command."""
    folder = None
    for value in outputs or ():
        if value in ("table", "json", "yaml"):
            form = value
        else:
            folder = task_files.usable_folder(value)
    return folder, form


def _patience(wait: bool, timeout: str | None) -> float | None:
    if timeout is not None and not wait:
        raise Failure("--timeout limits --wait. Add --wait, or leave it out.")
    if not wait:
        return None
    return float("inf") if timeout is None else inputs.duration(timeout)


def _report(current: Json, form: str | None, patience: float | None) -> None:
    if patience is None:
        views.show_task_state(current, form)
    else:
        waiting.until_it_ends(current, patience, form)


@task.command("list")
def list_tasks(
    state: Annotated[Repeated, inputs.names("Only tasks in these states.")] = None,
    assignee: flags.Assignee = None,
    project: Annotated[str | None, typer.Option(help="Only this project's.")] = None,
    limit: Annotated[int, typer.Option(help="At most this many, the newest.")] = 1000,
    before: Annotated[str | None, typer.Option(help="Only tasks older than this one.")] = None,
    form: Format = None,
) -> None:
    """List tasks, newest first, with what each waits for."""
    where = {"state": inputs.split(state), "assignee": assignee, "project": project}
    views.show_all("tasks", form, limit=limit, before=before, **where)


@task.command()
def get(task_id: TaskId, form: Format = None) -> None:
    """Show a task, its spend and its files."""
    views.show_one("tasks", rest.get("tasks", task_id), form)


@task.command()
def log(task_id: TaskId, form: Format = None) -> None:
    """Show what happened to a task, then what its agents said and ran."""
    history = rest.get("tasks", task_id, "log")
    if output.as_data(form, history):
        return
    output.say("\n".join(map(views.event_line, history["events"])))
    for step in history["steps"]:
        agent, role = step["agent"], step["role"]
        label = {
            "heard": f"\nto {agent}: ",
            "reply": f"\n{agent}: ",
            "summary": f"\n{agent} summarises: ",
        }.get(role)
        if step["text"]:
            label = label or ("  failed: " if step["failed"] else "  result: ")
            output.say(output.labelled(label, step["text"]))
        for call in step.get("calls", ()):
            output.say(output.labelled(f"{agent} calls ", f"{call['name']} {call['arguments']}"))


@task.command()
def wait(
    task_id: TaskId,
    timeout: Timeout = None,
    outputs: Outputs = None,
    force: task_files.Force = False,
    form: ShortFormat = None,
) -> None:
    """Wait for a task. Exit codes: 0 done, 3 blocked, 4 failed, 5 cancelled, 6 timed out."""
    folder, shown = _destination(outputs, form)
    _report(rest.get("tasks", task_id), shown, _patience(True, timeout))
    if folder:
        task_files.save(task_id, folder, force)


def _with_note(ctx: typer.Context, task_id: TaskId, note: Note = "", form: Format = None) -> None:
    changed = rest.post("tasks", task_id, str(ctx.info_name), body={"note": note})
    views.show_task_state(changed, form)


def _without_note(ctx: typer.Context, task_id: TaskId, form: Format = None) -> None:
    views.show_task_state(rest.post("tasks", task_id, str(ctx.info_name)), form)


task.command("cancel", help="Cancel a task and its subtasks.")(_with_note)
task.command("pause", help="Stop a task where it is.")(_without_note)
task.command("resume", help="Let a blocked task go on.")(_with_note)
task.command("retry", help="Give a failed task new attempts.")(_with_note)
task.command("accept", help="Accept a hand-in as it is, overriding checks and review.")(_with_note)
task.command("takeover", help="Do a task yourself; then `task submit`.")(_without_note)


@task.command()
def amend(
    ctx: typer.Context,
    task_id: TaskId,
    title: flags.Title = None,
    spec: flags.Spec = None,
    spec_file: flags.SpecFile = None,
    checks: flags.Checks = None,
    deliverables: flags.Deliverables = None,
    setup: flags.Setup = None,
    tokens: flags.Tokens = None,
    usd: flags.Usd = None,
    priority: flags.Priority = None,
    form: Format = None,
) -> None:
    """Change an open task. --check and --deliverable replace the whole list; '' empties it."""
    amendment = inputs.changes(flags.fields(ctx))
    views.show_task_state(rest.patch("tasks", task_id, body=amendment), form)


@task.command()
def reassign(
    task_id: TaskId, name: inputs.Name = None, assignee: flags.Assignee = None, form: Format = None
) -> None:
    """Give a task to another Worker or Team. Its files go with it."""
    if not (assignee := inputs.optional_name(name, assignee)):
        raise Failure(f"Say who takes it: `hiclaw task reassign {task_id} --to NAME`.")
    moved = rest.post("tasks", task_id, "reassign", body={"assignee": assignee})
    views.show_task_state(moved, form)


@task.command()
def submit(
    task_id: TaskId,
    files: Annotated[
        list[Path] | None,
        typer.Option("--file", "-f", help="A file or folder to upload first. Repeatable."),
    ] = None,
    summary: Annotated[str, typer.Option(help="What you did.")] = "",
    wait: Wait = False,
    timeout: Timeout = None,
    form: Format = None,
) -> None:
    """Hand in a task that you took over, to the same checks."""
    patience = _patience(wait, timeout)
    if files:
        task_files.upload(task_id, files)
    _report(rest.post("tasks", task_id, "submit", body={"summary": summary}), form, patience)


@task.command()
def review(
    task_id: TaskId,
    approve: Annotated[bool, typer.Option("--approve", help="It is done.")] = False,
    reject: Annotated[bool, typer.Option("--reject", "--deny", help="Send it back.")] = False,
    note: Note = "",
    form: Format = None,
) -> None:
    """Decide on a task that is in review."""
    if approve == reject:
        raise Failure("Give either --approve, or --reject with a --note on what to change.")
    decided = rest.post("tasks", task_id, "review", body={"approve": approve, "note": note})
    views.show_task_state(decided, form)


@task.command()
def message(task_id: TaskId, text: list[str], form: Format = None) -> None:
    """Steer a task. On a done task, this opens a follow-up with the same files and context."""
    told = rest.post("tasks", task_id, "message", body={"body": " ".join(text)})
    views.show_task_state(told, form)


task.command()(task_files.download)
