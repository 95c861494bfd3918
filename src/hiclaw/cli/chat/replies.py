"""Printing what a message causes, and telling when the answer is complete."""

import time
from dataclasses import dataclass

from hiclaw.cli import output, rest
from hiclaw.cli.chat.room_feed import RoomFeed
from hiclaw.cli.failures import Failure, Refused, Unreachable
from hiclaw.cli.output import Json

# What is committed together arrives within this.
QUIET_SECONDS = 0.3


@dataclass
class _Turn:
    """Words may come before more work, so an answer is whole only once its agent is idle."""

    agent: str | None
    has_begun: bool = False
    has_answered: bool = False
    is_over: bool = False

    def hear(self, event: Json) -> None:
        message = event["message"]
        if message["fromServer"]:
            # Before any work, this is the answer to a command, or says why no agent will answer.
            self.is_over |= not self.has_begun
            self.has_answered = True
        elif event["actor"] != event["person"]:  # an agent, which acts for someone
            self.agent, self.has_begun = message["sender"], True
            if message["kind"] == "text":
                self.has_answered = True
                self.is_over |= bool(message["task"])  # the task's end is not waited for

    def look_at_agent(self) -> None:
        if self.agent is None:
            output.warn("no agent was addressed; in this room, mention one with @name")
            self.is_over = True
            return
        path = ("managers", "default") if self.agent == "manager" else ("workers", self.agent)
        try:
            is_busy = rest.get(*path)["containerState"] == "running"
        except Refused:
            self.is_over = self.has_answered
        except Unreachable:
            return  # the turn goes on after a restart
        else:
            self.is_over = self.has_begun and not is_busy
            self.has_begun |= is_busy


def print_replies(feed: RoomFeed, sent: Json, agent: str | None, patience: float) -> None:
    deadline = time.monotonic() + patience
    turn, sent_event = _Turn(agent), 0
    while time.monotonic() < deadline:
        if event := feed.next_event(QUIET_SECONDS):
            message = event["message"]
            sent_event = event["id"] if message["id"] == sent["id"] else sent_event
            news = feed.news_in(message)
            if sent_event and message["sender"] != sent["sender"] and news:
                turn.hear(event)
                (output.remark if message["kind"] == "progress" else output.say)(news)
        elif turn.is_over or 0 < sent_event < feed.last_turn_end:
            return
        elif sent_event:
            turn.look_at_agent()
    if not (turn.has_answered or turn.is_over):
        raise feed.outage or Failure(
            f"No answer within {patience:g} s, though the message was delivered. "
            f"Watch with `hiclaw chat --room {sent['room']}`, or raise --timeout."
        )
