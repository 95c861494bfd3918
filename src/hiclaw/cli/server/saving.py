"""The data folder: where it is, whether a server holds it, and saving variables in it."""

import fcntl
import os
from collections.abc import Mapping
from pathlib import Path

from hiclaw import saved_settings
from hiclaw.files import private


def data_folder(flag: Path | None) -> Path:
    from platformdirs import user_data_path

    named = flag or os.environ.get("HICLAW_DATA_DIR") or user_data_path("hiclaw")
    return Path(named).expanduser().resolve()


def is_running(folder: Path) -> bool:
    try:
        with (folder / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def save(folder: Path, values: Mapping[str, str]) -> None:
    """Lines for other variables stay as they are, and so do comments."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    once = {name: value for name, value in values.items() if name in saved_settings.TAKEN_IN}
    lasting = {name: value for name, value in values.items() if name not in once}
    # An older value among the lasting ones would come back at the start after next.
    for name, changes in ((saved_settings.ONCE, once), (saved_settings.LASTING, lasting)):
        if changes or (folder / name).exists():
            private.write(folder / name, saved_settings.changed(folder / name, changes, once))
