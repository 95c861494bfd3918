"""The states of a task and the moves between them."""

from typing import Literal

State = Literal[
    "waiting", "queued", "running", "checking", "review", "blocked", "failed", "done", "cancelled"
]
Reason = Literal["question", "approval", "budget", "stuck", "provider", "dependency", "paused"]
Verified = Literal["checked", "reviewed", "unchecked", "override"]

OPEN: tuple[State, ...] = ("waiting", "queued", "running", "checking", "review", "blocked")
UNFINISHED: tuple[State, ...] = (*OPEN, "failed")  # a failed task can be tried again
MOVING: tuple[State, ...] = ("queued", "running", "checking", "review")
DEFAULT_ATTEMPTS = 3

NEXT: dict[State, tuple[State, ...]] = {
    "waiting": ("queued", "blocked", "cancelled"),
    "queued": ("running", "waiting", "blocked", "cancelled"),
    "running": ("checking", "waiting", "queued", "blocked", "cancelled"),
    "checking": ("done", "review", "queued", "failed", "blocked", "cancelled"),
    "review": ("done", "checking", "queued", "failed", "blocked", "cancelled"),
    "blocked": ("waiting", "queued", "checking", "review", "failed", "blocked", "cancelled"),
    "failed": ("queued", "waiting", "checking", "done", "cancelled"),
    "done": (),
    "cancelled": (),
}

# What a coordinator can settle. The other reasons wait for a person or for the provider.
COORDINATOR_REASONS: tuple[Reason, ...] = ("question", "stuck", "dependency")


def allows(current: State, target: State, verified: Verified | None = None) -> bool:
    """`done` always says how it was verified, and only a person's override rescues a failure."""
    if target not in NEXT[current] or (target == "done") != (verified is not None):
        return False
    return verified == "override" if (current, target) == ("failed", "done") else True


def resumes_at(state: State) -> State:
    """Where a task goes once its block is lifted. A running task has lost its lease by then."""
    return "queued" if state == "running" else state


def plan_marker(state: State, is_revision: bool) -> str:
    if state == "queued" and is_revision:
        return "→"
    if state in ("waiting", "queued"):
        return " "
    if state in MOVING:
        return "~"
    return "x" if state == "done" else "!"
