"""`hiclaw schedule`."""

from typing import Annotated

import typer

from hiclaw.cli import inputs, output, rest, views
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format, Name, NameFlag, given
from hiclaw.cli.organisation import resources
from hiclaw.cli.output import Json
from hiclaw.cli.work import task_flags as flags

schedule = typer.Typer(help="Give out a task again and again.")


@schedule.command("edit", help="Change a schedule or its task. Other fields stay as they are.")
@schedule.command("create", help="Give out a task at the times of a cron expression.")
def _save(
    ctx: typer.Context,
    name: Name = None,
    flag: NameFlag = None,
    cron: Annotated[str | None, typer.Option(help="Such as '0 9 * * mon-fri'.")] = None,
    timezone: Annotated[
        str | None, typer.Option("--timezone", "--tz", help="Your own unless given.")
    ] = None,
    enabled: Annotated[
        bool | None, typer.Option("--enabled/--disabled", help="Whether it runs.")
    ] = None,
    title: flags.Title = None,
    spec: flags.Spec = None,
    spec_file: flags.SpecFile = None,
    assignee: flags.Assignee = None,
    repo: flags.Repo = None,
    checks: flags.Checks = None,
    deliverables: flags.Deliverables = None,
    setup: flags.Setup = None,
    shares: flags.Shares = None,
    reviewer: flags.Reviewer = None,
    tokens: flags.Tokens = None,
    usd: flags.Usd = None,
    priority: flags.Priority = None,
    form: Format = None,
) -> None:
    name = inputs.required_name(name, flag)
    timing = given(cron=cron, timezone=timezone, enabled=enabled)
    if ctx.info_name == "create":
        if cron is None:
            raise Failure("A schedule needs --cron, such as --cron '0 9 * * mon-fri'.")
        body = {"name": name, "task": flags.new_task(ctx), **timing}
        _show(rest.post("schedules", body=body), "created", form)
        return
    task = flags.fields(ctx)
    if "budget" in task:  # the server replaces a budget whole
        task["budget"] = rest.get("schedules", name)["task"].get("budget", {}) | task["budget"]
    body = inputs.changes(timing | given(task=task or None))
    _show(rest.patch("schedules", name, body=body), "configured", form)


def _show(saved: Json, action: str, form: str | None) -> None:
    if not output.as_data(form, saved):
        output.say(f"schedule/{saved['name']} {action} (next run: {saved['nextRunAt'] or 'none'})")


@schedule.command("list")
def list_schedules(form: Format = None) -> None:
    """List schedules, with their next runs."""
    views.show_all("schedules", form)


@schedule.command()
def get(name: Name = None, flag: NameFlag = None, form: Format = None) -> None:
    """Show a schedule and its task."""
    views.show_one("schedules", rest.get("schedules", inputs.required_name(name, flag)), form)


@schedule.command("disable", help="Keep a schedule, but stop its runs.")
@schedule.command("enable", help="Let a schedule run again.")
def _switch(
    ctx: typer.Context, name: Name = None, flag: NameFlag = None, form: Format = None
) -> None:
    body = {"enabled": ctx.info_name == "enable"}
    saved = rest.patch("schedules", inputs.required_name(name, flag), body=body)
    _show(saved, f"{ctx.info_name}d", form)


@schedule.command()
def run(name: Name = None, flag: NameFlag = None, form: Format = None) -> None:
    """Give out its task now."""
    views.show_task_state(rest.post("schedules", inputs.required_name(name, flag), "run"), form)


@schedule.command()
def delete(name: Name = None, flag: NameFlag = None) -> None:
    """Delete a schedule. Tasks that it gave out stay."""
    resources.delete("schedule", [inputs.required_name(name, flag)])
