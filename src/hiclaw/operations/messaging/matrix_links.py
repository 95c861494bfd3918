"""Which Matrix user is which account. On another's homeserver, only the admin's word says so."""

import re

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Invalid, NotFound
from hiclaw.domain.records import PERSON_ROLES, Account, Json, Room
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.messaging import rooms

MAX_LINKS = 10
_USER_ID = re.compile(r"@[!-9;-~]{1,200}:([!-~]{1,200})")


def account_of(tx: Tx, user_id: str) -> Account | None:
    localpart, _, domain = user_id.removeprefix("@").partition(":")
    if domain != directory.matrix_domain(tx):
        return None
    prefix = tx.settings.matrix_prefix
    if not localpart.startswith(prefix):
        return next((person for person in _people(tx) if user_id in person.matrix_ids), None)
    found = tx.first(Account, handle=localpart.removeprefix(prefix))
    return None if found and found.is_person and prefix else found


def listing(tx: Tx, actor: Actor) -> list[Json]:
    access.require_admin(actor, "see whose Matrix accounts are linked")
    return [_view(person, user_id) for person in _people(tx) for user_id in person.matrix_ids]


def link(tx: Tx, actor: Actor, name: str, user_id: str) -> Json:
    """Whoever holds that Matrix account then speaks, reads and approves as the person."""
    access.require_admin(actor, "link a Matrix account")
    if not tx.settings.matrix_prefix:
        raise Conflict("On this homeserver people log in with their console name and password.")
    person, domain = directory.lookup(tx, name), directory.matrix_domain(tx)
    if not (person and person.is_person):
        raise NotFound(f"There is no person named {name!r}.")
    if not (parts := _USER_ID.fullmatch(user_id)) or parts[1] != domain:
        raise Invalid(f"The rooms do not federate, so give a user of the form @name:{domain}.")
    if user_id.startswith(f"@{tx.settings.matrix_prefix}"):
        raise Invalid(f"{user_id} is one of HiClaw's own users.")
    if (holder := account_of(tx, user_id)) and holder.name != person.name:
        raise Conflict(f"{user_id} is linked to {holder.name}. Unlink it first.")
    if not holder:
        if len(person.matrix_ids) >= MAX_LINKS:
            raise Conflict(f"A person has at most {MAX_LINKS} Matrix accounts.")
        _set(tx, person, [*person.matrix_ids, user_id])
        tx.log(actor, "matrix.linked", person.name, user_id=user_id)
    return _view(person, user_id)


def unlink(tx: Tx, actor: Actor, user_id: str) -> None:
    access.require_admin(actor, "unlink a Matrix account")
    person = account_of(tx, user_id)
    if not (person and user_id in person.matrix_ids):
        raise NotFound(f"{user_id} is not linked to anyone.")
    _set(tx, person, [other for other in person.matrix_ids if other != user_id])
    tx.log(actor, "matrix.unlinked", person.name, user_id=user_id)


def _set(tx: Tx, person: Account, user_ids: list[str]) -> None:
    tx.change(person, matrix_ids=user_ids)
    for room in tx.find(Room):
        if person.name in room.members:
            rooms.refresh(tx, room)


def _people(tx: Tx) -> list[Account]:
    return tx.find(Account, role=PERSON_ROLES, order="name")


def _view(person: Account, user_id: str) -> Json:
    return {"name": person.name, "matrixUserID": user_id}
