"""What one move costs does not depend on how much is around it. `bench/shapes` has full sizes."""

import random
from dataclasses import astuple, replace

import pytest

from hiclaw.agents.tools import catalogue
from hiclaw.domain import guards, keys, requests
from hiclaw.domain.budgets import Bound
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import File, Pending
from hiclaw.ledger.transaction import Tx, under
from hiclaw.operations.storage import file_quota, files, versions
from hiclaw.operations.transcripts import turns
from hiclaw.operations.work import dispatch, gathering, outcomes, projects, steering, transitions
from tests.operations.test_projects import Plan, hire, step
from tests.support.books import Books, reserve_call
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
    whole, parts = led(books, outcomes.MAX_PASSED_ON + 2, "team")
    for part in parts:
        books.run(transitions.block, books.admin, books.task(part), "question", "Which colour?")
    top = books.new_task("team")
    books.run(Tx.change, books.task(whole), parent=top, ancestors=[top])
    books.run(transitions.block, books.admin, books.task(whole), "stuck", "No idea.")
    told = books.find(Pending, conversation=f"task/{top}/team-lead", order="seq")[-1].text
    assert told.count("Which colour?") == outcomes.MAX_PASSED_ON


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


def made(folder, names, body="a"):
    return [Change(f"{folder}{name}", 0, body and body * 64, len(body or "")) for name in names]


def test_a_steps_files_are_saved_and_deleted_in_a_few_statements(books):
    def costs(size, worker):
        folder = keys.task_folder(books.new_task(worker))
        _, actor = books.claim(worker)
        names = [f"d{n % 7}/{n}" for n in range(size)]
        gone = [replace(change, base=1) for change in made(folder, names[1:], None)]
        steps = [made(folder, names), made(folder, ["one"]), gone]
        found = [books.cost(books.run, files.save_step, actor, step, "") for step in steps]
        assert len(books.run(files.live, folder)) == 2
        return found

    few, many = costs(30, "ann"), costs(300, "bob")
    assert [cost.statements for cost in few] == [cost.statements for cost in many]
    assert_level(few[1], many[1])


def test_a_leader_gathers_files_in_a_few_statements(books):
    def cost(size, team):
        whole, (part,) = led(books, 1, team)
        books.run(files.write_all, "admin", made(keys.task_folder(part), map(str, range(size))))
        books.work(f"{team}-one")
        spent = books.cost(books.run, gathering.gather, books.task(whole))
        assert len(books.run(files.live, keys.task_folder(whole))) == size
        return spent.statements

    assert cost(30, "few") == cost(300, "many")


def test_many_changes_at_once_end_as_they_would_one_by_one(books, monkeypatch):
    draw, paths = random.Random(1), ["a", "a/b", "a/b/c", "a/d", "e", "e/f", "base"]
    steps = [
        [(draw.choice(paths), draw.choice(["a", "b", None]), draw.randrange(3)) for _ in range(6)]
        for _ in range(40)
    ]

    steps.insert(0, [("e", "a", 0), ("e/f", "a", 0)])

    def outcome(many, worker):
        monkeypatch.setattr(versions, "MANY", many)
        folder = keys.task_folder(books.new_task(worker))
        _, actor = books.claim(worker)
        told = []
        for edits in steps:
            changes = [replace(made(folder, [p], body)[0], base=base) for p, body, base in edits]
            told.append(books.run(files.save_step, actor, changes, ""))
        stored = books.find(File, key=under(folder), order="key version")
        use, live = books.run(file_quota.use_of, folder), books.run(files.live, folder)
        assert use.files == use.size == len(live)
        return repr([told, stored]).replace(folder, "").replace(worker, "someone")

    assert "is a folder" in (whole := outcome(1, "cy")) and "cannot exist" in whole
    assert whole == outcome(100, "bob")


def test_later_steps_and_tasks_do_not_read_a_hand_ins_list_of_files(books):
    def take_a_step(tx, lease):
        step = turns.begin_step(tx, lease, 1 << 60)
        catalogue.tools_for(tx, step.actor.account, step.conversation)
        reserve_call(tx, step.actor, lease, lease.token, "m", Bound(10, 10, None))

    def characters(size, worker):
        task = books.new_task(worker)
        books.run(files.write_all, "admin", made(keys.task_folder(task), map(str, range(size))))
        books.work(worker, passes=False)
        lease, _ = books.claim(worker)
        in_a_step = books.cost(books.run, take_a_step, lease).characters
        books.run(dispatch.put_back, lease)
        books.work(worker)
        books.new_task(worker)
        return in_a_step + books.cost(books.claim, worker).characters

    assert characters(1, "ann") * 1.1 > characters(300, "bob")
