"""`hiclaw doctor`."""

import os

import typer

from hiclaw.cli import output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format
from hiclaw.cli.output import Json
from hiclaw.cli.server import serving
from hiclaw.cli.server.saving import is_running

TIMEOUT_SECONDS = 40


def doctor(data_dir: serving.DataDir = None, form: Format = None) -> None:
    """Check what can go wrong, with the server up or down, and name each fix."""
    if data_dir:
        os.environ["HICLAW_DATA_DIR"] = str(data_dir)
    with output.busy("Checking"):
        checks = _checks()
    healthy = all(check["state"] != "failed" for check in checks)
    if not output.as_data(form, {"healthy": healthy, "checks": checks}):
        for check in checks:
            lead = f"{check['state']:9}{check['check']:13}"
            output.say(lead + output.one_line(check["detail"]))
            if check["fix"]:
                output.say(" " * len(lead) + check["fix"])
    if not healthy:
        raise typer.Exit(1)


def _checks() -> list[Json]:
    """A running server examines itself, since its variables need not be this shell's."""
    folder = rest.server().folder
    if not (os.environ.get("HICLAW_CONTROLLER_URL") or is_running(folder)):
        return _of_a_stopped_server()
    try:
        return list(rest.call("GET", ["doctor"], timeout=TIMEOUT_SECONDS)["checks"])
    except Failure as failure:
        return [_check("server", "failed", str(failure))]


def _of_a_stopped_server() -> list[Json]:
    import asyncio

    from hiclaw.control.checkup import stopped
    from hiclaw.domain.errors import CannotStart
    from hiclaw.telemetry import logs

    found = [_check("server", "warning", "It is not running.", "Start it with `hiclaw up`.")]
    try:
        settings = serving.settings_from(None)
    except CannotStart as problem:
        return [*found, _check("settings", "failed", str(problem), "Correct it, and check again.")]
    logs.configure(settings.model_copy(update={"log_level": "error"}))
    return found + asyncio.run(stopped.examine(settings))


def _check(name: str, state: str, detail: str, fix: str = "") -> Json:
    return {"check": name, "state": state, "detail": detail, "fix": fix}
