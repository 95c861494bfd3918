"""The chat for a terminal: messages appear above the line that is being typed."""

import readline
import shutil
import sys
import threading

from hiclaw.cli import output, rest
from hiclaw.cli.chat.room_feed import RoomFeed
from hiclaw.cli.failures import Failure
from hiclaw.cli.output import Json

HISTORY_MESSAGES = 20
_LEAVING = ("/quit", "/exit")


class LiveChat:
    def __init__(self, room: Json, me: str) -> None:
        self._room, self._prompt = room, f"{me}> "
        self._feed = RoomFeed(room["id"])
        self._screen = threading.Lock()
        self._is_typing = False
        self._shown: set[int] = set()

    def run(self) -> None:
        output.say(f"{self._room['title']}. /help lists commands; /quit or Ctrl-D leaves.")
        history = rest.get("rooms", self._room["id"], "messages", limit=HISTORY_MESSAGES)
        for message in history["messages"]:
            self._show(message)
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            while (line := self._read_line()) not in _LEAVING:
                if line:
                    self._send(line)
        except (EOFError, KeyboardInterrupt):
            print()
        self._screen.acquire()  # the listener must not be writing while Python exits

    def _read_line(self) -> str:
        self._is_typing = True
        try:
            return input(self._prompt).strip()
        finally:
            self._is_typing = False

    def _send(self, line: str) -> None:
        # Holding the screen keeps the message's echo back until its id is known.
        with self._screen:
            try:
                sent = rest.post("rooms", self._room["id"], "messages", body={"body": line})
                self._shown.add(sent["id"])
            except Failure as failure:
                output.error(str(failure))

    def _listen(self) -> None:
        was_down = False
        try:
            while True:
                if event := self._feed.next_event(1):
                    self._show(event["message"])
                if was_down != (was_down := self._feed.outage is not None):
                    with self._screen:
                        self._print("(the server is away)" if was_down else "(the server is back)")
        except Failure as failure:
            with self._screen:
                self._print(f"error: {failure}")

    def _show(self, message: Json) -> None:
        with self._screen:
            if message["id"] in self._shown and message["kind"] != "progress":
                return
            self._shown.add(message["id"])
            if news := self._feed.news_in(message):
                self._print(news)

    def _print(self, text: str) -> None:
        if not (self._is_typing and sys.stdout.isatty()):
            output.say(text)
            return
        typed = self._prompt + readline.get_line_buffer()
        wrapped_rows = output.width(typed) // shutil.get_terminal_size().columns
        erase = "\r" + "\x1b[A" * wrapped_rows + "\x1b[J"
        print(f"{erase}{output.safe(text)}\n{output.safe(typed)}", end="", flush=True)
