"""The event that carries a message or its edit, and which of our users sends it."""

import asyncio
from typing import IO, TYPE_CHECKING

from hiclaw.domain.chat import MAX_ATTACHMENT_BYTES
from hiclaw.domain.records import SYSTEM, Json, Message
from hiclaw.files.archive import zipped
from hiclaw.ledger.database import Ledger
from hiclaw.matrix import content, media
from hiclaw.matrix.client import MatrixClient, MatrixError
from hiclaw.matrix.outbox import Job
from hiclaw.matrix.room_sync import user_ids
from hiclaw.operations.messaging import attachments

if TYPE_CHECKING:
    from hiclaw.matrix.encryption import Encryption


class Composer:
    def __init__(
        self, ledger: Ledger, client: MatrixClient, encryption: "Encryption | None"
    ) -> None:
        self._ledger, self._client, self._encryption = ledger, client, encryption

    async def event(self, job: Job, message: Message, room_id: str) -> tuple[str, str, Json]:
        """The sender's handle, the event's type and its content."""
        member = job.members.get(message.sender)
        # The server speaks for one who has left, whose account is their own, or whose keys are.
        if member and (member.linked is not None or (member.is_person and self._encryption)):
            member = None
        is_edit = job.delivery.action == "edit"
        # Only an event's own sender can replace it, and a person may have sent this one.
        replaced = message.matrix_id if is_edit and member else None
        named = "" if member else f"{message.sender}{' (edited)' * is_edit}: "
        if message.attachment and (replaced or not is_edit):
            event = await self._file(job, message, named)
        else:
            event = self._text(job, message, named + message.body)
        if replaced:
            event = content.edit_event(replaced, event)
        else:
            replied = message.matrix_id if is_edit else job.replied_event
            event |= content.relation(replied, job.thread_event)
        speaker = member.handle if member else SYSTEM
        if not self._encryption:
            return speaker, "m.room.message", event
        people = (member for member in job.members.values() if member.is_person)
        readers = [user_id for person in people for user_id in user_ids(self._client, person)]
        sealed = await self._encryption.encrypt(speaker, room_id, readers, event)
        return speaker, "m.room.encrypted", sealed

    def _text(self, job: Job, message: Message, body: str) -> Json:
        mentioned = {
            spelling: user_id
            for name in message.mentions
            if (member := job.members.get(name))
            for user_id in user_ids(self._client, member)[:1]
            for spelling in (name, member.handle)
        }
        if message.asks:
            body += "\n\nOr react with 👍 or 👎."
        # Clients raise no alert for a notice, so one that calls on someone is sent as text.
        is_notice = message.kind in ("notice", "progress") and not mentioned
        most = content.MAX_SEALED_BYTES if self._encryption else content.MAX_CONTENT_BYTES
        return content.text_event(body, is_notice, mentioned, most - content.MAX_FALLBACK_CHARS * 6)

    async def _file(self, job: Job, message: Message, named: str) -> Json:
        assert message.attachment
        bodies, link = self._ledger.bodies, self._ledger.settings.url + message.attachment["url"]
        caption = attachments.caption(message)
        too_large = self._text(
            job, message, f"{named}{caption} Too large to attach: <{link}>".strip()
        )
        too_large["msgtype"] = "m.notice"
        if message.attachment.get("size", 0) > MAX_ATTACHMENT_BYTES:
            return too_large  # without fetching it from a bucket
        file: IO[bytes]
        if job.archived:
            file = await asyncio.to_thread(zipped, bodies, job.archived)
        else:
            file = await asyncio.to_thread(bodies.open, message.attachment["hash"])
        name = message.attachment["name"].rpartition("/")[2]
        with file:
            if file.seek(0, 2) > MAX_ATTACHMENT_BYTES:
                return too_large
            try:
                stored = await media.upload(self._client, name, file, self._encryption)
            except MatrixError as error:
                if error.status == 413:  # another's homeserver has a limit of its own
                    return too_large
                raise
        if caption:
            return self._text(job, message, named + caption) | stored
        return {"body": named + message.body, "m.mentions": {}} | stored
