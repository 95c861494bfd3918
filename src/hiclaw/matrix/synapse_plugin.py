"""What runs in the homeserver's process: its launcher, and a login that asks the ledger."""

import ctypes
import os
import signal
import sys
from typing import Any

PR_SET_PDEATHSIG = 1


class LedgerLogin:
    """A Synapse module. The ledger holds the only passwords."""

    def __init__(self, config: dict[str, str], api: Any) -> None:
        self._config, self._api = config, api
        checkers = {("m.login.password", ("password",)): self._check}
        api.register_password_auth_provider_callbacks(auth_checkers=checkers)

    async def _check(self, user: str, _kind: str, fields: Any) -> tuple[str, None] | None:
        answer = await self._api.http_client.post_json_get_json(
            self._config["url"],
            {"name": user, "password": fields["password"]},
            {"Authorization": [f"Bearer {self._config['token']}"]},
        )
        return (answer["user_id"], None) if answer.get("user_id") else None


def main(parent: str, config: str) -> None:
    """Become Synapse, having asked the kernel to kill this process when the server dies."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() == int(parent):
        os.execv(sys.executable, [sys.executable, "-m", "synapse.app.homeserver", "-c", config])


if __name__ == "__main__":
    main(*sys.argv[1:])
