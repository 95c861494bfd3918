"""The proxy through which a sandbox reaches the network."""

import socket

from hiclaw.gateway.gateway import Caller
from hiclaw.ledger.database import Ledger
from hiclaw.sandbox.sandboxes import Sandbox


class EgressProxy:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    async def run(self) -> None:
        pass

    async def prepare(self, sandbox: Sandbox, proxy_url: str) -> dict[str, str]:
        return {}

    async def handle(self, connection: socket.socket, caller: Caller) -> None:
        connection.close()
