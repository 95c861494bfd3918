"""`hiclaw chat`."""

import sys
from typing import Annotated

import typer

from hiclaw.cli import inputs, output, rest
from hiclaw.cli.chat.replies import print_replies
from hiclaw.cli.chat.room_feed import RoomFeed
from hiclaw.cli.failures import Failure
from hiclaw.cli.organisation import getting

DEFAULT_TIMEOUT = "300"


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
        from hiclaw.cli.chat.live import LiveChat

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
        print_replies(feed, sent, next(iter(sent["mentions"]), room["host"]), patience)
