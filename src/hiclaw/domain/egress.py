"""Which hosts a sandbox may reach: names, addresses and the rule that decides."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Annotated, Literal, Self

from pydantic import Field

from hiclaw.domain.errors import Invalid
from hiclaw.domain.fields import Body, Line
from hiclaw.domain.gateway_records import EgressRule

Address = IPv4Address | IPv6Address
# "private" allows a host wherever its name leads, "public" and "yolo" at public addresses only.
Standing = Literal["private", "public", "yolo", "unknown", "denied", "internal"]
Reach = Literal["task", "project", "always"]

ACTION = "egress"  # of an approval
ALWAYS = "always"
ALLOWED: tuple[Standing, ...] = ("private", "public", "yolo")
WEB_PORTS = (80, 443)
# What goes before the name of a service or an MCP server, where rules and approvals name it.
SERVICE_PREFIX, MCP_PREFIX = "service-", "mcp-"

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::([0-9]{1,5}))?", re.ASCII)
_LABEL = re.compile(r"[a-z0-9_-]{1,63}")
# Resolvers read a name that ends so as an IPv4 address, as in 0x7f.1 or 2130706433.
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*")
_INTERNAL_ENDINGS = (".localhost", ".localdomain", ".local", ".internal", ".lan", ".home.arpa")
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")
_GLOBAL_UNICAST, _NAT64 = ip_network("2000::/3"), ip_network("64:ff9b::/96")
# What Chromium contacts by itself. These bypass the proxy, so they fail and nobody is asked.
CHROMIUMS_OWN_HOSTS = (
    "accounts.google.com;*clients*.google.com;update.googleapis.com;*-pa.googleapis.com;"
    "content-autofill.googleapis.com;safebrowsing.googleapis.com;*.gvt1.com;mtalk.google.com;"
    "connectivitycheck.gstatic.com"
)


@dataclass(frozen=True, slots=True)
class Target:
    host: str
    port: int

    @classmethod
    def parse(cls, authority: str, default_port: int = 443) -> Self:
        """`host[:port]`, in the one spelling that rules are compared in."""
        found = _AUTHORITY.fullmatch(authority.lower()) if authority.isascii() else None
        host = found and _canonical(found[1], found[2])
        port = int(found[3] or default_port) if found else 0
        if not host or not 0 < port < 65536:
            raise Invalid(
                f"{authority[:80]!a} is not a host such as example.com, example.com:8443, "
                "192.0.2.1 or [2001:db8::1]."
            )
        return cls(host, port)

    @property
    def authority(self) -> str:
        return f"{self._bracketed}:{self.port}"

    def in_url(self, tls: bool) -> str:
        """As an address or a Host header has it: without the scheme's own port."""
        return self.authority.removesuffix(":443" if tls else ":80")

    @property
    def name(self) -> str:
        """What a rule calls it. A name without a port stands for the web's two."""
        return self._bracketed if self.port in WEB_PORTS else self.authority

    @property
    def address(self) -> Address | None:
        with suppress(ValueError):
            return ip_address(self.host)
        return None

    @property
    def is_internal(self) -> bool:
        """Whether it is known not to be public without a look-up."""
        if address := self.address:
            return not is_public(address)
        return "." not in self.host or self.host.endswith(_INTERNAL_ENDINGS)

    @property
    def _bracketed(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host


def _canonical(bracketed: str | None, name: str) -> str | None:
    try:
        if bracketed:
            return str(unmapped(IPv6Address(bracketed)))
        name = name.removesuffix(".")
        labels = name.split(".")
        if _NUMBER.fullmatch(labels[-1]):
            return str(IPv4Address(name))
    except ValueError:
        return None
    return name if len(name) <= 253 and all(map(_LABEL.fullmatch, labels)) else None


def unmapped(address: Address) -> Address:
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def is_public(address: Address) -> bool:
    address = unmapped(address)
    if isinstance(address, IPv4Address):
        return address.is_global and not (address.is_multicast or address in _PROTOCOL_ASSIGNMENTS)
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    return address in _GLOBAL_UNICAST and address.is_global and address.sixtofour is None


def pattern(written: str) -> str:
    """A rule's host: a target's name, or `*.` and a domain for everything below it."""
    target = Target.parse(written.removeprefix("*."))
    if not written.startswith("*."):
        return target.name
    if target.address or target.is_internal:
        raise Invalid("`*.` goes before a public domain, as in *.example.com.")
    return f"*.{target.name}"


def patterns_for(target: Target) -> tuple[str, ...]:
    labels = target.name.split(".")
    return (target.name, *(".".join(["*", *labels[n:]]) for n in range(1, len(labels) - 1)))


def standing(
    target: Target, scopes: Sequence[str], rules: Iterable[EgressRule], yolo: bool
) -> Standing:
    """`scopes` starts with the caller's own, the only one in which a denial counts."""
    patterns = patterns_for(target)
    found = [rule for rule in rules if rule.host in patterns and rule.scope in scopes]
    if any(rule.config.get("private") and rule.host == target.name for rule in found):
        return "private"
    if target.is_internal:
        return "internal"
    if any(not rule.config.get("denied") for rule in found):
        return "public"
    if any(rule.scope == scopes[0] for rule in found):
        return "denied"
    return "yolo" if yolo else "unknown"


def reach_of(note: str) -> Reach:
    """Only the word alone, or before a colon, counts: "always ask me" allows nothing more."""
    word = note.partition(":")[0].strip().lstrip("-").rstrip(".!").lower()
    return "always" if word == "always" else "project" if word == "project" else "task"


class RuleName(Body):
    """A host and whom it is for: one task, project or agent, or else everyone."""

    host: Line
    task: Line | None = None
    project: Line | None = None
    agent: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9._-]{0,79}$")] | None = None


class RuleRequest(RuleName):
    private: bool = False
