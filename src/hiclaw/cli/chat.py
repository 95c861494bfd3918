"""`hiclaw chat`."""

import sys
import time
from typing import Annotated

import typer

from hiclaw.cli import getting, inputs, output, rest
from hiclaw.cli.failures import Failure, Refused, Unreachable
from hiclaw.cli.output import Json
from hiclaw.cli.room_feed import RoomFeed

DEFAULT_TIMEOUT = "300"
# Words and the calls that go with them are committed together, so they arrive within this.
QUIET_SECONDS = 0.3


def chat(
    words: Annotated[list[str] | None, typer.Argument(metavar="MESSAGE...")] = None,
    room_id: Annotated[
        str | None, typer.Option("--room", "-r", help="Your room with the Manager unless given.")
    ] = None,
    timeout: Annotated[
        str | None, typer.Option(help="How long to wait for an answer (default 5m).")
    ] = None,
    lines: Annotated[
        bool, typer.Option("--lines", help="Send each line in turn, not all as one message.")
    ] = False,
) -> None:
    """Send a message, or piped text, and print the answer. With neither, chat live."""
    patience = inputs.duration(timeout or DEFAULT_TIMEOUT)
    me = rest.get("me")
    room = getting.room(me["room"] if room_id is None else room_id)
    if not words and sys.stdin.isatty():
        from hiclaw.cli.live_chat import LiveChat

        if timeout or lines:
            output.warn("--timeout and --lines have no effect in a live chat")
        LiveChat(room, me["name"]).run()
        return
    text = " ".join(words) if words and words != ["-"] else inputs.read_text("-")
    if not text.strip():
        raise Failure("There is nothing to send. Give a message, or run this in a terminal.")
    feed = RoomFeed(room["id"])
    for body in filter(str.strip, text.split("\n") if lines else [text.strip()]):
        sent = rest.post("rooms", room["id"], "messages", body={"body": body})
        _print_replies(feed, sent, bool(room["host"] or sent["mentions"]), patience)


def _print_replies(feed: RoomFeed, sent: Json, is_addressed: bool, patience: float) -> None:
    """Until an agent's words with no work after them, or the server's own answer."""
    deadline = time.monotonic() + patience
    working: str | None = None
    is_answered = is_sent = False
    while time.monotonic() < deadline:
        event = feed.next_event(QUIET_SECONDS)
        if event is None:
            if is_answered:
                return
            if is_sent and not is_addressed:
                output.warn("no agent was addressed; in this room, mention one with @name")
                return
            if working and _is_idle(working) and not (event := feed.next_event(QUIET_SECONDS)):
                return
        if event is None:
            continue
        message = event["message"]
        is_sent = is_sent or message["id"] == sent["id"]
        news = feed.news_in(message)
        if not is_sent or message["sender"] == sent["sender"]:
            continue
        if message["kind"] == "progress":
            working, is_answered = message["sender"], False
        elif message["fromServer"]:
            is_answered = is_answered or not working
        elif event["actor"] != event["person"]:  # an agent, which acts for someone
            is_answered = True
        if news:
            (output.remark if message["kind"] == "progress" else output.say)(news)
    if not is_answered:
        raise feed.outage or Failure(
            f"No answer within {patience:g} s, though the message was delivered. "
            f"Watch with `hiclaw chat --room {sent['room']}`, or raise --timeout."
        )


def _is_idle(agent: str) -> bool:
    """A turn may end without a word."""
    path = ("managers", "default") if agent == "manager" else ("workers", agent)
    try:
        return bool(rest.get(*path)["containerState"] == "idle")
    except (Refused, Unreachable):
        return False
