"""Prints how the cost of changing resources grows with the number of Workers."""

import tempfile
import time
from pathlib import Path

from hiclaw.domain import manifests
from hiclaw.operations.staff import resources
from tests.support.books import Books

PERSON = "kind: Human\nmetadata: {name: pat}\nspec: {displayName: Pat, permissionLevel: %d}"


def seconds_to_apply(books, text, prune=False):
    start = time.perf_counter()
    books.run(resources.apply, books.admin, manifests.parse("org.yaml", text.encode()), prune)
    return f"{time.perf_counter() - start:.2f}"


if __name__ == "__main__":
    print("| Workers | Apply | Apply again | Add a level-1 Human | Lower to level 3 | Prune all |")
    print("|---" * 6 + "|")
    for count in (250, 1000, 4000):
        workers = "---\n".join(f"kind: Worker\nmetadata: {{name: w{n}}}\n" for n in range(count))
        steps = [(workers,), (workers,), (PERSON % 1,), (PERSON % 3,), (PERSON % 3, True)]
        with tempfile.TemporaryDirectory() as folder, Books(Path(folder)) as books:
            cells = [seconds_to_apply(books, *step) for step in steps]
        print(f"| {count:,} | {' | '.join(cells)} |")
