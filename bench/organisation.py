"""How the cost of changing resources grows with the number of Workers."""

import tempfile
import time
from pathlib import Path

from bench.tools import Row
from hiclaw.domain import manifests
from hiclaw.operations.staff import resources
from tests.support.books import Books

PERSON = "kind: Human\nmetadata: {name: pat}\nspec: {displayName: Pat, permissionLevel: %d}"


def changes():
    for count in (250, 1000, 4000):
        workers = "---\n".join(f"kind: Worker\nmetadata: {{name: w{n}}}\n" for n in range(count))
        steps = {
            "apply": (workers, False),
            "apply again": (workers, False),
            "add a level-1 Human": (PERSON % 1, False),
            "lower to level 3": (PERSON % 3, False),
            "prune all": (PERSON % 3, True),
        }
        with tempfile.TemporaryDirectory() as folder, Books(Path(folder)) as books:
            for label, (text, prune) in steps.items():
                start = time.perf_counter()
                parsed = manifests.parse("org.yaml", text.encode())
                books.run(resources.apply, books.admin, parsed, prune)
                yield Row(f"{count:,} Workers: {label}", time.perf_counter() - start, "s")
