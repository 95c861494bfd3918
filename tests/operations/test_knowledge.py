"""Who reads a limited knowledge folder, and what search remembers."""

import pytest

from hiclaw.domain.errors import Forbidden, Invalid
from hiclaw.domain.mounts import Change
from hiclaw.domain.shares import Audience
from hiclaw.operations.materials import knowledge_limits, knowledge_search
from hiclaw.operations.storage import file_access, file_rights, files

KEY = "shared/knowledge/hr/pay/scale.md"


def put(books, key, text):
    file = books.run(files.write_text, "admin", key, text)
    books.run(knowledge_search.forget, [key])
    books.run(knowledge_search.add, key, knowledge_search.passages([("", text)]))
    books.run(knowledge_search.note, file, [""], "")


def limit(books, folder, by=None, **audience):
    books.run(knowledge_limits.limit, by or books.admin, folder, Audience.parse(audience))


def reads(books, actor):
    found = books.run(knowledge_search.search, actor, knowledge_search.Search(query="salary"))
    listed = books.run(file_access.listing, actor, "shared/knowledge/")
    right = books.run(file_rights.right_to, actor, KEY)
    (answer,) = {bool(found["results"]), bool(listed), right != "none"}
    return answer


def test_an_agent_and_its_person_must_both_be_admitted(books):
    books.create("Team", "hr", leader={"name": "head"}, workers=[{"name": "clerk"}])
    books.create("Worker", "solo")
    books.create("Human", "kim", displayName="K", permissionLevel=2, accessibleTeams=["hr"])
    for name in ("lee", "max"):
        reach = ["solo", "clerk"]
        books.create("Human", name, displayName=name, permissionLevel=3, accessibleWorkers=reach)
    put(books, KEY, "The salary scale")
    limit(books, "hr", teams=["hr"], people=["lee"])
    own_room = books.actor("lee").account.room
    private = books.new_task("solo", by=books.actor("lee", room=own_room))
    public = books.new_task("solo", by=books.actor("lee"))
    for expected, name, situation in [
        (True, "admin", {}),
        (True, "kim", {}),
        (True, "lee", {}),
        (False, "max", {}),
        (True, "clerk", {"person": "kim"}),
        (False, "clerk", {"person": "max"}),
        (False, "solo", {"person": "admin"}),
        (True, "solo", {"person": "lee", "task": private}),
        (False, "solo", {"person": "lee", "task": public}),
        (True, "manager", {"person": "lee", "room": own_room}),
        (False, "manager", {"person": "admin", "room": "worker-solo"}),
    ]:
        assert reads(books, books.actor(name, **situation)) == expected, (name, situation)
    limit(books, "shared/knowledge/hr/pay/", people=["kim", "max"])
    assert [name for name in ("kim", "lee", "max") if reads(books, books.actor(name))] == ["kim"]
    with pytest.raises(Forbidden):
        limit(books, "hr", by=books.actor("manager", person="admin"))
    with pytest.raises(Invalid, match="no Team 'hrr'"):
        limit(books, "hr", teams=["hrr"])


def test_what_was_replaced_or_deleted_is_not_found_even_before_it_is_indexed(books):
    put(books, KEY, "The salary scale")
    search = knowledge_search.Search(query="salary")
    books.run(files.write_text, "admin", KEY, "Withdrawn")
    found = books.run(knowledge_search.search, books.admin, search)
    assert (found["results"], found["pending"]) == ([], 1)
    books.run(files.write, "admin", Change(KEY, 0))
    assert books.run(knowledge_search.outdated) == ([], [KEY])


def test_a_long_list_makes_few_passages_and_loses_no_word():
    words = [f"w{number}" for number in range(20_000)]
    found = knowledge_search.passages([("", "\n\n".join(words))])
    assert len(found) < 1500 and " ".join(text for _, text in found).split() == words
