"""A room's messages as they happen, from the server's stream of events."""

import json
import queue
import threading
import time

from hiclaw.cli import output, rest
from hiclaw.cli.failures import Failure, Unreachable
from hiclaw.cli.output import Json

RECONNECT_SECONDS = 1


class RoomFeed:
    """Misses nothing that is said once it is made, even if the server restarts."""

    def __init__(self, room: str) -> None:
        self._room = room
        self._position: str | None = None
        self._arrived: queue.SimpleQueue[Json | Failure] = queue.SimpleQueue()
        self._progress: dict[int, list[str]] = {}
        self._started = threading.Event()
        self.last_turn_end = 0  # an event's id
        self.outage: Unreachable | None = None
        threading.Thread(target=self._follow, daemon=True).start()
        self._started.wait()
        if self._position is None:
            self.next_event(None)  # raises what went wrong

    def next_event(self, timeout: float | None) -> Json | None:
        try:
            item = self._arrived.get(timeout=timeout)
        except queue.Empty:
            return None
        if isinstance(item, Failure):
            raise item
        return item

    def news_in(self, message: Json) -> str:
        """The text to show. Progress is one edited message, of which only new lines count."""
        label = f"{message['sender']}: "
        if key := (message["attachment"] or {}).get("key"):
            return output.labelled(label, f"[file] {message['body']}  (hiclaw fs get {key})")
        if message["attachment"]:
            return f"{label}[file] {message['body']}  (hiclaw task download {message['task']})"
        if message["kind"] != "progress":
            return output.labelled(label, message["body"])
        lines = message["body"].split("\n")[1:]
        known, self._progress[message["id"]] = self._progress.get(message["id"], []), lines
        overlap = max(n for n in range(len(known) + 1) if known[len(known) - n :] == lines[:n])
        return "\n".join(f"  ({message['sender']}) {line[2:]}" for line in lines[overlap:])

    def _follow(self) -> None:
        try:
            while True:
                try:
                    self._read_stream()
                except Unreachable as outage:
                    if self._position is None:
                        raise
                    self.outage = outage
                time.sleep(RECONNECT_SECONDS)
        except Exception as error:
            lost = Failure(f"The live connection broke ({error}). Start the chat again.")
            self._arrived.put(error if isinstance(error, Failure) else lost)
            self._started.set()

    def _read_stream(self) -> None:
        with rest.opened("GET", ["events"], query={"after": self._position}) as response:
            self.outage = None
            frame: dict[str, str] = {}
            for line in response:
                field, _, value = line.decode(errors="replace").rstrip("\r\n").partition(": ")
                if field or value:
                    frame[field] = value
                else:
                    self._take(frame)
                    frame = {}
        if self._position is None:
            raise Unreachable(f"{rest.server().url} sends no events. Check HICLAW_CONTROLLER_URL.")

    def _take(self, frame: dict[str, str]) -> None:
        if "id" not in frame:
            return  # a draft, or a sign of life
        self._position = frame["id"]
        self._started.set()
        event = json.loads(frame["data"])
        if event.get("room") != self._room:
            return
        if "message" in event:
            self._arrived.put(event)
        elif event["type"] == "turn.ended" and not event["data"]["more"]:
            self.last_turn_end = event["id"]
