"""Prints the CPU milliseconds that a project's operations take as it grows."""

import tempfile
import time
from pathlib import Path

from hiclaw.operations.work import projects
from tests.operations.test_projects import Plan, hire, step
from tests.support.books import Books


def chain(size):
    return [step("t0", "ann"), *(step(f"t{n}", "ann", f"t{n - 1}") for n in range(1, size))]


def diamond(size):
    middle = [step(f"t{n}", "ann", "t0") for n in range(1, size - 1)]
    return [step("t0", "ann"), *middle, step("last", "ann", *(item["id"] for item in middle))]


def measure(books, steps):
    costs = {}

    def timed(name, action):
        start = time.process_time()
        result = action()
        costs[name] = round((time.process_time() - start) * 1000)
        return result

    plan = timed("create", lambda: Plan(books, steps))
    edited = timed("render", plan.file).replace("— t", "— u").encode()
    timed("edit every line", lambda: plan.do(projects.edit_plan, edited))
    timed("run to the end", lambda: [books.work("ann") for _ in steps])
    return costs


if __name__ == "__main__":
    for shape in (chain, diamond):
        for size in (125, 250, 500):
            with tempfile.TemporaryDirectory() as folder, Books(Path(folder)) as books:
                print(shape.__name__, size, measure(hire(books), shape(size)))
