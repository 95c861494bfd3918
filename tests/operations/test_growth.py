"""What a request costs in the ledger follows what it changes or shows, not what else is there."""

from contextlib import contextmanager, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiclaw.domain import budgets, keys
from hiclaw.domain.access import SERVER
from hiclaw.domain.errors import Forbidden, Refusal
from hiclaw.domain.manifests import Document
from hiclaw.domain.records import Account, Event, Message, Meter, Project, Resource, Room
from hiclaw.domain.requests import ProjectRequest, TaskRequest
from hiclaw.domain.words import phrase
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import audit
from hiclaw.operations.mcp import mcp_grants
from hiclaw.operations.messaging import messages, reactions, rooms
from hiclaw.operations.overview import folders
from hiclaw.operations.personal import unread
from hiclaw.operations.spending import budget_rules, meters
from hiclaw.operations.staff import reconcile, resource_views, resources
from hiclaw.operations.storage import file_access, files
from hiclaw.operations.work import projects, task_views, tasks
from tests.support.books import Books
from tests.support.counting import counted

FEW, MANY = 2, 12


def put(tx, actor, kind, name, **spec):
    return resources.put(tx, actor, Document(kind, name, spec))


def plan(assignee, length=1):
    steps = [
        {"id": f"s{at}", "title": "T", "spec": "S", "assignee": assignee}
        | {"dependsOn": [f"s{at - 1}"] * (at > 0)}
        for at in range(length)
    ]
    return ProjectRequest.parse({"title": "A plan", "tasks": steps})


def populate(tx, admin, count):
    """Beside pat and ada, `count` of everything."""
    put(tx, admin, "Worker", "ada")
    for number in range(count):
        put(tx, admin, "Worker", f"w{number}")
        put(tx, admin, "Team", f"t{number}", leader={"name": f"l{number}"})
        projects.create(tx, admin, plan(f"w{number}"))
    people = {f"p{number}": f"w{number}" for number in range(count)} | {"pat": "ada"}
    for name, worker in people.items():
        reach = {"permissionLevel": 3, "accessibleWorkers": [worker]}
        put(tx, SERVER, "Human", name, displayName=name, **reach)
        asked = TaskRequest.parse({"title": "T", "spec": "S", "assignee": worker})
        files.write_text(tx, worker, f"{keys.task_folder(tasks.create(tx, admin, asked).id)}a", "")
        tx.add(Meter(budgets.on_day(meters.today(tx), f"agent:{worker}")))
    projects.create(tx, admin, plan("w0", count))


@pytest.fixture(scope="module")
def cost(tmp_path_factory):
    """Of an operation, on the small and the large ledger. It is undone."""
    with (
        counted(steps_at_once=1) as work,
        Books(tmp_path_factory.mktemp("few"), database_url="") as few,
        Books(tmp_path_factory.mktemp("many"), database_url="") as many,
    ):
        for books, count in ((few, FEW), (many, MANY)):
            books.run(populate, books.admin, count)

        def measure(what, operation, who="admin"):
            def run(tx, actor):
                with undone(tx):
                    before = getattr(work, what)
                    operation(tx, actor)
                    return getattr(work, what) - before

            return [books.run(run, books.actor(who)) for books in (few, many)]

        yield measure


@contextmanager
def undone(tx):
    tx.connection.exec_driver_sql("SAVEPOINT trial")
    yield
    tx.connection.exec_driver_sql("ROLLBACK TO trial")


def test_a_notice_reads_only_the_people_of_its_room(cost):
    few, many = cost("rows", lambda tx, _: messages.notice(tx, "worker-ada", phrase("is paused")))
    assert few == many


@pytest.mark.parametrize(
    ("kind", "name", "spec"),
    [
        ("Human", "pat", {"displayName": "P", "permissionLevel": 3, "accessibleWorkers": ["w1"]}),
        ("Human", "new", {"displayName": "N", "permissionLevel": 2, "accessibleTeams": ["t1"]}),
        ("Team", "t0", {"leader": {"name": "l0"}, "admin": {"name": "pat"}}),
        ("Worker", "l0", {"soul": "Kind."}),
    ],
)
def test_changing_one_resource_leaves_the_others_alone(cost, kind, name, spec):
    few, many = cost("statements", lambda tx, _: put(tx, SERVER, kind, name, **spec))
    assert few == many


def test_a_reaction_to_a_plan_reads_no_earlier_event(cost):
    def react(tx, actor):
        project = tx.first(Project, order="-created_at")
        messages.notice(tx, "manager", phrase("is paused"), asks=project.id)
        assert not reactions._is_outdated(tx, tx.first(Message, order="-seq"))

    def with_history(tx, actor):
        for _ in range(1000):
            tx.add(Event(0, "task.done", "ada", "pat", "", None, None, {}))

    (history, _), (alone, _) = cost("steps", with_history), cost("steps", react)
    both, _ = cost("steps", lambda tx, actor: (with_history(tx, actor), react(tx, actor)))
    assert both - history - alone < 1000


def test_a_stream_checks_each_room_once(cost):
    def follow(tx, actor, times):
        after = audit.latest(tx)
        for _ in range(times):
            tx.add(Event(0, "room.changed", "ada", "pat", "", None, "worker-ada", {}))
            tx.add(Event(0, "file.written", "pat", "pat", "", None, None, {}))
        assert len(audit.following(tx, actor, after)[1]) == 2 * times

    once, _ = cost("statements", lambda tx, actor: follow(tx, actor, 1), "pat")
    often, _ = cost("statements", lambda tx, actor: follow(tx, actor, 11), "pat")
    assert often - once == 20  # the events themselves


def some(*names):
    return st.lists(st.sampled_from(names), unique=True)


PERSON = st.fixed_dictionaries(
    {
        "displayName": st.just("P"),
        "permissionLevel": st.integers(1, 3),
        "accessibleTeams": some("t0", "t1", "t9"),
        "accessibleWorkers": some("ada", "l0", "w0", "pat"),
    }
)
TEAM = st.fixed_dictionaries(
    {"leader": st.just({"name": "l0"}), "workerMembers": st.sampled_from([[], [{"name": "ada"}]])},
    optional={
        "admin": st.sampled_from([{"name": "pat"}, {"name": "p0", "matrixUserId": "new"}]),
        "humanMembers": st.just([{"name": "new"}]),
    },
)
CHANGE = st.tuples(st.just("Human"), st.sampled_from(["pat", "p0", "new"]), PERSON | st.none())
CHANGE |= st.tuples(st.just("Team"), st.just("t0"), TEAM | st.none())


def test_a_change_leaves_nothing_for_a_pass_over_everything(books):
    books.run(populate, books.admin, FEW)
    project = books.run(projects.create, books.admin, plan("ada"))
    books.run(Tx.change, project, team="t0")

    def change(tx, admin, changes):
        with undone(tx):
            for kind, name, spec in changes:
                try:
                    with tx.attempt():
                        if spec:
                            put(tx, SERVER, kind, name, **spec)
                        else:
                            resources.delete(tx, admin, kind, name)
                except Refusal:
                    assert not spec  # it was not there
                before = tx.find(Account, order="name"), tx.find(Room, order="id")
                reconcile.everything(tx)
                assert (tx.find(Account, order="name"), tx.find(Room, order="id")) == before

    @settings(max_examples=20)
    @given(st.lists(CHANGE, max_size=5))
    def check(changes):
        books.run(change, admin, changes)

    admin = books.admin
    check()


LISTS = {
    **{
        kind: lambda tx, actor, kind=kind: resource_views.listing(tx, actor, kind)
        for kind in ("Worker", "Team", "Human")
    },
    "projects": projects.listing,
    "tasks": task_views.listing,
    "rooms": rooms.listing,
    "unread": unread.counts,
    "budgets": budget_rules.listed,
    "MCP grants": lambda tx, _: mcp_grants.holders(tx),
    "files of tasks": lambda tx, actor: file_access.listing(tx, actor, keys.TASKS),
    "folders of tasks": lambda tx, actor: folders.entries(tx, actor, keys.TASKS, "", 1000),
    "space of tasks": lambda tx, actor: file_access.usage(tx, actor, keys.TASKS),
}


@pytest.mark.parametrize("who", ["admin", "pat"])
@pytest.mark.parametrize("name", LISTS)
def test_a_list_has_no_query_for_each_row(cost, name, who):
    few, many = cost("statements", LISTS[name], who)
    assert few == many


@pytest.mark.parametrize("name", ["Worker", "Human", "rooms", "unread", "folders of tasks"])
def test_a_narrow_list_loads_nothing_of_others(cost, name):
    few, many = cost("rows", LISTS[name], "pat")
    assert few == many


def test_lists_show_what_each_item_does_alone(books):
    books.run(populate, books.admin, FEW)
    for folder in ("agents/w0", "teams/t1", "shared"):
        books.run(files.write_text, "admin", f"{folder}/skills/{folder[0]}/SKILL.md", "Broken.")
    books.claim("ada")
    for actor in (books.admin, books.actor("pat"), books.actor("p0")):
        for kind in ("Worker", "Team", "Human", "Manager"):
            names = [found.name for found in books.find(Resource, kind=kind, order="name")]
            alone = []
            for name in names:
                with suppress(Forbidden):
                    alone.append(books.run(resource_views.get, actor, kind, name))
            assert books.run(resource_views.listing, actor, kind) == alone
        for task in books.run(task_views.listing, actor)["tasks"]:
            assert task.items() <= books.run(task_views.get, actor, task["id"]).items()
        whole = books.run(folders.files_page, actor, "", False, "", 1000)["files"]
        assert books.run(file_access.listing, actor, "") == whole
    assert "agents/w0/skills/a is" in books.run(LISTS["Worker"], actor)[0]["message"]


def test_a_list_of_tasks_names_the_first_hundred_files_of_each(books):
    books.create("Worker", "ada")
    task = books.new_task("ada")
    books.work("ada", writes=dict.fromkeys(map(str, range(101)), ""))
    (listed,) = books.run(task_views.listing, books.admin)["tasks"]
    alone = books.run(task_views.get, books.admin, task)
    assert (len(listed["files"]), listed["totalFiles"], len(alone["files"])) == (100, 101, 101)
