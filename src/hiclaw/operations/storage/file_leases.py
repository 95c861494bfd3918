"""Leases on files and folders: while one lasts, only its holder writes there."""

from typing import Annotated

from pydantic import Field

from hiclaw.domain import access, keys, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Forbidden, Invalid, NotFound
from hiclaw.domain.fields import Body, Line, Text
from hiclaw.domain.library_records import FileLease
from hiclaw.domain.records import Json
from hiclaw.ledger.transaction import Tx, above, below
from hiclaw.operations import directory
from hiclaw.operations.storage import file_rights

DEFAULT_SECONDS = 15 * 60
MOST_SECONDS = 4 * 3600
MOST_HELD = 50


class LeaseRequest(Body):
    prefix: Text
    seconds: Annotated[float, Field(ge=1, le=MOST_SECONDS)] = DEFAULT_SECONDS
    reason: Line = ""


def take(tx: Tx, actor: Actor, request: LeaseRequest) -> Json:
    """Taking one's own lease again renews it."""
    path = keys.checked(request.prefix.removesuffix("/"))
    if f"{path}/" in ("shared/", keys.PRIVATE, "agents/", "teams/", keys.TASKS, keys.PROJECTS):
        raise Invalid(f"A lease lies within one folder, such as a task's; {path}/ spans many.")
    if file_rights.right_to(tx, actor, f"{path}/") != "write":
        raise Forbidden(f"{actor.name} cannot write to {path}, and so cannot lease it.")
    tx.remove(FileLease, expires_at=below(tx.now))
    for other in _in_force(tx):
        if other.holder != actor.name and (
            keys.is_within(path, other.prefix) or keys.is_within(other.prefix, path)
        ):
            raise Conflict(_held(other))
    before = tx.first(FileLease, prefix=path, holder=actor.name)
    tx.remove(FileLease, prefix=path)
    if tx.count(FileLease, holder=actor.name) >= MOST_HELD:
        raise Conflict(f"{actor.name} holds {MOST_HELD} leases, which is the most. Release one.")
    config = before.config if before and not request.reason else {"reason": request.reason}
    lease = tx.add(FileLease(path, actor.name, tx.now + request.seconds, config))
    tx.log(actor, "file.leased", path, seconds=request.seconds)
    return _view(lease)


def release(tx: Tx, actor: Actor, prefix: str) -> None:
    """Besides its holder, the admin can end any lease, and a person who writes there an agent's."""
    path = keys.checked(prefix.removesuffix("/"))
    lease = tx.first(FileLease, prefix=path, expires_at=above(tx.now))
    if lease is None or not _sees(tx, actor, lease):
        raise NotFound(f"There is no lease on {path}.")
    overrules = access.is_admin(actor) or (
        actor.account.is_person
        and not directory.account(tx, lease.holder).is_person
        and file_rights.right_to(tx, actor, f"{path}/") == "write"
    )
    if lease.holder != actor.name and not overrules:
        raise Forbidden(f"{_held(lease)} Only they or the admin can release it.")
    tx.remove(FileLease, prefix=path)
    tx.log(actor, "file.released", path, holder=lease.holder)
    tx.signal("files", path)


def listing(tx: Tx, actor: Actor) -> list[Json]:
    return [_view(lease) for lease in _in_force(tx) if _sees(tx, actor, lease)]


def of_others(tx: Tx, writer: str) -> list[FileLease]:
    return [lease for lease in _in_force(tx) if lease.holder != writer]


def obstacle(leases: list[FileLease], key: str) -> str | None:
    """Whose lease keeps a writer from the key, and until when."""
    for lease in leases:
        if keys.is_within(key, lease.prefix):
            return _held(lease)
    return None


def require_free(tx: Tx, writer: str, key: str) -> None:
    if held := obstacle(of_others(tx, writer), key):
        raise Conflict(held)


def _in_force(tx: Tx) -> list[FileLease]:
    return tx.find(FileLease, expires_at=above(tx.now), order="prefix")


def _sees(tx: Tx, actor: Actor, lease: FileLease) -> bool:
    return file_rights.right_to(tx, actor, f"{lease.prefix}/") != "none"


def _held(lease: FileLease) -> str:
    why = f" ({reason})" if (reason := lease.config["reason"]) else ""
    until = text.timestamp(lease.expires_at)
    return f"{lease.holder} holds a lease on {lease.prefix} until {until}{why}."


def _view(lease: FileLease) -> Json:
    return {
        "prefix": lease.prefix,
        "holder": lease.holder,
        "expiresAt": text.timestamp(lease.expires_at),
        "reason": lease.config["reason"],
    }
