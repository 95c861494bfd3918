"""The proxy through which a sandbox reaches the network."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

import h11

from hiclaw.domain.access import Actor
from hiclaw.domain.egress import ALLOWED, Standing, Target
from hiclaw.domain.errors import Forbidden, LeaseLost, Refusal, TooFast
from hiclaw.gateway.egress import relaying
from hiclaw.gateway.egress.dialling import Dialler, not_public
from hiclaw.gateway.egress.host_network import (
    CA_VARIABLES,
    SYSTEM_BUNDLE,
    HostNetwork,
    Unreachable,
)
from hiclaw.gateway.egress.index_relay import IndexRelay
from hiclaw.gateway.egress.mirrors import Endpoint
from hiclaw.gateway.egress.package_cache import PackageCache
from hiclaw.gateway.egress.relaying import Link, Wanted
from hiclaw.gateway.gateway import Caller
from hiclaw.ledger.database import Ledger
from hiclaw.operations.network import egress_requests, egress_rules
from hiclaw.operations.network.egress_requests import Outcome
from hiclaw.sandbox.sandboxes import Sandbox

# From the time of the request, so that a program's retries do not each wait again.
APPROVAL_SECONDS = 60
MAX_CONNECTIONS = 2048
# For each task or agent: how many outcomes are announced, and how many failures are logged.
MAX_ANNOUNCED, MAX_LOGGED = 20, 500
MAX_CALLERS_REMEMBERED = 1024
OWN_BUNDLE = "/root/.ca-certificates.crt"
_TOOL_SETTINGS = {
    # The system's folders are read-only, so pip falls back to ~/.local, and npm -g is sent there.
    "PIP_BREAK_SYSTEM_PACKAGES": "1",
    "PIP_ROOT_USER_ACTION": "ignore",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_DEFAULT_TIMEOUT": "120",
    "npm_config_prefix": "/root/.local",
    "npm_config_update_notifier": "false",
}


class EgressProxy:
    def __init__(self, ledger: Ledger, homeserver_url: Callable[[], str]) -> None:
        self._ledger, self._homeserver_url = ledger, homeserver_url
        self._network: asyncio.Future[HostNetwork] = asyncio.get_running_loop().create_future()
        self._connections = 0
        settings = ledger.settings
        self.cache = PackageCache(settings.data_dir / "package-cache", settings.package_cache_bytes)
        self._recorded: dict[tuple[str, str | None], set[tuple[str, Outcome, str]]] = {}

    async def run(self) -> None:
        network = await HostNetwork.read(caching=self.cache.most_bytes > 0)
        self._network.set_result(network)
        await self._ledger.write(egress_requests.offer_indexes, network.index_hosts)
        await self._ledger.write(egress_rules.sweep)

    async def prepare(self, sandbox: Sandbox, proxy_url: str) -> dict[str, str]:
        """The variables that send a sandbox's programs here. None holds a login."""
        network = await asyncio.shield(self._network)
        if network.bundle:
            await sandbox.write(OWN_BUNDLE, network.bundle.encode())
        proxies = {"http_proxy": proxy_url, "https_proxy": proxy_url}
        proxies["no_proxy"] = "localhost,127.0.0.1,::1,0.0.0.0,sandbox"
        return {
            **proxies,
            **{name.upper(): value for name, value in proxies.items()},
            # Yarn 2 and later ignore the usual ones.
            **dict.fromkeys(("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"), proxy_url),
            **dict.fromkeys(CA_VARIABLES, OWN_BUNDLE if network.bundle else SYSTEM_BUNDLE),
            **_TOOL_SETTINGS,
            **network.variables,
        }

    async def handle(self, connection: socket.socket, caller: Caller) -> None:
        client = await Link.accepted(connection)
        self._connections += 1
        try:
            with suppress(OSError, h11.ProtocolError, LeaseLost):
                try:
                    await self._serve(client, caller)
                except Refusal as refusal:
                    await relaying.refuse(client, refusal)
        finally:
            self._connections -= 1
            client.writer.close()

    async def _serve(self, client: Link, caller: Caller) -> None:
        if self._connections > MAX_CONNECTIONS:
            raise TooFast(f"Sandboxes have {MAX_CONNECTIONS} connections open already.")
        network = await asyncio.shield(self._network)
        wanted = await relaying.read_request(client, network)
        # Listening starts before the rules are read, so that no change is missed.
        with self._ledger.signals.flag("egress") as changed:
            standing = await self._enter(caller, wanted, changed)
            revoked = partial(self._until_revoked, caller.actor, wanted.target, standing, changed)
            dial = partial(self._dial, caller.actor, standing)
            if network.is_cached(wanted.target, wanted.is_tunnel or wanted.add_tls):
                relay = IndexRelay(self.cache, client, dial, standing == "private")
                try:
                    await relaying.first_of(
                        _serve_index(relay, client, wanted, network),
                        relaying.until_idle(lambda: relay.active_at),
                        revoked(),
                    )
                finally:
                    relay.close()
                return
            host, proxy = await dial(wanted)
            try:
                await relaying.carry(wanted, client, host, proxy, revoked())
            finally:
                host.abort()

    @asynccontextmanager
    async def ask_for(self, caller: Caller, wanted: Wanted) -> AsyncIterator[Link]:
        """Send a request of the server's own making, under the rules of the caller's sandbox."""
        with self._ledger.signals.flag("egress") as changed:
            standing = await self._enter(caller, wanted, changed)
        host, proxy = await self._dial(caller.actor, standing, wanted)
        try:
            await host.send(relaying.onward(wanted, proxy))
            await host.send(h11.EndOfMessage())
            yield host
        finally:
            host.abort()

    async def _enter(self, caller: Caller, wanted: Wanted, changed: asyncio.Event) -> Standing:
        async with self._recording_refusals(caller.actor, wanted):
            return await self._admit(caller, wanted.target, changed)

    async def _dial(
        self, actor: Actor, standing: Standing, wanted: Wanted
    ) -> tuple[Link, Endpoint | None]:
        dialler = Dialler(await asyncio.shield(self._network), self._own_addresses())
        async with self._recording_refusals(actor, wanted):
            host, proxy = await dialler.open(wanted, private=standing == "private")
        try:
            await self._record(actor, wanted, "yolo" if standing == "yolo" else "used")
        except BaseException:
            host.abort()
            raise
        return host, proxy

    @asynccontextmanager
    async def _recording_refusals(self, actor: Actor, wanted: Wanted) -> AsyncIterator[None]:
        try:
            yield
        except Refusal as refusal:
            outcome: Outcome = "unreachable" if isinstance(refusal, Unreachable) else "refused"
            await self._record(actor, wanted, outcome, str(refusal))
            raise

    async def _admit(self, caller: Caller, target: Target, changed: asyncio.Event) -> Standing:
        """Nothing is resolved or sent before this returns: a name alone can carry data out."""
        standing = await self._ledger.read(egress_rules.standing, caller.actor, target)
        if standing == "unknown":
            standing = await self._ask(caller, target, changed)
        if standing == "internal":
            raise not_public(target)
        if standing not in ALLOWED:
            raise Forbidden(f"A person denied access to {target.name}. Do without it.")
        return standing

    async def _ask(self, caller: Caller, target: Target, changed: asyncio.Event) -> Standing:
        ledger, actor = self._ledger, caller.actor
        approval = await ledger.write(egress_requests.ask, actor, caller.lease, target)
        left = approval.created_at + APPROVAL_SECONDS - ledger.clock() if approval else 0
        deadline = asyncio.get_running_loop().time() + left
        while (standing := await ledger.read(egress_rules.standing, actor, target)) == "unknown":
            try:
                async with asyncio.timeout_at(deadline):
                    await changed.wait()
            except TimeoutError:
                raise Forbidden(
                    f"{target.name} is not allowed yet: {approval.id if approval else 'it'} waits "
                    "for a person's approval. You will be told the answer. Try again then."
                ) from None
            changed.clear()
        return standing

    async def _until_revoked(
        self, actor: Actor, target: Target, admitted: Standing, changed: asyncio.Event
    ) -> None:
        enough = ("private",) if admitted == "private" else ALLOWED
        while await changed.wait():
            changed.clear()
            if await self._ledger.read(egress_rules.standing, actor, target) not in enough:
                return

    def _own_addresses(self) -> list[Target]:
        settings = self._ledger.settings
        urls = (settings.local_url, settings.public_url, self._homeserver_url())
        return [found.target for found in map(Endpoint.parse, urls) if found]

    async def _record(self, actor: Actor, wanted: Wanted, outcome: Outcome, why: str = "") -> None:
        """Each outcome once for a task or agent, and not once for each connection."""
        caller, entry = (actor.name, actor.task), (wanted.target.name, outcome, why)
        known = self._recorded[caller] = self._recorded.pop(caller, set())
        if len(self._recorded) > MAX_CALLERS_REMEMBERED:
            del self._recorded[next(iter(self._recorded))]
        if entry not in known and not (why and len(known) >= MAX_LOGGED):
            known.add(entry)
            quiet = len(known) > MAX_ANNOUNCED
            await self._ledger.write(egress_requests.record, actor, *entry, quiet)


async def _serve_index(
    relay: IndexRelay, client: Link, wanted: Wanted, network: HostNetwork
) -> None:
    if not wanted.is_tunnel:
        return await relay.serve(wanted)
    assert network.stand_in
    await relaying.look_inside(client, network.stand_in.tls)
    while True:
        await relay.serve(await relaying.read_inside(client, wanted.target, network))
        if client.http.our_state is not h11.DONE:
            return None
        client.http.start_next_cycle()
