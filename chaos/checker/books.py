"""Rules on the records: the views agree, Matrix has it all, and nothing is lost or doubled."""

import bisect
import itertools
import json
import math
import re
from collections import Counter

from chaos.checker.evidence import grouped
from chaos.checker.rules import KILL_IT, NOTHING_HIDDEN, ONE_TRUTH, rule

STATES = ("waiting", "queued", "running", "checking", "review", "blocked", "failed", "done")
MOVES = tuple(f"task.{state}" for state in (*STATES, "cancelled"))
_MARKERS = {"done": "x", "blocked": "!", "failed": "!", "cancelled": "!", "waiting": " "}
LONG_QUEUE = 50
_OURS = "io.hiclaw.id"
_SERVERS_NUDGE = "Carry on as you think best."  # for a task that was resumed without advice


@rule(ONE_TRUTH)
def view_differs(seen):
    (views,) = seen.client["views"]
    meters = {meter.scope: meter for meter in seen.sql("SELECT * FROM meters")}
    for task in seen.tasks.values():
        meter = meters[f"task:{task.id}"]
        used = {"tokens": meter.tokens, "usd": meter.money / 1e9}
        if (shown := views["usage"].get(task.id)) != used:
            yield f"{task.id} used {used}, and the API shows {shown}"
        if (shown := views["states"].get(task.id)) != task.state:
            yield f"{task.id} is {task.state}, and the API shows {shown}"
        if task.project and task.state in _MARKERS:
            line = rf"- \[{_MARKERS[task.state]}] {task.id} "
            if not re.search(line, views["plans"].get(task.project, "")):
                yield f"plan.md does not show {task.id} as {task.state}"


@rule(ONE_TRUTH)
def audit_differs(seen):
    for task in seen.tasks.values():
        moves = ["task.waiting", *(event.type for event in seen.events(task.id, *MOVES))]
        if moves[-1] != f"task.{task.state}":
            yield f"{task.id} is {task.state}, and its last event is {moves[-1]}"


@rule(ONE_TRUTH)
def matrix_differs(seen):
    latest = {event_id: event["content"]["body"] for event_id, event in seen.matrix.items()}
    for event in seen.matrix.values():
        if new := event["content"].get("m.new_content"):
            latest[event["content"]["m.relates_to"]["event_id"]] = new["body"]
    sent = [
        m for m in seen.messages if _OURS in seen.matrix.get(m.matrix_id, {}).get("content", ())
    ]
    for message in sent:
        if message.body not in latest[message.matrix_id].replace(":hiclaw.local", ""):
            yield f"message {message.seq} reads {latest[message.matrix_id][:80]!r} in Matrix"


@rule(ONE_TRUTH)
def out_of_order(seen):
    """Only a notice or a line of chat may pass others, and only when their queue is long."""
    by_event = {message.matrix_id: message for message in seen.messages}
    ours = [pair for pair in seen.matrix.items() if _OURS in pair[1]["content"]]
    for events in grouped(ours, lambda pair: pair[1]["room_id"]).values():
        later_deliveries, oldest_later = [], math.inf
        for event_id, event in reversed(events):
            delivery = int(event["content"][_OURS].rpartition(".")[2])
            passed = bisect.bisect(later_deliveries, delivery)
            later_deliveries.insert(passed, delivery)
            if message := by_event.get(event_id):
                may_pass = message.kind in ("notice", "text") and passed >= LONG_QUEUE
                if message.seq > oldest_later and not may_pass:
                    yield f"message {message.seq} of {message.room} came before {oldest_later}"
                oldest_later = min(oldest_later, message.seq)


@rule(NOTHING_HIDDEN)
def not_in_matrix(seen):
    for message in seen.messages:
        event = seen.matrix.get(message.matrix_id)
        if not event or event["room_id"] != seen.rooms[message.room].matrix_id:
            yield f"message {message.seq} of {message.room} never reached its room"


def _hand_offs(seen):
    """Each with how often a room was told, and how often it happened."""
    for task in seen.tasks.values():
        said = seen.said_about[task.id]
        notices = [message.body for message in said if message.sender == "hiclaw"]
        given = sum(m.body.startswith(f"@{task.assignee} New task [{task.id}]") for m in said)
        yield f"giving {task.id}", given, 1
        ends = sum(bool(re.match(r"(@\S+ )?\[(Project )?Task Completed]", n)) for n in notices)
        yield f"the result of {task.id}", ends, int(task.state == "done")
        asks = sum(bool(re.match(rf"(@\S+ )?Review \[{task.id}]", n)) for n in notices)
        passed_on = sum(f"could not review {task.id}" in n for n in notices)
        reviews = len(seen.events(task.id, "task.review")) + passed_on
        # A review that was blocked goes on without being asked for again.
        yield f"a review of {task.id}", asks, min(max(asks, bool(reviews)), reviews)
        yield from _exchanges(task, seen.history[task.id], said)


def _exchanges(task, history, said):
    """What passes to and fro between a task's start and its result."""
    in_its_room = [message for message in said if message.room == task.work_room]

    def times_said(pattern):
        return sum(bool(re.search(pattern, message.body)) for message in in_its_room)

    returns = sum(
        (verdict.type == "task.changes_requested" or verdict.data.get("passed") is False)
        and move.type == "task.queued"
        for verdict, move in itertools.pairwise(history)
    )
    yield f"sending {task.id} back", times_said("goes back, with"), returns
    questions = sum(event.data.get("reason") == "question" for event in history)
    yield f"a question about {task.id}", times_said(rf"question about \[{task.id}]"), questions
    for words, times in Counter(e.data["text"] for e in history if e.type == "task.told").items():
        if words != _SERVERS_NUDGE:
            yield f"{words!r} to {task.id}", times_said(rf"[]>] {re.escape(words)}"), times
    for halt, move in itertools.pairwise(event for event in history if event.type in MOVES):
        is_coordinator = move.actor == "manager" or move.actor.endswith("-lead")
        if halt.type in ("task.blocked", "task.failed") and is_coordinator:
            is_said = any(message.at == move.at for message in in_its_room)
            yield f"{move.actor} setting {task.id} going again", int(is_said), 1


@rule(NOTHING_HIDDEN)
def hand_off_unsaid(seen):
    return (f"no room was told of {what}" for what, told, due in _hand_offs(seen) if told < due)


@rule(KILL_IT)
def handed_off_twice(seen):
    for what, told, due in _hand_offs(seen):
        if told > due:
            yield f"{what} was said {told} times"
    for spec, count in Counter(task.spec for task in seen.tasks.values()).items():
        if count > 1:
            yield f"{spec!r} was asked for once, and made {count} tasks"
    for task in seen.tasks.values():
        if len(seen.events(task.id, "task.done", "task.cancelled")) > 1:
            yield f"{task.id} ended twice"


@rule(KILL_IT)
def twice_in_matrix(seen):
    known = {message.matrix_id for message in seen.messages}
    for event_id, event in seen.matrix.items():
        content = event["content"]
        if _OURS in content and "m.new_content" not in content and event_id not in known:
            yield f"Matrix has an event too many: {content['body'][:80]!r}"


@rule(KILL_IT)
def task_lost(seen):
    needs = grouped(seen.sql("SELECT * FROM dependencies"), lambda edge: edge.task)
    for accepted in seen.client["task"]:
        task, request = seen.tasks.get(accepted["id"]), accepted["request"]
        if not task or (task.title, task.spec) != (request["title"], request["spec"]):
            yield f"{accepted['id']} was accepted, and is not in the ledger"
        elif {edge.needs for edge in needs[task.id]} != set(request["dependsOn"]):
            yield f"{task.id} has lost what it depends on"
    for text in seen.read_by_models:
        if (made := re.match(r"Created (task-\S+) for", text)) and made[1] not in seen.tasks:
            yield f"a model was told of {made[1]}, which is not in the ledger"


@rule(KILL_IT)
def result_lost(seen):
    for state in ("done", "cancelled"):
        for shown in seen.client[state]:
            task = seen.tasks.get(shown["id"])
            files = {file["path"]: file["hash"] for file in task.files} if task else {}
            if task and (task.state != state or files != shown.get("files", files)):
                yield f"{task.id} was shown as {state}, and has changed since"


@rule(KILL_IT)
def message_lost_or_doubled(seen):
    """In the room, and in what the Manager has read or is yet to read."""
    recorded = grouped(seen.messages, lambda message: message.body)
    heard = seen.sql("SELECT content FROM entries WHERE conversation = 'room/manager/manager'")
    texts = [entry.content["text"] for entry in heard if entry.content["role"] == "heard"]
    texts += [row.text for row in seen.sql("SELECT text FROM pending")]
    passed_on = Counter(re.findall(r"Have job\d+ done\.", "\n".join(texts)))
    for accepted in seen.client["message"]:
        body = accepted["body"]
        if (counts := (len(recorded[body]), passed_on[body])) != (1, 1):
            yield f"{body!r} is in the room, and was passed on, {counts} times"


@rule(KILL_IT)
def file_lost(seen):
    versions = seen.sql("SELECT * FROM files WHERE hash IS NOT NULL")
    current = {file.key: file.hash for file in versions if file.current}
    for accepted in seen.client["file"]:
        if current.get(accepted["key"]) != accepted["hash"]:
            yield f"{accepted['key']} was accepted, and is not in the ledger"
    named = {file.hash: file.key for file in versions}
    for handed_in in (*seen.tasks.values(), *seen.sql("SELECT files FROM attempts")):
        named |= {file["hash"]: json.dumps(file["path"]) for file in handed_in.files}
    for body in named.keys() - seen.bodies.keys():
        yield f"the store has no whole body for {named[body]}"


@rule(KILL_IT)
def outlived_the_server(seen):
    for entries in seen.faults.values():
        yield from (name for entry in entries for name in entry.get("survivors", ()))
