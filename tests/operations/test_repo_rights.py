"""Who may use a repository, and what its tasks get from it."""

import pytest

from hiclaw.agents.tools import catalogue
from hiclaw.domain.errors import Conflict, Forbidden, NeedsApproval, NotFound
from hiclaw.domain.records import Conversation, Task
from hiclaw.domain.repo_records import Checkout, Repository
from hiclaw.domain.requests import Amendment
from hiclaw.operations.repos import branches, registry, results
from hiclaw.operations.staff import resources
from hiclaw.operations.work import steering


def add(books, **fields):
    repo = Repository("shop", "key", "/srv/shop", 0, "main", setup="s", checks=["t"], **fields)
    return books.run(registry.save, books.admin, repo, None, [])


def test_its_checks_are_the_default_and_only_a_person_waives_them(books):
    books.create("Worker", "ann")
    add(books)
    manager = books.actor("manager", person="admin")

    def commands(**fields):
        task = books.task(books.new_task("ann", repo="Shop", **fields))
        return task.setup, task.checks

    assert commands() == ("s", ["t"])
    assert commands(checks=["own"]) == ("s", ["own"])
    assert commands(checks=[]) == ("s", [])
    assert commands(checks=[], by=manager) == ("s", ["t"])
    assert commands(checks=["true"], by=manager) == ("s", ["t", "true"])
    delegated = books.new_task("ann", repo="shop", by=manager)
    for actor, left in ((manager, ["t", "own"]), (books.admin, ["own"])):
        assert books.run(steering.amend, actor, delegated, Amendment(checks=["own"])).checks == left
    with pytest.raises(Conflict, match="Finish or cancel it first"):
        books.run(registry.remove, books.admin, "shop")


def test_a_coordinator_is_shown_the_repo_argument_once_there_is_a_repository(books):
    def shown():
        chat = Conversation("room/manager/manager", "manager", "room", "manager", "admin")
        tools = books.run(catalogue.tools_for, books.actor("manager").account, chat)
        return next(tool.schema["properties"] for tool in tools if tool.name == "delegate")

    assert not {"repo", "shares"} & shown().keys()
    add(books)
    assert {"repo", "shares"} & shown().keys() == {"repo"}


def test_a_person_needs_a_grant_also_through_the_manager(books):
    books.create("Worker", "ann")
    for name in ("pat", "sam"):
        books.create("Human", name, displayName=name, permissionLevel=3, accessibleWorkers=["ann"])
    repo = add(books, people=["sam"])
    for asker in (books.actor("pat"), books.actor("manager", person="pat")):
        assert books.run(registry.roster, asker) == ""
        with pytest.raises(NotFound):
            books.new_task("ann", by=asker, repo="shop")
    sam = books.actor("sam")
    assert books.task(books.new_task("ann", by=sam, repo="shop")).repo == "shop"
    assert "source" not in registry.view(sam, repo)
    with pytest.raises(Forbidden):
        books.run(registry.remove, sam, "shop")


def test_other_workers_get_in_neither_by_review_nor_reassignment_nor_name(books):
    for name in ("ann", "bob"):
        books.create("Worker", name)
    add(books, agents=["ann"])
    task_id = books.new_task("ann", repo="shop")
    with pytest.raises(Forbidden, match="bob may not"):
        books.run(steering.reassign, books.admin, task_id, "bob")
    with pytest.raises(Forbidden, match="bob may not"):
        books.new_task("ann", repo="shop", reviewer="@Bob")
    books.run(resources.delete, books.admin, "Worker", "ann")
    books.create("Worker", "ann")
    for name in ("ann", "bob"):
        with pytest.raises(Forbidden, match=f"{name} may not"):
            books.new_task(name, repo="shop")


def test_the_approval_of_a_merge_names_all_that_comes_with_it(books):
    books.create("Worker", "ann")
    add(books)
    chain = []
    for commit in "abc":
        chain.append(task_id := books.new_task("ann", repo="shop", dependsOn=chain[-1:]))
        books.run(branches.begin, books.task(task_id), "0", "")
        books.run(lambda tx, c=commit: tx.change(tx.one(Checkout, task=chain[-1]), commit=c))
    books.run(lambda tx: tx.change(tx.one(Task, id=chain[-1]), state="done"))
    with pytest.raises(NeedsApproval) as need:
        books.run(results.merge, books.actor("manager", person="admin"), chain[-1])
    assert all(f"`hiclaw repo diff {task_id}`" in need.value.summary for task_id in chain)


def test_no_push_moves_a_branch_that_subtasks_are_merged_into(books):
    books.create("Worker", "ann")
    add(books)
    task_id = books.new_task("ann", repo="shop")
    own = books.run(branches.begin, books.task(task_id), "0", "").branch
    lease, ann = books.claim("ann")
    push = (branches.record_push, ann, lease, books.run(branches.grant, ann, "shop"), own)
    assert books.run(*push, "a") == ["a"]
    books.run(lambda tx: tx.add(Checkout("part", "shop", "hiclaw/part", own, "a", 0)))
    with pytest.raises(Forbidden, match="only the server moves it"):
        books.run(*push, "b")
