"""Making a Matrix room match its ledger room."""

import asyncio
from contextlib import suppress

from hiclaw.domain.records import SYSTEM, Json
from hiclaw.ledger.database import Ledger
from hiclaw.matrix import outbox
from hiclaw.matrix.client import MatrixClient, MatrixError
from hiclaw.matrix.outbox import Job, Member
from hiclaw.operations.directory import bare_name

ROOM_KEY = "io.hiclaw.room"
# From version 12 a creator cannot be listed in the power levels, which older clients expect.
ROOM_VERSION = "11"
# People may talk. Membership, names and encryption are the ledger's to decide.
_LEVELS = {
    "invite": 100,
    "kick": 100,
    "ban": 100,
    "redact": 100,
    "state_default": 100,
    "events": {"m.room.encryption": 101, "m.room.power_levels": 101, "m.room.tombstone": 101},
}


class RoomSync:
    def __init__(self, ledger: Ledger, client: MatrixClient) -> None:
        self._ledger, self._client = ledger, client

    async def ensure(self, job: Job) -> str:
        """Safe to repeat from any point: the alias finds a room that a crash left unrecorded."""
        members = list(job.members.values())
        for member in members:
            await self._client.ensure_user(member.handle, member.display_name)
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
                client.user_id(m.handle) for m in job.members.values() if m.handle != SYSTEM
            ],
            "power_level_content_override": _LEVELS | {"users": self._powers(job)},
        }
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
        wanted = {client.user_id(member.handle): member for member in job.members.values()}
        for user_id in known.keys() - wanted.keys():
            if known[user_id] in ("join", "invite"):
                await client.call("POST", *room, "kick", body={"user_id": user_id})
            # Until then a former member, or the next holder of the name, can read the history.
            await client.call("POST", *room, "forget", user=bare_name(user_id), body={})
        for user_id, member in wanted.items():
            if known.get(user_id) not in ("join", "invite"):
                await client.call("POST", *room, "invite", body={"user_id": user_id})
            if known.get(user_id) != "join":
                await self._join(room_id, member)
        await self._set_state(room_id, "m.room.power_levels", "users", self._powers(job))
        await self._set_state(room_id, "m.room.name", "name", job.room.title)

    async def _set_state(self, room_id: str, event_type: str, key: str, value: object) -> None:
        path, content = ("rooms", room_id, "state", event_type, ""), {}
        try:
            content = await self._client.call("GET", *path)
        except MatrixError as error:
            if error.code != "M_NOT_FOUND":
                raise
        if content.get(key) != value:
            await self._client.call("PUT", *path, body=content | {key: value})

    async def _join(self, room_id: str, member: Member) -> None:
        await self._client.call("POST", "rooms", room_id, "join", user=member.handle, body={})

    def _powers(self, job: Job) -> dict[str, int]:
        """The server outranks everyone, so that it can always remove a member."""
        return {
            self._client.user_id(member.handle): member.power + (member.handle == SYSTEM)
            for member in job.members.values()
            if member.power
        }
