"""`hiclaw service install` and `uninstall`: the server as a service of this machine."""

import os
import pwd
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hiclaw.cli import output
from hiclaw.cli.failures import Failure
from hiclaw.cli.server import saving, serving, units
from hiclaw.cli.server.saving import is_running

if TYPE_CHECKING:
    from hiclaw.settings import Settings

System = Annotated[bool, typer.Option("--system", help="For the machine, not one user; uses sudo.")]
_PASSED_ON = ("SKILLS_API_URL", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE")
_PASSED_ON_PREFIXES = ("OTEL_", "PIP_", "NPM_CONFIG_")


@dataclass(frozen=True, slots=True)
class _Manager:
    path: Path
    probe: list[str]
    enable: list[list[str]]
    start: list[str]
    disable: list[str]
    log: str


def _manager(system: bool) -> _Manager:
    if sys.platform == "darwin":
        home = Path("/Library/LaunchDaemons") if system else Path.home() / "Library/LaunchAgents"
        path, domain = home / f"{units.LABEL}.plist", "system" if system else f"gui/{os.getuid()}"
        return _Manager(
            path,
            ["launchctl", "print", domain],
            [["launchctl", "enable", f"{domain}/{units.LABEL}"]],
            ["launchctl", "bootstrap", domain, str(path)],
            ["launchctl", "bootout", f"{domain}/{units.LABEL}"],
            "server.log in the data folder",
        )
    own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user"
    scope = [] if system else ["--user"]
    control = ["systemctl", *scope]
    return _Manager(
        (Path("/etc/systemd/system") if system else own) / "hiclaw.service",
        [*control, "show", "--property=Version"],
        [[*control, "daemon-reload"], [*control, "enable", "hiclaw"]],
        [*control, "start", "hiclaw"],
        [*control, "disable", "--now", "hiclaw"],
        f"`{shlex.join(['journalctl', *scope, '-u', 'hiclaw'])}`",
    )


def install(
    data_dir: serving.DataDir = None,
    system: System = False,
    show: Annotated[bool, typer.Option("--print", help="Only print the unit.")] = False,
) -> None:
    """Keep the HiClaw server itself running across reboots, with systemd or launchd."""
    if os.getuid() == 0 and os.environ.get("SUDO_USER"):
        raise Failure("Run this without sudo, so that the server runs as you, on your data.")
    folder, manager, shell = saving.data_folder(data_dir), _manager(system), dict(os.environ)
    user = pwd.getpwuid(os.getuid()).pw_name
    settings = serving.settings_from(folder)
    carried = carried_from(shell, settings)
    kept = {name: os.environ[name] for name in ("PATH", "LANG") if name in os.environ}
    if named := os.environ.get("HICLAW_ENV_FILE"):
        kept["HICLAW_ENV_FILE"] = str(Path(named).expanduser().resolve())
    # -P: the service's working folder is not searched for modules.
    command = [sys.executable, "-P", "-m", "hiclaw", "up", "--data-dir", str(folder)]
    environment = kept | {"HICLAW_AS_SERVICE": "1"}
    program = units.Program(command, environment, folder, settings.shutdown_seconds)
    render = units.launchd if sys.platform == "darwin" else units.systemd
    unit = render(program, user if system else None)
    if show:
        output.say(unit.rstrip("\n"))
        return
    _require_ours(manager)
    _require_running(manager, system)
    saving.save(folder, carried)
    if carried:
        output.say(f"Saved in {folder}, for the service: {', '.join(carried)}.")
    if system:
        _run(["install", "-m", "644", "/dev/stdin", str(manager.path)], system, unit)
    else:
        manager.path.parent.mkdir(parents=True, exist_ok=True)
        manager.path.write_text(unit, encoding="utf-8")
    for step in manager.enable:
        _run(step, system)
    output.say(f"Installed {manager.path}. Its log is {manager.log}.")
    if not system and sys.platform != "darwin":
        _linger(user)
    if is_running(folder):
        output.say(f"A server is running already. Stop it, then run `{shlex.join(manager.start)}`.")
    else:
        _run(manager.start, system)
        output.say(f"It is starting at {settings.url}. `hiclaw doctor` checks it.")


def uninstall(system: System = False) -> None:
    """Stop the HiClaw server's service and remove it. The data stays."""
    manager = _manager(system)
    if not manager.path.exists():
        other = "without" if system else "with"
        raise Failure(f"There is no {manager.path}. Was it installed {other} --system?")
    _require_ours(manager)
    _run(manager.disable, system)
    if system:
        _run(["rm", str(manager.path)], system)
    else:
        manager.path.unlink()
    output.say(f"Removed {manager.path}.")


def carried_from(shell: Mapping[str, str], settings: "Settings") -> dict[str, str]:
    """This shell's settings, which a service would otherwise start without."""
    from hiclaw import variables
    from hiclaw.files.bucket_access import access_for

    # Libraries read these logins by themselves. Where they are not used, they are not saved.
    prefixes = [*_PASSED_ON_PREFIXES, *(["PG"] if settings.shares_ledger else [])]
    if access_for(settings) and not settings.fs_access_key:
        prefixes += ["AWS_", "ALIBABA_CLOUD_"]
    lasting = {variables.PREFIX + name for name in variables.known() - set(variables.PASSING)}
    return {
        name: value
        for name, value in sorted(shell.items())
        if value and name.isidentifier()
        if name.upper() in (*lasting, *_PASSED_ON) or name.upper().startswith(tuple(prefixes))
    }


def _require_ours(manager: _Manager) -> None:
    if not shutil.which(program := manager.start[0]):
        raise Failure(f"This machine has no {program}. Have its own supervisor run `hiclaw up`.")
    if manager.path.exists() and units.MARK.encode() not in manager.path.read_bytes():
        raise Failure(f"{manager.path} is not one that this command wrote. Move it away first.")


def _require_running(manager: _Manager, system: bool) -> None:
    """Asked before anything is written: `uninstall` could not remove the unit either."""
    try:
        _run(manager.probe, system)
    except Failure as failure:
        is_booted = sys.platform == "darwin" or Path("/run/systemd/system").is_dir()
        fix = "" if system else " Without a user session, use --system."
        if not is_booted:
            fix = " systemd does not run this machine. Have its own supervisor run `hiclaw up`."
        raise Failure(f"{failure} Nothing was installed.{fix}") from None


def _linger(user: str) -> None:
    try:
        _run(["loginctl", "enable-linger", user], False)
    except Failure:
        fix = f"`sudo loginctl enable-linger {user}`"
        output.warn(f"it runs only while you are logged in, until you run {fix}.")


def _run(command: list[str], as_root: bool, text: str = "") -> None:
    command = ["sudo", *command] if as_root and os.getuid() else command
    try:
        ended = subprocess.run(command, input=text, capture_output=True, text=True)
    except OSError as error:
        raise Failure(f"Cannot run {command[0]}: {error.strerror}.") from None
    if ended.returncode:
        why = output.one_line(ended.stderr).rstrip(".")
        raise Failure(f"`{shlex.join(command)}` failed: {why}.")
