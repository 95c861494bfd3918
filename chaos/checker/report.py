"""Applying every rule, and printing what happened and what was found."""

from collections import Counter

from chaos.checker import books, faults, work  # noqa: F401  (they register their rules)
from chaos.checker.evidence import Evidence
from chaos.checker.rules import RULES

MOST_SHOWN = 5


def findings(seen):
    """The breaches of each rule that has any, by its name."""
    found = {rule.__name__: list(rule(seen)) for rules in RULES.values() for rule in rules}
    return {name: breaches for name, breaches in found.items() if breaches}


def report(folder):
    """Returns the exit status."""
    seen = Evidence(folder)
    found = findings(seen)
    _table("Run", "", _figures(seen))
    _table("Fault", "Times", {kind: f"{count:,}" for kind, count in faults.tally(seen).items()})
    counts = {p: sum(len(found.get(r.__name__, ())) for r in rules) for p, rules in RULES.items()}
    _table("Promise", "Breaches", counts)
    for name, breaches in found.items():
        print(f"{name}: {len(breaches)}", *list(dict.fromkeys(breaches))[:MOST_SHOWN], sep="\n  ")
    print(f"FAILED. The evidence is in {folder}" if found else "Every promise held.")
    return int(bool(found))


def _figures(seen):
    run, states = seen.run, Counter(task.state for task in seen.tasks.values())
    misbehaved = sum("misdeed" in call for call in seen.calls)
    nearest = max((used / limit for _, used, limit in work.spending(seen, seen.calls)), default=0)
    work_done = (
        f"--break {run.broken}" if run.broken else f"--tasks {run.tasks} --kills {run.kills}"
    )
    return {
        "Command": f"`scripts/chaos --setup {run.setup} --seed {run.seed} {work_done}`",
        "Time": f"{run.seconds:,.0f} s",
        "Tasks, with those that agents delegated": f"{len(seen.tasks):,}: "
        + ", ".join(f"{count:,} {state}" for state, count in states.most_common()),
        "Projects": f"{len(seen.sql('SELECT id FROM projects')):,}",
        "Hand-ins": f"{len(seen.sql('SELECT task FROM attempts')):,}",
        "Room messages": f"{len(seen.messages):,}",
        "Stored bodies": f"{len(seen.bodies):,}",
        "Model calls": f"{len(seen.calls):,}, of which {misbehaved:,} misbehaved",
        "Nearest that a budget came to its limit": f"{nearest:.1%}",
    }


def _table(left, right, rows):
    print(f"| {left} | {right} |\n|---|---|")
    print(*(f"| {name} | {value} |" for name, value in rows.items()), "", sep="\n")
