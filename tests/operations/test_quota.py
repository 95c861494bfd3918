import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hiclaw.domain.errors import TooLarge
from hiclaw.domain.mounts import Change
from hiclaw.operations.storage import file_access, file_quota, files
from tests.support.books import Books

FOLDERS = ("teams/a/", "shared/knowledge/")


@pytest.fixture
def books(tmp_path):
    with Books(tmp_path, fs_quota_bytes=100) as books:
        yield books


def change(books, key, size):
    return (
        Change(key, 0) if size is None else Change(key, 0, books.bodies.put(b"x" * size).hash, size)
    )


def test_a_full_folder_refuses_growth_alone(books):
    def put(key, size):
        books.run(file_access.store, books.admin, key, books.bodies.put(b"x" * size))

    put("teams/a/one", 100)
    put("teams/b/one", 100)
    with pytest.raises(TooLarge, match="teams/a/ holds 100 of its 100 bytes"):
        put("teams/a/deep/two", 1)
    _, (note,) = books.run(files.save_step, books.admin, [change(books, "teams/a/two", 1)], "")
    assert "Not saved" in note and "HICLAW_FS_QUOTA_BYTES" in note
    put("teams/a/one", 99)
    put("teams/a/deep/two", 1)
    books.run(file_access.delete, books.admin, "teams/a/one")
    assert books.run(file_access.usage, books.admin, "teams/a") == [
        {"folder": "teams/a/", "size": 1, "files": 1, "quota": 100}
    ]


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(
            st.sampled_from(FOLDERS),
            st.sampled_from(["a", "a/b", "c"]),
            st.none() | st.integers(0, 70),
        ),
        max_size=8,
    )
)
def test_the_count_is_what_the_folder_holds(books, writes):
    changes = [change(books, folder + name, size) for folder, name, size in writes]
    books.run(files.save_step, books.admin, changes, "")
    for written in changes:
        if last := books.run(files.latest, written.key):
            rebased = Change(written.key, last.version, written.hash, written.size)
            books.run(files.save_step, books.admin, [rebased], "")
    for folder in FOLDERS:
        live, use = books.run(files.live, folder), books.run(file_quota.use_of, folder)
        assert (use.size, use.files) == (sum(file.size for file in live), len(live))
        assert use.size <= 100
