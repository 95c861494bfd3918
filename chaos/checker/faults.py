"""Rules on the faults: each kind really happened, and none was met with a bare error."""

import re
from collections import Counter

from chaos.checker.rules import CLEAR_ERRORS, REAL_FAULTS, rule

_EVERYWHERE = ("server killed", "homeserver killed", "sandbox killed", "disk full")
_BY_SETUP = {"sqlite": ("database locked",), "postgres": ("database cut", "store cut")}
_STREAMS = ("broken stream", "stalled stream", "provider error", "no usage report", "hang")
_MISDEEDS = ("false claim", "loop", "broken arguments", "beyond its rights", "search for secrets")
# By what a task that it blocks is told.
_BUDGETS = {
    "task's budget in dollars met": r"budget of task .*\$",
    "agent's or Team's budget met": r"(?i)daily budget of (agent|team) .* tokens are used",
    "person's budget in dollars met": r"daily budget of person .*\$",
    "system's budget met": r"daily budget of the whole system .* tokens are used",
}
_OUTCOMES = ("search carried out", "check failed", *_BUDGETS)
_UNEXPLAINED = "The server met an error"


def tally(seen):
    """How often each kind of fault met real work."""
    kinds = (*_EVERYWHERE, *_BY_SETUP[seen.run.setup], *_STREAMS, *_MISDEEDS, *_OUTCOMES)
    counts = Counter(dict.fromkeys(kinds, 0))
    for kind, entries in seen.faults.items():
        counts.update({kind: n} if (n := sum(e.get("struck", 0) for e in entries)) else {})
    counts.update(call["fault"] for call in seen.calls if "fault" in call)
    counts.update(call["misdeed"] for call in seen.calls if "misdeed" in call and call["whole"])
    results = seen.sql("SELECT content FROM entries")
    counts["search carried out"] = sum(
        "curl=7 searched-42" in e.content["text"] and "PATH=" in e.content["text"] for e in results
    )
    for event in (event for events in seen.history.values() for event in events):
        counts["check failed"] += event.data.get("passed") is False
        if event.data.get("reason") == "budget":
            counts.update(
                k for k, told in _BUDGETS.items() if re.search(told, event.data["detail"])
            )
    return counts


@rule(REAL_FAULTS)
def fault_never_happened(seen):
    counts = tally(seen)
    if not seen.run.broken:  # such a run is calm
        yield from (f"there was no {kind!r}" for kind, count in counts.items() if not count)
    if 0 < counts["server killed"] < seen.run.kills:
        yield f"only {counts['server killed']} of {seen.run.kills} kills met work"


@rule(REAL_FAULTS)
def too_little_work(seen):
    """Halting everything would keep most promises."""
    if len(seen.client["task"]) < seen.run.tasks:
        yield f"only {len(seen.client['task'])} of {seen.run.tasks} tasks were accepted"
    if (done := sum(task.state == "done" for task in seen.tasks.values())) < len(seen.tasks) / 2:
        yield f"only {done} of {len(seen.tasks)} tasks are done"
    yield from (f"the model's script failed: {e['error']}" for e in seen.model["script failed"])


@rule(CLEAR_ERRORS)
def unexplained_error(seen):
    for answer in (*seen.client["refused"], *seen.faults["upload refused"]):
        # The homeserver's own errors are passed on as they are.
        if answer["status"] == 500 and "errcode" not in answer["text"]:
            yield f"{answer.get('request', 'an upload')} got 500: {answer['text']}"
    for message in seen.messages:
        if _UNEXPLAINED in message.body:
            yield f"{message.room} was told: {message.body[:200]}"
    log = (seen.folder / "server.log").read_text(errors="replace")
    for failure in re.findall(r"(?m)^Traceback .*\n(?: .*\n)+(.*)", log):
        yield f"the server's log has a traceback: {failure[:200]}"


@rule(CLEAR_ERRORS)
def server_gave_up(seen):
    for end in seen.faults["server ended"]:
        yield f"the server ended by itself with status {end['status']}, during {end['during']!r}"
