"""Task filters, attempts, paged folders, the chart and edits of single fields."""

from dataclasses import replace
from itertools import product

import pytest

from hiclaw.domain import access, keys
from hiclaw.domain.attempt_records import Attempt
from hiclaw.domain.errors import Conflict, Forbidden, Invalid, NotFound
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import Account, Resource, Task
from hiclaw.domain.requests import ProjectRequest
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import audit
from hiclaw.operations.overview import attempts, folders, organisation
from hiclaw.operations.overview.task_search import Filter
from hiclaw.operations.storage import file_access, files
from hiclaw.operations.work import hand_in, projects, task_views

PEOPLE = ("admin", "one", "two", "three")


@pytest.fixture
def firm(books):
    for name in ("ann", "bob"):
        books.create("Worker", name)
    books.create("Team", "web", leader={"name": "lead"}, workers=[{"name": "dev", "soul": "Kind"}])
    books.create("Human", "one", displayName="One", permissionLevel=1)
    books.create("Human", "two", displayName="Two", permissionLevel=2, accessibleTeams=["web"])
    books.create("Human", "three", displayName="3", permissionLevel=3, accessibleWorkers=["ann"])
    return books


def listed(books, actor, **wanted):
    return [t["id"] for t in books.run(task_views.listing, actor, Filter(**wanted))["tasks"]]


def test_the_database_shows_exactly_the_tasks_that_the_access_rule_allows(firm):
    for assignee, person, private, reviewer in product(
        ("ann", "bob", "web"), PEOPLE, (False, True), (None, "three", "bob")
    ):
        task = firm.task(firm.new_task(assignee))
        firm.run(Tx.change, task, person=person, private=private, reviewer=reviewer)
    tasks = firm.find(Task, order="-seq")
    agents = product(("manager", "lead", "dev", "ann", "bob"), PEOPLE)
    actors = [firm.actor(name) for name in PEOPLE] + [firm.actor(a, person=p) for a, p in agents]
    actors += [replace(actor, room=actor.person.room) for actor in actors]
    for actor in actors:
        assert listed(firm, actor) == [t.id for t in tasks if access.sees_task(actor, t)]


def test_tasks_are_found_by_words_team_and_person(firm):
    sale = firm.new_task("ann", title="Cut prices by 50%", by=firm.actor("three"))
    site = firm.new_task("web", title="官网 Launch 500 pages")
    assert listed(firm, firm.admin, words="50%") == [sale]
    assert listed(firm, firm.admin, words="launch 官网") == [site]
    assert listed(firm, firm.admin, words=site) == listed(firm, firm.admin, team="web") == [site]
    assert listed(firm, firm.admin, person="three") == [sale]
    assert listed(firm, firm.actor("three"), words="launch") == []


@pytest.fixture
def reworked(firm):
    task = firm.new_task("ann", checks=["true"], reviewer="admin")
    firm.work("ann", passes=False, writes={"a.txt": "one\ntwo\n", "same": "x", "raw": "\0"})
    firm.now += 100
    firm.work("ann", writes={"a.txt": "one\n2\n", "new.txt": "new\n", "raw": "\0\0"})
    firm.run(hand_in.review, firm.admin, task, False, "Spell it out")
    firm.now += 100
    firm.run(files.write, "ann", Change(keys.task_folder(task) + "new.txt", 0))
    firm.work("ann")
    firm.run(hand_in.review, firm.admin, task, True, "")
    return task


def test_each_attempt_keeps_its_files_and_its_verdict(firm, reworked):
    kept = firm.run(attempts.listing, firm.admin, reworked)
    assert [(a["outcome"], a["checkOutput"], a["note"]) for a in kept] == [
        ("failed", "it failed", ""),
        ("returned", "", "Spell it out"),
        ("accepted", "", "Approved by admin."),
    ]

    def changed(old, new):
        found = firm.run(attempts.changes, firm.admin, reworked, old, new)["files"]
        return {file["path"]: file["change"] for file in found}

    def diff(path):
        sides = firm.run(attempts.sides, firm.admin, reworked, 1, 2, path)
        return attempts.difference(firm.bodies, sides)

    assert changed(1, 2) == {"a.txt": "changed", "new.txt": "added", "raw": "changed"}
    assert changed(2, 3) == {"new.txt": "removed"}
    assert diff("a.txt")["patch"] == "@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
    assert diff("raw") == {"patch": None, "omitted": "binary"}
    with pytest.raises(NotFound, match="attempt 4"):
        changed(3, 4)
    with pytest.raises(NotFound, match="no task"):
        firm.run(attempts.changes, firm.actor("two"), reworked, 1, 2)


def test_replaced_attempts_are_forgotten_and_the_last_needs_no_record(firm, reworked):
    whole = firm.run(attempts.listing, firm.admin, reworked)
    firm.run(attempts.forget_replaced, firm.now - 50)
    assert firm.run(attempts.listing, firm.admin, reworked) == whole[1:]
    firm.run(Tx.remove, Attempt, task=reworked)
    assert firm.run(attempts.listing, firm.admin, reworked) == whole[2:]


@pytest.fixture
def stocked(firm, reworked):
    plan = {"title": "P", "tasks": [{"title": "T", "spec": "S", "assignee": "web"}]}
    firm.run(projects.create, firm.admin, ProjectRequest.parse(plan))
    for name in ("a", "a.b/c", "a-b", "b/c/d", "b/c/e", "b0", "gone/x", "文/件"):
        firm.run(files.write_text, "admin", keys.KNOWLEDGE + name, name)
    firm.run(files.write_text, "admin", "teams/web/shared/notes", "n")
    firm.run(file_access.delete, firm.admin, f"{keys.KNOWLEDGE}gone/x")
    return firm


def pages(read, field):
    after = ""
    while after is not None:
        page = read(after)
        yield from page[field]
        after = page["next"]


@pytest.mark.parametrize("person", PEOPLE)
def test_pages_and_folders_add_up_to_the_whole_listing(stocked, reworked, person):
    actor, run = stocked.actor(person), stocked.run
    prefixes = ("", "shared/t", keys.task_folder(reworked) + "s", f"{keys.KNOWLEDGE}a")
    for prefix, deleted in product(prefixes, (False, True)):

        def read(after, prefix=prefix, deleted=deleted):
            return run(folders.files_page, actor, prefix, deleted, after, 2)

        assert list(pages(read, "files")) == run(file_access.listing, actor, prefix, deleted)

    seen = []

    def walk(folder):
        for entry in pages(lambda after: run(folders.entries, actor, folder, after, 2), "entries"):
            seen.append(entry["key"])
            yield from walk(entry["key"]) if entry["key"].endswith("/") else [entry]

    assert list(walk("")) == run(file_access.listing, actor, "")
    assert f"{keys.KNOWLEDGE}gone/" not in seen
    assert ("agents/bob/" in seen) == (person in ("admin", "one"))


def test_the_chart_shows_each_person_their_agents_at_work(firm):
    first, _ = firm.new_task("ann", title="First"), firm.new_task("ann")
    firm.claim("ann")
    firm.run(Tx.change, firm.task(firm.new_task("web")), private=True)
    chart = firm.run(organisation.chart, firm.actor("three"))
    (ann,) = chart["agents"]
    assert (ann["task"]["id"], ann["open"], ann["busy"], chart["teams"]) == (first, 2, True, [])
    assert [person["name"] for person in chart["people"]] == ["three"]
    team = firm.run(organisation.chart, firm.actor("two"))["agents"]
    assert [(agent["name"], agent["task"]) for agent in team] == [("dev", None), ("lead", None)]


def test_an_edit_clears_fields_and_reaches_a_team_s_own_member(firm):
    firm.run(organisation.edit, firm.admin, "Worker", "dev", {"soul": None, "model": "small"})
    team = firm.run(Tx.one, Resource, kind="Team", name="web")
    assert team.spec["workers"] == [{"name": "dev", "model": "small"}]
    assert firm.run(Tx.one, Account, name="dev").model == "small"
    with pytest.raises(Invalid, match="model"):
        firm.run(organisation.edit, firm.admin, "Worker", "dev", {"modle": "x"})
    with pytest.raises(Forbidden):
        firm.run(organisation.edit, firm.actor("one"), "Worker", "ann", {"model": "x"})


def test_a_member_who_leaves_a_team_stays_a_worker_and_a_stale_edit_is_refused(firm):
    firm.run(organisation.edit, firm.admin, "Team", "web", {"workers": None}, 1)
    assert firm.run(Tx.one, Account, name="dev").team is None
    assert firm.run(Tx.one, Resource, kind="Worker", name="dev").spec == {"soul": "Kind"}
    with pytest.raises(Conflict, match="changed since"):
        firm.run(organisation.edit, firm.admin, "Team", "web", {"description": "Late"}, 1)


def test_the_audit_log_is_searched_by_the_start_of_a_type(firm):
    found = firm.run(audit.search, firm.admin, 100, None, {"type": "human.*"})
    assert [event["subject"] for event in found] == ["one", "two", "three"]
