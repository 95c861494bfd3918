"""Properties of the pure rules."""

import posixpath
from dataclasses import replace
from html.parser import HTMLParser

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiclaw.domain import budgets, chat, guards, keys, text
from hiclaw.domain.budgets import Bound, OverBudget
from hiclaw.domain.documents import whose_tests
from hiclaw.domain.errors import Invalid
from hiclaw.domain.markup import to_html
from hiclaw.domain.records import Meter, Task
from hiclaw.gateway.dialects.openai import CHAT
from hiclaw.gateway.input_bounds import InputBounds
from hiclaw.matrix import content

awkward = st.text(st.sampled_from([*"ab/.\\`\n <>[]()!*&@:长\0"])) | st.text()
amounts = st.integers(0, 100_000)


@given(awkward)
def test_a_checked_key_stays_below_its_root(path):
    try:
        keys.checked(path)
    except Invalid:
        return
    assert posixpath.normpath(f"/root/{path}") == f"/root/{path}"


@given(
    st.none() | amounts,
    st.none() | st.integers(0, 10**9),
    st.tuples(st.floats(0, 20_000), st.floats(0, 80_000)),
    st.lists(st.tuples(st.integers(1, 30_000), st.integers(1, 9000)), max_size=12),
)
def test_reservations_never_pass_a_budget(token_limit, money_limit, price, calls):
    meter = Meter("task:t", token_limit, money_limit)
    for input_tokens, output_tokens in calls:
        bound = Bound(input_tokens, output_tokens, price)
        try:
            granted = budgets.affordable_output([meter], bound)
        except OverBudget:
            continue
        if budgets.crowded([meter], bound, granted):
            assert meter.reserved_tokens, "it would wait for nothing"
            continue
        assert 0 < granted <= output_tokens
        meter = replace(
            meter,
            reserved_tokens=meter.reserved_tokens + input_tokens + granted,
            reserved_money=meter.reserved_money + bound.cost(granted),
        )
        assert token_limit is None or meter.reserved_tokens <= token_limit
        assert money_limit is None or meter.reserved_money <= money_limit


@given(st.lists(st.text(), min_size=2, max_size=6), st.booleans())
def test_an_input_bound_covers_a_tokenizer_at_its_worst(texts, rewrites_history):
    def request(said):
        messages = [{"role": "user", "content": words} for words in said]
        return CHAT.parse(orjson.dumps({"model": "m", "messages": messages}))

    bounds, first = InputBounds(), texts[0] + "x" * 4000
    bounds.learn("c", CHAT, request([first]), 1000)
    later = ["y" * len(first) if rewrites_history else first, *texts[1:]]
    added = sum(len(words.encode()) for words in texts[1:])
    worst = (len(later[0]) if rewrites_history else 1000) + added
    assert worst <= bounds.of("c", CHAT, request(later))[0]
    assert rewrites_history or bounds.of("c", CHAT, request(later))[0] < 2000 + 6 * added


@given(st.lists(st.sampled_from("abcdef"), min_size=1, max_size=5, unique=True))
def test_any_cycle_of_calls_is_stopped_within_five_rounds(cycle):
    calls = cycle * guards.MAX_REPEATS
    stops = [n for n in range(1, len(calls) + 1) if guards.repeats(calls[:n]) >= guards.MAX_REPEATS]
    assert stops[0] == len(cycle) * (guards.MAX_REPEATS - 1) + 1


def test_the_same_test_run_between_different_edits_is_no_loop():
    calls = [item for number in range(20) for item in (f"edit {number}", "same failure")]
    assert max(guards.repeats(calls[:n]) for n in range(1, 41)) == 2


class Tags(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.found = []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


@given(awkward.filter(str.strip))
def test_text_cannot_break_out_of_code(words):
    assert [tag for tag, _ in Tags(to_html(text.code(words))).found] == ["p", "code"]
    assert [tag for tag, _ in Tags(to_html(text.block(words))).found] == ["pre", "code"]


@given(
    st.lists(
        st.sampled_from(
            [
                "<script>",
                "<img src=x>",
                "![a](http://x/y)",
                "[a](javascript:b)",
                "[a](data:b)",
                "\n",
                "`",
                "a",
            ]
        )
    )
)
def test_markdown_neither_runs_nor_loads_anything(pieces):
    for tag, attributes in Tags(to_html("".join(pieces))).found:
        assert tag in ("p", "br", "a", "code", "pre")
        assert attributes.get("href", "http:").startswith("http:")


@given(awkward, st.integers(1, 4000))
def test_every_message_fits_a_matrix_event(words, times):
    body = (words * times)[: chat.MAX_MESSAGE_CHARS]
    event = content.text_event(body, False, {"a": "@a:x.org"})
    assert len(orjson.dumps(event)) <= content.MAX_CONTENT_BYTES


@pytest.mark.parametrize(
    ("typed", "name", "argument"),
    [
        ("/stop", "stop", ""),
        (" !Status ", "status", ""),
        ("@ada:hiclaw.local /model big", "model", "big"),
        ("ada: /stop", "stop", ""),
        ("Manager： /answer task-1 two\nlines", "answer", "task-1 two\nlines"),
        ("/etc/hosts is wrong", None, None),
        ("please /stop", None, None),
    ],
)
def test_commands_as_clients_send_them(typed, name, argument):
    assert chat.parse_command(typed) == (name and chat.Command(name, argument))


def test_mentions_leave_out_addresses_and_code():
    body = (
        "@Ada, 请@bob:hiclaw.local看看. Mail cy@di.org about `@decorator` and\n```\n@property\n```"
    )
    assert chat.mentioned_handles(body) == ["ada", "bob"]


@pytest.mark.parametrize(
    ("checks", "paths", "whose"),
    [
        (["pytest"], ["test_a.py"], "worker"),
        (["python test_a.py"], ["test_a.py"], "worker"),
        (["npm test"], ["package.json"], "worker"),
        (["sh check.sh"], ["check.sh"], "worker"),
        (["pytest base"], ["test_a.py"], "requester"),
        (["test -f a.py"], ["a.py", "test_a.py"], "requester"),
        (["test -f test_a.py", "python a.py | grep 1"], ["a.py", "test_a.py"], "requester"),
        (["pytest base/test_a.py", "pytest"], ["test_a.py"], "both"),
        ([], ["test_a.py"], None),
    ],
)
def test_whose_tests_the_checks_ran(checks, paths, whose):
    task = Task(*"abcdefgh", 0, 0, checks=checks, files=[{"path": path} for path in paths])
    assert whose_tests(task) == whose
