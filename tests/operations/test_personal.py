"""Unread counts, search, the inbox, preferences and forgotten passwords."""

from types import SimpleNamespace

import pytest

from hiclaw.api import logins
from hiclaw.domain import access
from hiclaw.domain.errors import Forbidden, Invalid, Refusal, TooFast, Unauthenticated
from hiclaw.domain.records import Message
from hiclaw.operations.authority import credentials
from hiclaw.operations.messaging import chat, messages
from hiclaw.operations.personal import inbox, preferences, resets, search, unread
from hiclaw.operations.staff import reconcile, resources
from tests.support.books import Books


@pytest.fixture
def pat(books):
    for name in ("ann", "bob"):
        books.create("Worker", name)
    books.create("Human", "pat", displayName="Pat", permissionLevel=3, accessibleWorkers=["ann"])
    return books.actor("pat")


def post(books, room, body, **more):
    return books.run(messages.post, access.SERVER, room, body, **more)


def counted(books, actor, room):
    found = books.run(unread.counts, actor)[room]
    return found["count"], found["mentions"]


def found(books, actor, words, room=None, limit=30, before=None):
    while books.run(search.index_more):
        pass
    page = books.run(search.find, actor, words, room, limit, before)
    return [message["body"] for message in page["messages"]], page["next"]


def test_each_person_has_their_own_unread_count(books, pat):
    books.run(unread.mark_all, pat)
    books.run(unread.mark_all, books.admin)
    first = post(books, "worker-ann", "One")
    post(books, "worker-ann", "Two", mentions=["pat"])
    post(books, "worker-ann", "Working", kind="progress")
    post(books, "worker-bob", "Not for Pat")
    books.run(chat.say, pat, "worker-ann", "Mine")
    assert counted(books, pat, "worker-ann") == (2, 1)
    assert counted(books, books.admin, "worker-ann") == (3, 0)
    assert "worker-bob" not in books.run(unread.counts, pat)

    for position in (first.seq, 0):
        books.run(unread.mark, pat, "worker-ann", position)
        assert counted(books, pat, "worker-ann") == (1, 1)
    books.run(unread.mark, pat, "worker-ann", 1 << 60)
    post(books, "worker-ann", "After a mark far in the future")
    assert counted(books, pat, "worker-ann") == (1, 0)
    with pytest.raises(Refusal):
        books.run(unread.mark, pat, "worker-bob", 1)

    books.run(resources.delete, books.admin, "Human", "pat")
    books.create("Human", "pat", displayName="Another", permissionLevel=1)
    assert books.run(unread.counts, books.actor("pat"))["worker-ann"]["read"] == 0


def test_search_finds_only_what_one_may_read(books, pat):
    for number in range(3):
        post(books, "worker-ann", f"Deployment {number} 部署完成")
    post(books, "worker-bob", "Deployment of a secret")
    newest, position = found(books, pat, "deploy", limit=2)
    assert newest == ["Deployment 2 部署完成", "Deployment 1 部署完成"]
    assert found(books, pat, "deploy", before=position) == (["Deployment 0 部署完成"], None)
    assert found(books, pat, "完成 1")[0] == ["Deployment 1 部署完成"]
    assert found(books, pat, "secret")[0] == []
    assert found(books, books.admin, "deploy", "worker-bob")[0] == ["Deployment of a secret"]
    with pytest.raises(Refusal):
        found(books, pat, "secret", "worker-bob")
    with pytest.raises(Invalid, match="needs a word"):
        found(books, pat, '"*')


def test_search_follows_an_edit(books):
    message = post(books, "manager", "Meet on Monday")
    assert found(books, books.admin, "monday")[0] == ["Meet on Monday"]
    books.run(messages.edit, access.SERVER, message, "Meet on Friday")
    assert found(books, books.admin, "monday")[0] == []
    assert found(books, books.admin, "meet")[0] == ["Meet on Friday"]


def test_the_inbox_holds_only_what_waits_on_its_owner(books, pat):
    task = books.new_task("ann", reviewer="pat")
    assert books.run(inbox.waiting, pat)["total"] == 0
    books.work("ann")
    assert [waiting["id"] for waiting in books.run(inbox.waiting, pat)["tasks"]] == [task]
    assert books.run(inbox.waiting, books.admin)["total"] == 0
    with pytest.raises(Forbidden):
        books.run(inbox.waiting, books.actor("ann"))


def test_preferences_outlast_a_restart_and_fall_back_to_the_host(books, pat):
    def in_force():
        asked = books.actor("pat").account, books.settings
        return preferences.language_of(*asked), preferences.timezone_of(*asked)

    books.run(preferences.choose, pat, "zh", "Asia/Shanghai")
    books.run(reconcile.everything)
    assert in_force() == ("zh", "Asia/Shanghai")
    with pytest.raises(Invalid, match="not a time zone"):
        books.run(preferences.choose, pat, "en", "../etc/passwd")
    books.run(preferences.choose, pat, None, "")
    assert in_force() == ("zh", "UTC")


def test_the_hosts_language_comes_from_its_locale(books, monkeypatch):
    for locale, language in (("zh_CN.UTF-8", "zh"), ("de_DE.UTF-8", "en")):
        monkeypatch.setenv("LC_ALL", locale)
        assert preferences.language_of(books.admin.account, books.settings) == language


def test_without_mail_a_forgotten_password_goes_to_the_admin_once(books, pat):
    for name in ("pat", "pat", "nobody", "admin", "ann"):
        assert books.run(resets.ask, name) is None
    told = [said.body for said in books.find(Message, room="manager") if "reset" in said.body]
    assert len(told) == 1 and "hiclaw human invite pat" in told[0]


def test_a_mailed_link_lasts_an_hour(tmp_path):
    with Books(tmp_path, smtp_host="127.0.0.1") as books:
        books.create("Human", "pat", displayName="Pat", permissionLevel=1, email="pat@example.com")
        token = books.run(resets.ask, "pat").link.rpartition("#")[2]
        assert books.run(credentials.invited, token).name == "pat"
        books.now += 3601
        with pytest.raises(Unauthenticated):
            books.run(credentials.invited, token)


async def test_a_flood_of_made_up_names_does_not_lift_the_limit_on_guesses(books, monkeypatch):
    async def read(*asked):
        return books.run(*asked)

    monkeypatch.setattr(logins, "REMEMBERED_NAMES", 3)
    door = logins.Logins(SimpleNamespace(read=read))
    for name in ["manager"] * logins.MAX_FAILURES + list("abcdef"):
        with pytest.raises(Unauthenticated):
            await door.check(name, "guess")
    with pytest.raises(TooFast):
        await door.check("manager", "guess")
