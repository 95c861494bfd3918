"""Keeping published services running."""

import asyncio
from contextlib import suppress

import structlog

from hiclaw.control.service_run import Output, Run
from hiclaw.control.service_tickets import Tickets
from hiclaw.domain import publishing
from hiclaw.domain.gateway_records import Service
from hiclaw.gateway.doors import Doors
from hiclaw.gateway.gateway import Caller
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.signals import Signal
from hiclaw.operations.network import services
from hiclaw.operations.sandboxing import blueprints
from hiclaw.sandbox.sandboxes import Sandboxes
from hiclaw.sandbox.stream import GuestError, SandboxLost

log = structlog.get_logger()
STEADY_SECONDS = 60
PATIENCE_SECONDS = 15
RETRY_SECONDS = 5

Edition = tuple[str, int]


class Publisher:
    def __init__(self, ledger: Ledger, sandboxes: Sandboxes, doors: Doors) -> None:
        self._ledger, self._sandboxes, self._doors = ledger, sandboxes, doors
        self.tickets = Tickets(ledger.clock)
        self._keepers: dict[Edition, asyncio.Task[None]] = {}
        self._outputs: dict[Edition, Output] = {}
        self._listening: dict[Edition, Run] = {}
        self._came_up = asyncio.Event()

    async def run(self) -> None:
        changed = asyncio.Event()
        self._keepers.clear()  # those from before another server took over

        def notice(signal: Signal) -> None:
            if signal.topic == "service" or not signal.key:  # work for everyone: pause or resume
                changed.set()

        with self._ledger.signals.listening(notice, "service", "work"):
            async with asyncio.TaskGroup() as group:
                while True:
                    changed.clear()
                    found = await self._ledger.read(services.to_run)
                    wanted = {services.edition(service): service for service in found}
                    for edition in self._keepers.keys() - wanted.keys():
                        self._keepers.pop(edition).cancel()
                        del self._outputs[edition]
                    for edition in wanted.keys() - self._keepers.keys():
                        output = self._outputs[edition] = Output()
                        keeper = self._keep(wanted[edition], output)
                        self._keepers[edition] = group.create_task(keeper)
                    await changed.wait()

    def output_of(self, service: Service) -> str:
        output = self._outputs.get(services.edition(service))
        return output.text() if output else ""

    async def reach(self, service: Service) -> Run | None:
        """That very edition, so that no visitor meets files that were admitted on other terms."""
        edition = services.edition(service)
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                while edition not in self._listening:
                    await self._came_up.wait()
        return self._listening.get(edition)

    async def _keep(self, service: Service, output: Output) -> None:
        while True:
            try:
                pause = publishing.pause_after(await self._run_once(service, output))
            except Exception:
                log.exception("a service could not be run", service=service.name)
                pause = RETRY_SECONDS
            await asyncio.sleep(pause)

    async def _run_once(self, service: Service, output: Output) -> int:
        """Returns how often it has failed in a row."""
        ledger, clock = self._ledger, asyncio.get_running_loop().time
        edition, since = services.edition(service), float("inf")

        def on_listening() -> None:
            nonlocal since
            since, self._listening[edition] = clock(), run
            ledger.write(services.record_start, service, listening=True)
            self._came_up.set()
            self._came_up.clear()

        await ledger.write(services.record_start, service, listening=False)
        output.begin_run()
        try:
            blueprint = await ledger.read(blueprints.on_the_server, service.agent)
            run = Run(service, await self._sandboxes.start(blueprint), output)
            try:
                await run.place_files(ledger.bodies)
                caller = Caller(await ledger.read(services.acting_for, service))
                env = await self._doors.open(run.sandbox, caller, gateway=False)
                problem = await run.until_it_ends(env, on_listening)
            finally:
                self._listening.pop(edition, None)
                self._sandboxes.end(run.sandbox)
                await run.http.close()
        except (SandboxLost, GuestError) as error:
            problem = f"its sandbox failed ({error})"
        printed, steady = output.text(this_run=True), clock() - since >= STEADY_SECONDS
        output.add(f"[server] {problem}\n".encode())
        return await ledger.write(services.record_end, service, problem, printed, was_steady=steady)
