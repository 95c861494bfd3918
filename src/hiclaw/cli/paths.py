"""Local files that are sent to the server, and the keys that they may have there."""

from collections.abc import Iterator
from pathlib import Path

from hiclaw.cli import output
from hiclaw.cli.failures import Failure
from hiclaw.domain import keys
from hiclaw.domain.errors import Invalid


def files_in(folder: Path, prefix: str = "") -> Iterator[tuple[str, Path]]:
    """Its regular files by relative path, without what git, a sync and installers keep there."""
    for entry in sorted(folder.iterdir()):
        if entry.name in keys.LOCAL_FOLDERS and entry.is_dir():
            continue
        if entry.is_symlink() or not (entry.is_dir() or entry.is_file()):
            output.warn(f"{entry} is a link or a special file, and is left out")
        elif entry.is_dir():
            yield from files_in(entry, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry


def checked(written: str) -> str:
    try:
        return keys.checked(written)
    except Invalid as error:
        raise Failure(str(error)) from None
