"""What systemd and launchd need to keep the server running."""

import plistlib
from dataclasses import dataclass
from pathlib import Path

MARK = "Written by `hiclaw service install`, which replaces it."
LABEL = "io.hiclaw.server"
EXIT_SECONDS = 30  # after the steps' time: for Synapse, the sandboxes and the ledger


@dataclass(frozen=True, slots=True)
class Program:
    command: list[str]
    environment: dict[str, str]  # no secret, since other users can read a unit
    folder: Path
    shutdown_seconds: float

    @property
    def stop_seconds(self) -> int:
        return round(self.shutdown_seconds) + EXIT_SECONDS


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return '"' + escaped.replace("\r", "\\r").replace("%", "%%") + '"'


def systemd(program: Program, user: str | None) -> str:
    """A system unit that runs as `user`, or without one a user's own unit."""
    network = ["Wants=network-online.target", "After=network-online.target"] if user else []
    lines = [
        f"# {MARK}",
        *("[Unit]", "Description=HiClaw", *network, "StartLimitIntervalSec=0", ""),
        *("[Service]", "Type=exec", *([f"User={user}"] if user else [])),
        # The colon keeps a $ in a path from being read as a variable.
        "ExecStart=:" + " ".join(map(_quoted, program.command)),
        *(f"Environment={_quoted(f'{k}={v}')}" for k, v in program.environment.items()),
        *("Restart=on-failure", "RestartSec=10", "UMask=0077"),
        "# SIGTERM goes to the server alone, which lets running steps finish.",
        *("KillMode=mixed", f"TimeoutStopSec={program.stop_seconds}"),
        "# Each sandbox gets a cgroup, and one that runs out of memory ends only itself.",
        *("Delegate=yes", "OOMPolicy=continue", "TasksMax=infinity", ""),
        *("[Install]", f"WantedBy={'multi-user' if user else 'default'}.target"),
    ]
    return "\n".join(lines) + "\n"


def launchd(program: Program, user: str | None) -> str:
    log = str(program.folder / "server.log")
    job = {
        "Label": LABEL,
        "Comment": MARK,
        "ProgramArguments": program.command,
        "EnvironmentVariables": program.environment,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ExitTimeOut": program.stop_seconds,
        "Umask": 0o077,
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    return plistlib.dumps(job | ({"UserName": user} if user else {})).decode()
