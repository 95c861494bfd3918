"""Putting the files of a task's subtasks together, as its own hand-in."""

from hiclaw.domain import keys, text
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import SYSTEM, File, HandedIn, Task
from hiclaw.domain.repos import DIFF_FILE
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.storage import files, versions

# The author of gathered files, which tells them from those that were in the folder already.
GATHERED = f"{SYSTEM}/subtasks"
MAX_NOTES = 10


def gather(tx: Tx, task: Task) -> list[str]:
    """The later subtask wins a path, and a person's own file wins over both. Returns notes."""
    done = tx.find(Task, parent=task.id, state="done", order="finished_at seq")
    if not done:
        return []
    revised, folder = {subtask.revises for subtask in done}, keys.task_folder(task.id)
    wanted: dict[str, tuple[Task, HandedIn]] = {}
    notes = []
    for subtask in (subtask for subtask in done if subtask.id not in revised):
        for file in keys.presentable(subtask.files):
            if task.repo and subtask.repo == task.repo and file["path"] == DIFF_FILE:
                continue  # it is merged into this task's branch
            source, other = wanted.pop(folder + file["path"], (subtask, file))
            wanted[folder + file["path"]] = (subtask, file)
            if other["hash"] != file["hash"]:
                notes.append(_superseded(file["path"], subtask, source.id))
    stale = [f.key for f in files.live(tx, folder) if f.author == GATHERED and f.key not in wanted]
    with versions.adding(tx, GATHERED, [*stale, *wanted]) as stored:
        for key in stale:
            stored.add(Change(key, 0), quota=False)
        for key, (subtask, file) in wanted.items():
            in_the_way = _in_the_way(stored, key)
            if any(_is_a_persons(tx, other) for other in in_the_way):
                path = text.code(file["path"])
                notes.append(f"{path} of {subtask.id} gave way to a person's file.")
                continue
            for ousted in (file.key for file in in_the_way if file.key != key):
                stored.add(Change(ousted, 0), quota=False)
                source_id = wanted[ousted][0].id if ousted in wanted else "its history"
                notes.append(_superseded(ousted.removeprefix(folder), subtask, source_id))
            stored.add(Change(key, 0, file["hash"], file["size"], file["executable"]), quota=False)
    return notes[:MAX_NOTES] + [f"There are {len(notes)} such cases."] * (len(notes) > MAX_NOTES)


def _in_the_way(stored: versions.Versions, key: str) -> list[File]:
    """The file at this key, one where it needs a folder, or those in a folder of its name."""
    found = (stored.latest(key), stored.above(key), *stored.below(key))
    return [file for file in found if file and file.hash]


def _is_a_persons(tx: Tx, file: File) -> bool:
    return file.author not in (SYSTEM, GATHERED) and directory.account(tx, file.author).is_person


def _superseded(path: str, winner: Task, loser: str) -> str:
    return f"{winner.id} replaced {text.code(path)}; the other version is in {loser}."
