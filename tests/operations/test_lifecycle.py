"""Whatever people, agents and crashes do, in any order, the books stay legal."""

import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from hiclaw.domain.errors import LeaseLost, Refusal
from hiclaw.domain.lifecycle import NEXT, OPEN
from hiclaw.domain.records import Conversation, Delivery, Dependency, Event, Lease, Message, Task
from hiclaw.domain.requests import Amendment, TaskRequest
from hiclaw.domain.transcript import Reply
from hiclaw.operations.transcripts import turns
from hiclaw.operations.upkeep import system
from hiclaw.operations.work import dispatch, hand_in, steering, tasks, transitions
from hiclaw.operations.work.hand_in import Verdict
from tests.support.books import Books

AGENTS = ["ada", "bob", "lead", "cy", "di"]
REACHED = Counter()
# Each rule draws its many choices from one seed, which reaches far deeper states than drawing each.
seeds = st.integers(0, 1 << 30)


class Lifecycle(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.books = books = Books(Path(self.folder.name))
        books.create("Worker", "ada")
        books.create("Worker", "bob")
        books.create(
            "Team", "team", leader={"name": "lead"}, workers=[{"name": "cy"}, {"name": "di"}]
        )
        self.admin = books.admin
        self.leases = []  # stale ones too, which must be powerless
        self.passed = set()

    def teardown(self):
        REACHED.update(event.type for event in self.books.find(Event))
        self.books.__exit__()
        self.folder.cleanup()

    def attempt(self, operation, *args):
        with suppress(Refusal, LeaseLost):
            return self.books.run(operation, *args)

    def some_task(self, chance):
        every = self.books.find(Task, order="seq")
        unfinished = [task for task in every if task.state not in ("done", "cancelled")]
        return chance.choice(unfinished if unfinished and chance.random() < 0.8 else every).id

    def has_tasks(self):
        return bool(self.books.find(Task, limit=1))

    @initialize(seed=seeds)
    def start_with_some_work(self, seed):
        for number in range(3):
            self.create(seed + number)

    @rule(seed=seeds)
    def create(self, seed):
        chance = Random(seed)
        needs = [
            self.some_task(chance) for _ in range(chance.choice([0, 0, 1, 2]) * self.has_tasks())
        ]
        request = {
            "title": "t",
            "spec": "s",
            "assignee": chance.choice(["ada", "bob", "team"]),
            "dependsOn": needs,
            "checks": ["c"],
            "reviewer": chance.choice(["", "", "admin", "bob"]),
            "maxAttempts": chance.choice([1, 2]),
        }
        self.attempt(tasks.create, self.admin, TaskRequest.parse(request))
        self.let_holders_work(chance)

    @rule(seed=seeds)
    def time_passes(self, seed):
        self.let_holders_work(Random(seed))

    def let_holders_work(self, chance):
        for _ in range(chance.randrange(5)):
            self.the_books_are_legal()
            agents, checks = self.books.run(dispatch.backlog)
            for agent in agents:
                self.leases += self.books.run(dispatch.claim_turns, "holder", agent, True)
            for task_id in checks:
                self.leases += self.books.run(dispatch.claim_check, "holder", task_id)
            live = [
                lease for lease in self.leases if lease in self.books.find(Lease, scope=lease.scope)
            ]
            if candidates := (live if chance.random() < 0.9 else self.leases):
                lease = chance.choice(candidates)
                self.holder_acts(lease, lease in live, chance)

    def holder_acts(self, lease, is_live, chance):
        before, good = self.books.find(Task), chance.random() < 0.7
        if lease.agent:
            moves = (
                ["finish"] * 8
                + ["ask", "chat", "provider"]
                + ["split"] * 8 * (lease.agent == "lead")
            )
            self.attempt(self.take_step, lease, chance.choice(moves), good)
        else:
            self.attempt(hand_in.record_verdict, lease, Verdict(good))
            if good and is_live:
                self.passed.add((lease.task, self.books.task(lease.task).attempts))
        assert is_live or self.books.find(Task) == before

    def take_step(self, tx, lease, move, good):
        step = turns.begin_step(tx, lease, 0)
        actor = step.actor
        if move == "provider":
            turns.fail(tx, lease, "provider", "down")
        elif move == "chat":
            turns.record_reply(tx, lease, Reply(model="m", text="words"), False, [])
        elif step.conversation.kind == "review":
            hand_in.review(tx, actor, lease.task, good, "notes")
        elif move == "ask":
            transitions.block(tx, actor, tx.one(Task, id=lease.task), "question", "why?")
        elif move == "split":
            first = tasks.create(
                tx, actor, TaskRequest.parse({"title": "a", "spec": "s", "assignee": "cy"})
            )
            second = {"title": "b", "spec": "s", "assignee": "di", "dependsOn": [first.id] * good}
            tasks.create(tx, actor, TaskRequest.parse(second))
            turns.record_reply(tx, lease, Reply(model="m", text="planned"), False, [])
        else:
            hand_in.submit(tx, actor, lease.task, "done")

    @precondition(has_tasks)
    @rule(seed=seeds)
    def a_person_steps_in(self, seed):
        chance = Random(seed)
        for _ in range(3):
            operation, *args = chance.choice(
                [
                    (steering.cancel,),
                    (steering.pause,),
                    *[(steering.resume,), (steering.retry,), (steering.message, "words")] * 2,
                    (steering.accept,),
                    (steering.take_over,),
                    (steering.reassign, chance.choice(["ada", "team", "cy"])),
                    (steering.amend, Amendment(spec=str(seed))),
                    (hand_in.submit, "by hand"),
                    (hand_in.review, chance.random() < 0.5, "notes"),
                ]
            )
            self.attempt(operation, self.admin, self.some_task(chance), *args)
            self.let_holders_work(chance)

    @rule()
    def crash(self):
        self.books.run(system.start)

    @invariant()
    def every_move_is_in_the_table(self):
        last = {}
        for event in self.books.find(Event, order="seq"):
            state = event.type.removeprefix("task.")
            if state in NEXT:
                assert state in NEXT[last.get(event.task, "waiting")], (event, last)
                last[event.task] = state
        assert all(last.get(task.id, "waiting") == task.state for task in self.books.find(Task))

    @invariant()
    def the_books_are_legal(self):
        books = self.books
        every = {task.id: task for task in books.find(Task)}
        leases = {lease.scope: lease for lease in books.find(Lease)}
        edges = books.find(Dependency)
        running = Counter(task.assignee for task in every.values() if task.state == "running")
        assert all(count == 1 for count in running.values())
        for lease in leases.values():
            kind = lease.scope.partition("/")[0]
            wanted = {"task": "running", "check": "checking", "review": "review"}[kind]
            assert every[lease.task].state == wanted
        for task in every.values():
            needs = [every[edge.needs].state for edge in edges if edge.task == task.id]
            parts = [sub for sub in every.values() if sub.parent == task.id and sub.state in OPEN]
            assert (task.state == "blocked") == bool(task.reason) == bool(task.resume_state)
            assert (task.state == "done") == bool(task.verified)
            assert task.attempts <= task.max_attempts
            if task.state == "running":
                assert f"task/{task.id}/{task.assignee}" in leases
            if task.state in ("queued", "running", "checking", "review"):
                assert set(needs) <= {"done"}
            if task.state == "waiting":
                # It waits for something that can still happen.
                assert set(needs) <= {"done", *OPEN}
                assert parts or set(needs) - {"done"}
            if task.reason == "dependency":
                assert set(needs) & {"failed", "cancelled"}
            if task.state in ("done", "cancelled"):
                assert not parts
            if task.verified in ("checked", "reviewed"):
                assert (task.id, task.attempts) in self.passed
            if task.state == "review" and task.reviewer in AGENTS:
                assert books.find(
                    Conversation, id=transitions.review_conversation_id(task), due=True
                )

    @invariant()
    def every_hand_off_is_a_message_on_its_way_to_matrix(self):
        messages = self.books.find(Message)
        announced = {message.task for message in messages if "New task [" in message.body}
        assert announced == {task.id for task in self.books.find(Task)}
        assert {m.seq for m in messages} <= {d.message for d in self.books.find(Delivery)}


def test_no_sequence_of_operations_reaches_an_illegal_state():
    # Seeds do not shrink, and trying takes minutes.
    quick = settings(max_examples=40, stateful_step_count=25, phases=[Phase.generate])
    run_state_machine_as_test(Lifecycle, settings=quick)
    assert all(REACHED[f"task.{state}"] for state in NEXT), REACHED
