"""A request that is put together from earlier ones is the one that converting it whole gives."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hiclaw.agents import dialect
from hiclaw.agents.model import Question
from hiclaw.agents.replay import Replay
from hiclaw.domain.transcript import Call, Heard, Image, Reasoning, Reply, Result
from hiclaw.gateway.provider import Provider
from hiclaw.gateway.routing import Target

PICTURE = Image(hash="h", media_type="image/png")
THOUGHTS = [
    Reasoning(text="hm", field="reasoning_content"),
    Reasoning(text="hm", field="reasoning"),
    Reasoning(text="hm", signature="signed"),
]
pictures = st.sampled_from([None, None, PICTURE])


def step(author="m", words="", ids=("a",), thoughts=(), picture=None, heard=()):
    calls = [Call(id=call_id, name="t", arguments="{}") for call_id in ids]
    return [
        Reply(model=author, text=words, calls=calls, reasoning=list(thoughts)),
        *(Result(call=call_id, text="ok", image=picture) for call_id in ids),
        *heard,
    ]


steps = st.builds(
    step,
    st.sampled_from(["m", "m", "other"]),
    st.sampled_from(["", "Words."]),
    st.lists(st.sampled_from(["a", "b", "not valid"]), max_size=2, unique=True),
    st.lists(st.sampled_from(THOUGHTS), max_size=1),
    pictures,
    st.lists(st.builds(Heard, text=st.sampled_from(["", "More."]), image=pictures), max_size=1),
)


def pool_of(model):
    return [Target(Provider("p", {}, ""), model)]


async def body_of(question, api, model):
    class Sent(Exception):
        pass

    async def send(call, pool):
        raise Sent(call.request_for(pool[0]).body)

    with pytest.raises(Sent) as sent:
        await dialect.ask(SimpleNamespace(send=send), None, api, pool_of(model), question, print)
    return sent.value.args[0]


@pytest.mark.parametrize("api", ["openai", "anthropic"])
@settings(max_examples=15)
@given(st.lists(st.tuples(steps, st.sampled_from(["m"] * 5 + ["other"])), max_size=6))
@example([(step(thoughts=THOUGHTS[:1] * (n == 1)), "m") for n in range(5)])
@example([(step(words="Words.", ids=()), "m")] * 4)
def test_each_request_is_as_if_converted_whole(api, script):
    async def follow():
        question = Question("Prompt.", [Heard(text="Brief.")], [], 100, {"h": b"png"})
        for items, model in script:
            question = replace(question, history=[*question.history, *items])
            whole = await body_of(replace(question, memo={}), api, model)
            assert await body_of(question, api, model) == whole

    asyncio.run(follow())


async def test_a_long_conversation_converts_only_its_last_steps():
    history = [Heard(text="Brief."), *(item for _ in range(100) for item in step())]
    question = Question("Prompt.", history, [], 100)
    await body_of(question, "openai", "m")
    longer = replace(question, history=[*history, *step()])
    assert len(Replay(longer, pool_of("m"), "openai").abridged) == 5
    rewritten = replace(question, history=[Heard(text="Another brief."), *history[1:]])
    assert len(Replay(rewritten, pool_of("m"), "openai").abridged) == 201
