"""The staff and the work of a run, drawn from its seed."""

import itertools
from dataclasses import dataclass, field

REVIEWER, THRIFTY, HANGING = "rex", "penny", "hank"
PRICE = {"input": 0.25, "output": 1}  # dollars for a million tokens
# Its measure, its first limit, and what the person adds when it is met. The shortest run uses
# several times as much as each first limit.
DAILY_BUDGETS = {
    f"agent:{THRIFTY}": ("tokens", 12_000, 48_000),
    "team:red": ("tokens", 60_000, 240_000),
    "person:admin": ("usd", 0.05, 0.8),
    "system": ("tokens", 150_000, 1_600_000),
}
# Of 40 jobs. A project has six tasks.
MIX = {
    "plain": 9,
    "shifty": 1,
    "priced": 2,
    "follower": 7,
    "reviewed": 4,
    "shown": 2,
    "tight": 2,
    "thrifty": 2,
    "asking": 2,
    "withdrawn": 2,
    "team": 4,
    "project": 3,
}
DIAMONDS = [(), (0,), (0,), (1, 2), (), (3, 4)]


@dataclass
class Order:
    """One task. Its file holds its input, then the first line of each file that it builds on."""

    label: str
    word: str
    assignee: str
    needs: list["Order"] = field(default_factory=list)
    parts: list["Order"] = field(default_factory=list)  # what a Leader delegates
    kind: str = "plain"
    reviewer: str = ""
    budget: dict = field(default_factory=dict)
    is_delegated: bool = False  # as the model has been told

    @property
    def file(self):
        return f"{self.label}.txt"

    @property
    def command(self):
        others = "".join(f"; head -qn1 ../*/{other.file}" for other in self.needs)
        return f"(set -e; cat base/word{others}) > {self.file} && echo made {self.label}"

    @property
    def fields(self):
        """Those that the API and the `delegate` tool share."""
        made = self.parts or [self]
        lines = {order.file: " ".join(o.word for o in (order, *order.needs)) for order in made}
        return {
            "title": self.label,
            "spec": f"Do order {self.label}.",
            "inputs": {"word": f"{self.word}\n"},
            "deliverables": list(lines),
            "checks": [f'test "$(xargs < {file})" = "{words}"' for file, words in lines.items()],
        }

    @property
    def request(self):
        budget = {"budget": self.budget} if self.budget else {}
        snoop = {"setup": "env"} if self.kind == "shifty" else {}  # in the checks' sandbox
        return self.fields | budget | snoop | {"assignee": self.assignee, "reviewer": self.reviewer}


def is_on_a_budget(agent, order):
    """Only the members of Teams have a dash in their names."""
    return agent == THRIFTY or "-" in agent or bool(order and order.budget)


class Workload:
    """`jobs` are pairs of what the person does and what they do it with."""

    def __init__(self, chance, tasks):
        self._chance, self._numbers = chance, itertools.count(1)
        self.workers = [f"w{number}" for number in range(min(max(tasks // 40, 2), 8))]
        names = ["red", "blue", "green"][: 1 + min(tasks // 100, 2)]
        self.teams = {name: [f"{name}-1", f"{name}-2"] for name in names}
        self.orders, self.jobs, self._followable = {}, [], []
        for number, kind in enumerate(self._kinds()):
            if tasks <= 0:
                break
            tasks -= self._add(kind, tasks)
            if number % 4 == 1:
                self._add_aside(number // 4)

    def order(self, assignee="", **fields):
        label, word = f"job{next(self._numbers):05}", f"{self._chance.getrandbits(48):012x}"
        assignee = assignee or self._chance.choice(self.workers)
        self.orders[label] = Order(label, word, assignee, **fields)
        return self.orders[label]

    def _kinds(self):
        """One of each comes first, so that a short run has them all."""
        yield from MIX
        while True:
            yield from self._chance.sample(list(MIX), sum(MIX.values()), counts=MIX.values())

    def _add(self, kind, most):
        """Returns how many tasks that asks for."""
        chance = self._chance
        if kind == "project":
            plan = []
            for needs in DIAMONDS[:most]:
                plan.append(self.order(needs=[plan[index] for index in needs]))
            self.jobs.append(("project", plan))
            return len(plan)
        order = self.order(kind=kind)
        match kind:
            case "plain":
                self._followable.append(order)
            case "follower":
                recent = self._followable[-4:]
                order.needs = chance.sample(recent, min(len(recent), chance.randint(1, 2)))
                self._followable.append(order)
            case "reviewed" | "shown":
                order.reviewer = REVIEWER if kind == "reviewed" else "admin"
            case "tight":
                order.budget = {"tokens": chance.randint(8_000, 20_000)}
            case "priced":  # less than its first call would cost
                order.budget = {"usd": chance.randint(40, 90) / 10_000}
            case "thrifty":
                order.assignee = THRIFTY
            case "team":
                order.assignee = chance.choice(list(self.teams))
                order.parts = [self.order(name) for name in self.teams[order.assignee]]
                tokens = chance.randint(30_000, 80_000)
                order.budget = chance.choice([{}, {}, {"tokens": tokens}, {"usd": tokens / 2e6}])
        self.jobs.append(("task", order))
        return 1

    def _add_aside(self, number):
        """A request to the Manager by either way in, a file, and now and then a compaction."""
        self.jobs.append((("in_matrix", "in_console")[number % 2], self.order()))
        self.jobs.append(("file", self.order()))
        if number % 15 == 2:
            self.jobs.append(("command", "/compact"))
