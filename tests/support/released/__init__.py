"""Data folders as released versions left them, which `record.py` wrote down."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).parent
FORMATS = sorted(path.name for path in HERE.glob("[0-9]*"))


def unpack(version, folder, model_url="http://model.invalid/v1"):
    """Returns its people's passwords."""
    recorded = json.loads((HERE / version / "folder.json").read_bytes())
    for name, text in recorded["files"].items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    with closing(sqlite3.connect(folder / "ledger.db")) as ledger:
        ledger.execute("PRAGMA journal_mode=WAL")
        script = (HERE / version / "ledger.sql").read_text(encoding="utf-8")
        ledger.executescript(script.replace("MODEL_URL", model_url))
        # Each insert started a counter of its own, beside the recorded one.
        last = "SELECT max(rowid) FROM sqlite_sequence GROUP BY name"
        ledger.executescript(f"DELETE FROM sqlite_sequence WHERE rowid NOT IN ({last})")
    return recorded["passwords"]
