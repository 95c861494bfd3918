"""Judge a finished run again: `python -m chaos.checker FOLDER`."""

import sys
from pathlib import Path

from chaos.checker.report import report

if len(sys.argv) != 2 or not Path(sys.argv[1], "run.json").is_file():
    sys.exit("Name the folder that holds a finished run's evidence.")
sys.exit(report(sys.argv[1]))
