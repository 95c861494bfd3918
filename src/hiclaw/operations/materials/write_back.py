"""Writing a task's changes to a host folder. The admin approves the exact content first."""

from collections.abc import Iterator

import orjson

from hiclaw.domain import access, differences, keys, text
from hiclaw.domain import shares as rules
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Forbidden, Invalid, NeedsApproval, NotFound, TooLarge
from hiclaw.domain.material_records import Share, ShareCopy
from hiclaw.domain.records import Approval, Json, Task
from hiclaw.domain.shares import FileChange, WriteBack
from hiclaw.domain.words import counted, phrase
from hiclaw.files.host_folder import HostFolder
from hiclaw.files.store import digest
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.materials import share_copies, shares
from hiclaw.operations.storage import files

# Of a diff or a list of files in an approval. Hidden characters are spelled out, and so grow.
MAX_SHOWN_BYTES = 8_000


def preview(tx: Tx, actor: Actor, name: str, request: WriteBack) -> Json:
    return _view(tx, _proposal(tx, actor, name, request))


def preview_approval(tx: Tx, actor: Actor, approval_id: str) -> Json:
    access.require_admin(actor, "see what waits to be written back")
    approval = tx.first(Approval, id=approval_id, action=rules.ACTION)
    if approval is None:
        raise NotFound(f"There is no approval {approval_id!r} to write back.")
    return _view(tx, approval.arguments)


def write(tx: Tx, actor: Actor, name: str, request: WriteBack) -> Json:
    """The admin names the digest of the diff that they saw. An agent gets an approval."""
    if actor.account.is_person:
        access.require_admin(actor, "write to a folder of this machine")
    proposal = _proposal(tx, actor, name, request)
    if not proposal["changes"]:
        raise Invalid(f"Nothing differs. Changed and new files belong in {name}/ of the task.")
    if not access.is_admin(actor):
        raise NeedsApproval(rules.ACTION, proposal, _summary(tx, proposal))
    if request.digest != _digest(proposal):
        raise Conflict("`digest` is not that of the present diff. Look at the diff again.")
    return carry_out(tx, actor, proposal)


def carry_out(tx: Tx, actor: Actor, proposal: Json) -> Json:
    share, changes = tx.first(Share, name=proposal["share"]), proposal["changes"]
    if share is None or _place(share) != proposal["place"]:
        raise NotFound(f"{proposal['share']} is no longer shared.")
    task = tx.one(Task, id=proposal["task"])
    copy = _copies(tx, actor, share, task)[-1]
    folder = HostFolder(share)
    _require_open(folder, changes)
    folder.apply(changes, tx.bodies.open)
    # The next diff starts from what the host has now. An empty hash says that it has nothing.
    tx.change(copy, hashes=copy.hashes | {c["path"]: c["new"] or "" for c in changes})
    tx.log(actor, "share.written", share.name, task=task.id, changes=changes)
    return {"share": share.name, "task": task.id, "changes": changes}


def _copies(tx: Tx, actor: Actor, share: Share, task: Task) -> list[ShareCopy]:
    if actor.account.is_agent and actor.task != task.id and not access.steers_task(actor, task):
        raise Forbidden(f"{task.id} is not {actor.name}'s task.")
    if found := [copy for copy in share_copies.copies_for(tx, task) if copy.share == share.name]:
        return found
    raise NotFound(f"{task.id} has no copy of {share.name}.")


def _proposal(tx: Tx, actor: Actor, name: str, request: WriteBack) -> Json:
    """A file that is merely missing from the task's folder is not deleted."""
    task = directory.task(tx, actor, request.task)
    # A Worker may have been handed a copy by an agent that the share names.
    share = tx.first(Share, name=name) if actor.task == task.id else None
    share = share or shares.named(tx, actor, name)
    known = {p: h for copy in _copies(tx, actor, share, task) for p, h in copy.hashes.items()}
    outputs = task.files if task.state == "done" else files.freeze(tx, task)
    made = {f["path"][len(name) + 1 :]: f for f in outputs if f["path"].startswith(f"{name}/")}
    made = {p: f for p, f in made.items() if f["hash"] != known.get(p) and p not in request.delete}
    if unknown := [path for path in request.delete if not known.get(path)]:
        raise Invalid(f"{unknown[0]} is not a file of the copy, so it cannot be deleted.")
    changes = [FileChange(path=p, old=known[p], new=None, executable=False) for p in request.delete]
    changes += [
        FileChange(path=p, old=known.get(p) or None, new=f["hash"], executable=f["executable"])
        for p, f in made.items()
    ]
    size = sum(file["size"] for file in made.values())
    if len(changes) > rules.MAX_CHANGES or size > rules.MAX_CHANGED_BYTES:
        most = f"{rules.MAX_CHANGES} files and {rules.MAX_CHANGED_BYTES >> 20} MiB"
        raise TooLarge(f"At most {most} are written back at a time.")
    folder = HostFolder(share)
    _require_open(folder, changes)
    changes = folder.outstanding(sorted({c["path"]: c for c in changes}.values(), key=_path))
    return {"share": name, "place": _place(share), "task": task.id, "changes": changes}


def _path(change: FileChange) -> str:
    return change["path"]


def _place(share: Share) -> str:
    """Binds an approval to the folder, without telling an agent where that is."""
    return digest(share.path.encode())[:16]


def _require_open(folder: HostFolder, changes: list[FileChange]) -> None:
    for path in map(_path, changes):
        if folder.withholds(path) or path.lower() == keys.IGNORE_FILE:
            raise Forbidden(f"{path} is secret or excluded, and is never written. Leave it out.")


def _digest(proposal: Json) -> str:
    return digest(orjson.dumps(proposal, option=orjson.OPT_SORT_KEYS))


def _view(tx: Tx, proposal: Json) -> Json:
    shown = {name: proposal[name] for name in ("share", "task", "changes")}
    return shown | {"diff": "".join(_diffs(tx, proposal)), "digest": _digest(proposal)}


def _diffs(tx: Tx, proposal: Json) -> Iterator[str]:
    def body(body_hash: str | None) -> bytes:
        return tx.bodies.read(body_hash, differences.MAX_BYTES + 1) if body_hash else b""

    return (rules.diff(c, body(c["old"]), body(c["new"])) for c in proposal["changes"])


def _summary(tx: Tx, proposal: Json) -> str:
    changes, diff = proposal["changes"], ""
    for piece in _diffs(tx, proposal):
        if len(diff := diff + piece) > MAX_SHOWN_BYTES:
            break
    what = phrase(
        "change {count} in the host folder {share}",
        count=counted(len(changes), "file"),
        share=proposal["share"],
    )
    if len(diff.encode()) <= MAX_SHOWN_BYTES:
        return phrase("{what}:\n\n{diff}", what=what, diff=text.block(diff))
    verbs = (("delete" if not c["new"] else "change" if c["old"] else "add", c) for c in changes)
    listed = "\n".join(f"{verb} {change['path']}" for verb, change in verbs)
    return phrase(
        "{what}. The diff is too long for a message: read it first, with `hiclaw "
        "share diff` and this approval's id.\n\n{listed}",
        what=what,
        listed=text.block(text.clipped(listed, MAX_SHOWN_BYTES // 3)),
    )
