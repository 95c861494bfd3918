"""How notes are cut, compared and fitted into a prompt."""

from hypothesis import given
from hypothesis import strategies as st

from hiclaw.domain import memory, memory_words

HAN = st.text(st.characters(min_codepoint=0x4E00, max_codepoint=0x4E40), min_size=1, max_size=20)
BODIES = st.builds(lambda piece, times: piece * times, st.text(max_size=40), st.integers(1, 400))


@given(st.lists(BODIES, max_size=7))
def test_notes_fit_their_allowance_and_stay_quoted(bodies):
    kept = memory.fitted(bodies, 2000)
    assert sum(len(part.encode()) for part in kept) <= 2000
    assert all(line.startswith(">") for part in kept for line in part.splitlines())


def test_a_long_file_keeps_its_ends_and_leaves_room_for_a_short_one():
    long, short = memory.fitted(["first\n" + "filler\n" * 900 + "last", "brief"], 1000)
    assert (long[:7], long[-4:], short) == ("> first", "last", "> brief")
    assert len(long) > 900


@given(st.text(max_size=9), HAN, HAN, HAN, st.text(max_size=9))
def test_any_part_of_chinese_text_finds_it(start, before, part, after, end):
    indexed = memory_words.indexed(f"{start}{before}{part}{after} {end}").split()
    assert set() < set(memory_words.sought(part)) <= set(indexed)


@given(BODIES)
def test_passages_are_short_and_lose_no_word(markdown):
    passages = [passage for _, passage in memory_words.passages(markdown)]
    assert all(0 < len(passage) <= memory_words.MAX_PASSAGE_CHARS for passage in passages)
    for word in set(markdown.split()):
        assert len(word) > 40 or any(word in passage for passage in passages)


def test_a_passage_is_an_item_or_a_paragraph_and_keeps_its_heading():
    assert list(memory_words.passages("# Hosts\n- one\n  more\n- two\n\nplain\ntext")) == [
        (1, "# Hosts - one more"),
        (4, "- two"),
        (6, "plain text"),
    ]
