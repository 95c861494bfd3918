"""What each dialect refuses, and how its replies are read."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiclaw.agents import wire
from hiclaw.domain.errors import Invalid
from hiclaw.domain.transcript import Call, Reply, Result
from hiclaw.gateway.dialects.anthropic import MESSAGES
from hiclaw.gateway.dialects.base import Counted
from hiclaw.gateway.dialects.openai import CHAT, EMBEDDINGS, RESPONSES
from hiclaw.gateway.provider import Provider, ProviderError
from hiclaw.gateway.replies import ReplyReader
from hiclaw.gateway.routing import Target
from tests.support.providers import sse

PROVIDER = Provider("p", {}, "")
DIALECTS = (CHAT, RESPONSES, EMBEDDINGS, MESSAGES)


def parsed(dialect, **fields):
    return dialect.parse(orjson.dumps({"model": "m", "messages": [], "input": "hi"} | fields))


def said(*content):
    return [{"role": "user", "content": list(content)}]


@pytest.mark.parametrize(
    ("dialect", "fields"),
    [
        (CHAT, {"web_search_options": {}}),
        (CHAT, {"models": ["dearer"]}),
        (CHAT, {"MODEL": "dearer"}),
        (CHAT, {"extra_body": {"max_tokens": 100_000}}),
        (MESSAGES, {"max_completion_tokens": 100_000}),
        (CHAT, {"service_tier": "priority"}),
        (CHAT, {"tools": [{"type": "builtin_function"}]}),
        (CHAT, {"messages": said({"type": "file", "file": {"file_id": "f"}})}),
        (RESPONSES, {"background": True}),
        (RESPONSES, {"conversation": "c"}),
        (RESPONSES, {"tools": [{"type": "code_interpreter"}]}),
        (RESPONSES, {"input": [{"id": "stored"}]}),
        (RESPONSES, {"input": [{"type": "reasoning", "id": "stored", "summary": []}]}),
        (RESPONSES, {"input": said({"type": "input_image", "file_id": "f"})}),
        (
            RESPONSES,
            {"input": [{"type": "function_call_output", "output": [{"type": "input_file"}]}]},
        ),
        (MESSAGES, {"mcp_servers": [{}]}),
        (MESSAGES, {"speed": "fast"}),
        (MESSAGES, {"context_management": {"edits": [{"type": "compact_20260112"}]}}),
        (MESSAGES, {"messages": said({"type": "tool_result", "content": [{"type": "document"}]})}),
        (MESSAGES, {"messages": said({"type": "image", "source": {"type": "file"}})}),
    ],
)
def test_what_cannot_be_bounded_is_refused(dialect, fields):
    with pytest.raises(Invalid, match="cannot bound"):
        parsed(dialect, **fields)


_names = st.sampled_from(
    "type content output source tools messages input system thinking budget_tokens max_tokens "  # noqa: SIM905
    "stream stream_options context_management edits service_tier usage choices message".split()
)
_kinds = st.sampled_from(["tool_result", "image", "text", "message_start", "response.completed"])
_values = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 9000) | _kinds,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_names, inner, max_size=3),
    max_leaves=8,
)
bodies = st.dictionaries(_names, _values, max_size=3)


@given(bodies)
def test_any_request_is_refused_or_leaves_with_our_limit_alone(fields):
    for dialect in DIALECTS:
        with suppress(Invalid):
            sent = dialect.outgoing(parsed(dialect, **fields), PROVIDER.profile, 300)
            limits = [sent[name] for name in dialect.limit_fields if name in sent]
            assert limits == [300] * (dialect is not EMBEDDINGS)


@pytest.mark.parametrize(("granted", "budget"), [(9000, 8000), (4000, 2000), (1000, None)])
def test_thinking_shrinks_with_a_lowered_limit(granted, budget):
    request = parsed(MESSAGES, max_tokens=9000, thinking={"type": "enabled", "budget_tokens": 8000})
    sent = MESSAGES.outgoing(request, PROVIDER.profile, granted)
    assert sent["thinking"].get("budget_tokens") == budget


def read(dialect, stream, size):
    async def pieces():
        for start in range(0, len(stream), size):
            yield stream[start : start + size]

    async def whole():
        with suppress(ProviderError):
            return b"".join([chunk async for chunk in reader.chunks()])

    content = SimpleNamespace(iter_any=pieces)
    response = SimpleNamespace(content_type="text/event-stream", content=content)
    reader = ReplyReader(PROVIDER, response, dialect.tally(parsed(dialect)))
    return asyncio.run(whole()), reader.counted


def running_total(output):
    usage = {"prompt_tokens": 9, "completion_tokens": output, "total_tokens": 11 + output}
    return sse({"choices": [{"delta": {"content": "长"}, "usage": usage}]})


_start = {"usage": {"input_tokens": 1, "cache_read_input_tokens": 8, "output_tokens": 1}}
_end = {"usage": {"input_tokens": 9, "output_tokens": 5}}
STREAMS = [
    (CHAT, running_total(1) + running_total(3) + b"data: [DONE]\n\n", Counted(9, 5)),
    (RESPONSES, sse({"type": "response.incomplete", "response": _end}, True), Counted(9, 5)),
    (
        MESSAGES,
        sse({"type": "message_start", "message": _start}, True)
        + sse({"type": "message_delta", "usage": {"input_tokens": 0, "output_tokens": 5}}, True)
        + sse({"type": "message_stop"}, True),
        Counted(9, 5, 8),
    ),
]


@given(st.sampled_from(STREAMS), st.integers(1, 300), st.integers(3, 400), st.booleans())
def test_a_stream_passes_unchanged_and_counts_only_if_whole(case, size, lost, crlf):
    dialect, stream, counted = case
    whole = stream.replace(b"\n", b"\r\n") if crlf else stream
    assert read(dialect, whole, size) == (whole, counted)
    assert read(dialect, stream[:-lost], size) == (None, None)


@given(st.sampled_from(DIALECTS), st.lists(bodies, max_size=3))
def test_nonsense_from_a_provider_is_never_counted(dialect, events):
    assert read(dialect, b"".join(map(sse, events)), 1000)[1] is None


@given(st.lists(st.text(max_size=70) | st.just("call_0"), min_size=1, max_size=6), st.booleans())
def test_call_ids_fit_the_next_model_and_stay_the_same(ids, short):
    def replayed(ids):
        history = []
        for call_id in ids:
            calls = [Call(id=call_id, name="t", arguments="")]
            history += [Reply(model="old", calls=calls), Result(call=call_id, text="")]
        pool = [Target(Provider("p", {"shortCallIds": short}, ""), "new")]
        messages = wire.to_wire("", history, pool, "openai")
        return [message.parts[0].tool_call_id for message in messages[1:]]

    sent = replayed(ids)
    assert sent[::2] == sent[1::2] and len(set(sent)) == len(ids)
    assert all(len(i) == 9 if short else 0 < len(i) <= 40 and i.isascii() for i in sent)
    assert sent[:2] == replayed(ids[:1])
