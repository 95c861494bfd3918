import asyncio
import json
from ipaddress import ip_address

import pytest

from hiclaw.control.notifier import Notifier
from hiclaw.domain.errors import Forbidden, Invalid, TooFast
from hiclaw.domain.notification_records import Channel, Notification
from hiclaw.domain.records import Event
from hiclaw.files.vault import Vault
from hiclaw.gateway.egress import dialling
from hiclaw.gateway.egress.host_network import HostNetwork
from hiclaw.operations.messaging import chat
from hiclaw.operations.notifying import channels, sending
from hiclaw.operations.notifying.channels import ChannelRequest
from hiclaw.operations.personal import preferences
from hiclaw.operations.staff import resources
from hiclaw.operations.work import hand_in, patrol
from tests.support.mail import mailbox
from tests.support.webhooks import SECRET, TOKEN, webhooks

ROUND = 15 * 60 + 1


class Office:
    """The real notifier on the books' clock. It stands in for the ledger's thread."""

    def __init__(self, books, hooks, network):
        self.books, self.hooks, self.settings = books, hooks, books.settings
        self.notifier = Notifier(self)
        self.notifier._network = network

    def clock(self):
        return self.books.now

    async def write(self, operation, *arguments):
        return self.books.run(operation, *arguments)

    def set(self, kind, by="admin", **fields):
        if kind != "email":
            secret = None if kind == "slack" else SECRET
            fields = {"address": self.hooks.url(kind), "secret": secret} | fields
        vault, request = Vault(self.settings.data_dir), ChannelRequest.parse(fields)
        return self.books.run(channels.put, self.books.actor(by), vault, kind, request)

    def send(self):
        """What the services took of all that is due."""
        self.hooks.taken.clear()
        for channel in self.books.run(sending.queued):
            if channel.free_at <= self.books.now:
                asyncio.run(self.notifier.send(self.books.run(sending.pack, channel)))
        return self.hooks.taken

    def news(self):
        self.books.now += 3600
        return [item for sent in self.send() for item in sent["notifications"]]

    def test(self, kind, by="admin"):
        parcel = self.books.run(sending.pack_test, self.books.actor(by), kind)
        return asyncio.run(self.notifier.send(parcel))["problem"]


@pytest.fixture(scope="module")
def network():
    return asyncio.run(HostNetwork.read())


@pytest.fixture
def office(books, network):
    books.create("Worker", "ann")
    books.create("Human", "bob", displayName="bob", permissionLevel=1, email="bob@example.com")
    with webhooks() as hooks:
        yield Office(books, hooks, network)


def ask(books, question="Which colour?", **fields):
    task = books.new_task("ann", **fields)
    books.run(hand_in.ask, books.claim("ann")[1], task, question)
    return task


def test_each_service_takes_a_flood_of_hostile_text_as_one_harmless_message(books, office):
    for kind in ("slack", "dingtalk", "feishu", "webhook"):
        office.set(kind)
    hostile = '<!channel> @all <at user_id="all"> [pay](https://evil.example) ' + "𠀀" * 900
    tasks = [ask(books, hostile) for _ in range(12)]
    taken = office.send()
    assert len(taken) == 4
    assert not books.find(Notification)
    for sent in (json.dumps(sent, ensure_ascii=False) for sent in taken):
        assert f"{books.settings.url}/tasks/{tasks[0]}" in sent
        assert "pay" in sent
        assert not any(bad in sent for bad in ("<!", "@all", "<at", "https://", "evil.example"))
        assert ("And 2 more." in sent) != (tasks[-1] in sent)
    ask(books)
    assert not office.send()
    books.now += sending.PAUSE_SECONDS
    assert len(office.send()) == 4


def test_results_and_failures_arrive_by_topic_without_the_output_of_checks(books, office):
    office.set("webhook", topics=["done", "failed"])
    ask(books)
    done = books.new_task("ann")
    books.work("ann")
    failed = books.new_task("ann", checks=["false"], maxAttempts=1)
    books.work("ann", passes=False)
    news = office.news()
    assert [(n["subject"], n["topic"]) for n in news] == [(done, "done"), (failed, "failed")]
    assert "it failed" not in news[1]["text"]


def test_one_reminder_and_none_once_it_is_answered(books, office):
    office.set("webhook")
    books.run(patrol.tick)
    open_, answered = ask(books), ask(books)
    bobs = ask(books, by=books.actor("bob"))
    assert [n["subject"] for n in office.news()] == [open_, answered]
    books.run(patrol.tick)
    books.run(chat.say, books.admin, "manager", f"/answer {answered} Blue.")
    assert [(n["subject"], n["reminder"]) for n in office.news()] == [(open_, True)]
    for _ in range(3):
        books.now += ROUND
        books.run(patrol.tick)
    assert not office.news()
    (reminder,) = [said for said in books.said("dm-bob") if "Still waiting" in said]
    assert reminder.startswith("@bob ")
    assert bobs in reminder
    assert not any("Still waiting" in said for said in books.said("manager"))  # it has the report


@pytest.mark.parametrize(("kind", "code"), [("dingtalk", "310000"), ("feishu", "19021")])
def test_an_error_inside_a_200_is_a_failure(books, office, kind, code):
    office.set(kind, secret="wrong")
    assert code in office.test(kind)
    with pytest.raises(TooFast):
        office.test(kind)
    office.set(kind, address="", secret=SECRET)
    assert office.test(kind) is None


def test_an_outage_is_retried_and_told_once_and_reveals_no_address(books, office):
    office.set("webhook")
    task, office.hooks.down = ask(books), True
    for _ in range(5):
        assert not office.news()
    listed = books.run(channels.listing, books.admin)
    assert "HTTP 503" in listed["channels"][0]["problem"]
    assert sum("not getting through" in said for said in books.said("manager")) == 1
    stored = repr([listed, books.said("manager"), books.find(Event), books.find(Channel)])
    assert TOKEN not in stored
    assert SECRET not in stored
    office.hooks.down = False
    assert [n["subject"] for n in office.news()] == [task]
    assert books.run(channels.listing, books.admin)["channels"][0]["problem"] is None


def test_only_the_admin_reaches_a_private_address(books, office, monkeypatch):
    port = office.hooks.server_port
    for address in (office.hooks.url("webhook"), f"https://localhost:{port}/webhook/"):
        with pytest.raises(Forbidden):
            office.set("webhook", "bob", address=address)
    for address in ("", "hooks.example.com/x", "https://example.com/a b", "https://[/"):
        with pytest.raises(Invalid):
            office.set("webhook", address=address)
    monkeypatch.setattr(dialling, "resolve", lambda _: [ip_address("127.0.0.1")])
    office.set("webhook", "bob", address=f"https://hooks.example.com:{port}/webhook/")
    assert "private address" in office.test("webhook", "bob")


def test_mail_is_in_its_readers_language_and_ends_with_the_account(books, office):
    with mailbox() as smtp:
        relay = {"smtp_host": "127.0.0.1", "smtp_port": smtp.server_address[1]}
        books.settings = books.settings.model_copy(update=relay | {"smtp_security": "none"})
        office.settings = books.settings
        with pytest.raises(Forbidden):
            office.set("email", "bob", address="stranger@example.com")
        office.set("email", "bob")
        books.run(preferences.choose, books.actor("bob"), "zh", "Asia/Shanghai")
        assert office.test("email", "bob") is None
        ask(books)
        task = ask(books, "红色还是蓝色？", by=books.actor("bob"))
        office.send()
    test, mail = smtp.mails
    assert "2027-01-04 16:00 Asia/Shanghai" in test.get_content()
    assert (mail["To"], mail["Subject"][:13]) == ("bob@example.com", "[HiClaw] 等你处理")
    assert f"有一个问题 — 红色还是蓝色？\n{books.settings.url}/tasks/{task}" in mail.get_content()
    ask(books, by=books.actor("bob"))
    books.run(resources.delete, books.admin, "Human", "bob")
    assert not books.find(Channel) + books.find(Notification)
