"""What one move costs does not depend on how much is around it. `bench/shapes` has full sizes."""

from dataclasses import astuple

import pytest

from hiclaw.domain import guards, requests
from hiclaw.domain.records import Pending
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.work import projects, steering, transitions
from tests.operations.test_projects import Plan, hire, step
from tests.support.books import Books
from tests.support.counting import Work, counted

FEW, MANY = 6, 60


@pytest.fixture
def books(tmp_path):
    """Always on SQLite, whose work can be counted."""
    with counted(steps_at_once=1) as work, Books(tmp_path, database_url="") as books:

        def cost(action, *args, **options):
            before = astuple(work)
            action(*args, **options)
            return Work(*(now - then for now, then in zip(astuple(work), before, strict=True)))

        books.cost = cost
        yield hire(books)


def assert_level(small, large):
    assert large.statements <= small.statements and large.rows <= small.rows
    assert large.steps <= small.steps * 1.1


def led(books, size, team):
    """A Leader's task that waits for its subtasks. One Worker has one of them, another the rest."""
    workers = [{"name": f"{team}-one"}, {"name": f"{team}-rest"}]
    books.create("Team", team, leader={"name": f"{team}-lead"}, workers=workers)
    whole = books.new_task(team)
    _, leader = books.claim(f"{team}-lead")
    parts = [books.new_task(f"{team}-{'rest' if n else 'one'}", leader) for n in range(size)]
    books.run(transitions.move, leader, books.task(whole), "waiting")
    return whole, parts


def test_the_limits_admit_the_measured_shapes():
    assert requests.MAX_PLAN_TASKS >= 2000
    assert min(guards.MAX_SUBTASKS, requests.MAX_DEPENDENCIES) >= 1000


def test_a_subtask_ends_without_reading_its_siblings(books):
    led(books, FEW, "few")
    small = books.cost(books.work, "few-one")
    led(books, MANY, "many")
    assert_level(small, books.cost(books.work, "many-one"))


def test_a_stuck_leaders_report_passes_on_only_some_questions(books):
    whole, parts = led(books, transitions.MAX_PASSED_ON + 2, "team")
    for part in parts:
        books.run(transitions.block, books.admin, books.task(part), "question", "Which colour?")
    top = books.new_task("team")
    books.run(Tx.change, books.task(whole), parent=top, ancestors=[top])
    books.run(transitions.block, books.admin, books.task(whole), "stuck", "No idea.")
    told = books.find(Pending, conversation=f"task/{top}/team-lead", order="seq")[-1].text
    assert told.count("Which colour?") == transitions.MAX_PASSED_ON


def test_a_dependency_ends_without_reading_the_others(books):
    def cost_of_one(size, worker):
        needs = []
        for _ in range(size):
            books.now += 1
            needs.append(books.new_task(worker))
        last = books.new_task("cy", dependsOn=needs)
        for _ in range(size - 2):
            books.work(worker)
        cost = books.cost(books.work, worker)
        assert books.task(last).state == "waiting"
        books.work(worker)
        assert books.task(last).state == "queued"
        return cost

    # Both are past what a Worker remembers of its last tasks.
    assert_level(cost_of_one(30, "ann"), cost_of_one(MANY, "bob"))


def chain(size, worker):
    return [step(f"t{n}", worker, *[f"t{n - 1}"] * bool(n), maxAttempts=1) for n in range(size)]


def test_the_head_of_a_chain_moves_only_its_neighbour(books):
    def costs(size, worker):
        plan = Plan(books, chain(size, worker))
        head, second = plan["t0"].id, plan["t1"].id
        return [
            books.cost(books.work, worker, passes=False),
            books.cost(books.run, steering.retry, books.admin, head),
            books.cost(books.work, worker),
            books.cost(books.run, steering.cancel, books.admin, second),
        ]

    for small, large in zip(costs(FEW, "ann"), costs(MANY, "bob"), strict=True):
        assert_level(small, large)


def test_an_edit_of_every_line_leaves_a_short_change_log(books):
    plan = Plan(books, chain(MANY, "ann"))
    plan.do(projects.edit_plan, plan.file().replace("— t", "— u").encode())
    assert plan[f"u{MANY - 1}"]
    _confirmed, *listed, rest = plan.record.change_log
    assert len(listed) == 20 and rest.endswith(f"made {MANY - 20} more changes to tasks")
