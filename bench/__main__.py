"""Run the measures named on the command line, or all of them, and print a Markdown table."""

import os
import platform
import sys

from bench import (
    agents,
    backups,
    console_chat,
    console_work,
    coordination,
    durable,
    files,
    gateway,
    materials,
    notes,
    organisation,
    overload,
    postgres,
    repos,
    sandboxes,
    scale,
    sweep,
    usage,
)
from bench.shapes import table as shapes
from bench.tools import fsync_milliseconds

MEASURES = {
    "reply": agents.first_reply,
    "memory": agents.memory,
    "size": agents.request_size,
    "calls": coordination.model_calls,
    "handoff": coordination.hand_off,
    "gateway": gateway.throughput,
    "durable": durable.three_steps,
    "rest": scale.at_rest,
    "scale": scale.at_work,
    "overload": overload.under_a_flood,
    "postgres": postgres.beside_sqlite,
    "files": files.many_small,
    "repo": repos.large_repository,
    "large": files.one_large,
    "backup": backups.round_trip,
    "chat": console_chat.at_scale,
    "work": console_work.at_scale,
    "materials": materials.copies_and_search,
    "notes": notes.with_years_of_notes,
    "organisation": organisation.changes,
    "usage": usage.reports,
    "sandboxes": sandboxes.each_backend,
    "sweep": sweep.everything,
    # These print tables of their own.
    "shapes": shapes.on_sqlite,
    "shapes-postgres": shapes.on_postgres,
}

wanted = sys.argv[1:] or list(MEASURES)
if unknown := set(wanted) - set(MEASURES):
    sys.exit(f"There is no measure {unknown.pop()}. Choose from: {', '.join(MEASURES)}.")
print(
    f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, "
    f"load {os.getloadavg()[0]:.1f}, fsync {fsync_milliseconds():.2f} ms\n"
)
print("| Measure | HiClaw | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|")
for name in wanted:
    for row in MEASURES[name]():
        print(row, flush=True)
