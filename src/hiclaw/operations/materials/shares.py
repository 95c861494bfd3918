"""Which folders of this machine are shared, and who may take copies of them."""

import re
from pathlib import Path

from hiclaw.domain import access, keys, shares, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Forbidden, Invalid, NotFound, choices
from hiclaw.domain.material_records import Share, ShareCopy
from hiclaw.domain.records import Account, Json, Task
from hiclaw.domain.shares import ShareRequest
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.materials import audiences


def add(tx: Tx, actor: Actor, request: ShareRequest) -> Json:
    """Adding a folder again under its name replaces whom it is for."""
    access.require_admin(actor, "share a folder of this machine")
    path = _checked_folder(tx, request.path)
    name = request.name or re.sub(r"[^a-z0-9]+", "-", path.name.lower()).strip("-")[:63]
    if not name or not keys.is_task_output(name):
        raise Invalid(f"{name or path.name!r} cannot be a share's name. Give it another.")
    agents, teams, people = audiences.checked(tx, request)
    if not agents and not teams:
        raise Invalid("Name the agents or Teams that may take copies.")
    shares.excluder(request.exclude)
    if (earlier := tx.first(Share, name=name)) and earlier.path != str(path):
        raise Conflict(f"{name} is {earlier.path} already. Give this one another name.")
    tx.remove(Share, name=name)
    share = tx.add(Share(name, str(path), agents, teams, people, request.exclude, tx.now))
    tx.log(actor, "share.added", name, path=share.path, agents=agents, teams=teams, people=people)
    return _view(actor, share)


def _checked_folder(tx: Tx, written: str) -> Path:
    try:
        path = Path(written).resolve(strict=True)
    except (OSError, RuntimeError):
        path = None
    if not written.startswith("/") or not path or not path.is_dir():
        raise Invalid(f"{written} is not the full path of a folder on the server's machine.")
    data = tx.settings.data_dir
    if data.is_relative_to(path) or path.is_relative_to(data):
        raise Invalid(f"{path} overlaps HiClaw's data folder, {data}. Share a narrower folder.")
    if path.parts[1] in ("proc", "sys", "dev") or shares.is_secret(str(path)[1:]):
        raise Invalid(f"{path} is a place for secrets or devices, and cannot be shared.")
    return path


def remove(tx: Tx, actor: Actor, name: str) -> None:
    """Copies stay in their tasks, and can no longer be written back."""
    access.require_admin(actor, "stop sharing a folder")
    named(tx, actor, name)
    tx.remove(Share, name=name)
    tx.remove(ShareCopy, share=name, taken=True)
    tx.log(actor, "share.removed", name)


def listing(tx: Tx, actor: Actor) -> list[Json]:
    return [_view(actor, share) for share in visible(tx, actor)]


def _view(actor: Actor, share: Share) -> Json:
    view: Json = {"name": share.name, "agents": share.agents, "teams": share.teams}
    if access.is_admin(actor):
        view |= {"path": share.path, "people": share.people, "exclude": share.exclude}
    return view | {"at": text.timestamp(share.at)}


def visible(tx: Tx, actor: Actor) -> list[Share]:
    def sees(viewer: Account, share: Share) -> bool:
        if viewer.is_person:
            return viewer.role == "admin" or viewer.name in share.people
        if viewer.role == "manager" or audiences.names(share, viewer):
            return True
        members = tx.find(Account, team=viewer.team) if viewer.role == "leader" else []
        return any(audiences.names(share, member) for member in members)

    found = tx.find(Share, order="name")
    return [share for share in found if all(sees(viewer, share) for viewer in actor.both)]


def named(tx: Tx, actor: Actor, name: str) -> Share:
    found = {share.name: share for share in visible(tx, actor)}
    if name not in found:
        raise NotFound(f"There is no share {name!r} for you. Valid names: {choices(name, found)}.")
    return found[name]


def want(tx: Tx, actor: Actor, task: Task, references: list[str]) -> None:
    """Each is `name` or `name/part`. Reading a folder takes long, so that is done outside."""
    if not references:
        return
    assignee = tx.one(Account, name=task.assignee)
    for reference in dict.fromkeys(references):
        name, _, part = reference.partition("/")
        share = named(tx, actor, name)
        if not (audiences.names(share, assignee) or audiences.names(share, actor.account)):
            whom = ", ".join([*share.agents, *share.teams]) or "nobody"
            raise Forbidden(f"{name} is shared with {whom}, and not with {assignee.name}.")
        tx.add(ShareCopy(task.id, name, part, False, {}))
        tx.signal("shares")


def is_awaited(tx: Tx, task: Task) -> bool:
    """Also asks for the copies again, since a task that is resumed may have failed to get one."""
    awaited = tx.has(ShareCopy, task=task.id, taken=False)
    if awaited:
        tx.signal("shares")
    return awaited
