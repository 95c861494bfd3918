"""`hiclaw up` and `hiclaw demo`."""

import gc
import os
import shutil
import sys
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hiclaw.cli import output

if TYPE_CHECKING:
    from hiclaw.app import Ready
    from hiclaw.settings import Settings

DataDir = Annotated[Path | None, typer.Option(help="Where everything is kept [HICLAW_DATA_DIR].")]
Port = Annotated[int | None, typer.Option(min=1, max=65535, help="The one port (default 18080).")]
Host = Annotated[str | None, typer.Option(help="The address to listen on (default 127.0.0.1).")]


def up(data_dir: DataDir = None, port: Port = None, host: Host = None) -> None:
    """Run the server in the foreground."""
    gc.disable()  # until the server has loaded: it would take a third of that time

    def serve(settings: "Settings") -> Coroutine[Any, Any, None]:
        from hiclaw import app  # a bad setting is refused without the wait for this

        return app.serve(settings, _announce)

    run(serve, data_dir, port, host)


def demo(data_dir: DataDir = None, port: Port = None, host: Host = None) -> None:
    """Run the server with a scripted model, which needs no key."""
    gc.disable()
    from hiclaw.demo import server

    run(lambda settings: server.serve(settings, _announce), data_dir, port, host, saved=False)


def run(
    serve: Callable[["Settings"], Coroutine[Any, Any, None]],
    data_dir: Path | None,
    port: int | None,
    host: str | None,
    saved: bool = True,
) -> None:
    import uvloop

    from hiclaw import variables
    from hiclaw.domain.errors import CannotStart

    try:
        settings = settings_from(data_dir, port, host, saved)
        for remark in variables.without_effect(os.environ):
            _warn(settings, remark)
        uvloop.run(serve(settings))
    except CannotStart as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(1) from None


def settings_from(
    data_dir: Path | None, port: int | None = None, host: str | None = None, saved: bool = True
) -> "Settings":
    from hiclaw.settings import load

    flags = {"data_dir": data_dir, "port_gateway": port, "host": host}
    return load(saved=saved, **{name: value for name, value in flags.items() if value})


def _warn(settings: "Settings", remark: str) -> None:
    if settings.log_format == "json":
        _log(settings).warning(remark)
    else:
        output.warn(remark)


def _log(settings: "Settings") -> Any:
    import structlog

    from hiclaw.telemetry import logs

    logs.configure(settings)
    return structlog.get_logger()


def _announce(ready: "Ready") -> None:
    settings = ready.settings
    # Under a service manager this goes to a log that others read and keep.
    is_logged = os.environ.get("HICLAW_AS_SERVICE") == "1"
    if ready.password is None:
        password = "the one you chose"
    elif (ready.password_is_new and not is_logged) or sys.stdout.isatty():
        password = ready.password
    else:
        password = f"in {settings.data_dir / 'admin-password'}"  # this output may be a log
    also = "" if settings.matrix_prefix else "  (also the homeserver for any Matrix client)"
    rows = {
        "Console": f"{settings.url}{also}",
        "Name": ready.admin,
        "Password": password,
        "Model": ready.provider or "none yet; the console asks for one",
        "Data": settings.data_dir,
    }
    command = Path(sys.argv[0]).absolute()
    if command.name == "hiclaw" and not shutil.which("hiclaw"):  # as after scripts/up
        rows["Command"] = f"{command}  (not on your PATH)"
    lines = ["HiClaw is ready.", *filter(None, [settings.banner]), ""]
    lines += [f"  {label + ':':10}{value}" for label, value in rows.items()]
    if settings.log_format == "json":
        _log(settings).info("ready", url=settings.url, admin=ready.admin, model=ready.provider)
    else:
        print("\n".join(lines), flush=True)
    if ready.warning:
        _warn(settings, ready.warning)
