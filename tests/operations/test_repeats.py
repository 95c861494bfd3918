"""A request that is repeated under one idempotency key takes effect once."""

from functools import partial

import pytest

from hiclaw.domain.errors import Conflict, Invalid
from hiclaw.domain.records import Message, Project, Task
from hiclaw.domain.requests import ProjectRequest, TaskRequest
from hiclaw.operations import repeats
from hiclaw.operations.messaging import chat
from hiclaw.operations.messaging.attachments import Upload
from hiclaw.operations.staff import resources
from hiclaw.operations.work import projects, tasks


def task(books, actor, key, words):
    request = TaskRequest.parse({"title": words, "spec": "Do it.", "assignee": "ada"})
    make = partial(tasks.create, request=request)
    return books.run(repeats.once, actor, key, request, Task, make).id


def project(books, actor, key, words):
    plan = [{"title": "T", "spec": "Do it.", "assignee": "ada"}]
    request = ProjectRequest.parse({"title": words, "tasks": plan})
    make = partial(projects.create, request=request)
    return books.run(repeats.once, actor, key, request, Project, make).id


def message(books, actor, key, words):
    return books.run(chat.say_once, actor, key, "worker-ada", words).seq


def file(books, actor, key, words):
    upload = Upload("notes.txt", books.bodies.put(words.encode()))
    return books.run(chat.say_once, actor, key, "worker-ada", "", upload=upload).seq


@pytest.mark.parametrize("ask", [task, project, message, file])
def test_a_key_makes_one_thing_for_one_caller(books, ask):
    books.create("Worker", "ada")
    hire_pat = partial(books.create, "Human", "pat", displayName="Pat", permissionLevel=1)
    hire_pat()
    pat = books.actor("pat")
    first = ask(books, pat, "k", "One")
    written = books.changes()
    assert ask(books, pat, "k", "One") == first
    with pytest.raises(Conflict, match=f"made (message )?{first}, from another request"):
        ask(books, pat, "k", "Two")
    assert books.changes() == written
    others = [(pat, "other"), (pat, None), (pat, None), (books.admin, "k")]
    assert len({first, *(ask(books, *other, "One") for other in others)}) == 5
    books.run(resources.delete, books.admin, "Human", "pat")
    hire_pat()
    assert ask(books, books.actor("pat"), "k", "One") != first


def test_a_key_is_for_one_room_and_a_refusal_does_not_use_it_up(books):
    books.create("Worker", "ada")
    with pytest.raises(Invalid, match="empty"):
        message(books, books.admin, "k", " ")
    message(books, books.admin, "k", "/status")
    with pytest.raises(Conflict):
        books.run(chat.say_once, books.admin, "k", "manager", "/status")
    assert len(books.find(Message, sender="admin")) == 1
