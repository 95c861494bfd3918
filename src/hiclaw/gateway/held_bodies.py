"""How much memory the bodies of open requests may take, for one caller and for all."""

from collections import Counter

from hiclaw.domain.errors import TooLarge
from hiclaw.domain.json_weight import VALUE_BYTES
from hiclaw.gateway.limits import KeyBusy

MAX_FOR_ONE, MAX_FOR_ALL = 128 << 20, 512 << 20
MAX_FOR_ADMIN = 256 << 20


class HeldBodies:
    def __init__(self) -> None:
        self._by_caller: Counter[str] = Counter()
        self._total = 0

    def take(self, name: str, more: int, held: int, *, is_admin: bool) -> None:
        """For a request that has `held` already. The admin's may be larger, as for an import."""
        if held + more > (largest := MAX_FOR_ADMIN if is_admin else MAX_FOR_ONE):
            raise TooLarge(
                f"The body has too many values. At {VALUE_BYTES} bytes for each key and value "
                f"besides its text, it may come to {largest >> 20} MiB."
            )
        for taken, most, whose in (
            (self._by_caller[name], MAX_FOR_ONE, "One caller's"),
            (self._total, MAX_FOR_ALL, "All"),
        ):
            if taken > held and taken + more > most:
                limit = f"{whose} open requests may hold {most >> 20} MiB together."
                raise KeyBusy(f"{limit} Try again when some have ended.", 1)
        self._by_caller[name] += more
        self._total += more

    def release(self, name: str, held: int) -> None:
        self._total -= held
        self._by_caller -= Counter({name: held})
