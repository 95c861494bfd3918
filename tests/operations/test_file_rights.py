"""Private files, skill folders, access entries and files tokens."""

import pytest

from hiclaw.domain import file_grants
from hiclaw.domain.errors import Forbidden, NotFound, Unauthenticated
from hiclaw.domain.mounts import Change, is_writable
from hiclaw.domain.records import Conversation
from hiclaw.operations.authority import credentials
from hiclaw.operations.staff import resources
from hiclaw.operations.storage import file_access, file_mounts, file_rights, file_tokens, files
from hiclaw.operations.work import hand_in

EVERYONE = ("admin", "one", "three", "manager", "lead", "dev", "solo")
ALL = ["read", "write", "list", "delete"]


@pytest.fixture(autouse=True)
def organisation(books):
    books.create("Team", "web", leader={"name": "lead"}, workers=[{"name": "dev"}])
    books.create("Worker", "solo", skills=["sums"])
    books.create("Worker", "other")
    books.create("Human", "one", displayName="One", permissionLevel=1)
    reach = {"accessibleWorkers": ["solo", "other"]}
    books.create("Human", "three", displayName="Three", permissionLevel=3, **reach)


def entry(permissions, *prefixes):
    scope = {"bucketRef": "workspace", "prefixes": list(prefixes)}
    return {"service": "object-storage", "permissions": permissions, "scope": scope}


def grant(books, *entries):
    books.run(resources.update, books.admin, "Worker", "solo", {"accessEntries": list(entries)})


def at_work(books, by=None):
    """`solo` on a new task: its actor, and its sandbox's mounts."""
    task = books.new_task("solo", by=by)
    _, actor = books.claim("solo")
    return actor, books.run(file_mounts.mounts_for, *books.find(Conversation, task=task))


def in_sandbox(books, mounts, key):
    if is_writable(mounts, key):
        return "write"
    return "read" if key in books.run(files.snapshot, mounts) else "none"


@pytest.mark.parametrize(
    ("key", "writers", "readers"),
    [
        ("private/dm-three/solo/MEMORY.md", "admin", "three"),
        ("private/dm-three.solo/draft.md", "admin", "three"),
        ("private/manager/manager/MEMORY.md", "admin", ""),
        ("quarantine/abc/SKILL.md", "admin", ""),
        ("hiclaw-config/packages/a.zip", "admin", "manager"),
        ("shared/skills/a/SKILL.md", "admin", "one three manager lead dev solo"),
        ("shared/runtimes/hermes/skills/a/SKILL.md", "admin", "one three manager"),
        ("teams/web/skills/a/SKILL.md", "admin", "one manager lead dev"),
        ("manager/worker-skills/sums/SKILL.md", "admin", "manager solo"),
        ("agents/solo/skills/a/SKILL.md", "admin solo", "one three manager"),
    ],
)
def test_who_has_which_folder(books, key, writers, readers):
    rights = {name: books.run(file_rights.right_to, books.actor(name), key) for name in EVERYONE}
    expected = dict.fromkeys(writers.split(), "write") | dict.fromkeys(readers.split(), "read")
    assert rights == dict.fromkeys(EVERYONE, "none") | expected


def test_entries_widen_the_api_and_the_sandbox_alike(books):
    expected = {
        "shared/data/a.csv": "read",
        "shared/data/solo/b.csv": "write",
        "shared/database/c.csv": "none",
        "shared/knowledge/solo/d.md": "write",
        "shared/knowledge/e.md": "read",
        "agents/other/f.md": "write",
        "agents/other/skills/g/SKILL.md": "read",
    }
    for key in expected:
        books.run(files.write_text, "admin", key, "x")
    own = ("shared/data/${self.name}/*", "shared/knowledge/${self.name}", "agents/other/*")
    grant(books, entry(["read"], "shared/data/*"), entry(ALL, *own, "shared/${self.team}/*"))
    actor, mounts = at_work(books)
    assert {key: books.run(file_rights.right_to, actor, key) for key in expected} == expected
    assert {key: in_sandbox(books, mounts, key) for key in expected} == expected


def test_an_entry_for_everything_stops_at_what_is_private_or_fixed(books):
    asking = books.actor("manager", person="three", room="dm-three")
    secret, public = (books.new_task("other", by=by) for by in (asking, None))
    expected = {
        f"shared/tasks/{secret}/pay.csv": "none",
        "private/dm-three/other/MEMORY.md": "none",
        "quarantine/abc/SKILL.md": "none",
        f"shared/tasks/{public}/out.md": "write",
        f"shared/tasks/{public}/base/in.md": "read",
        "shared/skills/a/SKILL.md": "read",
        "hiclaw-config/packages/a.zip": "read",
        "manager/worker-skills/a/SKILL.md": "read",
        "teams/web/skills/a/SKILL.md": "read",
        "teams/web/shared/a.md": "write",
    }
    for key in expected:
        books.run(files.write_text, "admin", key, "x")
    grant(books, entry(ALL, "*", "private/*", f"shared/tasks/{secret}/*"))
    actor, mounts = at_work(books)
    assert {key: books.run(file_rights.right_to, actor, key) for key in expected} == expected
    assert {key: in_sandbox(books, mounts, key) for key in expected} == expected
    assert secret not in str(books.run(file_access.listing, actor, ""))


def test_private_work_writes_nothing_through_an_entry_and_lends_no_rights(books):
    expected = {"shared/data/a.csv": "read", "teams/web/shared/a.md": "none"}
    for key in expected:
        books.run(files.write_text, "admin", key, "x")
    grant(books, entry(ALL, "*"))
    actor, mounts = at_work(books, books.actor("manager", person="three", room="dm-three"))
    assert {key: books.run(file_rights.right_to, actor, key) for key in expected} == expected
    assert {key: in_sandbox(books, mounts, key) for key in expected} == expected


def test_each_permission_stands_alone(books):
    for key in ("shared/names/a", "shared/drop/b"):
        books.run(files.write_text, "admin", key, "x")
    grant(books, entry(["list"], "shared/names/*"), entry(["write"], "shared/drop/*"))
    actor, _ = at_work(books)
    assert len(books.run(file_access.listing, actor, "shared/names/")) == 1
    with pytest.raises(Forbidden):
        books.run(file_access.fetch, actor, "shared/names/a")
    with pytest.raises(Forbidden, match="delete"):
        books.run(file_access.delete, actor, "shared/drop/b")
    saved, (note,) = books.run(files.save_step, actor, [Change("shared/drop/b", 1)], "")
    assert not saved and "was not deleted" in note


def test_what_has_no_effect_is_named():
    entries = [
        {"service": "ai-gateway", "permissions": ["invoke"]},
        entry(["read"], "shared/data/*"),
        entry(["reed"], "shared/*.csv", "../x/*", "shared/${self.nmae}/*", "private/*"),
        {"service": "object-storage", "scope": {"bucket": "elsewhere", "prefixes": ["*"]}},
    ]
    notes = list(file_grants.notes_on({"accessEntries": entries}))
    assert [note.removeprefix("accessEntries.")[0] for note in notes] == list("0222223")


def test_a_newcomer_sees_no_history_of_a_predecessor(books):
    books.run(files.write_text, "other", "agents/other/notes.md", "old")
    books.run(resources.delete, books.admin, "Worker", "other")
    books.create("Worker", "other")
    books.run(files.write_text, "other", "agents/other/notes.md", "new")
    versions = books.run(file_access.history, books.actor("other"), "agents/other/notes.md")
    assert [file["version"] for file in versions] == [3, 2]
    with pytest.raises(NotFound):
        books.run(file_access.fetch, books.actor("other"), "agents/other/notes.md", 1)


def token_of(books, actor, asked_with=""):
    issued = books.run(file_tokens.issue, actor, file_tokens.TokenRequest(), asked_with)
    return issued["security_token"]


def test_a_files_token_has_its_callers_rights_at_the_time_of_use(books):
    token = token_of(books, books.actor("three"))

    def right():
        actor = books.run(file_tokens.authenticate, token)
        return books.run(file_rights.right_to, actor, "agents/solo/SOUL.md")

    assert right() == "read"
    books.run(resources.update, books.admin, "Human", "three", {"accessibleWorkers": ["other"]})
    assert right() == "none"
    with pytest.raises(Unauthenticated, match="files API only"):
        books.run(credentials.authenticate, token)
    books.now += 901
    with pytest.raises(Unauthenticated, match="expired"):
        right()


def test_a_files_token_ends_with_its_login_or_its_task(books):
    session = books.run(credentials.open_session, books.actor("one").account)
    actor, _ = at_work(books)
    tokens = [token_of(books, books.actor("one"), session), token_of(books, actor)]
    assert [books.run(file_tokens.authenticate, t).name for t in tokens] == ["one", "solo"]
    books.run(credentials.close_session, session)
    books.run(hand_in.submit, actor, actor.task, "Done.")
    for token in tokens:
        with pytest.raises(Unauthenticated):
            books.run(file_tokens.authenticate, token)
