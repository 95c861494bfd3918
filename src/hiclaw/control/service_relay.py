"""Published services as any server reaches them. One server runs them all."""

import asyncio
import socket
from functools import partial

from hiclaw.control.publisher import Publisher
from hiclaw.control.service_run import Route
from hiclaw.control.service_tickets import Ticket
from hiclaw.domain.gateway_records import Service
from hiclaw.domain.records import Json
from hiclaw.domain.shared_records import SERVICES_JOB
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.jobs import run_alone
from hiclaw.ledger.peers import PeerUnreachable, Report
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.network import services
from hiclaw.operations.network.services import Pass
from hiclaw.sandbox.connections import splice
from hiclaw.sandbox.stream import GuestError, SandboxLost

_CONNECTED = b"+"


class ServiceRelay:
    """A visitor is admitted where they arrive. Only the bytes for the sandbox are passed on."""

    def __init__(self, ledger: Ledger, publisher: Publisher) -> None:
        self._ledger, self._publisher, self._peers = ledger, publisher, ledger.peers
        self._routes: dict[str, tuple[Service, Route]] = {}
        self._splices: set[asyncio.Task[None]] = set()
        self._peers.serve("service.connect", self._lead_in)
        self._peers.answer("service.output", self._output)
        self._peers.answer("service.issue", self._issue)
        self._peers.answer("service.redeem", self._redeem)

    async def run(self) -> None:
        try:
            await run_alone(self._ledger, SERVICES_JOB, self._publisher.run, outlasts_outage=True)
        finally:
            for _, route in self._routes.values():
                await route.http.close()

    async def reach(self, service: Service) -> Route | None:
        if not self._ledger.settings.shares_ledger:
            return await self._publisher.reach(service)
        old = self._routes.get(service.name)
        if old and services.edition(old[0]) == services.edition(service):
            return old[1]
        route = Route(partial(self._connect, service))
        self._routes[service.name] = service, route
        if old:
            await old[1].http.close()
        return route

    async def output_of(self, service: Service) -> str:
        return str(
            (await self._peers.ask(SERVICES_JOB, "service.output", _named(service)))["output"]
        )

    async def issue(self, name: str, grants: Pass, path: str) -> str:
        request = {"name": name, "id": grants.service_id, "login": grants.login, "path": path}
        return str((await self._peers.ask(SERVICES_JOB, "service.issue", request))["secret"])

    async def redeem(self, name: str, secret: str) -> Ticket:
        told = await self._peers.ask(
            SERVICES_JOB, "service.redeem", {"name": name, "secret": secret}
        )
        return Ticket(name, Pass(told["id"], told["login"]), told["path"], told["expires"])

    async def _connect(self, service: Service) -> socket.socket:
        starting = PeerUnreachable(
            f"This service is starting. See `hiclaw service get {service.name}`."
        )
        stream = await self._peers.open_to_holder(SERVICES_JOB, "service.connect", _named(service))
        if stream is None:
            if run := await self._publisher.reach(service):
                return await run.connect()
            raise starting
        try:
            if await stream[0].read(1) != _CONNECTED:
                raise starting
            ours, theirs = socket.socketpair()
            near = await asyncio.open_connection(sock=ours)
        except BaseException:
            stream[1].close()
            raise
        task = asyncio.create_task(splice(stream, near))
        self._splices.add(task)
        task.add_done_callback(self._splices.discard)
        theirs.setblocking(False)
        return theirs

    async def _lead_in(
        self, request: Json, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        service = await self._meant(request)
        if run := service and await self._publisher.reach(service):
            try:
                inside = await asyncio.open_connection(sock=await run.connect())
            except (GuestError, SandboxLost):
                return
            writer.write(_CONNECTED)
            await splice((reader, writer), inside)

    async def _meant(self, request: Json) -> Service | None:
        service = await self._ledger.read(Tx.first, Service, name=request["name"])
        return service if service and _named(service) == request else None

    async def _output(self, request: Json, _: Report) -> Json:
        service = await self._meant(request)
        return {"output": self._publisher.output_of(service) if service else ""}

    async def _issue(self, request: Json, _: Report) -> Json:
        grants = Pass(request["id"], request["login"])
        return {"secret": self._publisher.tickets.issue(request["name"], grants, request["path"])}

    async def _redeem(self, request: Json, _: Report) -> Json:
        ticket = self._publisher.tickets.redeem(request["name"], request["secret"])
        grants = {"id": ticket.grants.service_id, "login": ticket.grants.login}
        return grants | {"path": ticket.path, "expires": ticket.expires_at}


def _named(service: Service) -> Json:
    return {"name": service.name, "edition": list(services.edition(service))}
