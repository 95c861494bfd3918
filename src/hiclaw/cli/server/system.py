"""The system as a whole: its status, switches and audit log."""

from typing import Annotated, Literal

import typer

from hiclaw.cli import output, rest, views, watching
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format
from hiclaw.cli.output import Json

VERSION_TIMEOUT_SECONDS = 3

Everything = Annotated[bool, typer.Option("--all", help="Every agent, check and schedule.")]


def status(form: Format = None) -> None:
    """Show the server's totals and switches."""
    output.show_details(form, rest.get("status"))


def version(form: Format = None) -> None:
    """Show the version of this command, and the server's if it answers."""
    from importlib import metadata

    versions: Json = {"client": metadata.version("hiclaw"), "controller": None}
    try:
        versions |= rest.call("GET", ["version"], timeout=VERSION_TIMEOUT_SECONDS)
    except Failure as failure:
        output.warn(f"the server's version is unknown. {failure}")
    output.show_details(form, versions)


def pause(everything: Everything = False) -> None:
    """Halt everything where it is (with --all)."""
    if not everything:
        raise Failure("Add --all to halt everything, or use `hiclaw task pause TASK`.")
    rest.post("system", "pause")
    output.say("Everything is paused. `hiclaw resume` starts it again.")


def resume(everything: Everything = True) -> None:
    """Let everything go on after `pause --all`."""
    rest.post("system", "resume")
    output.say("Everything is resumed.")


def yolo(
    switch: Annotated[Literal["on", "off"] | None, typer.Argument()] = None, form: Format = None
) -> None:
    """Show or switch YOLO mode, which skips plan confirmations and routine approvals."""
    now = rest.put("system", "yolo", body={"on": switch == "on"}) if switch else rest.get("status")
    if not output.as_data(form, {"yolo": now["yolo"]}):
        output.say(f"YOLO mode is {'on' if now['yolo'] else 'off'}.")


def audit(
    actor: Annotated[str | None, typer.Option(help="Who acted.")] = None,
    person: Annotated[str | None, typer.Option(help="On whose behalf.")] = None,
    task: Annotated[str | None, typer.Option(help="Only those of this task.")] = None,
    kind: Annotated[str | None, typer.Option("--type", help="Such as worker.created.")] = None,
    limit: Annotated[int, typer.Option(help="At most this many, the newest.")] = 100,
    before: Annotated[int | None, typer.Option(help="Only events with a lower id.")] = None,
    form: Format = None,
    watch: watching.Watch = False,
) -> None:
    """Show who did what, and for whom: the newest events, oldest first."""
    asked = {"actor": actor, "person": person, "task": task, "type": kind, "limit": limit}
    if watch and before:
        raise Failure("--watch follows new events, so it cannot go with --before.")
    last = 0

    def show_new() -> None:
        nonlocal last
        events = page = rest.get("audit", before=before, **asked)["events"]
        while last and len(page) == limit and page[0]["id"] > last:  # a burst of more than a page
            page = rest.get("audit", before=page[0]["id"], **asked)["events"]
            events = page + events
        events = [event for event in events if event["id"] > last]
        if (events or not watch) and not output.as_data(form, {"events": events}):
            for event in events:
                output.say(f"{event['id']} {views.event_line(event)}")
            if not events:
                output.remark("No events match.")
        last = events[-1]["id"] if events else last

    if watch:
        watching.repeat(show_new)
    else:
        show_new()
