"""Putting a copy of a host folder among a task's inputs."""

from dataclasses import dataclass, field

from hiclaw.domain import keys, text
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import Forbidden, NotFound
from hiclaw.domain.material_records import Share, ShareCopy
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import HandedIn, Lease, Task
from hiclaw.domain.words import counted, phrase
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.materials import audiences, shares
from hiclaw.operations.messaging import messages
from hiclaw.operations.storage import files
from hiclaw.operations.transcripts import holders
from hiclaw.operations.work import transitions

MOST_NAMED = 20


@dataclass(slots=True)
class Copied:
    files: list[HandedIn] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def wanted(tx: Tx) -> list[ShareCopy]:
    found = tx.find(ShareCopy, taken=False)
    return [copy for copy in found if tx.one(Task, id=copy.task).state == "waiting"]


def source(tx: Tx, copy: ShareCopy) -> Share:
    if share := tx.first(Share, name=copy.share):
        return share
    raise NotFound(f"{copy.share} is no longer shared.")


def deliver(tx: Tx, copy: ShareCopy, copied: Copied) -> None:
    if not tx.first(ShareCopy, task=copy.task, share=copy.share, part=copy.part, taken=False):
        return
    source(tx, copy)
    task = tx.one(Task, id=copy.task)
    _store(tx, task, copy.share, copy.part, copied)
    if task.state == "waiting":
        transitions.release(tx, SERVER, task)


def give_up(tx: Tx, copy: ShareCopy, why: str) -> None:
    if task := tx.first(Task, id=copy.task, state="waiting"):
        transitions.block(
            tx, SERVER, task, "stuck", phrase("Its copy could not be taken. {why}", why=why)
        )


def open_to(tx: Tx, actor: Actor, name: str) -> Share:
    """A share that the agent may take a copy of by itself."""
    share = shares.named(tx, actor, name)
    if not actor.task or not audiences.names(share, actor.account):
        raise Forbidden(f"Only an agent that {name} names can take a copy, and only in a task.")
    return share


def deliver_in_turn(tx: Tx, lease: Lease, name: str, part: str, copied: Copied) -> str:
    actor, _ = holders.held(tx, lease)
    open_to(tx, actor, name)
    return _store(tx, tx.one(Task, id=actor.task), name, part, copied)


def _store(tx: Tx, task: Task, name: str, part: str, copied: Copied) -> str:
    """A new copy replaces what an earlier one held of the same part."""
    place = f"{keys.INPUTS}{name}/"
    folder = keys.task_folder(task.id) + place
    hashes = {file["path"]: file["hash"] for file in copied.files}
    gone = []
    for earlier in tx.find(ShareCopy, task=task.id, share=name):
        covered = {path for path in earlier.hashes if keys.is_within(path, part)}
        gone += [Change(folder + path, 0) for path in covered - hashes.keys()]
        tx.ensure(earlier, hashes={p: h for p, h in earlier.hashes.items() if p not in covered})
    files.write_all(tx, SERVER.name, gone + files.copies(folder, copied.files), quota=True)
    tx.remove(ShareCopy, task=task.id, share=name, part=part)
    tx.add(ShareCopy(task.id, name, part, True, hashes))
    tx.log(SERVER, "share.copied", name, task=task.id, part=part, files=len(hashes))
    said = phrase(
        "Copied {count} of {name} to {place} in {task}.",
        count=counted(len(hashes), "file"),
        name=name,
        place=place,
        task=task.id,
    )
    if copied.left_out:
        more = len(copied.left_out) - MOST_NAMED
        said += phrase(
            " Left out: {left_out}",
            left_out=", ".join(map(text.code, copied.left_out[:MOST_NAMED])),
        )
        said += phrase(" and {more} more.", more=more) if more > 0 else phrase(".")
    messages.notice(tx, task.report_room, said, task=task.id)
    return said


def copies_for(tx: Tx, task: Task) -> list[ShareCopy]:
    """Its own, and those of the tasks that it is part of or follows up on. The nearest is last."""
    sources = [task.id]
    earlier = task
    while earlier.revises:
        earlier = tx.one(Task, id=earlier.revises)
        sources.insert(0, earlier.id)
    sources = [*task.ancestors, *sources]
    found = tx.find(ShareCopy, task=tuple(sources), taken=True)
    return sorted(found, key=lambda copy: sources.index(copy.task))
