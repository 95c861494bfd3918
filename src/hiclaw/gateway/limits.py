"""How often, and how much at once, one key may call."""

import time
from collections import Counter
from collections.abc import Callable

from hiclaw.domain.errors import TooFast

MAX_OPEN_CALLS = 256


class KeyBusy(TooFast):
    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class KeyLimits:
    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_minute, self._clock = per_minute, clock
        self._minute_ends = 0.0
        self._calls: Counter[str] = Counter()
        self._open: Counter[str] = Counter()

    def enter(self, name: str) -> None:
        now = self._clock()
        if now >= self._minute_ends:
            self._minute_ends = now + 60
            self._calls.clear()
        if self._calls[name] >= self._per_minute:
            limit = f"{self._per_minute:,} model calls a minute (HICLAW_MODEL_CALLS_PER_MINUTE)"
            raise KeyBusy(f"A key may make {limit}.", self._minute_ends - now)
        if self._open[name] >= MAX_OPEN_CALLS:
            raise KeyBusy(f"A key may have {MAX_OPEN_CALLS} model calls open at once.", 1)
        self._calls[name] += 1
        self._open[name] += 1

    def leave(self, name: str) -> None:
        self._open[name] -= 1
