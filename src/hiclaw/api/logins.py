"""Checking passwords, for the console and for Matrix, with one limit on guessing."""

import asyncio
import time
from collections import OrderedDict

from argon2.exceptions import VerificationError

from hiclaw.domain.errors import TooFast, Unauthenticated
from hiclaw.domain.records import Account
from hiclaw.domain.words import phrase
from hiclaw.ledger.database import Ledger
from hiclaw.operations import directory
from hiclaw.operations.authority import credentials
from hiclaw.operations.authority.credentials import chosen_passwords

MAX_FAILURES = 10
WINDOW_SECONDS = 60
REMEMBERED_NAMES = 10_000
Tries = OrderedDict[str | None, list[float]]


class Logins:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._tries: Tries = OrderedDict()
        # Kept apart, so that a flood of made-up names cannot push out a real one's count.
        self._unknown: Tries = OrderedDict()
        self._hashing = asyncio.Semaphore(2)  # each takes 64 MiB

    async def check(self, name: str, password: str) -> Account:
        account = await self._ledger.read(directory.lookup, name)
        # A try counts as failed until it succeeds, so that parallel guesses count too.
        key = account.name if account else directory.bare_name(name)
        _count_try(self._tries if account else self._unknown, key)
        if not (account and account.is_person and account.password_hash):
            await self.hash(password)  # as slow as a real check, so the time names nobody
        elif await self.matches(account, password):
            self._tries.pop(key, None)
            return account
        raise Unauthenticated(phrase("Wrong name or password."))

    async def matches(self, account: Account, password: str) -> bool:
        if not account.password_hash:
            return False
        try:
            async with self._hashing:
                return await asyncio.to_thread(
                    chosen_passwords.verify, account.password_hash, password
                )
        except VerificationError:
            return False

    async def hash(self, password: str) -> str:
        async with self._hashing:
            return await asyncio.to_thread(credentials.chosen_passwords.hash, password)

    def count_reset(self) -> None:
        """One limit for all who ask to reset a password, under a key that no name can have."""
        _count_try(self._tries, None)


def _count_try(tries: Tries, key: str | None) -> None:
    now = time.monotonic()
    recent = [at for at in tries.get(key, ()) if at > now - WINDOW_SECONDS]
    if len(recent) >= MAX_FAILURES:
        what = phrase("requests") if key is None else phrase("failed logins")
        raise TooFast(
            phrase(
                "Too many {what}. Wait {window_seconds} seconds.",
                what=what,
                window_seconds=WINDOW_SECONDS,
            )
        )
    tries[key] = [*recent, now]
    tries.move_to_end(key)
    if len(tries) > REMEMBERED_NAMES:
        tries.popitem(last=False)
