"""Secret names, diffs, text in any encoding, and the search providers' answers."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiclaw.cli.failures import Failure
from hiclaw.cli.work import task_files
from hiclaw.domain import shares
from hiclaw.domain.errors import Refusal
from hiclaw.gateway.egress import fetching, web_search
from hiclaw.sandbox.reading import plain_text
from hiclaw.settings import Settings

NAMES = st.lists(st.sampled_from(["src", "a b", "文档", ".env.example"]), max_size=3)
LINES = st.text("ab-+\r\n", max_size=12)


@given(NAMES, st.sampled_from([".git", ".GIT", ".env", ".Env.prod", ".ssh", "a.PEM"]), NAMES)
def test_a_secret_name_counts_at_any_depth(above, secret, below):
    assert shares.is_secret("/".join([*above, secret, *below]))
    assert not shares.is_secret("/".join(["src", *above, "environment.py"]))


@given(LINES, LINES)
def test_a_diff_shows_every_change(old, new):
    change = shares.FileChange(path="a", old="1", new="2", executable=False)
    lines = shares.diff(change, old.encode(), new.encode()).split("\n")[2:]
    assert any(line.startswith(("+", "-")) for line in lines) == (old != new)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_text_reads_the_same_however_it_was_saved(encoding):
    lines = ["员工手册", "正式员工每年有十五天带薪年假，病假另外计算。"]
    assert plain_text("\r\n".join(lines).encode(encoding)).text == "\n".join(lines)


@pytest.fixture
def search(monkeypatch):
    async def run(status, answer, **settings):
        async def get(egress, caller, url, headers):
            run.asked = str(url), headers
            return SimpleNamespace(status=status, body=json.dumps(answer))

        monkeypatch.setattr(fetching, "get", get)
        return await web_search.search(None, None, Settings(**settings), "tea", 2)

    return run


async def test_brave_gets_its_key_in_a_header_and_counts_pages_from_zero(search):
    hit = {
        "title": "Tea",
        "url": "https://tea.test",
        "description": "<strong>Tea</strong> &amp; co",
    }
    settings = {"search_provider": "brave", "search_api_key": "key"}
    found = await search(200, {"web": {"results": [hit]}}, **settings)
    assert found == [("Tea", "https://tea.test", "Tea & co")]
    assert search.asked[0] == f"{web_search.BRAVE_URL}?q=tea&count=10&offset=1"
    assert search.asked[1]["X-Subscription-Token"] == "key"


@pytest.mark.parametrize(
    ("status", "answer", "cause"),
    [
        (403, "", "search.formats"),
        (200, {"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]}, "bing: CAPTCHA"),
        (200, "<html>", "not that of searxng"),
    ],
)
async def test_a_searxng_that_cannot_search_is_not_taken_for_no_results(
    search, status, answer, cause
):
    with pytest.raises(Refusal, match=cause):
        await search(status, answer, search_url="http://search.test/search/")
    assert search.asked[0] == "http://search.test/search?q=tea&format=json&pageno=2"


@pytest.mark.parametrize("path", [".GIT/hooks/pre-commit", "sub/.Git/config"])
def test_no_hand_in_is_saved_among_a_repositorys_own_files(tmp_path, path):
    with pytest.raises(Failure, match="is not saved"):
        task_files.place(tmp_path, path, force=True)
