"""Making a Matrix room match its ledger room."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

import structlog

from hiclaw.domain.records import SYSTEM, Json
from hiclaw.ledger.database import Ledger
from hiclaw.matrix import outbox
from hiclaw.matrix.client import MatrixClient, MatrixError
from hiclaw.matrix.content import MEGOLM
from hiclaw.matrix.outbox import Job, Member
from hiclaw.operations.messaging import direct_chats

if TYPE_CHECKING:
    from hiclaw.matrix.encryption import Encryption

log = structlog.get_logger()
ROOM_KEY = "io.hiclaw.room"
# From version 12 a creator cannot be listed in the power levels, which older clients expect.
ROOM_VERSION = "11"
# People may talk. Membership, names and encryption are the ledger's to decide.
_LEVELS = {
    "invite": 101,
    "kick": 100,
    "ban": 100,
    "redact": 100,
    "state_default": 100,
    "events": {"m.room.encryption": 101, "m.room.power_levels": 101, "m.room.tombstone": 101},
}


def user_ids(client: MatrixClient, member: Member) -> tuple[str, ...]:
    return (client.user_id(member.handle),) if member.linked is None else member.linked


class RoomSync:
    def __init__(
        self, ledger: Ledger, client: MatrixClient, encryption: "Encryption | None"
    ) -> None:
        self._ledger, self._client, self._encryption = ledger, client, encryption

    async def ensure(self, job: Job) -> str:
        """Safe to repeat from any point: the alias finds a room that a crash left unrecorded."""
        members = [member for member in job.members.values() if member.linked is None]
        for member in members:
            await self._client.ensure_user(member.handle, member.display_name)
        if self._encryption:  # a client needs our keys from its first word on
            await self._encryption.prepare(SYSTEM)
        if job.room.opened_by and job.room.matrix_id:
            await self._leave_if_over(job.room.matrix_id, job)
            return job.room.matrix_id
        room_id, is_new = (
            (job.room.matrix_id, False)
            if job.room.matrix_id
            else await self._create(job, job.room.alias)
        )
        # Before anyone joins: what a person writes in a room that the ledger lacks would be lost.
        if not job.room.matrix_id:
            await self._ledger.write(outbox.set_room_id, job.room.id, room_id)
        if is_new:
            guests = (member for member in members if member.handle != SYSTEM)
            await asyncio.gather(*(self._join(room_id, member) for member in guests))
            await self._invite_linked(room_id, job, {})
        else:
            await self._update(room_id, job)
        return room_id

    async def _create(self, job: Job, alias_name: str) -> tuple[str, bool]:
        client, room = self._client, job.room
        request: Json = {
            "name": room.title,
            "room_alias_name": alias_name,
            "room_version": ROOM_VERSION,
            "preset": "private_chat",
            "creation_content": {"m.federate": False, ROOM_KEY: room.id},
            "invite": [
                client.user_id(member.handle)
                for member in job.members.values()
                if member.handle != SYSTEM and member.linked is None
            ],
            "power_level_content_override": _LEVELS | {"users": self._powers(job)},
        }
        if self._encryption:
            request["initial_state"] = [
                {"type": "m.room.encryption", "content": {"algorithm": MEGOLM}}
            ]
        try:
            return (await client.call("POST", "createRoom", body=request))["room_id"], True
        except MatrixError as error:
            if error.code != "M_ROOM_IN_USE":
                raise
        alias = ("directory", "room", f"#{alias_name}:{client.domain}")
        found = (await client.call("GET", *alias))["room_id"]
        try:
            creation = await client.call("GET", "rooms", found, "state", "m.room.create", "")
            await client.call("GET", "rooms", found, "state", "m.room.join_rules", "")
        except MatrixError as error:
            if not error.is_final:
                raise
            # The homeserver died between taking the alias and setting the room up.
            with suppress(MatrixError):
                await client.call("POST", "rooms", found, "leave", body={})
            await client.call("DELETE", *alias)
            return await self._create(job, alias_name)
        if creation.get(ROOM_KEY) == room.id:
            return found, False
        # Two Teams can share a `teamName`. The second needs an alias too, to be found again.
        return await self._create(job, f"{alias_name}_")

    async def _update(self, room_id: str, job: Job) -> None:
        client, room = self._client, ("rooms", room_id)
        events = (await client.call("GET", *room, "members"))["chunk"]
        known = {event["state_key"]: event["content"]["membership"] for event in events}
        wanted = {i: member for member in job.members.values() for i in user_ids(client, member)}
        for user_id in known.keys() - wanted.keys():
            if known[user_id] in ("join", "invite"):
                await client.call("POST", *room, "kick", body={"user_id": user_id})
            # Until then a former member, or the next holder of the name, can read the history.
            if handle := client.handle_of(user_id):
                await client.call("POST", *room, "forget", user=handle, body={})
        if self._encryption:
            await self._set_state(room_id, "m.room.encryption", "algorithm", MEGOLM)
        await self._invite_linked(room_id, job, known)
        for user_id, member in wanted.items():
            if member.linked is not None:
                continue
            if known.get(user_id) not in ("join", "invite"):
                await client.call("POST", *room, "invite", body={"user_id": user_id})
            if known.get(user_id) != "join":
                await self._join(room_id, member)
        await self._set_state(room_id, "m.room.power_levels", "users", self._powers(job))
        await self._set_state(room_id, "m.room.power_levels", "invite", _LEVELS["invite"])
        await self._set_state(room_id, "m.room.name", "name", job.room.title)

    async def _invite_linked(self, room_id: str, job: Job, known: dict[str, str]) -> None:
        """They join by themselves. One who cannot be invited must not hold up the room."""
        for user_id in (i for member in job.members.values() for i in member.linked or ()):
            try:
                if known.get(user_id) not in ("join", "invite"):
                    invited = {"user_id": user_id}
                    await self._client.call("POST", "rooms", room_id, "invite", body=invited)
            except MatrixError as error:
                if not error.is_final:
                    raise
                log.warning("could not invite a linked account", user=user_id, error=str(error))

    async def _leave_if_over(self, room_id: str, job: Job) -> None:
        """A direct chat is its person's room, and stays theirs when we leave it."""
        client, room = self._client, ("rooms", room_id)
        try:
            present = (await client.call("GET", *room, "joined_members"))["joined"].keys()
        except MatrixError as error:
            if not error.is_final:
                raise
            present = set()
        wanted = {i for member in job.members.values() for i in user_ids(client, member)}
        host = job.members.get(job.room.host or "")
        if not (present and host and job.room.opened_by in job.members):
            why = {"reason": "This chat has ended."}
        elif not present <= wanted:
            why = {"reason": "Someone else has joined. This chat goes on in the console."}
        elif self._encryption and not await self._encrypts(room_id, host):
            why = {"reason": "This server encrypts all chats. Start one with encryption on."}
        else:
            return
        await self._ledger.write(direct_chats.end, job.room.id)
        opener = job.members.get(job.room.opened_by or "")
        leaving = present - set(user_ids(client, opener) if opener else ())
        for handle in filter(None, map(client.handle_of, leaving)):
            with suppress(MatrixError):
                await client.call("POST", *room, "leave", user=handle, body=why)
                await client.call("POST", *room, "forget", user=handle, body={})

    async def _encrypts(self, room_id: str, host: Member) -> bool:
        """Turn encryption on in a person's own room, if its agent may."""
        try:
            await self._set_state(room_id, "m.room.encryption", "algorithm", MEGOLM, host.handle)
        except MatrixError as error:
            if not error.is_final:
                raise
            return False
        return True

    async def _set_state(
        self, room_id: str, event_type: str, key: str, value: object, user: str = SYSTEM
    ) -> None:
        path, content = ("rooms", room_id, "state", event_type, ""), {}
        try:
            content = await self._client.call("GET", *path)
        except MatrixError as error:
            if error.code != "M_NOT_FOUND":
                raise
        if content.get(key) != value:
            await self._client.call("PUT", *path, user=user, body=content | {key: value})

    async def _join(self, room_id: str, member: Member) -> None:
        await self._client.call("POST", "rooms", room_id, "join", user=member.handle, body={})

    def _powers(self, job: Job) -> dict[str, int]:
        """The server outranks everyone, so that it can always remove a member."""
        return {
            user_id: member.power + (member.handle == SYSTEM)
            for member in job.members.values()
            for user_id in user_ids(self._client, member)
            if member.power
        }
