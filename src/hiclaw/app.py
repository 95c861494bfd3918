"""The server. This is the only place that wires its parts together."""

import asyncio
import gc
import socket
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import aiohttp
import uvicorn

from hiclaw import saved_settings
from hiclaw.agents.model import Models
from hiclaw.agents.outside import turn
from hiclaw.agents.workspace import Surroundings
from hiclaw.api import admin_files, application, monitoring, outage, published
from hiclaw.api.connections import Connection
from hiclaw.api.context import Services
from hiclaw.api.logins import Logins
from hiclaw.api.tunnel import Tunnel
from hiclaw.console import pages
from hiclaw.control import (
    collector,
    knowledge_index,
    mail,
    message_index,
    packages,
    process,
    remote_skills,
    retention,
    servers,
    share_copies,
    timer,
    uploads,
)
from hiclaw.control.checks import Checker
from hiclaw.control.courier import Courier
from hiclaw.control.dispatcher import Dispatcher
from hiclaw.control.notifier import Notifier
from hiclaw.control.process import Job
from hiclaw.control.publisher import Publisher
from hiclaw.control.service_relay import ServiceRelay
from hiclaw.domain.records import Account
from hiclaw.files import private
from hiclaw.files.vault import Vault
from hiclaw.gateway.doors import Doors
from hiclaw.gateway.egress.proxy import EgressProxy
from hiclaw.gateway.gateway import Gateway
from hiclaw.gateway.git.repositories import Repositories
from hiclaw.gateway.mcp.hub import McpHub
from hiclaw.gateway.providers import Providers
from hiclaw.kube import mode as kube
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.jobs import run_alone
from hiclaw.matrix import bridge, inbound
from hiclaw.matrix import homeserver as homeservers
from hiclaw.matrix.client import Homeserver, MatrixClient
from hiclaw.matrix.synapse import Synapse
from hiclaw.operations import directory
from hiclaw.sandbox.sandboxes import Sandboxes
from hiclaw.settings import Settings
from hiclaw.telemetry import traces


@dataclass(frozen=True, slots=True)
class Ready:
    """What to tell the person who started the server."""

    settings: Settings
    admin: str
    password: str | None  # None if they chose it themselves
    password_is_new: bool
    provider: str | None
    warning: str | None


async def serve(settings: Settings, on_ready: Callable[[Ready], None]) -> None:
    """Run until SIGINT or SIGTERM."""
    process.prepare(settings)
    async with AsyncExitStack() as stack:
        stack.enter_context(process.own_data_folder(settings.data_dir))
        listener = stack.enter_context(process.listen(settings))
        stack.enter_context(traces.exporting(settings))
        stack.enter_context(process.pacing_the_collector())
        private.write(settings.data_dir / "url", settings.local_url + "\n")
        cluster = await stack.enter_async_context(kube.entered(settings))
        sandboxes = await cluster.open_sandboxes()
        stack.push_async_callback(sandboxes.close)
        await homeservers.check(settings)
        settings = settings.model_copy(update={"sandbox": sandboxes.backend.name})
        ledger = Ledger(settings)
        stack.push_async_callback(ledger.close)
        cluster.attach(ledger)
        admin = await stack.enter_async_context(servers.joined(ledger))
        await ledger.write(bridge.settle)
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=4)
        session = await stack.enter_async_context(
            aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
        )
        services, surroundings = await assemble(ledger, cluster, sandboxes, session)
        await process.run_until_stopped(
            ledger,
            services.homeserver.run(lambda: inbound.catch_up(ledger, services.matrix)),
            _run(services, surroundings, listener, admin, on_ready),
            servers.watch(ledger),
        )


async def assemble(
    ledger: Ledger, cluster: kube.Embedded, sandboxes: Sandboxes, session: aiohttp.ClientSession
) -> tuple[Services, Surroundings]:
    """What routes use, and what agents' tools use. None of it runs yet."""
    settings = ledger.settings
    homeserver: Homeserver
    if settings.matrix_url:
        homeserver = homeservers.Remote(settings, session)
    else:
        homeserver = Synapse(settings, await ledger.read(directory.matrix_domain), session)
    providers, vault = Providers(ledger, session), Vault(settings.data_dir)
    tunnel, egress = Tunnel(), EgressProxy(ledger, lambda: homeserver.url)
    doors = Doors(tunnel.handle, egress, settings.data_dir)
    services = Services(
        ledger,
        providers,
        Gateway(ledger, providers, session),
        homeserver,
        MatrixClient(homeserver, session),
        session,
        Logins(ledger),
        egress,
        McpHub(ledger, vault, sandboxes, doors),
        ServiceRelay(ledger, Publisher(ledger, sandboxes, doors)),
        sandboxes,
        sandboxes.machines,
        cluster,
        Repositories(ledger, vault),
    )
    tunnel.serve_app(application.for_sandboxes(services))
    return services, Surroundings(ledger, sandboxes, doors, services.mcp, services.repositories)


async def _run(
    services: Services,
    surroundings: Surroundings,
    listener: socket.socket,
    admin: Account,
    on_ready: Callable[[Ready], None],
) -> None:
    ledger, homeserver, sandboxes = services.ledger, services.homeserver, services.sandboxes
    password, is_new = await servers.with_admin_files(ledger, partial(admin_files.settle, services))
    warning = await services.providers.load()
    (ledger.settings.data_dir / saved_settings.ONCE).unlink(missing_ok=True)
    models = Models(services.gateway)
    checker = Checker(ledger, sandboxes, surroundings.doors, services.repositories)
    dispatcher = Dispatcher(
        ledger,
        lambda lease: turn.run(surroundings, models, lease),
        checker.check,
        sandboxes.renew,
    )

    async def announce() -> None:
        await models.ready()
        # What start-up loaded stays for good, so the collector need never walk it.
        gc.freeze()
        gc.enable()
        await homeserver.serving.wait()
        services.started = True
        current = services.providers.current
        provider = f"{current.model} at {current.base_url}" if current else None
        on_ready(Ready(ledger.settings, admin.handle, password, is_new, provider, warning))

    async with asyncio.TaskGroup() as group:
        group.create_task(_serve_http(services, listener))
        group.create_task(dispatcher.run())
        group.create_task(services.cluster.run(ledger))
        group.create_task(services.repositories.mirrors.run())
        for part in (services.egress, services.mcp, services.publisher, services.providers):
            group.create_task(part.run())
        for name, job in _jobs_for_one_server(services, checker).items():
            group.create_task(run_alone(ledger, name, job))
        group.create_task(announce())


def _jobs_for_one_server(services: Services, checker: Checker) -> dict[str, Callable[[], Job]]:
    """Of the servers that share a ledger, only one runs each."""
    ledger, serving = services.ledger, services.homeserver.serving
    jobs: dict[str, Callable[[], Job]] = {
        "matrix": partial(bridge.run, ledger, services.matrix, serving, uploads.keep),
        "packages": partial(packages.run, ledger),
        "remote_skills": partial(remote_skills.run, ledger),
        "share_copies": partial(share_copies.run, ledger),
        "collector": partial(collector.run, ledger),
        "retention": partial(retention.run, ledger),
        "message_index": partial(message_index.run, ledger),
        "deliveries": Courier(services.repositories, checker.integrator).run,
        "notifications": Notifier(ledger).run,
        "timer": partial(timer.keep_time, ledger),
        "knowledge": partial(knowledge_index.run, ledger, services.sandboxes),
    }
    if ledger.settings.smtp_host:
        jobs["mail"] = partial(mail.send_welcomes, ledger)
    return jobs


class _HttpServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `process.run_until_stopped` owns them


async def _serve_http(services: Services, listener: socket.socket) -> None:
    app = application.create(services)
    pages.add_to(app)
    admitting = services.cluster.in_front_of(app, services.ledger)
    guarded = outage.in_front_of(published.in_front_of(admitting, services), services.ledger)
    config = uvicorn.Config(
        monitoring.in_front_of(guarded),
        http=Connection,
        log_config=None,
        lifespan="off",
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_keep_alive=75,
    )
    server = _HttpServer(config)
    try:
        await server.serve([listener])
    finally:
        # Event streams never end by themselves, and every request is one transaction or none.
        for connection in list(server.server_state.connections):
            connection.transport.abort()
        for sockets in getattr(server, "servers", ()):
            sockets.close()
        if server.server_state.tasks:
            await asyncio.wait(server.server_state.tasks, timeout=1)
