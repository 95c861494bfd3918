"""Every route, page, chat command and CLI command, on small and large data and both databases."""

import sys
import tempfile
from pathlib import Path

from bench.sweep import chat, commands, filling, pages, report, routes
from bench.sweep.stage import filled, staged
from tests.rights.building import outside_services
from tests.support.postgres import Postgres

ALL_ROWS = Path(".bench/sweep.md")
DATABASES = ("SQLite", "PostgreSQL")


def _on_both(folder, size, postgres):
    """Chromium runs on SQLite. The requests that it made are then timed on both."""
    (host := folder / "host").mkdir(parents=True)
    with outside_services(host) as outside:
        source, of_pages = filled(outside, folder / "data", size), []
        for database in DATABASES:
            url = postgres.url(postgres.new_database()) if database == "PostgreSQL" else ""
            with staged(outside, source, folder / database, url) as stage:
                of_pages = of_pages or pages.run(stage)
                routes.reads(stage, of_pages)
                commands.run(stage)
                chat.run(stage)
                routes.writes(stage)
            yield stage


def everything():
    rows, reasons, failed = [], {}, []
    for interface in (routes, pages, chat, commands):
        reasons |= dict(interface.not_timed())
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as postgres:
        smalls = list(_on_both(Path(folder, "small"), filling.SMALL, postgres))
        larges = list(_on_both(Path(folder, "large"), filling.LARGE, postgres))
    for database, small, large in zip(DATABASES, smalls, larges, strict=True):
        rows += report.compared(database, small.times, large.times)
        failures = small.failures | large.failures
        failed += [f"{name} on {database}: {why}" for (_, name), why in failures.items()]
    ALL_ROWS.parent.mkdir(exist_ok=True)
    ALL_ROWS.write_text("\n".join(report.table(rows)) + "\n")
    yield from report.summary(rows)
    yield from report.slowest(rows)
    yield from report.left_out(reasons)
    yield f"\nEvery row is in {ALL_ROWS}."
    if failed:
        sys.exit("\n".join(["These failed, and are in no figure:", *failed]))
