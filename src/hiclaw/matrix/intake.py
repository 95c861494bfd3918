"""Events that need the homeserver's help to be read: files, ciphertext and invitations."""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import orjson
import structlog

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Invalid, Refusal
from hiclaw.domain.matrix_records import Arrival
from hiclaw.domain.records import SYSTEM, Account, Json, Room
from hiclaw.domain.words import phrase
from hiclaw.files.store import BodyStore
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.signals import Signal
from hiclaw.ledger.transaction import Tx
from hiclaw.matrix import inbound, media, reading
from hiclaw.matrix.client import UNREACHABLE, MatrixClient, MatrixError
from hiclaw.operations import directory
from hiclaw.operations.messaging import direct_chats, matrix_links
from hiclaw.operations.messaging.attachments import Upload

if TYPE_CHECKING:
    from hiclaw.matrix.encryption import Encryption

log = structlog.get_logger()
Keep = Callable[[BodyStore, str, AsyncIterable[bytes]], Awaitable[Upload]]
ROOMS_AT_ONCE = 4
TRIES = 6
NO_ENCRYPTION = phrase(
    "It is encrypted, and this server has encryption off. Write in one of the"
    " rooms that HiClaw made, or ask the admin to set HICLAW_MATRIX_E2EE=1."
)


class Intake:
    def __init__(
        self,
        ledger: Ledger,
        client: MatrixClient,
        serving: asyncio.Event,
        encryption: "Encryption | None",
        keep: Keep,
    ) -> None:
        self._ledger, self._client, self._serving = ledger, client, serving
        self._encryption, self._keep = encryption, keep
        self._owed: set[str] = set()
        self._busy: set[str] = set()
        self._woken = asyncio.Event()

    async def run(self) -> None:
        with self._ledger.signals.listening(self._on_signal, "matrix"):
            waiting = await self._ledger.read(lambda tx: tx.find(Arrival, waits=True))
            self._owed.update(arrival.room for arrival in waiting)
            async with asyncio.TaskGroup() as group:
                while True:
                    self._woken.clear()
                    for room in list(self._owed - self._busy)[: ROOMS_AT_ONCE - len(self._busy)]:
                        self._owed.remove(room)
                        self._busy.add(room)
                        group.create_task(self._serve(room))
                    await self._woken.wait()

    def _on_signal(self, signal: Signal) -> None:
        self._owed.add(signal.key)
        self._woken.set()

    async def _serve(self, room: str) -> None:
        try:
            while arrival := await self._ledger.read(_oldest, room):
                await self._deal_with(arrival)
        except Exception:
            log.exception("could not take what waits in a Matrix room", room=room)
            await asyncio.sleep(5)
            self._owed.add(room)
        finally:
            self._busy.remove(room)
            self._woken.set()

    async def _deal_with(self, arrival: Arrival) -> None:
        assert arrival.event
        event, upload, problem = arrival.event, None, ""
        for attempt in range(TRIES):
            await self._serving.wait()
            try:
                if event["type"] == "m.room.member":
                    await self._answer_invitation(event)
                elif found := await self._ledger.read(inbound.speaker, event):
                    event = await self._decrypted(event, found[1])
                    upload = await self._fetched(event["content"])
                problem = ""
                break
            except Refusal as refusal:
                problem = str(refusal)
                break
            except (MatrixError, *UNREACHABLE) as error:
                problem = phrase(
                    "The homeserver did not hand it over ({error}). Send it again.", error=error
                )
                if isinstance(error, MatrixError) and error.is_final:
                    break
                await asyncio.sleep(0.5 * 2**attempt)
            except Exception:
                log.exception("could not read a Matrix event", event_id=arrival.event_id)
                problem = phrase("It could not be read; the server's log has the details.")
                break
        await self._ledger.write(inbound.take, arrival, event, upload, problem)

    async def _decrypted(self, event: Json, room: Room) -> Json:
        if event["type"] != "m.room.encrypted":
            return event
        if not self._encryption:
            raise Invalid(NO_ENCRYPTION)
        readers = [SYSTEM]
        if room.opened_by and room.host:  # what was said before the server joined is for it alone
            readers.append((await self._ledger.read(directory.account, room.host)).handle)
        return await self._encryption.decrypt(event, readers)

    async def _fetched(self, said: Json) -> Upload | None:
        if not reading.has_file(said):
            return None
        chunks = media.download(self._client, said, self._encryption)
        return await self._keep(self._ledger.bodies, reading.file_name(said), chunks)

    async def _answer_invitation(self, event: Json) -> None:
        """Safe to repeat from any point."""
        if not (invitation := await self._ledger.read(_invitation, event)):
            return
        actor, agent = invitation
        client, room = self._client, ("rooms", event["room_id"])
        await client.ensure_user(agent.handle, agent.display_name or agent.name)
        try:
            if await self._ledger.read(lambda tx: tx.first(Room, matrix_id=event["room_id"])):
                raise Invalid(phrase("HiClaw decides which agents are in its rooms."))
            await self._ledger.read(direct_chats.require_welcome, actor, agent)
            await client.call("POST", *room, "join", user=agent.handle, body={})
            await self._bring_server(event["room_id"], agent, actor)
            await self._take_earlier(event, agent)
            await self._ledger.write(direct_chats.begin, actor, agent, event["room_id"])
        except Refusal as refusal:
            await client.call(
                "POST", *room, "leave", user=agent.handle, body={"reason": str(refusal)}
            )

    async def _take_earlier(self, invitation: Json, agent: Account) -> None:
        """Another's homeserver tells us nothing of a room until one of our users has joined it.

        These wait behind the invitation. What was said before it was not meant for the agent.
        """
        room_id, spoken = invitation["room_id"], orjson.dumps({"types": inbound.SPOKEN}).decode()
        query = {"dir": "b", "limit": "100", "filter": spoken}
        path = ("rooms", room_id, "messages")
        page = await self._client.call("GET", *path, user=agent.handle, query=query)
        earlier = [
            said | {"room_id": room_id}
            for said in reversed(page["chunk"])
            if said["origin_server_ts"] >= invitation["origin_server_ts"]
        ]
        await inbound.receive(self._ledger, earlier)

    async def _bring_server(self, room_id: str, agent: Account, actor: Actor) -> None:
        """Notices come from the server's user. Nobody else may listen in."""
        client, room = self._client, ("rooms", room_id)
        members = (await client.call("GET", *room, "members", user=agent.handle))["chunk"]
        present = {m["state_key"] for m in members if m["content"]["membership"] != "leave"}
        own = (client.user_id(name) for name in (SYSTEM, agent.handle, actor.account.handle))
        if present - {*own, *actor.account.matrix_ids}:
            raise Invalid(
                phrase("An agent joins only a direct chat, with one person and nobody else.")
            )
        if self._encryption:
            await self._encryption.prepare(agent.handle)
        with suppress(MatrixError):  # it may be there already, and the join says if it cannot be
            invited = {"user_id": client.user_id(SYSTEM)}
            await client.call("POST", *room, "invite", user=agent.handle, body=invited)
        try:
            await client.call("POST", *room, "join", body={})
        except MatrixError as error:
            if error.is_final:
                raise Invalid(
                    phrase("The agent must be allowed to invite HiClaw's own user.")
                ) from None
            raise


def _oldest(tx: Tx, room: str) -> Arrival | None:
    return tx.first(Arrival, waits=True, room=room, order="seq")


def _invitation(tx: Tx, event: Json) -> tuple[Actor, Account] | None:
    """Who asks which agent into a room that it is not in."""
    person = matrix_links.account_of(tx, event["sender"])
    agent = matrix_links.account_of(tx, event["state_key"])
    room = tx.first(Room, matrix_id=event["room_id"])
    is_invited = event["content"]["membership"] == "invite"
    if is_invited and person and agent and agent.is_agent:
        return None if room and agent.name in room.members else (access.acting_alone(person), agent)
    return None
