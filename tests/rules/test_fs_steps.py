from hypothesis import given
from hypothesis import strategies as st

from hiclaw.domain import keys
from hiclaw.domain.syncing import Content, next_step

sides = st.none() | st.builds(Content, st.sampled_from("abc"), st.booleans())


@given(sides, sides, sides)
def test_a_step_loses_no_edit_and_undoes_no_deletion(agreed, local, stored):
    kept = {
        "agree": [local],
        "upload": [local],
        "download": [stored],
        "delete_stored": [],
        "delete_local": [],
        "keep_both": [local, stored],
    }[next_step(agreed, local, stored)]
    hashes = {side.hash for side in kept if side}
    assert {side.hash for side in (local, stored) if side and side != agreed} <= hashes
    if agreed and {local, stored} == {agreed, None}:
        assert not hashes


@given(st.text("a.é𝄞", min_size=1, max_size=60).filter(lambda name: name.strip(".")))
def test_a_conflict_copy_is_a_valid_neighbour(name):
    copy = keys.checked(keys.conflict_copy(f"shared/x/{name}", "0" * 64))
    assert copy.rpartition("/")[0] == "shared/x" and ".conflict-00000000" in copy
