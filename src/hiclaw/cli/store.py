"""`hiclaw store`."""

from typing import Annotated

import typer

from hiclaw.cli import output, rest
from hiclaw.cli.inputs import Format

store = typer.Typer(help="Free the space of file bodies that nothing refers to.")
HoldName = Annotated[str, typer.Argument(help="Tells this hold from others.")]


@store.command(help="Remove unreferenced bodies that are over an hour old.")
def collect(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
    form: Format = None,
) -> None:
    done = rest.call("POST", ["store", "collect"], query={"dryRun": dry_run}, timeout=3600)
    if not output.as_data(form, done):
        output.say(
            f"{'Would remove' if dry_run else 'Removed'} {done['removed']:,} bodies "
            f"({done['bytes']:,} bytes), keeping {done['kept']:,}."
        )


@store.command(help="Keep collection from removing anything, as during a backup.")
def hold(
    name: HoldName = "backup",
    minutes: Annotated[int, typer.Option(help="When it runs out; at most a week.")] = 360,
) -> None:
    rest.put("store", "holds", name, body={"minutes": minutes})
    output.say(f"Collection is held for {minutes} minutes, or until `hiclaw store release {name}`.")


@store.command(help="End a hold.")
def release(name: HoldName = "backup") -> None:
    rest.delete("store", "holds", name)
    output.say(f"The hold {name} is released.")
