"""The ledger's side of sending: what is due on a channel, and what came of the try."""

from dataclasses import dataclass, replace
from urllib.parse import quote

from hiclaw.domain import access, letters, text
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import TooFast
from hiclaw.domain.letters import MAX_ITEMS, Item, Letter
from hiclaw.domain.notification_records import Channel, ChannelKind, Notification
from hiclaw.domain.records import Account, Json, Room, Task
from hiclaw.domain.words import Reader, Words, moment, phrase, render, restored
from hiclaw.ledger.transaction import Tx, below
from hiclaw.operations.messaging import messages
from hiclaw.operations.notifying import channels, waiting
from hiclaw.operations.personal import readers

# What comes within this time after a message shares the next. DingTalk takes 20 a minute.
PAUSE_SECONDS, MAIL_PAUSE_SECONDS = 10, 60
RETRY_SECONDS = (10, 60, 300, 900, 3600)
KEPT_SECONDS = 86400
FAILURES_BEFORE_NOTICE = 3
TEST_PAUSE_SECONDS = 5
# A program gets every item, and people the first few and a count.
MAX_BATCH, MAX_JSON_BATCH = 1000, 100
_URGENCY = ("waiting", "failed", "done")


@dataclass(frozen=True, slots=True)
class Parcel:
    channel: Channel
    letter: Letter | None  # None if all that was queued is out of date
    mail_to: str
    may_be_private: bool
    last: int = 0  # it settles the queue up to here


def queued(tx: Tx) -> list[Channel]:
    return [c for c in tx.find(Channel) if tx.first(Notification, person=c.person, channel=c.kind)]


def pack(tx: Tx, channel: Channel) -> Parcel | None:
    """Rights, and whether it still waits, are judged now: a retry may be hours late."""
    if not (current := tx.first(Channel, person=channel.person, kind=channel.kind)):
        return None
    person = tx.one(Account, name=channel.person)
    most = MAX_JSON_BATCH if channel.kind == "webhook" else MAX_BATCH
    batch = tx.find(Notification, person=person.name, channel=channel.kind, order="seq", limit=most)
    # Of a notice and its reminder, the later one is enough.
    latest = {n.subject if n.topic == "waiting" and n.subject else n.seq: n for n in batch}
    news = [found for found in latest.values() if _holds(tx, person, found)]
    letter = _letter(tx, person, channel.kind, news) if news else None
    return replace(_parcel(tx, person, current, letter), last=batch[-1].seq) if batch else None


def pack_test(tx: Tx, actor: Actor, kind: ChannelKind) -> Parcel:
    channel = channels.own(tx, actor, kind)
    if 0 <= tx.now - channel.tested_at < TEST_PAUSE_SECONDS:
        raise TooFast(phrase("Wait {count} seconds between tests.", count=TEST_PAUSE_SECONDS))
    reader = readers.of(actor.account, tx.settings)
    said = phrase("Your notifications will arrive here. Sent {time}.", time=moment(tx.now))
    facts = {"id": 0, "topic": "test", "subject": None, "reminder": False}
    facts |= {"at": text.timestamp(tx.now)}
    item = Item(render(said, reader), f"{tx.settings.url}/inbox", facts)
    letter = _addressed(actor.account, reader, phrase("Test"), [item])
    return _parcel(tx, actor.account, tx.change(channel, tested_at=tx.now), letter)


def settle(tx: Tx, parcel: Parcel, problem: Words | None) -> Json | None:
    """Returns the channel's view, or None if it was removed or changed meanwhile."""
    tried = parcel.channel
    same = {
        "person": tried.person,
        "kind": tried.kind,
        "sealed": tried.sealed,
        "shown": tried.shown,
    }
    queue = {"person": tried.person, "channel": tried.kind}
    if not problem:
        tx.remove(Notification, seq=below(parcel.last + 1), **queue)
    if not (channel := tx.first(Channel, order="", **same)):
        return None
    person = tx.one(Account, name=channel.person)
    if problem and parcel.last:
        tx.remove(Notification, at=below(tx.now - KEPT_SECONDS), **queue)
        channel = _put_off(tx, person, channel, problem)
    elif problem:
        channel = tx.change(channel, problem=problem.recipe)
    elif parcel.letter:
        pause = MAIL_PAUSE_SECONDS if channel.kind == "email" else PAUSE_SECONDS
        free_at = tx.now + pause if parcel.last else min(channel.free_at, tx.now + pause)
        channel = tx.change(channel, problem=None, failures=0, sent_at=tx.now, free_at=free_at)
        tx.signal("notify")
    return channels.view(tx, person, channel)


def _put_off(tx: Tx, person: Account, channel: Channel, problem: Words) -> Channel:
    failures = channel.failures + 1
    if failures == FAILURES_BEFORE_NOTICE:
        tx.log(SERVER, "notifications.failing", person.name, kind=channel.kind)
        body = phrase(
            "Your {kind} notifications are not getting through. {problem} Each is retried for a "
            "day. Check them in Settings, or with `hiclaw notify list`.",
            kind=channel.kind,
            problem=problem,
        )
        messages.notice(tx, person.room, body, to=person.name)
    free_at = tx.now + RETRY_SECONDS[min(failures, len(RETRY_SECONDS)) - 1]
    return tx.change(channel, problem=problem.recipe, failures=failures, free_at=free_at)


def _parcel(tx: Tx, person: Account, channel: Channel, letter: Letter | None) -> Parcel:
    mail_to = channels.mail_address(tx, person, channel) if channel.kind == "email" else ""
    return Parcel(channel, letter, mail_to, person.role == "admin")


def _holds(tx: Tx, person: Account, news: Notification) -> bool:
    if news.topic == "waiting" and news.subject:
        # A person is also asked about a part that its Leader cannot decide on.
        stuck_part = tx.first(Task, parent=news.subject, state=("blocked", "failed"))
        if waiting.on_whom(tx, news.subject) != person.name and not stuck_part:
            return False
    viewer = access.acting_alone(person)
    if task := tx.first(Task, id=news.subject or ""):
        return access.sees_task(viewer, task)
    return not news.room or access.reads_room(viewer, tx.one(Room, id=news.room))


def _letter(tx: Tx, person: Account, kind: ChannelKind, news: list[Notification]) -> Letter:
    reader = readers.of(person, tx.settings)
    shown = news
    if kind != "webhook":
        shown = sorted(news, key=lambda found: _URGENCY.index(found.topic))[:MAX_ITEMS]
    items = [_item(tx, reader, found) for found in shown]
    if more := len(news) - len(shown):
        rest = render(phrase("And {count} more.", count=more), reader)
        items.append(Item(rest, f"{tx.settings.url}/inbox"))
    if len(news) > 1:
        return _addressed(person, reader, phrase("{count} notifications", count=len(news)), items)
    title = {
        "waiting": phrase("Waiting for you"),
        "done": phrase("Done"),
        "failed": phrase("Failed"),
    }
    return _addressed(person, reader, title[news[0].topic], items)


def _addressed(person: Account, reader: Reader, title: Words, items: list[Item]) -> Letter:
    """Every title has "HiClaw", which can serve as a bot's keyword."""
    label = render(phrase("Open in HiClaw"), reader)
    return Letter(person.name, f"[HiClaw] {render(title, reader)}", items, label)


def _item(tx: Tx, reader: Reader, news: Notification) -> Item:
    said = render(restored("", news.wording), reader)
    if not news.message:
        said = render(phrase("Reminder: {what}", what=said.removeprefix("- ")), reader)
    if (news.subject or "").startswith("task-"):
        path = f"/tasks/{news.subject}"
    else:
        path = f"/rooms/{quote(news.room)}?at={news.message}" if news.room else "/inbox"
    facts = {"id": news.seq, "topic": news.topic, "subject": news.subject}
    facts |= {"reminder": not news.message, "at": text.timestamp(news.at)}
    return Item(letters.gist(said), tx.settings.url + path, facts)
