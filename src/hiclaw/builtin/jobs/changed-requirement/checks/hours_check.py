"""Runs the delivered script on a timesheet that its author has not seen."""

import json
import subprocess
import sys
from pathlib import Path

WANTED = {"Lantern Books": 1.5, "Salt, Smoke and Rye": 9.25, "Meadow Vets": 0.5}

script = min(Path().rglob("hours.py"), key=lambda path: len(path.parts), default=None)
if not script:
    sys.exit("no hours.py was delivered")
command = [sys.executable, "-S", script, Path(__file__).with_name("unseen.csv")]
ran = subprocess.run(command, capture_output=True, text=True)
try:
    got = json.loads(ran.stdout)
except ValueError:
    sys.exit(f"it printed no JSON: {(ran.stdout + ran.stderr)[-300:]}")
if got != WANTED:
    sys.exit(f"it printed {got}, not {WANTED}")
