"""Whose language and time zone the server's words follow."""

from statistics import mode

from hiclaw.domain.records import Account, Room
from hiclaw.domain.words import Reader
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.personal.preferences import language_of, timezone_of
from hiclaw.settings import Settings

MODELS = Reader("en", "UTC")


def of(account: Account, settings: Settings) -> Reader:
    if not account.is_person:
        return MODELS
    return Reader(language_of(account, settings), timezone_of(account, settings))


def in_room(tx: Tx, room: Room, addressee: str | None) -> Reader:
    """The person spoken to, or whose room it is, or most of its people. The host wins a tie."""
    if addressee and (person := tx.first(Account, name=addressee)) and person.is_person:
        return of(person, tx.settings)
    members = tx.find(Account, name=tuple(room.members), order="role name")
    people = [member for member in members if member.is_person]
    owners = [who for who in people if who.room == room.id or who.name == room.opened_by]
    readers = [of(person, tx.settings) for person in owners or people]
    if len(readers) == 1:
        return readers[0]
    return Reader(
        _commonest([reader.language for reader in readers], tx.settings.language_code),
        _commonest([reader.timezone for reader in readers], tx.settings.zone_name),
    )


def _commonest(choices: list[str], hosts: str) -> str:
    return mode(sorted(choices, key=lambda choice: choice != hosts) or [hosts])
