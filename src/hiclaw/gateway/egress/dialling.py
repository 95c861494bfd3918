"""Connecting to a host that is allowed: resolve it once, judge every address, use one of those."""

import asyncio
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from ipaddress import ip_address

import aiohappyeyeballs
import h11

from hiclaw.domain.egress import Address, Target, is_public, unmapped
from hiclaw.domain.errors import Forbidden
from hiclaw.gateway.egress.host_network import HostNetwork, Unreachable
from hiclaw.gateway.egress.mirrors import Endpoint
from hiclaw.gateway.egress.relaying import Link, Wanted

CONNECT_SECONDS = 30
# Its own threads, so that a slow name server holds up nothing else.
_resolvers = ThreadPoolExecutor(8, "resolver")


def resolve(host: str) -> list[Address]:
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError:
        return []
    return [unmapped(ip_address(entry[4][0])) for entry in found]


def not_public(target: Target) -> Forbidden:
    return Forbidden(
        f"{target.name} is not a public address. Only the admin can grant it, with "
        f"`hiclaw egress allow {target.name} --private`."
    )


class Dialler:
    def __init__(self, network: HostNetwork, own: list[Target]) -> None:
        self._network, self._own = network, own

    async def open(self, wanted: Wanted, private: bool) -> tuple[Link, Endpoint | None]:
        """A link to the host, or to the machine's proxy if that takes the request itself."""
        target = wanted.target
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                addresses = await _addresses(target)
                self._judge(target, addresses, private)
                encrypted = wanted.is_tunnel or wanted.add_tls
                proxy = self._network.proxy_for(target, encrypted, addresses)
                link = await self._reach(proxy, target, addresses)
                try:
                    if proxy and proxy.tls:
                        await self._add_tls(link, proxy.target)
                    if proxy and encrypted:
                        await _ask_for_tunnel(link, proxy, target)
                    if wanted.add_tls:
                        await self._add_tls(link, target)
                except BaseException:
                    link.abort()
                    raise
                return link, None if encrypted else proxy
        except ssl.SSLError as error:
            problem = f"TLS failed ({getattr(error, 'verify_message', error.reason)})"
        except TimeoutError:
            problem = f"no answer in {CONNECT_SECONDS} seconds"
        except (OSError, h11.ProtocolError):
            problem = "the connection was refused or broke"
        raise Unreachable(f"Cannot reach {target.name}: {problem}.")

    def _judge(self, target: Target, addresses: list[Address], private: bool) -> None:
        # A name that only the machine's proxy can resolve might lead back here.
        may_be_here = not addresses or any(map(_can_bind, addresses))
        ports = [place.port for place in self._own if place.is_internal or place.address]
        if target in self._own or (target.port in ports and may_be_here):
            raise Forbidden(f"{target.name} is HiClaw itself, which no rule opens to a sandbox.")
        if not private and any(not is_public(one) or _is_this_machine(one) for one in addresses):
            raise not_public(target)

    async def _reach(
        self, proxy: Endpoint | None, target: Target, addresses: list[Address]
    ) -> Link:
        if proxy:
            try:
                return await _connect(await _addresses(proxy.target), proxy.target.port)
            except OSError:
                raise Unreachable("This machine's proxy cannot be reached.") from None
        if not addresses:
            raise Unreachable(f"Cannot reach {target.name}: its name does not resolve.")
        return await _connect(addresses, target.port)

    async def _add_tls(self, link: Link, target: Target) -> None:
        await link.writer.start_tls(self._network.trust, server_hostname=target.host)


async def _addresses(target: Target) -> list[Address]:
    if target.address:
        return [target.address]
    return await asyncio.get_running_loop().run_in_executor(_resolvers, resolve, target.host)


async def _connect(addresses: list[Address], port: int) -> Link:
    if not addresses:
        raise ConnectionError
    connection = await aiohappyeyeballs.start_connection(
        [(_family(one), socket.SOCK_STREAM, 0, "", (str(one), port)) for one in addresses],
        happy_eyeballs_delay=0.25,
    )
    return Link(*await asyncio.open_connection(sock=connection), h11.CLIENT)


async def _ask_for_tunnel(link: Link, proxy: Endpoint, target: Target) -> None:
    headers = [("Host", target.authority)]
    headers += [("Proxy-Authorization", proxy.login)] if proxy.login else []
    await link.send(h11.Request(method="CONNECT", target=target.authority, headers=headers))
    await link.send(h11.EndOfMessage())
    answer = await link.receive()
    if not isinstance(answer, h11.Response) or answer.status_code >= 300:
        status = getattr(answer, "status_code", "nothing")
        raise Unreachable(f"This machine's proxy answered {status} for {target.name}.")
    link.start_afresh()


def _family(address: Address) -> socket.AddressFamily:
    return socket.AF_INET if address.version == 4 else socket.AF_INET6


def _can_bind(address: Address) -> bool:
    try:
        with socket.socket(_family(address), socket.SOCK_DGRAM) as probe:
            probe.bind((str(address), 0))
    except OSError:
        return False
    return True


def _is_this_machine(address: Address) -> bool:
    return _can_bind(address) and not _binds_anything(address.version)


@cache
def _binds_anything(version: int) -> bool:
    """Some machines are set to, and then binding says nothing about an address."""
    return _can_bind(ip_address("203.0.113.254" if version == 4 else "2001:db8::fffe"))
