import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from hiclaw.agents import compaction
from hiclaw.agents.window import Window, cut, request_size, shown, size
from hiclaw.domain import transcript
from hiclaw.domain.transcript import Call, Heard, Reply, Result
from hiclaw.gateway.provider import ContextOverflow

WINDOW, FIXED = Window(16_000, 8192), 6000
BRIEF = Heard(text="Never touch legacy/. " * 100)
texts = st.builds(str.__mul__, st.sampled_from(["ab ", "汉"]), st.sampled_from([0, 9, 400, 20_000]))
heard = st.builds(Heard, text=texts, kind=st.sampled_from(["words", "news", "background"]))


@st.composite
def steps(draw):
    ids = [str(draw(st.uuids())) for _ in range(draw(st.integers(0, 4)))]
    calls = [Call(id=name, name="bash", arguments=draw(texts)) for name in ids]
    results = [Result(call=name, text=draw(texts)) for name in ids]
    return [Reply(model="m", calls=calls), *results, *draw(st.lists(heard, max_size=2))]


def compact(history, summarise):
    plan = compaction.plan(history, WINDOW, FIXED)
    return asyncio.run(compaction.write(plan, WINDOW, "ada", "", summarise))


@settings(max_examples=60)
@given(st.lists(st.lists(steps(), max_size=6), min_size=1, max_size=4), texts)
def test_whatever_is_summarised_fits_and_keeps_the_brief_and_each_result(rounds, written):
    async def summarise(prompt, record, most):
        assert len((prompt + record).encode()) // 3 + most < WINDOW.tokens
        return written

    history = [BRIEF]
    for added in rounds:
        summary = compact([*history, *(item for step in added for item in step)], summarise)
        history = [transcript.loaded(transcript.stored(summary))]
        items = shown(history, WINDOW)
        assert FIXED + size(items) < WINDOW.prompt_bytes * 0.8
        assert BRIEF.text in items[0].text
        calls = [call.id for item in items if isinstance(item, Reply) for call in item.calls]
        assert calls == [item.call for item in items if isinstance(item, Result)]
        assert not compaction.is_due(history, 0, 10**9, WINDOW)


@given(st.text(), st.integers(50, 200))
def test_a_cut_stays_within_its_bytes(text, most):
    short = cut(text * 9, most)
    assert len(short.encode()) <= most
    assert (short == text * 9) == (len(text.encode()) * 9 <= most)


def test_too_many_words_keep_the_amendment_the_first_and_the_last():
    words = [Heard(text=f"rule {n}. " + "x" * 500, kind="words") for n in range(100)]
    amended = Heard(text="It now reads: " + "y" * 3000)
    plan = compaction.plan([*words[:50], amended, *words[50:]], WINDOW, FIXED)
    assert all(told in plan.kept for told in (words[0], amended, words[-1]))
    assert plan.left_out == 101 - len(plan.kept) > 50


def test_a_summary_that_overflows_is_asked_for_with_less():
    records = []

    async def summarise(prompt, record, most):
        records.append(record)
        if len(records) == 1:
            raise ContextOverflow("")
        return "Short."

    assert compact([BRIEF, *[Reply(model="m", text="z" * 900)] * 60], summarise).text == "Short."
    assert len(records[1]) < len(records[0]) / 2


def test_text_that_the_provider_counts_dearly_fills_the_window_sooner():
    assert request_size(0, [BRIEF, Reply(model="m", input_tokens=13_000)]) > WINDOW.prompt_bytes
