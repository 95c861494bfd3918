"""Host folders: who gets a copy, what stays out, and what an approval lets be written."""

import asyncio
import os

import pytest

from hiclaw.agents import host_copies
from hiclaw.domain import keys
from hiclaw.domain import shares as rules
from hiclaw.domain.errors import Conflict, Forbidden, Invalid, NeedsApproval, NotFound, TooLarge
from hiclaw.domain.material_records import Share
from hiclaw.domain.requests import TaskRequest
from hiclaw.domain.shares import ShareRequest, WriteBack
from hiclaw.operations.authority import approvals
from hiclaw.operations.materials import share_copies, shares, uploads, write_back
from hiclaw.operations.staff import resources
from hiclaw.operations.storage import file_quota, files
from hiclaw.operations.upkeep import switches
from hiclaw.operations.work import steering


@pytest.fixture
def site(books, tmp_path_factory):
    folder = tmp_path_factory.mktemp("host") / "site"
    (folder / "docs").mkdir(parents=True)
    (folder / "index.html").write_text("old\n")
    (folder / "docs" / "a.txt").write_text("a\n")
    books.create("Worker", "ada")
    books.create("Worker", "bo")
    share(books, folder, agents=["ada"])
    return folder


def share(books, folder, by=None, **more):
    request = ShareRequest.parse({"path": str(folder), **more})
    return books.run(shares.add, by or books.admin, request)


def with_copy(books, reference="site"):
    task = books.new_task("ada", shares=[reference])
    assert books.task(task).state == "waiting"
    (copy,) = books.run(share_copies.wanted)
    taking = host_copies.take(books.bodies, books.run(share_copies.source, copy), copy.part)
    books.run(share_copies.deliver, copy, asyncio.run(taking))
    assert books.task(task).state == "queued"
    return task


def inputs(books, task):
    return [file["path"] for file in books.run(files.freeze, books.task(task), inputs=True)]


def edit(books, task, path, content):
    books.run(files.write_text, "ada", f"{keys.task_folder(task)}site/{path}", content)


def propose(books, task, **more):
    ada = books.actor("ada", person="admin", task=task)
    with pytest.raises(NeedsApproval) as need:
        books.run(write_back.write, ada, "site", WriteBack(task=task, **more))
    return books.run(approvals.request, ada, need.value)


def approve(books, approval):
    return books.run(approvals.decide, books.admin, approval.id, True)["outcome"]


def test_a_copy_leaves_out_secrets_links_and_what_is_excluded(books, site):
    for path in (".env", "docs/.ENV.local", ".git/config", "node_modules/x", "draft.tmp", "k.pem"):
        (site / path).parent.mkdir(exist_ok=True)
        (site / path).write_text("secret")
    (site / ".env.example").write_text("KEY=")
    (site / "deploy").write_text("-----BEGIN OPENSSH PRIVATE KEY-----")
    (site / ".hiclawignore").write_text("*.tmp\r\n", encoding="utf-16")
    (site.parent / "outside").write_text("secret")
    (site / "link").symlink_to(site.parent / "outside")
    (site / "up").symlink_to(site.parent)
    os.mkfifo(site / "pipe")
    kept = [".env.example", ".hiclawignore", "docs/a.txt", "index.html"]
    assert inputs(books, with_copy(books)) == [f"base/site/{path}" for path in kept]
    assert "`link (a link)`" in " ".join(books.said("manager"))
    assert inputs(books, with_copy(books, "site/docs")) == ["base/site/docs/a.txt"]


@pytest.mark.parametrize("part", ["up/outside", "up", ".git/config", "nothing"])
def test_naming_a_part_is_no_way_round(books, site, part):
    (site.parent / "outside").write_text("secret")
    (site / "up").symlink_to(site.parent)
    (site / ".git").mkdir()
    (site / ".git" / "config").write_text("secret")
    with pytest.raises((Conflict, NotFound)):
        with_copy(books, f"site/{part}")


def test_a_copy_that_failed_is_tried_again_on_resume(books, site, monkeypatch):
    monkeypatch.setattr(rules, "MAX_FILES", 1)
    with pytest.raises(TooLarge):
        with_copy(books)
    (copy,) = books.run(share_copies.wanted)
    books.run(share_copies.give_up, copy, "Too many.")
    assert books.task(copy.task).state == "blocked" and not books.run(share_copies.wanted)
    books.run(steering.resume, books.admin, copy.task, "")
    assert books.run(share_copies.wanted) == [copy]


def test_only_named_agents_and_people_get_copies(books, site):
    books.create("Human", "pat", displayName="Pat", permissionLevel=1)
    with pytest.raises(Forbidden, match="not with bo"):
        books.new_task("bo", shares=["site"])
    for asker in (books.actor("pat"), books.actor("manager", person="pat")):
        with pytest.raises(NotFound):
            books.new_task("ada", by=asker, shares=["site"])
    with pytest.raises(Forbidden):
        share(books, site, by=books.actor("manager", person="admin"), agents=["bo"])
    share(books, site, agents=["ada"], people=["pat"])
    books.new_task("ada", by=books.actor("pat"), shares=["site"])
    books.run(resources.delete, books.admin, "Worker", "ada")
    books.create("Worker", "ada")
    with pytest.raises(Forbidden):
        books.new_task("ada", shares=["site"])


def test_the_data_folder_and_places_for_secrets_cannot_be_shared(books, site):
    (site / ".ssh").mkdir()
    data = books.settings.data_dir
    for folder in (data, data.parent, data / "files", site / ".ssh", site / "index.html", "site"):
        with pytest.raises(Invalid):
            share(books, folder, agents=["ada"], name="other")


def test_an_approval_writes_exactly_what_it_showed(books, site):
    books.run(switches.store, "yolo", {"on": True})
    (site / "index.html").chmod(0o750)
    task = with_copy(books)
    edit(books, task, "index.html", "new\n")
    edit(books, task, "more/b.txt", "b")
    approval = propose(books, task, delete=["docs/a.txt"])
    assert "-old\n+new\n" in approval.summary and "+++ /dev/null" in approval.summary
    assert (site / "index.html").read_text() == "old\n"
    edit(books, task, "index.html", "swapped\n")
    assert "has been carried out" in approve(books, approval)
    on_host = {str(p.relative_to(site)): p.read_text() for p in site.rglob("*") if p.is_file()}
    assert on_host == {"index.html": "new\n", "more/b.txt": "b"}
    assert (site / "index.html").stat().st_mode & 0o777 == 0o750
    assert "-new\n+swapped\n" in propose(books, task).summary


@pytest.mark.parametrize("meanwhile", ["edited", "deleted", "created", "linked"])
def test_nothing_is_written_if_the_host_changed_meanwhile(books, site, meanwhile):
    task = with_copy(books)
    for path in ("docs/a.txt", "index.html", "z/new.txt"):
        edit(books, task, path, "new\n")
    approval = propose(books, task)
    outside = site.parent / "outside"
    outside.mkdir()
    match meanwhile:
        case "edited":
            (site / "index.html").write_text("mine\n")
        case "deleted":
            (site / "index.html").unlink()
        case "created":
            (site / "z").mkdir()
            (site / "z" / "new.txt").write_text("mine\n")
        case "linked":
            (site / "z").symlink_to(outside)
    assert "could not be carried out" in approve(books, approval)
    assert (site / "docs" / "a.txt").read_text() == "a\n"
    assert not list(outside.iterdir()) and not list(site.rglob(".hiclaw-*"))


@pytest.mark.parametrize("path", [".git/hooks/pre-commit", ".Git/config", ".env", ".hiclawignore"])
def test_secrets_and_hooks_are_never_written(books, site, path):
    task = with_copy(books)
    edit(books, task, path, "x")
    with pytest.raises(Forbidden, match="never written"):
        books.run(write_back.preview, books.admin, "site", WriteBack(task=task))


def test_the_admin_writes_only_the_diff_that_they_saw(books, site):
    task = with_copy(books)
    edit(books, task, "index.html", "new\n")
    seen = books.run(write_back.preview, books.admin, "site", WriteBack(task=task))
    edit(books, task, "index.html", "swapped\n")
    with pytest.raises(Conflict):
        books.run(
            write_back.write, books.admin, "site", WriteBack(task=task, digest=seen["digest"])
        )
    assert (site / "index.html").read_text() == "old\n"


def test_a_long_diff_is_read_from_the_approval(books, site):
    task = with_copy(books)
    edit(books, task, "index.html", "a line\n" * 5000)
    approval = propose(books, task)
    assert "change index.html" in approval.summary
    diff = books.run(write_back.preview_approval, books.admin, approval.id)["diff"]
    assert diff.count("+a line\n") == 5000


def test_an_upload_is_its_senders_alone_and_for_a_day(books, site):
    books.create("Human", "pat", displayName="Pat", permissionLevel=1)
    sent = books.run(uploads.record, books.admin, books.bodies.put(b"\xff\0"))
    named = [{"path": "a.bin", "hash": sent["hash"]}]
    assert inputs(books, books.new_task("ada", uploads=named)) == ["base/a.bin"]
    with pytest.raises(Invalid, match="you sent no file"):
        books.new_task("ada", by=books.actor("pat"), uploads=named)
    books.now += uploads.KEPT_SECONDS + 1
    with pytest.raises(Invalid, match="you sent no file"):
        books.new_task("ada", uploads=named)


def test_fields_added_since_leave_a_stored_idempotency_key_valid():
    request = TaskRequest.parse({"title": "T", "spec": "S", "assignee": "ada"})
    assert request.model_dump_json() == (
        '{"title":"T","spec":"S","assignee":"ada","setup":"","checks":[],"deliverables":[],'
        '"inputs":{},"depends_on":[],"reviewer":"","budget":null,"priority":0,"max_attempts":3}'
    )


def test_a_second_copy_replaces_the_first_and_is_counted_once(books, site):
    task = with_copy(books)
    lease, _ = books.claim("ada")
    (site / "index.html").unlink()
    (site / "index.html").mkdir()
    (site / "index.html" / "b.txt").write_text("bb\n")
    (site / "docs" / "a.txt").write_text("newer\n")
    (record,) = books.find(Share)
    copied = asyncio.run(host_copies.take(books.bodies, record, ""))
    books.run(share_copies.deliver_in_turn, lease, "site", "", copied)
    folder = keys.task_folder(task)
    held = {f.key.removeprefix(folder): f.version for f in books.run(files.live, folder)}
    assert held == {"base/site/docs/a.txt": 2, "base/site/index.html/b.txt": 1}
    use = books.run(file_quota.use_of, folder)
    assert (use.files, use.size) == (2, 9)


def test_inputs_cannot_be_both_a_file_and_a_folder(books, site):
    sent = books.run(uploads.record, books.admin, books.bodies.put(b"x"))
    with pytest.raises(Conflict, match="base/a is a folder"):
        books.new_task("ada", uploads=[{"path": p, "hash": sent["hash"]} for p in ("a/b/c", "a")])
