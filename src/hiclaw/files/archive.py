"""A hand-in as one ZIP file."""

import shutil
import tempfile
import time
import zipfile
from typing import IO

from hiclaw.domain.records import Task
from hiclaw.files.store import BodyStore


def zipped(bodies: BodyStore, task: Task) -> IO[bytes]:
    """An unnamed temporary file, positioned at its start."""
    output = tempfile.TemporaryFile(dir=bodies.scratch)  # noqa: SIM115
    with zipfile.ZipFile(output, "w") as archive:
        for file in task.files:
            entry = zipfile.ZipInfo(f"{task.id}/{file['path']}", time.gmtime(task.updated_at)[:6])
            entry.compress_type = zipfile.ZIP_DEFLATED
            entry.external_attr = (0o100755 if file["executable"] else 0o100644) << 16
            with bodies.open(file["hash"]) as body, archive.open(entry, "w") as target:
                shutil.copyfileobj(body, target)
    output.seek(0)
    return output
