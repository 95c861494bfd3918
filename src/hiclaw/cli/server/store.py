"""`hiclaw store`."""

from typing import Annotated

import typer

from hiclaw.cli import output, rest
from hiclaw.cli.inputs import Format
from hiclaw.cli.server import backups
from hiclaw.cli.server.serving import DataDir

store = typer.Typer(help="Free the space of unreferenced file bodies, or move to another store.")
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


@store.command(help="Move a stopped server's data to HICLAW_DATABASE_URL and HICLAW_FS_*.")
def move(
    data_dir: DataDir = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace a ledger that the database holds.")
    ] = False,
) -> None:
    from hiclaw.ledger.backups import moving

    with backups.local_settings(data_dir) as settings:
        moved = moving.move(settings, replace)
    if moved.old_ledger:
        output.say(f"Copied {moved.rows:,} rows. The old ledger is kept as {moved.old_ledger}.")
    output.say(
        f"The ledger is in {'PostgreSQL' if settings.shares_ledger else 'SQLite'}, and the files "
        f"are in {f'the bucket {moved.bucket}' if moved.bucket else 'the data folder'}. Start the "
        "server with the same variables."
    )
