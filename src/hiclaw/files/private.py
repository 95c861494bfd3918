"""Small files that only their owner may read."""

import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from hiclaw.domain.errors import CannotStart
from hiclaw.domain.records import Json


def write(path: Path, text: str) -> None:
    """Whole or not at all, even across a crash."""
    descriptor, staged = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        Path(staged).replace(path)
    finally:
        Path(staged).unlink(missing_ok=True)


def read_json(path: Path) -> Json:
    """Empty if there is no such file."""
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError:
        raise CannotStart(f"{path} is damaged. Restore it from a backup.") from None


def read_or_create(path: Path, make: Callable[[], str]) -> str:
    if not path.exists():
        write(path, make() + "\n")
    return path.read_text(encoding="utf-8").strip()
