"""How this machine reaches the network: its proxy, its certificates and its package indexes."""

import asyncio
import os
import re
import ssl
import urllib.request
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_network
from pathlib import Path
from typing import Self

from hiclaw.domain.egress import Address, Target
from hiclaw.domain.errors import Refusal
from hiclaw.gateway.egress import host_tools
from hiclaw.gateway.egress.host_tools import Tool
from hiclaw.gateway.egress.mirrors import Endpoint, Mirror, is_loopback

# Every sandbox has this folder of the machine's.
SYSTEM_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
CA_VARIABLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
)
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")


class Unreachable(Refusal):
    status = 502


class HostNetwork:
    def __init__(self, pip: Tool, npm: Tool) -> None:
        self._mirrors = [*pip.mirrors, *npm.mirrors]
        hosts = [*(mirror.target.name for mirror in self._mirrors), *pip.file_hosts]
        self.index_hosts = list(dict.fromkeys(hosts))
        self.variables = pip.variables | npm.variables
        self._proxies = urllib.request.getproxies_environment()
        self._tools_proxy = pip.proxy or npm.proxy
        system = _certificates([SYSTEM_BUNDLE])
        named = [ssl.get_default_verify_paths().cafile, *map(os.environ.get, CA_VARIABLES)]
        every = system | _certificates([*named, pip.ca_file, npm.ca_file])
        # Empty if the system's own file has them all.
        self.bundle = "\n".join([*every, ""]) if len(every) > len(system) else ""

    @classmethod
    async def read(cls) -> Self:
        return await asyncio.to_thread(
            cls, *await asyncio.gather(host_tools.pip(), host_tools.npm())
        )

    @cached_property
    def trust(self) -> ssl.SSLContext:
        return ssl.create_default_context(cadata=self.bundle or None)

    def relayed(self, target: Target, *, plain: bool) -> list[Mirror]:
        """The mirrors behind an alias. A plain one may also link to itself by its real name."""
        return [
            found
            for found in self._mirrors
            if found.is_relayed
            and (found.inside == target or (plain and not found.tls and found.target == target))
        ]

    def proxy_for(self, target: Target, tls: bool, addresses: list[Address]) -> Endpoint | None:
        url = self._proxies.get("https" if tls else "http") or self._proxies.get("all")
        url = url or self._tools_proxy
        if not url or is_loopback(target) or self._is_exempt(target, addresses):
            return None
        if proxy := Endpoint.parse(url if "://" in url else f"http://{url}"):
            return proxy
        raise Unreachable("This machine's proxy setting is not an http:// or https:// address.")

    def _is_exempt(self, target: Target, addresses: list[Address]) -> bool:
        for written in self._proxies.get("no", "").lower().replace(",", " ").split():
            name = written.lstrip("*.")
            if written == "*" or any(
                f".{own}".endswith(f".{name}") for own in (target.host, target.authority)
            ):
                return True
            with suppress(ValueError):
                if any(address in ip_network(written, strict=False) for address in addresses):
                    return True
        return False


def _certificates(files: Iterable[str | None]) -> dict[str, None]:
    """Certificates alone, in order: such a file may hold a private key too."""
    found: list[str] = []
    for file in dict.fromkeys(filter(None, files)):
        with suppress(OSError):
            found += _CERTIFICATE.findall(Path(file).read_text("ascii", "replace"))
    return dict.fromkeys(found)
