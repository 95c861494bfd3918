"""Keeping a run: what was said, what each model saw and did, and what was delivered."""

import json
import shutil
import zipfile
from collections import defaultdict
from pathlib import Path

from hiclaw.cli.evaluation.outcome import Outcome
from hiclaw.cli.evaluation.stage import LOG, Stage
from hiclaw.cli.output import Json, safe
from hiclaw.domain import transcript
from hiclaw.domain.transcript import Reply, Result


async def keep_talk(stage: Stage, target: Path) -> None:
    shutil.copyfile(stage.folder / LOG, target / LOG)
    _write(target / "conversations.txt", _conversations(stage))
    rooms = {}
    for room in await stage.every("rooms"):
        said = await stage.messages(room["id"])
        rooms[room["id"]] = [f"--- {m['sender']} at {m['at']}\n{m['body']}" for m in said]
    _write(target / "rooms.txt", rooms)


def keep_outcome(outcome: Outcome, target: Path) -> None:
    """Delivered files go in an archive, so that nothing a model wrote lies about as a program."""
    keep_json(outcome.facts, target / "outcome.json")
    with zipfile.ZipFile(target / "delivered.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in outcome.files.items():
            archive.writestr(path, content)
    if outcome.bundle:
        (target / "repo.bundle").write_bytes(outcome.bundle)


def keep_json(document: Json, path: Path) -> None:
    path.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n", "utf-8", "replace")


def _write(path: Path, sections: dict[str, list[str]]) -> None:
    parts = [f"===== {name}\n\n" + "\n\n".join(lines) for name, lines in sections.items() if lines]
    path.write_text(safe("\n\n".join(parts)) + "\n", "utf-8", "replace")


def _conversations(stage: Stage) -> dict[str, list[str]]:
    """From the ledger, as the API shows the steps of tasks but not those of chats."""
    from hiclaw.domain.records import Entry
    from hiclaw.ledger.schema import TABLES

    steps = defaultdict(list)
    query = f"SELECT conversation, content FROM {TABLES[Entry].name} ORDER BY seq"
    for conversation, content in stage.rows(query):
        item = transcript.loaded(json.loads(content))
        lines = [f"--- {item.role}{', failed' * (isinstance(item, Result) and item.failed)}"]
        lines += [item.text] * bool(item.text)
        if isinstance(item, Reply):
            lines += [f"{call.name}({call.arguments})" for call in item.calls]
        steps[conversation].append("\n".join(lines))
    return steps
