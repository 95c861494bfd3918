import pytest

from hiclaw.domain.errors import Conflict, Forbidden, Invalid
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import Event
from hiclaw.operations.storage import file_access, file_leases, files
from hiclaw.operations.storage.file_leases import LeaseRequest

REPO = "teams/web/shared/repo"


@pytest.fixture(autouse=True)
def team(books):
    books.create("Team", "web", leader={"name": "lead"}, workers=[{"name": "dev"}])
    books.create("Worker", "solo")


def lease(books, name, prefix=REPO, **fields):
    return books.run(file_leases.take, books.actor(name), LeaseRequest(prefix=prefix, **fields))


def write(books, name, key=f"{REPO}/a.py"):
    return books.run(file_access.store, books.actor(name), key, books.bodies.put(name.encode()))


def test_a_lease_refuses_others_until_it_expires_and_can_be_renewed(books):
    lease(books, "lead", reason="rebasing")
    write(books, "lead")
    write(books, "dev", f"{REPO}sitory/a.py")
    with pytest.raises(Conflict, match=r"lead holds .*repo until 2027-01-04T08:15:00Z \(rebasing"):
        write(books, "dev")
    with pytest.raises(Conflict, match="lead holds"):
        books.run(file_access.delete, books.admin, f"{REPO}/a.py")
    books.now += 600
    lease(books, "lead", f"{REPO}/")
    books.now += 600
    with pytest.raises(Conflict, match="08:25:00Z"):
        write(books, "dev")
    books.now += 300
    write(books, "dev")
    assert lease(books, "dev")["holder"] == "dev"


def test_who_takes_sees_and_releases_a_lease(books):
    lease(books, "lead")
    for overlapping in (REPO, f"{REPO}/src", "teams/web/shared"):
        with pytest.raises(Conflict):
            lease(books, "dev", overlapping)
    with pytest.raises(Forbidden):
        lease(books, "solo")
    with pytest.raises(Invalid):
        lease(books, "manager", "shared")
    assert books.run(file_leases.listing, books.actor("solo")) == []
    with pytest.raises(Forbidden):
        books.run(file_leases.release, books.actor("dev"), REPO)
    for releaser in ("lead", "admin"):
        lease(books, "lead")
        books.run(file_leases.release, books.actor(releaser), REPO)
        write(books, "dev")


def test_a_sandboxs_refused_write_is_kept_told_and_logged(books):
    write(books, "lead")
    lease(books, "lead")
    body = books.bodies.put(b"mine")
    changes = [Change(f"{REPO}/a.py", 1, body.hash, body.size, True)]
    saved, (note,) = books.run(files.save_step, books.actor("dev"), changes, "")
    copy, original = books.run(files.live, REPO)
    assert not saved and (original.author, copy.hash, copy.executable) == ("lead", body.hash, True)
    assert "lead holds" in note and copy.key.rpartition("/")[2] in note
    assert books.find(Event, type="file.not_saved")[0].data["notes"] == [note]


def test_a_sandboxs_edit_does_not_bring_a_deleted_file_back(books):
    write(books, "lead")
    books.run(file_access.delete, books.admin, f"{REPO}/a.py")
    body = books.bodies.put(b"mine")
    changes = [Change(f"{REPO}/a.py", 1, body.hash, body.size)]
    _, (note,) = books.run(files.save_step, books.actor("dev"), changes, "")
    (kept,) = books.run(files.live, REPO)
    assert "admin deleted" in note and ".conflict-" in kept.key
