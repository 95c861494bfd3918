"""Secrets at rest. The key is a file of its own, so a copy of the ledger alone reveals none."""

from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken

from hiclaw.domain.errors import CannotStart
from hiclaw.files.private import read_or_create


class Vault:
    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "secret.key"
        self._fernet = Fernet(read_or_create(self._path, lambda: Fernet.generate_key().decode()))

    def seal(self, secret: str) -> str:
        return self._fernet.encrypt(secret.encode()).decode()

    def open(self, sealed: str) -> str:
        try:
            return self._fernet.decrypt(sealed).decode()
        except InvalidToken:
            raise CannotStart(
                f"{self._path} does not open a stored secret. Restore that file, or enter the "
                "secret again."
            ) from None
