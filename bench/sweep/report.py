"""The sweep's tables."""

import statistics
from dataclasses import dataclass

from bench.sweep.stage import Timing
from bench.tools import Row

SHOWN = 12
# Below this, a time is mostly noise and would make any growth look large.
FLOOR_MILLISECONDS = 5


@dataclass
class Compared:
    database: str
    interface: str
    name: str
    small: Timing | None
    large: Timing

    @property
    def growth(self):
        small, large = (t.milliseconds - t.start_up for t in (self.small or self.large, self.large))
        return large / max(small, FLOOR_MILLISECONDS)

    def __str__(self):
        small, large = self.small, self.large
        cells = [self.interface, f"`{self.name}`", self.database]
        cells += [f"{small.milliseconds:.0f} ms" if small else "", f"{large.milliseconds:.0f} ms"]
        cells += [f"{large.server_milliseconds:.0f} ms", f"{large.size / 1000:.0f} KB"]
        return f"| {' | '.join(cells)} |"


def compared(database, small, large):
    return [Compared(database, *key, small.get(key), timing) for key, timing in large.items()]


def summary(everything):
    for group in dict.fromkeys((each.interface, each.database) for each in everything):
        rows = [each for each in everything if (each.interface, each.database) == group]
        name = "{} on {}, {} timed".format(*group, len(rows))
        times = [each.large.milliseconds for each in rows]
        small = [each.small.milliseconds for each in rows if each.small]
        yield Row(f"{name}: median on small data", statistics.median(small), "ms")
        yield Row(f"{name}: median on large data", statistics.median(times), "ms")
        yield Row(f"{name}: slowest on large data", max(times), "ms")
        yield Row(f"{name}: worst growth, for 100x the data", max(e.growth for e in rows), "x")


def table(rows):
    yield "\n| Interface | What | Ledger | Small | Large | Server's CPU | Reply |"
    yield "|---|---|---|---|---|---|---|"
    yield from map(str, rows)


def slowest(everything):
    """Of each interface, the slowest and those that grow most."""
    shown = []
    for interface in dict.fromkeys(each.interface for each in everything):
        rows = [each for each in everything if each.interface == interface]
        for worst in (lambda each: -each.large.milliseconds, lambda each: -each.growth):
            shown += [each for each in sorted(rows, key=worst)[: SHOWN // 2] if each not in shown]
    return table(shown)


def left_out(reasons):
    yield "\n| Not timed | Why |\n|---|---|"
    for why in dict.fromkeys(reasons.values()):
        names = ", ".join(f"`{name}`" for name, reason in reasons.items() if reason == why)
        yield f"| {names} | {why or '**the sweep has no request for it yet**'} |"
