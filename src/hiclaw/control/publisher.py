"""Keeping published services running."""

from hiclaw.gateway.doors import Doors
from hiclaw.ledger.database import Ledger
from hiclaw.sandbox.sandboxes import Sandboxes


class Publisher:
    def __init__(self, ledger: Ledger, sandboxes: Sandboxes, doors: Doors) -> None:
        self._ledger = ledger

    async def run(self) -> None:
        pass
