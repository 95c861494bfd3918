"""Feeding Matrix from the outbox: in order within a room, most urgent room first, and once.

A room has one delivery under way at a time, and it is recorded before the next begins. So after a
crash or an error only a room's next delivery can have arrived unrecorded, and that one is looked
up before it is sent again.
"""

import asyncio
import time
from typing import TYPE_CHECKING

import orjson
import structlog

from hiclaw.domain.records import Json, Message
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.signals import Signal
from hiclaw.matrix import content, outbox
from hiclaw.matrix.client import UNREACHABLE, MatrixClient, MatrixError
from hiclaw.matrix.composer import Composer
from hiclaw.matrix.outbox import Job
from hiclaw.matrix.room_sync import RoomSync
from hiclaw.operations.messaging.messages import BACKGROUND, NORMAL, URGENT

if TYPE_CHECKING:
    from hiclaw.matrix.encryption import Encryption

log = structlog.get_logger()
# The homeserver has one thread, so whatever is under way delays the next urgent message.
ROOMS_AT_ONCE = {URGENT: 4, NORMAL: 2, BACKGROUND: 1}
EDIT_INTERVAL = 1.0
REFUSALS_ALLOWED = 3
CLOCK_SLACK_SECONDS = 3600


class Sender:
    def __init__(
        self,
        ledger: Ledger,
        client: MatrixClient,
        serving: asyncio.Event,
        encryption: "Encryption | None",
    ) -> None:
        self._ledger, self._client, self._serving = ledger, client, serving
        self._rooms = RoomSync(ledger, client, encryption)
        self._composer = Composer(ledger, client, encryption)
        self._owed: dict[int, dict[str, None]] = {priority: {} for priority in ROOMS_AT_ONCE}
        self._busy: set[str] = set()
        self._uncertain: set[str] = set()
        self._failures: dict[str, int] = {}
        self._edited_at: dict[str, float] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._woken = asyncio.Event()

    async def run(self) -> None:
        with self._ledger.signals.listening(self._on_signal, "outbox"):
            for room, priority in (await self._ledger.read(outbox.backlog)).items():
                self._uncertain.add(room)
                self._owe(room, priority)
            async with asyncio.TaskGroup() as group:
                while True:
                    await self._woken.wait()
                    await self._serving.wait()
                    self._woken.clear()
                    while room := self._most_urgent():
                        self._busy.add(room)
                        group.create_task(self._serve(room))

    def _on_signal(self, signal: Signal) -> None:
        self._owe(signal.key, int(signal.detail))

    def _owe(self, room: str, priority: int) -> None:
        self._owed[priority][room] = None
        self._woken.set()

    def _owe_later(self, seconds: float, room: str, priority: int) -> None:
        """One timer for a room, or each message of an outage would start retries of its own."""
        if earlier := self._timers.get(room):
            earlier.cancel()
        self._timers[room] = asyncio.get_running_loop().call_later(
            seconds, self._owe, room, priority
        )

    def _most_urgent(self) -> str:
        for priority, rooms in self._owed.items():
            if len(self._busy) < ROOMS_AT_ONCE[priority]:
                for room in rooms:
                    if room not in self._busy:
                        for others in self._owed.values():
                            others.pop(room, None)
                        return room
        return ""

    async def _serve(self, room: str) -> None:
        try:
            job = await self._ledger.read(outbox.next_job, room)
            if job is None:
                return
            too_soon = self._edited_at.get(room, 0) + EDIT_INTERVAL - time.monotonic()
            if job.delivery.action == "edit" and too_soon > 0:
                self._owe_later(too_soon, room, BACKGROUND)
                return
            event_id, body = await self._deliver_or_drop(job)
            priority = await self._ledger.write(outbox.finish, job, event_id, body)
            self._uncertain.discard(room)
            self._failures.pop(room, None)
            if priority is not None:
                self._owe(room, priority)
        except Exception as error:
            self._uncertain.add(room)
            failures = self._failures[room] = self._failures.get(room, 0) + 1
            if not isinstance(error, UNREACHABLE):
                log.warning("a Matrix delivery failed", room=room, error=repr(error))
            self._owe_later(min(0.1 * 2 ** min(failures, 10), 15), room, NORMAL)
        finally:
            self._busy.discard(room)
            self._woken.set()

    async def _deliver_or_drop(self, job: Job) -> tuple[str | None, str | None]:
        """What the homeserver refuses for good must not hold up its room for ever."""
        for attempt in range(REFUSALS_ALLOWED):
            try:
                return await self._deliver(job, repair=attempt > 0)
            except MatrixError as error:
                if not error.is_final or job.delivery.action == "members" or not job.room.matrix_id:
                    raise
                refusal = str(error)
        log.error("Matrix refused a delivery; the ledger has it", room=job.room.id, error=refusal)
        return None, None

    async def _deliver(self, job: Job, repair: bool) -> tuple[str | None, str | None]:
        """The event's id, and the text that it is known to hold."""
        if job.delivery.action == "logout":
            if not self._ledger.settings.matrix_prefix:  # or else that password is not ours
                await self._client.call("POST", "logout", "all", user=job.delivery.handle, body={})
            return None, None
        room_id, message = job.room.matrix_id, job.message
        if room_id is None and job.room.opened_by:
            return None, None  # a direct chat that has ended in Matrix
        if room_id is None or message is None or repair:
            room_id = await self._rooms.ensure(job)
        if message is None:
            return None, None
        may_have_arrived = job.delivery.action == "send" and job.room.id in self._uncertain
        if may_have_arrived and (found := await self._look_up(room_id, job, message)):
            return found["event_id"], found["content"].get("body")
        if message.kind == "progress":
            self._edited_at[job.room.id] = time.monotonic()
        if job.delivery.action == "edit" and message.matrix_id is None:
            return None, None
        speaker, kind, event = await self._composer.event(job, message, room_id)
        path = ("rooms", room_id, "send", kind, job.mark)
        event = content.marked(event, job.mark, room_id)
        sent = await self._client.call("PUT", *path, user=speaker, body=event)
        return sent["event_id"], message.body

    async def _look_up(self, room_id: str, job: Job, message: Message) -> Json | None:
        """Walk back to our previous message in the room, or to before this one was written."""
        only_messages = orjson.dumps({"types": ["m.room.message", "m.room.encrypted"]}).decode()
        query = {"dir": "b", "limit": "50", "filter": only_messages}
        ledger_id = job.mark.partition(".")[0]
        while True:
            page = await self._client.call("GET", "rooms", room_id, "messages", query=query)
            for event in page["chunk"]:
                # Anyone can copy a mark, and forwarding a message does.
                is_ours = content.is_ours(event | {"room_id": room_id})
                is_ours = is_ours and self._client.handle_of(event["sender"]) is not None
                mark = str(event["content"][content.MARK]) if is_ours else ""
                if mark == job.mark:
                    return dict(event)
                too_old = event["origin_server_ts"] / 1000 < message.at - CLOCK_SLACK_SECONDS
                if too_old or mark.startswith(ledger_id):
                    return None
            if not page["chunk"] or "end" not in page:
                return None
            query["from"] = page["end"]
