"""Where one part's rights must not open what another keeps closed."""

import pytest

from hiclaw.domain.errors import Conflict, Forbidden, Unauthenticated
from hiclaw.domain.mounts import Change, is_writable
from hiclaw.domain.records import Conversation, Room
from hiclaw.domain.requests import ProjectRequest
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.overview import folders
from hiclaw.operations.remembering import memory, memory_search
from hiclaw.operations.staff import resources
from hiclaw.operations.storage import file_access, file_mounts, file_tokens, files
from hiclaw.operations.transcripts import conversations, holders
from hiclaw.operations.work import leases, projects, steering


@pytest.fixture(autouse=True)
def organisation(books):
    books.create("Team", "web", leader={"name": "lead"})
    for name in ("ann", "bob"):
        books.create("Worker", name)
    for name in ("pat", "sam"):
        books.create("Human", name, displayName=name, permissionLevel=1)


def in_pats_room(books):
    return books.actor("manager", person="pat", room="dm-pat")


def store(books, actor, key):
    return books.run(file_access.store, actor, key, books.bodies.put(b"x"))


def chat_turn(books, room):
    talk = books.run(conversations.for_room, books.run(Tx.one, Room, id=room), "ann")
    books.run(Tx.change, talk, person="pat")
    return books.run(holders.held, books.run(leases.take, talk.id, "test", "ann", None))


def token_of(books, actor):
    token = books.run(file_tokens.issue, actor, file_tokens.TokenRequest())["security_token"]
    assert books.run(file_tokens.authenticate, token).name == actor.name
    return token


def test_a_sandboxs_token_ends_with_its_turn_in_a_room(books):
    actor, talk = chat_turn(books, "worker-ann")
    token = token_of(books, actor)
    books.run(leases.revoke, scope=talk.id)
    with pytest.raises(Unauthenticated):
        books.run(file_tokens.authenticate, token)
    with pytest.raises(Unauthenticated):
        token_of(books, actor)


def test_a_sandboxs_token_does_not_revive_with_its_task(books):
    task = books.new_task("ann")
    token = token_of(books, books.claim("ann")[1])
    books.run(steering.pause, books.admin, task)
    books.run(steering.resume, books.admin, task)
    books.claim("ann")
    with pytest.raises(Unauthenticated):
        books.run(file_tokens.authenticate, token)


@pytest.mark.parametrize("key", ["agents/bob/SOUL.md", "agents/bob/MEMORY.md"])
def test_an_entry_lets_nobody_but_the_admin_instruct_another_agent(books, key):
    scope = {"bucketRef": "workspace", "prefixes": ["agents/*"]}
    entries = [{"service": "object-storage", "permissions": ["write"], "scope": scope}]
    books.run(resources.update, books.admin, "Worker", "ann", {"accessEntries": entries})
    for_pat = books.actor("ann", person="pat")
    with pytest.raises(Forbidden):
        store(books, for_pat, key)
    saved, (note,) = books.run(files.save_step, for_pat, [Change(key, 1, "0" * 64, 1)], "")
    assert not saved and "only for the admin" in note
    assert store(books, for_pat, "agents/bob/draft.md")
    assert store(books, books.actor("ann", person="admin"), key)


@pytest.mark.parametrize(
    "key",
    [
        *("shared", "shared/knowledge", "shared/tasks/{task}", "shared/skills", "private"),
        *("private/dm-pat", "private/dm-pat/ann", "private/dm-pat.ann", "teams/web/shared"),
        *("agents/ann/memory", "agents/ann/skills", "manager/memory"),
    ],
)
def test_no_file_takes_the_name_of_a_folder_that_is_still_empty(books, key):
    key = key.format(task=books.new_task("ann"))
    with pytest.raises(Conflict, match="is a folder"):
        store(books, books.admin, key)
    assert store(books, books.admin, f"{key}/a/note.md")


def test_a_chat_in_a_private_projects_room_leaves_nothing_in_the_workers_home(books):
    plan = {"title": "Mine", "tasks": [{"title": "A", "spec": "A", "assignee": "ann"}]}
    project = books.run(projects.create, in_pats_room(books), ProjectRequest.parse(plan))
    actor, talk = chat_turn(books, f"project-{project.id}")
    mounts = books.run(file_mounts.mounts_for, talk)
    assert not is_writable(mounts, "agents/ann/note.md")
    assert is_writable(mounts[:1], f"shared/projects/{project.id}/note.md")
    with pytest.raises(Forbidden):
        store(books, actor, "agents/ann/note.md")


def test_a_short_listing_renders_only_the_documents_that_it_shows(books, monkeypatch):
    for _ in range(6):
        books.new_task("ann")
    store(books, books.admin, "shared/knowledge/a.md")
    whole, render, rendered = (
        books.run(file_access.listing, books.admin, "shared/"),
        files.rendered,
        [],
    )
    monkeypatch.setattr(files, "rendered", lambda tx, at, *_: rendered.append(at) or render(tx, at))
    assert books.run(folders.files_page, books.admin, "shared/", False, "", 4)["files"] == whole[:4]
    assert len(rendered) <= 4


@pytest.mark.parametrize(("reviewer", "recalls"), [("pat", True), ("admin", True), ("sam", False)])
def test_a_reviewer_reads_the_log_and_so_the_task_gets_no_private_notes(books, reviewer, recalls):
    books.run(files.write_text, "ann", "private/dm-pat/ann/MEMORY.md", "- custody")
    books.new_task("ann", by=in_pats_room(books), reviewer=reviewer)
    _, actor = books.claim("ann")
    talk = books.run(Tx.one, Conversation, id=actor.conversation)
    found = books.run(memory_search.search, actor, "ann", memory_search.Search(query="custody"))
    assert ("custody" in str(books.run(memory.opening, actor, talk))) == recalls
    assert bool(found["results"]) == bool(books.run(memory.mounts, talk)) == recalls
