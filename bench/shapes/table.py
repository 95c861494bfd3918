"""Large shapes of work at a tenth and at full size. Run one with `python -m bench.shapes.table`."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from bench.shapes import graphs, piles
from bench.shapes.gauged import gauged_server
from tests.support.postgres import Postgres

SHAPES = {
    "chain": (graphs.chain, 2000, "A chain of {:,} tasks"),
    "plan": (graphs.plan, 2000, "A plan of {:,} tasks"),
    "subtasks": (graphs.subtasks, 1000, "{:,} subtasks"),
    "join": (graphs.join, 1000, "A task with {:,} dependencies"),
    "transcript": (piles.transcript, 2000, "{:,} steps"),
    "files": (piles.files, 50_000, "{:,} files"),
    "events": (piles.events, 1_000_000, "{:,} events"),
}
LEDGER_BOUND = ("chain", "plan", "subtasks", "join", "events")


def on_sqlite(names=SHAPES):
    yield from _table(names, None, "SQLite's steps")


def on_postgres(names=LEDGER_BOUND):
    with _counting_postgres() as postgres:
        yield from _table(names, postgres, "Blocks")


@contextmanager
def _counting_postgres():
    with Postgres(durable=True) as postgres:
        postgres.sql("ALTER SYSTEM SET shared_preload_libraries = pg_stat_statements")
        postgres.crash()
        postgres.start()
        postgres.sql("CREATE EXTENSION pg_stat_statements")
        yield postgres


def _table(names, postgres, effort):
    yield (
        "\n| Shape | CPU at a tenth | At full size | Growth per item | Statements per item "
        f"| Rows per item | {effort} per item | Longest write | Longest stall |\n{'|---' * 9}|"
    )
    # No figure is wall-clock time, so two can run at once. PostgreSQL counts for all its databases.
    with ThreadPoolExecutor(1 if postgres else 2) as pool:
        for rows in pool.map(partial(_measure, postgres), names):
            yield from rows


def _measure(postgres, name):
    shape, size, title = SHAPES[name]
    with gauged_server(postgres) as server:
        shape(server, size // 20)  # or the tenth would pay for imports and first statements
        server.costs = {}
        shape(server, size // 10)
        small, server.costs = server.costs, {}
        shape(server, size)
    return [
        _row(f"{title.format(size)}: {phase}", small[phase], large)
        for phase, large in server.costs.items()
    ]


def _row(title, small, large):
    def per_item(count):
        return " → ".join(_number(getattr(cost, count) / cost.items) for cost in (small, large))

    cells = [
        title,
        *(_milliseconds(cost.cpu) for cost in (small, large)),
        f"{large.cpu / large.items / (small.cpu / small.items):.1f}x",
        *map(per_item, ("statements", "rows", "steps")),
        *map(_milliseconds, (large.write, large.stall)),
    ]
    return f"| {' | '.join(cells)} |"


def _number(value):
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}"


def _milliseconds(seconds):
    return f"{seconds * 1000:,.0f} ms"


if __name__ == "__main__":
    chosen = [name for name in sys.argv[1:] if name != "--postgres"]
    for line in (on_postgres if "--postgres" in sys.argv else on_sqlite)(*[chosen] * bool(chosen)):
        print(line, flush=True)
