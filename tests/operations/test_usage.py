"""Usage reports: their sums, their filters and who may read them."""

import pytest

from hiclaw.domain.budgets import NANO, Bound
from hiclaw.domain.errors import Forbidden, Invalid, NotFound
from hiclaw.operations.spending import spend, usage
from hiclaw.operations.spending.spend import Usage
from hiclaw.operations.spending.usage import UsageQuery
from hiclaw.operations.staff import resources
from tests.support.books import reserve_call


def use(books, actor, model, used):
    books.now += 1
    price = None if model == "local" else (1.0, 1.0)
    books.run(reserve_call, actor, None, str(books.now), model, Bound(900, 100, price))
    books.run(spend.settle, str(books.now), used)


def report(books, viewer="admin", **query):
    return books.run(usage.report, books.actor(viewer), UsageQuery.parse(query))


def tokens(books, by, viewer="admin", **query):
    return [(row[by], row["tokens"]) for row in report(books, viewer, by=by, **query)["usage"]]


@pytest.fixture
def tree(books):
    books.create("Team", "web", leader={"name": "lead"}, workers=[{"name": "ann"}])
    books.create("Human", "bob", displayName="Bob", permissionLevel=1)
    parent = books.new_task("web", title="Site")
    _, lead = books.claim("lead")
    child = books.new_task("ann", by=lead)
    use(books, lead, "gpt", Usage(100, 10, NANO))
    books.now += 86400
    use(books, books.actor("ann", person="admin", task=child), "local", None)
    use(books, books.actor("manager", person="bob"), "gpt", Usage(20, 2, 2 * NANO))
    return parent, child


def test_every_grouping_and_filter(books, tree):
    parent, child = tree
    assert tokens(books, "task") == [(child, 1000), (parent, 110), (None, 22)]
    assert tokens(books, "day") == [("2027-01-05", 1022), ("2027-01-04", 110)]
    assert tokens(books, "model") == [("local", 1000), ("gpt", 132)]
    assert tokens(books, "agent", task=parent) == [("ann", 1000), ("lead", 110)]
    assert tokens(books, "agent", task=child) == [("ann", 1000)]
    assert tokens(books, "team", model="gpt", until="2027-01-04") == [("web", 110)]
    assert tokens(books, "person", team="web", since="2027-01-05") == [("admin", 1000)]
    short = report(books, by="task", limit=2)
    assert (short["usage"][1]["title"], short["total"], short["sum"]["tokens"]) == ("Site", 3, 1132)


def test_unpriced_is_never_free(books, tree):
    whole = report(books, by="model")
    assert [row["usd"] for row in whole["usage"]] == [None, 3]
    figures = {"usd": None, "pricedUsd": 3, "unpricedTokens": 1000, "estimatedTokens": 1000}
    assert whole["sum"].items() >= figures.items()


def test_refused_and_unfinished_calls_are_left_out(books):
    use(books, books.admin, "local", Usage())
    books.run(reserve_call, books.admin, None, "open", "local", Bound(900, 100, None))
    assert report(books)["usage"] == []


def test_a_person_sees_only_their_own(books, tree):
    assert tokens(books, "agent", "bob") == [("manager", 22)]
    assert tokens(books, "agent", "bob", task=tree[0]) == []
    assert tokens(books, "agent", "ann") == []
    with pytest.raises(Forbidden):
        report(books, "bob", person="admin")
    books.run(resources.delete, books.admin, "Human", "bob")
    books.now += 1
    books.create("Human", "bob", displayName="Another Bob", permissionLevel=1)
    assert tokens(books, "agent", "bob") == []


def test_a_mistaken_query_is_refused(books):
    for query in ({"by": "id"}, {"since": "May"}, {"since": "2027-02-01", "until": "2027-01-01"}):
        with pytest.raises(Invalid):
            report(books, **query)
    with pytest.raises(NotFound):
        report(books, task="none")


def test_an_agent_is_not_told_a_private_title_in_a_shared_room(books, tree):
    books.create("Team", "ops", leader={"name": "boss"})
    books.new_task("ops", by=books.actor("bob", room="dm-bob"), title="My raise")
    _, boss = books.claim("boss")
    use(books, boss, "gpt", Usage(1, 1, 1))
    for actor, title in (
        (boss, "My raise"),
        (books.actor("boss", person="bob", room="team-ops"), None),
    ):
        (row,) = books.run(usage.report, actor, UsageQuery(by="task"))["usage"]
        assert row["title"] == title
