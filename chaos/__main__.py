"""Run tasks under seeded faults, then check the promises against what was left behind."""

import argparse
import sys
import tempfile
from pathlib import Path

from chaos import disk, sabotage

parser = argparse.ArgumentParser("scripts/chaos", description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--tasks", type=int, help="asked for by the person (1000)")
parser.add_argument("--kills", type=int, help="of the server, at work (100)")
parser.add_argument(
    "--setup",
    choices=["postgres", "sqlite"],
    help="PostgreSQL and MinIO (the default, except with --break), or SQLite and a folder",
)
parser.add_argument(
    "--break",
    dest="broken",
    choices=sabotage.BREAKS,
    metavar="PROMISE",
    help=f"run a few tasks on a server that breaks it on purpose: {', '.join(sabotage.BREAKS)}",
)
parser.add_argument("--out", type=Path, help="a new folder for the evidence")
if broken := parser.parse_args().broken:
    fixed = {"tasks": 3, "kills": int(broken in sabotage.WITH_A_KILL)}
    parser.set_defaults(setup="sqlite")
    options = parser.parse_args()
    if any(getattr(options, name) is not None for name in fixed):
        parser.error("--break has a workload of its own, so leave out --tasks and --kills")
    vars(options).update(fixed)
else:
    parser.set_defaults(setup="postgres", tasks=1000, kills=100)
    options = parser.parse_args()
    if not (20 <= options.tasks <= 5000 and 1 <= options.kills <= options.tasks // 4):
        parser.error("a run has 20 to 5,000 tasks, and from one kill to one for every four tasks")

options.out = (options.out or Path(tempfile.mkdtemp(prefix="hiclaw-chaos-"))).resolve()
small_disk = options.out / "disk"
if not small_disk.is_mount():
    if options.out.exists() and not (options.out.is_dir() and not any(options.out.iterdir())):
        parser.error(f"{options.out} is not an empty folder")
    small_disk.mkdir(parents=True)
    arguments = [*sys.argv[1:], "--out", options.out]
    disk.run_again_with(small_disk, 96 + options.tasks // 4, arguments)

from chaos.checker.report import report  # noqa: E402
from chaos.run import Run  # noqa: E402

print(f"The evidence goes to {options.out}", file=sys.stderr)
Run(options).carry_out()
sys.exit(report(options.out))
