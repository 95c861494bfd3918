"""All that carries the ledger to Matrix and back. It runs on one server at a time."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from hiclaw.domain.errors import CannotStart
from hiclaw.domain.records import Room, Setting
from hiclaw.files.vault import Vault
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import IS_SET, Tx
from hiclaw.matrix import typists
from hiclaw.matrix.client import MatrixClient
from hiclaw.matrix.homeserver import require_encryption_support
from hiclaw.matrix.intake import Intake, Keep
from hiclaw.matrix.sender import Sender
from hiclaw.operations.messaging import rooms
from hiclaw.operations.upkeep import switches

if TYPE_CHECKING:
    from hiclaw.matrix.encryption import Encryption

_MODE = "matrix-mode"


def settle(tx: Tx) -> None:
    """Matrix cannot turn a room's encryption off, so once on it stays on, variable or not."""
    settings, stored = tx.settings, tx.first(Setting, name=_MODE)
    made = tx.find(Room, matrix_id=IS_SET)
    if made and (stored.value["prefix"] if stored else "") != settings.matrix_prefix:
        raise CannotStart(
            "This data folder's rooms are on another kind of homeserver. Set HICLAW_MATRIX_URL "
            "and HICLAW_MATRIX_LOGIN as they were, or start with a new folder."
        )
    was_encrypted = is_encrypted(tx)
    if was_encrypted:
        require_encryption_support()
    elif settings.matrix_e2ee:
        for room in made:
            rooms.refresh(tx, room)
    mode = {"encrypted": was_encrypted or settings.matrix_e2ee, "prefix": settings.matrix_prefix}
    switches.store(tx, _MODE, mode)


def is_encrypted(tx: Tx) -> bool:
    stored = tx.first(Setting, name=_MODE)
    return bool(stored and stored.value["encrypted"])


async def run(ledger: Ledger, client: MatrixClient, serving: asyncio.Event, keep: Keep) -> None:
    encryption: Encryption | None = None
    if await ledger.read(is_encrypted):
        module = await asyncio.to_thread(import_module, "hiclaw.matrix.encryption")
        encryption = module.Encryption(ledger, client, Vault(ledger.settings.data_dir))
    async with asyncio.TaskGroup() as group:
        group.create_task(Sender(ledger, client, serving, encryption).run())
        group.create_task(Intake(ledger, client, serving, encryption, keep).run())
        await serving.wait()
        await typists.run(ledger, client)
