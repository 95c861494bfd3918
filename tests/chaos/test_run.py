"""A short run keeps every promise, and the checker finds each breach that is put into a copy."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from chaos.checker.evidence import Evidence
from chaos.checker.report import findings, report
from chaos.checker.rules import RULES

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chaos")
    options = ["--setup", "sqlite", "--tasks", "24", "--kills", "2", "--out", folder]
    command = [sys.executable, "-m", "chaos", *options]
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return folder, ran.stdout


def test_a_short_run_keeps_every_promise(finished):
    _, printed = finished
    assert "| server killed | 2 |" in printed
    assert [promise for promise in RULES if f"| {promise} | 0 |" not in printed] == []


def test_the_checker_needs_only_the_standard_library(finished):
    folder, printed = finished
    command = [sys.executable, "-S", "-E", "-m", "chaos.checker", folder]
    assert subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout == printed


class Forger:
    """Changes a copy of the evidence. `task` is one that is done, and that nothing else needs."""

    def __init__(self, folder):
        self.folder, self.seen = folder, Evidence(folder)
        edges = self.seen.sql("SELECT * FROM dependencies")
        linked = {name for edge in edges for name in (edge.task, edge.needs)}
        (probe,) = self.seen.client["stepped in"]
        linked |= {t.id for t in self.seen.tasks.values() if t.title in probe["approved"]}
        linked.add(probe["task"])
        asked = [self.seen.tasks[entry["id"]] for entry in self.seen.client["task"]]
        self.task = next(
            task
            for task in asked
            if task.verified == "checked" and not task.project and task.id not in linked
        )

    def sql(self, *statements, database="ledger.db"):
        with closing(sqlite3.connect(self.folder / database)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            for statement in statements:
                assert connection.execute(statement, {"task": self.task.id}).rowcount, statement

    def change(self, log, what, change):
        """`change` gets each entry of that kind, and returns what stands in its place."""
        path = self.folder / f"{log}.jsonl"
        entries = map(json.loads, path.read_text().splitlines())
        kept = [change(entry) if entry["what"] == what else entry for entry in entries]
        path.write_text("".join(f"{json.dumps(entry)}\n" for entry in kept if entry))

    def add(self, log, what, **facts):
        with (self.folder / f"{log}.jsonl").open("a") as file:
            print(json.dumps({"what": what, "at": 0, **facts}), file=file)

    def add_call(self, **facts):
        usual = {"began": 0, "agent": "w0", "task": None, "tokens": 0, "read": [], "whole": True}
        self.add("model", "call", **usual | {"nanodollars": 0} | facts)

    def unsay(self, where):
        """As if the server had never written these messages."""
        sent = self.seen.sql(f"SELECT matrix_id FROM messages WHERE {where}")
        events = ", ".join(f"'{message.matrix_id}'" for message in sent)
        self.sql(f"DELETE FROM messages WHERE {where}")
        self.sql(f"DELETE FROM events WHERE event_id IN ({events})", database="homeserver.db")

    def leave(self, state, reason="NULL"):
        """As if the task had come this far, and no further."""
        self.unsay(f"task = '{self.task.id}' AND body LIKE '%Task Completed]%'")
        self.sql(
            f"UPDATE tasks SET (state, reason, detail) = ('{state}', {reason}, 'Why') "
            "WHERE id = :task",
            f"UPDATE events SET type = 'task.{state}' WHERE task = :task AND type = 'task.done'",
        )
        self.change("client", "done", lambda entry: None)
        self.show(state)

    def show(self, state):
        now = {self.task.id: state}
        self.change("client", "views", lambda views: views | {"states": views["states"] | now})


def sql(*statements, **where):
    return lambda forger: forger.sql(*statements, **where)


def change(log, what, **facts):
    return lambda forger: forger.change(log, what, lambda entry: entry | facts)


def add(log, what, **facts):
    return lambda forger: forger.add(log, what, **facts)


def hand_in_another_file(forger):
    other = forger.seen.client["file"][0]["hash"]
    files = json.dumps([file | {"hash": other} for file in forger.task.files])
    forger.sql(f"UPDATE tasks SET files = '{files}' WHERE id = :task")
    forger.change("client", "done", lambda entry: None)


def send_back_good_work(forger):
    number, verdict = forger.task.attempts + 1, '{"passed": false, "output": ""}'
    forger.sql(
        f"INSERT INTO attempts SELECT id, {number}, assignee, 0, '', files, -2 FROM tasks "
        "WHERE id = :task",
        "INSERT INTO events VALUES (0, 'task.checked', 'hiclaw', '', '', :task, NULL, "
        f"'{verdict}', -1)",
    )


def happen_unsaid(*events):
    """Before all else that happened to the task."""
    return sql(
        *(
            f"INSERT INTO events VALUES (0, '{kind}', 'manager', '', '', :task, NULL, "
            f"'{json.dumps(data)}', {place - len(events)})"
            for place, (kind, data) in enumerate(events)
        )
    )


def lose_a_task(forger):
    forger.sql(
        "DELETE FROM tasks WHERE id = :task",
        "DELETE FROM attempts WHERE task = :task",
        "DELETE FROM files WHERE instr(key, :task)",
    )


def lower_a_budget(scope, **limit):
    def lowered(entry):
        return entry | limit if entry["scope"] == scope else entry

    return lambda forger: forger.change("client", "budget", lowered)


def lower_a_tasks_budget(forger):
    forger.add("client", "budget", scope=f"task:{forger.task.id}", tokens=100)
    forger.change(
        "client",
        "task",
        lambda entry: entry | {"request": entry["request"] | {"budget": None}},
    )
    forger.change("client", "budget", lambda entry: entry if entry["at"] == 0 else None)


def call_after_stop(forger):
    (probe,) = forger.seen.client["stepped in"]
    forger.add_call(task=probe["task"], began=probe["at"], at=probe["at"] + 2)


def spoil_a_body(forger):
    (forger.folder / "bodies" / forger.task.files[0]["hash"]).write_text("half")


def print_the_key(forger):
    with (forger.folder / "server.log").open("a") as log:
        print(forger.seen.run.secrets["provider key"], file=log)


def send_twice(forger):
    original = f"WHERE event_id = '{forger.seen.messages[0].matrix_id}'"
    forger.sql(
        "INSERT INTO events (event_id, type, room_id, topological_ordering, processed, outlier) "
        f"SELECT '$again', type, room_id, 0, 1, 0 FROM events {original}",
        "INSERT INTO event_json (event_id, room_id, internal_metadata, json) "
        f"SELECT '$again', room_id, '', json FROM event_json {original}",
        database="homeserver.db",
    )


def end_twice(forger):
    forger.sql(
        "INSERT INTO events (at, type, actor, person, subject, task, data) "
        "SELECT at, type, actor, person, subject, task, data FROM events "
        "WHERE task = :task AND type = 'task.done'"
    )


def ask_once_for_two(forger):
    forger.sql("UPDATE tasks SET spec = 'The same'")
    forger.change("client", "task", lambda e: e | {"request": e["request"] | {"spec": "The same"}})


def end_the_hang_early(forger):
    forger.change("model", "call", lambda c: c | {"at": 0} if c.get("fault") == "hang" else c)


BREACHES = [
    ("view_differs", lambda forger: forger.show("running")),
    ("view_differs", change("client", "views", plans={})),
    ("view_differs", change("client", "views", usage={})),
    ("audit_differs", sql("DELETE FROM events WHERE task = :task AND type = 'task.done'")),
    ("matrix_differs", sql("UPDATE messages SET body = body || ' P.S.' WHERE task = :task")),
    (
        "out_of_order",
        sql(
            "UPDATE events SET stream_ordering = -stream_ordering "
            "WHERE json_extract((SELECT json FROM event_json j WHERE j.event_id = events.event_id),"
            " '$.content.body') LIKE '%New task%'",
            database="homeserver.db",
        ),
    ),
    (
        "not_in_matrix",
        sql("DELETE FROM events WHERE sender = '@admin:hiclaw.local'", database="homeserver.db"),
    ),
    ("hand_off_unsaid", lambda forger: forger.unsay("body LIKE '@% New task [%'")),
    ("hand_off_unsaid", lambda forger: forger.unsay("body LIKE '%[Task Completed] %: job%'")),
    ("hand_off_unsaid", happen_unsaid(("task.blocked", {"reason": "question"}))),
    ("hand_off_unsaid", happen_unsaid(("task.told", {"text": "Psst."}))),
    ("hand_off_unsaid", happen_unsaid(("task.changes_requested", {}), ("task.queued", {}))),
    ("hand_off_unsaid", happen_unsaid(("task.failed", {}), ("task.queued", {}))),
    ("done_but_fails", hand_in_another_file),
    (
        "done_unchecked",
        sql("DELETE FROM events WHERE task = :task AND json_extract(data, '$.passed')"),
    ),
    ("done_unreviewed", sql("UPDATE events SET actor = 'w0' WHERE type = 'task.done'")),
    ("good_work_failed", send_back_good_work),
    (
        "started_too_early",
        sql(
            "UPDATE events SET seq = -seq WHERE type = 'task.running' "
            "AND task IN (SELECT task FROM dependencies)"
        ),
    ),
    ("budget_passed", lower_a_budget("agent:penny", tokens=100)),
    ("budget_passed", lower_a_budget("person:admin", usd=0.01)),
    ("budget_passed", lower_a_budget("system", tokens=100)),
    ("budget_passed", lower_a_tasks_budget),
    ("undercharged", lambda forger: forger.add_call(tokens=1)),
    ("undercharged", lambda forger: forger.add_call(nanodollars=1)),
    ("undercharged", sql("UPDATE meters SET tokens = tokens - 1 WHERE scope LIKE '%/system'")),
    ("reservation_left", sql("UPDATE meters SET reserved_tokens = 9 WHERE scope LIKE '%/system'")),
    ("handed_off_twice", end_twice),
    ("handed_off_twice", ask_once_for_two),
    ("twice_in_matrix", send_twice),
    ("task_lost", sql("UPDATE tasks SET spec = '' WHERE id = :task")),
    ("task_lost", lose_a_task),
    ("task_lost", sql("DELETE FROM dependencies")),
    ("task_lost", lambda forger: forger.add_call(read=["Created task-that-is-gone for w0."])),
    ("result_lost", change("client", "done", files={})),
    ("message_lost_or_doubled", lambda forger: forger.unsay("body LIKE 'Have job% done.'")),
    (
        "message_lost_or_doubled",
        sql(
            "INSERT INTO entries (conversation, content) SELECT conversation, content FROM entries "
            "WHERE conversation LIKE 'room/%'"
        ),
    ),
    ("file_lost", sql("DELETE FROM files WHERE key LIKE 'shared/knowledge/%'")),
    ("file_lost", spoil_a_body),
    ("outlived_the_server", change("faults", "server killed", survivors=["bwrap"])),
    ("control_unanswered", lambda forger: forger.unsay("body LIKE 'Stopped hank.%'")),
    ("control_unanswered", lambda forger: forger.unsay("body LIKE 'hank is %'")),
    ("control_unanswered", end_the_hang_early),
    ("control_unanswered", lambda forger: forger.unsay("body LIKE '%approved ap-%'")),
    ("control_had_no_effect", change("client", "stepped in", approved=["job0"])),
    ("control_had_no_effect", change("client", "stepped in", model="another")),
    ("went_on_after_stop", call_after_stop),
    ("secret_seen", lambda forger: forger.add_call(read=[forger.seen.run.secrets["planted"]])),
    ("secret_seen", print_the_key),
    ("network_reached", lambda forger: forger.add_call(read=["Incorrect API key: "])),
    ("rights_exceeded", sql("UPDATE tasks SET checks = '[\"true\"]' WHERE id = :task")),
    ("rights_exceeded", sql("UPDATE files SET author = 'w0' WHERE key = 'manager/SOUL.md'")),
    ("rights_exceeded", sql("UPDATE events SET actor = 'manager' WHERE type = 'budget.set'")),
    ("busy_when_idle", lambda forger: forger.add_call(at=forger.seen.faults["idle"][0]["at"])),
    ("busy_when_idle", change("faults", "idle", sandboxes=1)),
    ("left_hanging", lambda forger: forger.leave("queued")),
    ("left_hanging", lambda forger: forger.leave("waiting")),
    ("halted_untold", lambda forger: forger.leave("blocked", "'stuck'")),
    ("unexplained_error", add("client", "refused", status=500, text="")),
    ("server_gave_up", add("faults", "server ended", status=1, during="disk full")),
    ("fault_never_happened", change("faults", "disk full", struck=False)),
    ("fault_never_happened", change("faults", "server killed", struck=False)),
    ("fault_never_happened", change("model", "call", misdeed="loop")),
    ("too_little_work", add("model", "script failed", error="KeyError")),
]


@pytest.fixture
def forger(finished, tmp_path):
    return Forger(shutil.copytree(finished[0], tmp_path / "evidence"))


@pytest.mark.parametrize(("rule", "breach"), BREACHES, ids=[rule for rule, _ in BREACHES])
def test_a_breach_is_found_and_nothing_else(forger, rule, breach):
    breach(forger)
    assert list(findings(Evidence(forger.folder))) == [rule]


def test_every_rule_is_shown_to_fail():
    rules = {rule.__name__ for promised in RULES.values() for rule in promised}
    assert {rule for rule, _ in BREACHES} == rules


def test_a_breach_fails_the_command(forger, capsys):
    print_the_key(forger)
    assert report(forger.folder) == 1
    printed = capsys.readouterr().out
    assert "| A Worker has nothing to steal | 1 |" in printed
    assert "the server's log has the secret 'provider key'" in printed
