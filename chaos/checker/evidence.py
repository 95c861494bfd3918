"""Reading what a run left behind: the ledger, the homeserver's database, bodies and logs."""

import hashlib
import json
import sqlite3
import subprocess
import tempfile
from collections import defaultdict
from contextlib import closing
from functools import cache, cached_property
from pathlib import Path
from types import SimpleNamespace

_JSON_COLUMNS = {"ancestors", "checks", "deliverables", "files", "data", "members", "content"}
_HOMESERVER_MESSAGES = """
    SELECT event_id, json FROM events JOIN event_json USING (event_id)
    WHERE type = 'm.room.message' ORDER BY stream_ordering
"""


def grouped(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


class Evidence:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.run = SimpleNamespace(**json.loads((self.folder / "run.json").read_text()))
        self.client, self.model, self.faults = map(self._log, ("client", "model", "faults"))
        self.calls = sorted(self.model["call"], key=lambda call: call["began"])
        self.tasks = {task.id: task for task in self.sql("SELECT * FROM tasks")}
        self.rooms = {room.id: room for room in self.sql("SELECT * FROM rooms")}
        self.messages = self.sql("SELECT * FROM messages ORDER BY seq")
        self.said_about = grouped(self.messages, lambda message: message.task)
        events = self.sql("SELECT * FROM events WHERE task IS NOT NULL ORDER BY seq")
        self.history = grouped(events, lambda event: event.task)
        self.read_by_models = [text for call in self.calls for text in call["read"]]

    def _log(self, name):
        lines = (self.folder / f"{name}.jsonl").read_text().splitlines()
        return grouped(map(json.loads, lines), lambda entry: entry["what"])

    def sql(self, statement, database="ledger.db"):
        with closing(sqlite3.connect(self.folder / database)) as connection:
            cursor = connection.execute(statement)
            names = [column[0] for column in cursor.description]
            rows = [dict(zip(names, row, strict=True)) for row in cursor]
        return [
            SimpleNamespace(**row | {n: json.loads(row[n]) for n in row.keys() & _JSON_COLUMNS})
            for row in rows
        ]

    def events(self, task_id, *types):
        return [event for event in self.history[task_id] if event.type in types]

    @cached_property
    def matrix(self):
        """Every message event by its id, oldest first."""
        rows = self.sql(_HOMESERVER_MESSAGES, "homeserver.db")
        return {row.event_id: json.loads(row.json) for row in rows}

    @cached_property
    def bodies(self):
        """By hash, those that match their name."""
        found = {path.name: path.read_bytes() for path in (self.folder / "bodies").iterdir()}
        return {name: b for name, b in found.items() if hashlib.sha256(b).hexdigest() == name}

    @cached_property
    def requests(self):
        """By title, each task as it was asked for: by the person, or in a model's reply."""
        delegated = [
            arguments
            for call in self.calls
            for tool, arguments in call.get("calls", ())
            if tool == "delegate" and isinstance(arguments, dict) and "checks" in arguments
        ]
        asked = [entry["request"] for entry in self.client["task"]]
        return {request["title"]: request for request in (*delegated, *asked)}

    def passes(self, task, files):
        """Run the checks as they were asked for. None if the request or a body is missing."""
        request = self.requests.get(task.title)
        if not request or any(file["hash"] not in self.bodies for file in files):
            return None
        # The checks read no file in a folder.
        contents = [(f["path"], self.bodies[f["hash"]]) for f in files if "/" not in f["path"]]
        return _passes("\n".join(request["checks"]), *contents)


@cache
def _passes(checks, *files):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files:
            Path(folder, name).write_bytes(content)
        return not subprocess.run(
            ["bash", "-ec", checks], cwd=folder, capture_output=True
        ).returncode
