"""The registered MCP servers."""

from hiclaw.gateway.doors import Doors
from hiclaw.gateway.gateway import Caller
from hiclaw.gateway.vault import Vault
from hiclaw.ledger.database import Ledger
from hiclaw.sandbox.sandboxes import Sandbox, Sandboxes


class McpHub:
    def __init__(self, ledger: Ledger, vault: Vault, sandboxes: Sandboxes, doors: Doors) -> None:
        self._ledger = ledger

    async def run(self) -> None:
        pass

    async def prepare(self, sandbox: Sandbox, caller: Caller) -> dict[str, str]:
        return {}
