"""Forgotten passwords. Anyone can ask, so asking changes nothing and reveals nothing."""

from dataclasses import dataclass

from hiclaw.domain.access import SERVER
from hiclaw.domain.records import Account, Resource, Setting
from hiclaw.domain.words import phrase
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.authority import credentials
from hiclaw.operations.messaging import messages
from hiclaw.operations.upkeep import switches

LINK_SECONDS = 3600
PAUSE_SECONDS = 600  # between two requests for one person


@dataclass(frozen=True, slots=True)
class Reset:
    person: Account
    address: str
    link: str


def ask(tx: Tx, name: str) -> Reset | None:
    """The link to mail. Where no mail can be sent, the admin is asked instead."""
    person = directory.lookup(tx, name)
    if person is None or person.role != "person":
        return None
    last = tx.first(Setting, name=f"reset/{person.name}")
    if last and tx.now < last.value["at"] + PAUSE_SECONDS:
        return None
    switches.store(tx, f"reset/{person.name}", {"at": tx.now})
    tx.log(SERVER, "person.reset_asked", person.name)
    address = tx.one(Resource, kind="Human", name=person.name).spec.get("email")
    if not (address and tx.settings.smtp_host):
        pass_to_admin(tx, person.name)
        return None
    return Reset(person, address, credentials.invitation_link(tx, person.name, LINK_SECONDS))


def pass_to_admin(tx: Tx, name: str, why: str = "") -> None:
    admin = directory.admin(tx)
    body = phrase(
        "Someone at the login page asked to reset the password of {name}. If that"
        " was {name}, give them the link that `hiclaw human invite {name}` "
        "prints. {why}",
        name=name,
        why=why,
    )
    messages.notice(tx, admin.room, body.strip(), to=admin.name, news="waiting")
