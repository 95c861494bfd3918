"""`hiclaw runtime`. It works on the data folder, so the server need not be running."""

from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from hiclaw.cli import address, output, rest
from hiclaw.cli.failures import Failure, Unreachable
from hiclaw.cli.inputs import Format
from hiclaw.domain.errors import Refusal
from hiclaw.domain.runtime_profiles import NATIVE
from hiclaw.runtimes import installer
from hiclaw.runtimes.shelf import Runtime, Shelf

runtime = typer.Typer(help="Install OpenClaw, CoPaw, Hermes or another ACP agent.")


@runtime.command("list", help="Show the runtimes that have a profile, and which are installed.")
def list_runtimes(form: Format = None) -> None:
    server = address.find()
    found = Shelf(server.folder).listing() if server.is_local else rest.get("runtimes")
    output.show_list(form, found, "runtimes", ("name", "version", "state", "about"))


@runtime.command(help="Fetch a runtime's pinned version into the data folder.")
def install(name: Annotated[str, typer.Argument(help="As `hiclaw runtime list` shows.")]) -> None:
    server, name = address.find(), name.lower()
    if not server.is_local:
        raise Failure(f"Run this on the machine of {server.url}: it fills that one's data folder.")
    if name == NATIVE:
        raise Failure("The native runtime is part of HiClaw, and needs no install.")
    try:
        wanted = Shelf(server.folder).get(name)
        already = wanted.is_installed
        if not already:
            _install(wanted)
    except Refusal as refusal:
        raise Failure(f"Cannot install {name}: {refusal}") from None
    title = f"{wanted.name} {wanted.profile.version}".strip()
    output.say(f"{title} is installed{' already' * already}.")
    try:
        # Without this file, no server has run on the folder, and the address is a guess.
        if (server.folder / "url").exists():
            rest.post("runtimes", "refresh")
    except Unreachable:
        output.remark("The server takes it up when it starts.")


def _install(wanted: Runtime) -> None:
    console = Console(stderr=True)
    words = TextColumn("{task.description}", markup=False)
    columns = (SpinnerColumn(), BarColumn(), TimeElapsedColumn(), words)
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        row = bar.add_task(wanted.name)

        def show(doing: str, done: int, total: int) -> None:
            bar.update(row, description=output.safe(doing), completed=done, total=total)
            if bar.disable and done < total:
                output.remark(f"[{done + 1}/{total}] {doing}")

        installer.install(wanted, show)
