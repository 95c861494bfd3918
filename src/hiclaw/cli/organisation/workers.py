"""`hiclaw worker`."""

import os
import time
from typing import Annotated

import typer

from hiclaw.cli import inputs, output, rest
from hiclaw.cli.failures import Unreachable
from hiclaw.cli.inputs import Format, Name, NameFlag
from hiclaw.cli.organisation import getting
from hiclaw.cli.organisation.machines import machines

worker = typer.Typer(help="Wake, rest, inspect or renew a Worker, or give it a machine.")
worker.add_typer(machines)

Team = Annotated[str | None, typer.Option(help="Refuse unless the Worker is in this Team.")]
_ACTIONS = {
    "wake": "Wake a Worker, even a stopped one.",
    "sleep": "Put an idle Worker to sleep. New work wakes it.",
    "ensure-ready": "Wake a Worker unless it is stopped.",
    "reset": "Give a Worker new sandboxes and conversations. Its files and tasks stay.",
}


def _act(
    ctx: typer.Context,
    name: Name = None,
    flag: NameFlag = None,
    team: Team = None,
    form: Format = None,
) -> None:
    name = inputs.required_name(name, flag)
    if team is not None:
        getting.require_in_team(name, team)
    result = rest.post("workers", name, str(ctx.info_name))
    if not output.as_data(form, result):
        output.say(f"worker/{name} {result['phase']}")


for _action, _help in _ACTIONS.items():
    worker.command(_action, help=_help)(_act)


@worker.command()
def status(
    name: Name = None, flag: NameFlag = None, team: getting.Team = None, form: Format = None
) -> None:
    """Show one Worker, a Team's Workers, or all of them."""
    getting.get("workers", name, flag, team, form)


@worker.command()
def report_ready(
    name: Name = None,
    flag: Annotated[str | None, typer.Option("--name", help="Or HICLAW_WORKER_NAME.")] = None,
    heartbeat: Annotated[bool, typer.Option("--heartbeat", help="Keep reporting.")] = False,
    interval: Annotated[str | None, typer.Option(help="Between reports (default 60s).")] = None,
) -> None:
    """Tell the server that a Worker is ready."""
    name = inputs.required_name(name, flag if name or flag else os.getenv("HICLAW_WORKER_NAME"))
    pause = inputs.duration(interval or "60")
    if interval and not heartbeat:
        output.warn("--interval has no effect without --heartbeat")
    rest.post("workers", name, "ready")
    output.say(f"worker/{name} ready")
    while heartbeat:
        time.sleep(pause)
        try:
            rest.post("workers", name, "ready")
        except Unreachable as outage:
            output.warn(str(outage))
