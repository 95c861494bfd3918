"""Putting the files of a task's subtasks together, as its own hand-in."""

from pathlib import PurePosixPath

from hiclaw.domain import keys, text
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import SYSTEM, File, HandedIn, Task
from hiclaw.domain.repos import DIFF_FILE
from hiclaw.ledger.transaction import IS_SET, Tx
from hiclaw.operations import directory
from hiclaw.operations.storage import files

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
    for stale in files.live(tx, folder):
        if stale.author == GATHERED and stale.key not in wanted:
            files.write(tx, GATHERED, Change(stale.key, 0))
    for key, (subtask, file) in wanted.items():
        in_the_way = _in_the_way(tx, key)
        if any(
            directory.account(tx, other.author).is_person and other.author != SYSTEM
            for other in in_the_way
        ):
            notes.append(f"{text.code(file['path'])} of {subtask.id} gave way to a person's file.")
            continue
        for ousted in (file.key for file in in_the_way if file.key != key):
            files.write(tx, GATHERED, Change(ousted, 0))
            source_id = wanted[ousted][0].id if ousted in wanted else "its history"
            notes.append(_superseded(ousted.removeprefix(folder), subtask, source_id))
        files.write(tx, GATHERED, Change(key, 0, file["hash"], file["size"], file["executable"]))
    return notes[:MAX_NOTES] + [f"There are {len(notes)} such cases."] * (len(notes) > MAX_NOTES)


def _in_the_way(tx: Tx, key: str) -> list[File]:
    """The file at this key, one where it needs a folder, or those in a folder of its name."""
    above = (key, *map(str, PurePosixPath(key).parents))
    return tx.find(File, current=True, key=above, hash=IS_SET) + files.live(tx, f"{key}/")


def _superseded(path: str, winner: Task, loser: str) -> str:
    return f"{winner.id} replaced {text.code(path)}; the other version is in {loser}."
