"""The argument names the check."""

import csv
import json
import os
import re
import sys
from datetime import date
from pathlib import Path

OUTCOME = json.loads(Path(os.environ["OUTCOME"]).read_text())


def schedule():
    enabled = [found for found in OUTCOME["schedules"] if found["enabled"]]
    if len(enabled) != 1:
        sys.exit(f"there are {len(enabled)} schedules")
    runs = enabled[0]["nextRuns"]  # in UTC, where it is 00:30 of the same day
    weekdays = {date.fromisoformat(run[:10]).weekday() for run in runs}
    if {run[11:16] for run in runs} != {"00:30"} or weekdays != set(range(5)):
        sys.exit(f"it is {enabled[0]['cron']!r} in {enabled[0]['timezone']}")


def digest():
    runs = [task for task in OUTCOME["tasks"] if task["schedule"] and task["state"] == "done"]
    paths = [file["path"] for task in runs[-1:] for file in task["files"]]
    path = next((path for path in paths if Path(path).name == "digest.md"), None)
    if not path:
        sys.exit("no scheduled run delivered digest.md")
    text = Path(path).read_text(encoding="utf-8-sig")
    with Path(os.environ["JOB"], "next-day/support/tickets.csv").open() as file:
        waiting = [row for row in csv.DictReader(file) if row["status"] != "closed"]
    urgent = sorted((r for r in waiting if r["priority"] == "urgent"), key=lambda r: r["opened"])
    listed = list(dict.fromkeys(re.findall(r"\b41[0-2]\d\b", text)))
    if listed != (wanted := [row["number"][2:] for row in urgent]):
        sys.exit(f"it lists {listed}, not {wanted}")
    if missing := [r["subject"] for r in urgent if r["subject"].lower() not in text.lower()]:
        sys.exit(f"it lacks the subjects {missing}")
    if not re.search(rf"(?<![\d-]){len(waiting)}(?![\d-])", text):
        sys.exit(f"it does not say that {len(waiting)} tickets are not closed")


globals()[sys.argv[1]]()
