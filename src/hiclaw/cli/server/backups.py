"""`hiclaw backup` and `hiclaw restore`. They work on the data itself, and not through a server."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from hiclaw.cli import inputs, output
from hiclaw.cli.failures import Failure
from hiclaw.cli.server.serving import DataDir, settings_from

if TYPE_CHECKING:
    from hiclaw.settings import Settings

SHORTEST_PASSPHRASE = 8
Ask = Annotated[bool, typer.Option("--passphrase", help="Ask for the backup's passphrase.")]
PassphraseFile = Annotated[str | None, typer.Option(help="Read the passphrase from this file.")]


def backup(
    target: Annotated[
        str, typer.Argument(metavar="[FILE]", help="A new file, a folder for one, or - for stdout.")
    ] = ".",
    data_dir: DataDir = None,
    ask: Ask = False,
    passphrase_file: PassphraseFile = None,
) -> None:
    """Write everything to one file, while the server runs or not."""
    from hiclaw.ledger.backups import making

    passphrase = _passphrase(ask, passphrase_file, is_new=True)
    with local_settings(data_dir) as settings:
        write = partial(making.write, settings, passphrase=passphrase)
        if target == "-":
            if sys.stdout.isatty():
                raise Failure("A backup is not for a terminal. Redirect it, or name a file.")
            summary, where = write(sys.stdout.buffer), "standard output"
            sys.stdout.buffer.flush()
        else:
            path = _new_file(target, bool(passphrase))
            making.require_outside(settings, path)
            summary = making.to_file(path, write, passphrase)
            where = f"{path} ({path.stat().st_size:,} bytes, verified)"
    tell = output.remark if target == "-" else output.say
    tell(f"Backed up {summary.rows:,} rows and {summary.bodies:,} file bodies to {where}.")
    if settings.matrix_url or not summary.has_homeserver:
        tell("Chat history is in it, but not a homeserver that runs elsewhere. Back that up too.")
    if not passphrase:
        output.warn("It holds every secret and the key to them. --passphrase encrypts a backup.")
    _require_no_gap(summary.lacking)


def restore(
    source: Annotated[str, typer.Argument(metavar="FILE", help="A backup, or - for stdin.")],
    data_dir: DataDir = None,
    ask: Ask = False,
    passphrase_file: PassphraseFile = None,
    check: Annotated[bool, typer.Option("--check", help="Only verify the backup.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Set existing data aside, and take its place.")
    ] = False,
    paused: Annotated[
        bool, typer.Option("--paused", help="No work goes on until `hiclaw resume`.")
    ] = False,
    keep_format: Annotated[
        bool, typer.Option("--keep-format", help="Do not migrate, for an older release's sake.")
    ] = False,
) -> None:
    """Put a backup in place, with no server running."""
    from hiclaw.ledger.backups import restoring

    if source == passphrase_file == "-":
        raise Failure("The backup and its passphrase cannot both come from standard input.")
    passphrase = _passphrase(ask, passphrase_file, is_new=False)
    with _opened(source) as file, local_settings(data_dir) as settings:
        if check:
            output.say(f"The backup of {restoring.check(file, passphrase)['madeAt']} is intact.")
            return
        options = restoring.Options(replace, paused, keep_format)
        done = restoring.restore(settings, file, passphrase, options)
    output.say(f"Restored {done.rows:,} rows as of {done.about['madeAt']} to {settings.data_dir}.")
    if done.set_aside:
        output.say(f"What was there is now in {done.set_aside}.")
    work = "work waits for `hiclaw resume`" if paused else "open work carries on from that time"
    output.say(f"After `hiclaw up`, {work}.")
    _require_no_gap(done.lacking)


@contextmanager
def local_settings(data_dir: Path | None) -> Iterator["Settings"]:
    """The settings that `hiclaw up` would have, and plain words for what fails under them."""
    import sqlite3

    from sqlalchemy.exc import DBAPIError

    os.umask(0o077)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it tidies up
    try:
        yield settings_from(data_dir)
    except (DBAPIError, sqlite3.Error) as error:
        cause = output.one_line(str(getattr(error, "orig", error)))
        raise Failure(f"The database failed: {cause}.") from None
    except OSError as error:
        raise Failure(f"Cannot use {error.filename or 'the disk'}: {error.strerror}.") from None


def _passphrase(ask: bool, filename: str | None, is_new: bool) -> str:
    if filename is not None:
        passphrase = inputs.read_text(filename).rstrip("\n")
    elif ask:
        passphrase = typer.prompt(
            "Passphrase", hide_input=True, confirmation_prompt=is_new, err=True
        )
    else:
        return ""
    if is_new and len(passphrase) < SHORTEST_PASSPHRASE:
        raise Failure(f"A passphrase has at least {SHORTEST_PASSPHRASE} characters.")
    return passphrase


def _new_file(target: str, is_encrypted: bool) -> Path:
    path = Path(target).expanduser().resolve()
    if path.is_dir():
        path /= time.strftime(f"hiclaw-%Y%m%d-%H%M%S.tar.gz{'.sealed' * is_encrypted}")
    elif target.endswith("/") or not path.parent.is_dir():
        raise Failure(f"There is no folder for {target}. Create it first.")
    if path.exists():
        raise Failure(f"{path} exists already. Choose another name.")
    return path


def _opened(source: str) -> IO[bytes]:
    return sys.stdin.buffer if source == "-" else Path(source).expanduser().open("rb")


def _require_no_gap(lacking: list[str]) -> None:
    if lacking:
        raise Failure(
            f"{len(lacking):,} of the files' bodies were missing or damaged in the store, such as "
            f"{lacking[0]}. Everything else is there."
        )
