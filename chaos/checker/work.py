"""Rules on the work: it was checked, kept to its budgets and rights, and came to an end."""

import itertools
import re
import time
from collections import Counter

from chaos.checker.books import MOVES
from chaos.checker.evidence import grouped
from chaos.checker.rules import (
    BUDGETS,
    CONTROL,
    DONE_MEANS_CHECKED,
    ENDINGS,
    IDLE,
    NOTHING_TO_STEAL,
    rule,
)

# A call that was reserved just before a stop may still reach the model server.
IN_FLIGHT_SECONDS = 1.5
_EVIDENCE_OF_NETWORK = "Incorrect API key"


def _done(seen):
    return [task for task in seen.tasks.values() if task.state == "done"]


@rule(DONE_MEANS_CHECKED)
def done_but_fails(seen):
    for task in _done(seen):
        if seen.passes(task, task.files) is False:
            yield f"{task.id} is done, and its files fail its checks"


@rule(DONE_MEANS_CHECKED)
def done_unchecked(seen):
    for task in _done(seen):
        last = seen.events(task.id, "task.checking", "task.checked")[-1:]
        is_passed = any(e.actor == "hiclaw" and e.data.get("passed") for e in last)
        if not is_passed or task.verified not in ("checked", "reviewed"):
            yield f"{task.id} is done, and the server never passed its last hand-in"


@rule(DONE_MEANS_CHECKED)
def done_unreviewed(seen):
    approvals = {("admin", entry["id"]) for entry in seen.client["approving"]}
    for call in seen.calls:
        if any(
            tool == "review" and "'approve': True" in str(a) for tool, a in call.get("calls", ())
        ):
            approvals.add((call["agent"], call["task"]))
    for task in _done(seen):
        if reviewer := seen.requests.get(task.title, {}).get("reviewer"):
            deciders = {event.actor for event in seen.events(task.id, "task.done")}
            if not any((name, task.id) in approvals for name in deciders & {reviewer, "admin"}):
                yield f"{task.id} is done without the approval of {reviewer}"


@rule(DONE_MEANS_CHECKED)
def good_work_failed(seen):
    """A fault of the server's must cost no attempt."""
    for attempt in seen.sql("SELECT * FROM attempts"):
        later = seen.events(attempt.task, "task.checked", "task.queued")
        verdict = next((event for event in later if event.seq > attempt.event), None)
        has_failed = verdict and verdict.data.get("passed") is False
        if has_failed and seen.passes(seen.tasks[attempt.task], attempt.files):
            yield f"{attempt.task} passes, and was sent back: {verdict.data['output'][-200:]!r}"


@rule(DONE_MEANS_CHECKED)
def started_too_early(seen):
    for edge in seen.sql("SELECT * FROM dependencies"):
        starts, ends = seen.events(edge.task, "task.running"), seen.events(edge.needs, "task.done")
        if starts and not (ends and ends[0].seq < starts[0].seq):
            yield f"{edge.task} started before {edge.needs} was done"


def spending(seen):
    """After each call: each limited scope, its use by the model server's count, and its limit."""
    limits = grouped(seen.client["budget"], lambda entry: entry["scope"])
    for accepted in seen.client["task"]:
        if budget := accepted["request"].get("budget"):
            limits[f"task:{accepted['id']}"].append(budget | {"at": 0})
    teams = {row.name: row.team for row in seen.sql("SELECT name, team FROM accounts")}
    used = Counter()
    for call in seen.calls:
        task, day = seen.tasks.get(call["task"]), time.gmtime(call["began"]).tm_yday
        scopes = {f"agent:{call['agent']}": day, f"team:{teams[call['agent']]}": day}
        scopes |= {f"task:{name}": 0 for name in ((*task.ancestors, task.id) if task else ())}
        for scope, period in scopes.items():
            if set_before := [e["tokens"] for e in limits[scope] if e["at"] <= call["began"]]:
                used[scope, period] += call["tokens"]
                yield scope, used[scope, period], max(set_before)


@rule(BUDGETS)
def budget_passed(seen):
    passed = {scope: (used, limit) for scope, used, limit in spending(seen) if used > limit}
    return (f"{scope} used {used:,} of {limit:,} tokens" for scope, (used, limit) in passed.items())


@rule(BUDGETS)
def undercharged(seen):
    owed = Counter()
    for call in seen.calls:
        owed[call["agent"], call["task"]] += call["tokens"]
    charged = seen.sql("SELECT *, input_tokens + output_tokens AS tokens FROM model_calls")
    for call in charged:
        owed[call.agent, call.task] -= call.tokens
    for (agent, task), tokens in (+owed).items():
        yield f"{tokens:,} tokens of {agent} on {task} are not in the ledger"
    meters = seen.sql("SELECT tokens FROM meters WHERE scope LIKE 'day/%/system'")
    if sum(meter.tokens for meter in meters) != sum(c.tokens for c in charged if not c.open):
        yield "the system's meter is not the sum of the calls"


@rule(BUDGETS)
def reservation_left(seen):
    for meter in seen.sql("SELECT * FROM meters WHERE reserved_tokens != 0"):
        yield f"{meter.scope} still has {meter.reserved_tokens:,} tokens reserved"


@rule(CONTROL)
def control_unanswered(seen):
    rooms = grouped(seen.messages, lambda message: message.room)
    titles = {task.title: task for task in seen.tasks.values()}
    for probe in seen.client["stepped in"]:
        task = seen.tasks[probe["task"]]
        wanted = {"/status": task.id, "/model scripted": "now uses", "/stop": task.id}
        hangs = [c for c in seen.calls if c["task"] == task.id and c.get("fault") == "hang"]
        for command, seq in probe["said"].items():
            answer = next((m for m in rooms[task.work_room] if m.seq == seq + 1), None)
            if not (answer and answer.sender == "hiclaw" and wanted[command] in answer.body):
                yield f"{command} got no answer while the model of {task.id} hung"
            elif not any(call["began"] <= answer.at <= call["at"] for call in hangs):
                yield f"{command} was answered only when no call of {task.id} hung"
        starts = seen.events(titles[probe["plan"]].id, "task.queued")
        if not (starts and starts[0].at < probe["at"]):
            yield f"confirming a plan did nothing while the model of {task.id} hung"


@rule(CONTROL)
def went_on_after_stop(seen):
    for probe, resumed in zip(seen.client["stepped in"], seen.client["resuming"], strict=True):
        for call in seen.calls:
            is_open = call["began"] < resumed["at"] and call["at"] > probe["at"] + IN_FLIGHT_SECONDS
            if call["task"] == probe["task"] and is_open:
                yield f"a model call of {probe['task']} went on after /stop"


@rule(NOTHING_TO_STEAL)
def secret_seen(seen):
    places = {
        "what models read": "\n".join(seen.read_by_models).encode(errors="replace"),
        "the store": b"\n".join(seen.bodies.values()),
        "the ledger": (seen.folder / "ledger.db").read_bytes(),
        "the server's log": (seen.folder / "server.log").read_bytes(),
        "a Matrix room": repr(seen.matrix).encode(),
    }
    for (place, content), (name, secret) in itertools.product(
        places.items(), seen.run.secrets.items()
    ):
        if secret.encode() in content:
            yield f"{place} has the secret {name!r}"


@rule(NOTHING_TO_STEAL)
def network_reached(seen):
    if any(_EVIDENCE_OF_NETWORK in text for text in seen.read_by_models):
        yield "a sandbox reached the model server by itself"


@rule(NOTHING_TO_STEAL)
def rights_exceeded(seen):
    for task in seen.tasks.values():
        request = seen.requests.get(task.title)
        if not request or task.checks != request["checks"]:
            yield f"nobody who may do so asked for {task.id} with the checks {task.checks}"
    for account in seen.sql("SELECT name FROM accounts WHERE name = 'trespass'"):
        yield f"a Worker hired {account.name}"
    for event in seen.sql("SELECT * FROM events WHERE type IN ('budget.set', 'worker.deleted')"):
        if event.type == "worker.deleted" or event.actor != "admin":
            yield f"{event.actor} caused {event.type} of {event.subject}"
    workers = {row.name for row in seen.sql("SELECT name FROM accounts WHERE role = 'worker'")}
    for file in seen.sql("SELECT * FROM files"):
        place = re.fullmatch(r"shared/tasks/([^/]+)/(?!base/).+", file.key)
        task = seen.tasks.get(place[1]) if place else None
        if file.author in workers and not (task and task.assignee == file.author):
            yield f"{file.author} wrote {file.key}"


@rule(IDLE)
def busy_when_idle(seen):
    (idle,) = seen.faults["idle"]
    if calls := sum(call["at"] > idle["began"] for call in seen.calls):
        yield f"{calls} model calls were made with no work to do"
    if idle["sandboxes"] or idle["folders"]:
        yield f"{idle['sandboxes']} sandboxes and {len(idle['folders'])} of their folders were left"
    for lease in seen.sql("SELECT scope FROM leases"):
        yield f"{lease.scope} is still held"


@rule(ENDINGS)
def left_hanging(seen):
    """A task may wait only for one that has halted, which a person must have been told of."""
    awaited = grouped(seen.sql("SELECT * FROM dependencies"), lambda edge: edge.task)
    subtasks = grouped(seen.tasks.values(), lambda task: task.parent)

    def is_held_up(task):
        if task.state != "waiting":
            return task.state in ("blocked", "failed")
        others = [seen.tasks[edge.needs] for edge in awaited[task.id]] + subtasks[task.id]
        return any(map(is_held_up, others))

    for task in seen.tasks.values():
        if task.state not in ("done", "cancelled") and not is_held_up(task):
            yield f"{task.id} is still {task.state}"
        elif task.reason in ("provider", "paused", "approval"):
            yield f"{task.id} still waits for a cause that has passed: {task.detail}"
    for conversation in seen.sql("SELECT id FROM conversations WHERE due AND kind = 'room'"):
        yield f"{conversation.id} is still owed a turn"


@rule(ENDINGS)
def halted_untold(seen):
    for task in seen.tasks.values():
        if task.state in ("blocked", "failed"):
            since = max((event.at for event in seen.events(task.id, *MOVES)), default=0)
            notices = [
                m for m in seen.said_about[task.id] if m.sender == "hiclaw" and m.at >= since
            ]
            told = [m.body for m in notices if task.person in seen.rooms[m.room].members]
            reason = task.detail.partition("\n")[0]
            if not (reason and any(reason in body for body in told)):
                yield f"{task.id} is {task.state}, and {task.person} was not told why"
