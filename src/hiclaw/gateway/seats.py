"""Sharing out what can be done only so many times at once, such as a provider's calls."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hiclaw.domain.fairness import FairLine, Party

RELAX_SECONDS = 5
UNLIMITED = 1 << 16


class Seats:
    """Those who come `first` go ahead of the rest, and have the `kept` seats to themselves."""

    def __init__(self, most: int, kept: int = 0) -> None:
        self.most, self._kept, self.taken = most, kept, 0
        self._lines = {first: FairLine[asyncio.Future[None]]() for first in (True, False)}

    @asynccontextmanager
    async def held(self, party: Party) -> AsyncIterator[None]:
        await self.take(party)
        try:
            yield
        finally:
            self.leave()

    async def take(self, party: Party, *, first: bool = False) -> None:
        if self._has_room(first):
            self.taken += 1
            return
        called = asyncio.get_running_loop().create_future()
        self._lines[first].join(party, called)
        try:
            await called
        except asyncio.CancelledError:
            self._lines[first].leave(party, called)
            if called.done() and not called.cancelled():
                self.leave()
            raise

    def leave(self) -> None:
        self.taken -= 1
        self._call_next()

    def resize(self, most: int) -> None:
        self.most = most
        self._call_next()

    def _has_room(self, first: bool) -> bool:
        return self.taken < (self.most if first else max(self.most - self._kept, 1))

    def _call_next(self) -> None:
        for first, line in self._lines.items():
            while line and self._has_room(first):
                if not (called := line.take()).done():
                    self.taken += 1
                    called.set_result(None)


class ProviderSeats(Seats):
    """As many as the provider's profile states, and fewer for a while after it has said 429."""

    def __init__(self) -> None:
        super().__init__(UNLIMITED, kept=1)
        self._stated = UNLIMITED
        self._relaxing: asyncio.TimerHandle | None = None

    def state(self, most: int) -> None:
        if (most := most or UNLIMITED) != self._stated:
            self._stated = most
            self.resize(most)

    def refused(self) -> bool:
        """By a call that still has its seat. Returns whether others' calls may be the cause."""
        if self.taken == 1 and not self._relaxing:
            return False
        self._learn(min(self.most, max(self.taken - 1, 1)))
        return self.taken > 1

    def _learn(self, most: int) -> None:
        if self._relaxing:
            self._relaxing.cancel()
        self.resize(min(most, self._stated))
        loop = asyncio.get_running_loop()
        is_held_back = self.most < self._stated
        self._relaxing = loop.call_later(RELAX_SECONDS, self._relax) if is_held_back else None

    def _relax(self) -> None:
        self._learn(2 * self.most if self.taken else self._stated)
