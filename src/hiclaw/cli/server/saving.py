"""Saving variables in the data folder, for `setup` and `service install`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from hiclaw import saved_settings
from hiclaw.cli.failures import Failure
from hiclaw.domain.errors import CannotStart
from hiclaw.files import private


def data_folder(flag: Path | None) -> Path:
    from platformdirs import user_data_path

    named = flag or os.environ.get("HICLAW_DATA_DIR") or user_data_path("hiclaw")
    return Path(named).expanduser().resolve()


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except CannotStart as problem:
        raise Failure(str(problem)) from None


def save(folder: Path, values: Mapping[str, str]) -> None:
    """Lines for other variables stay as they are, and so do comments."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    once = {name: value for name, value in values.items() if name in saved_settings.TAKEN_IN}
    lasting = {name: value for name, value in values.items() if name not in once}
    # An older value among the lasting ones would come back at the start after next.
    for name, changes in ((saved_settings.ONCE, once), (saved_settings.LASTING, lasting)):
        if changes or (folder / name).exists():
            private.write(folder / name, saved_settings.changed(folder / name, changes, once))
