"""A package index that this machine uses, and how a sandbox reaches it without its login."""

import base64
import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import SplitResult, unquote, urlsplit

from hiclaw.domain.egress import Target
from hiclaw.domain.errors import Invalid
from hiclaw.registries.host_proxy import is_loopback

_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True, slots=True)
class Endpoint:
    """An HTTP server, with the value of the header that logs in to it."""

    target: Target
    tls: bool
    path: str
    login: str | None = field(repr=False)

    @classmethod
    def parse(cls, url: str, login: str | None = None) -> Self | None:
        try:
            parts = urlsplit(url)
            target = Target.parse(parts.netloc.rpartition("@")[2], _PORTS[parts.scheme])
        except (ValueError, KeyError, Invalid):
            return None
        return cls(target, parts.scheme == "https", parts.path, _login_in(parts) or login)


class Mirror(Endpoint):
    @property
    def inside(self) -> Target:
        """What a sandbox calls it."""
        alias = f"{self.target.host.replace(':', '-')}.hiclaw.internal"
        return Target(alias, self.target.port) if self.is_relayed else self.target

    @property
    def is_relayed(self) -> bool:
        """Its login stays out of a sandbox, and its loopback is not the sandbox's own.

        So a sandbox speaks plain HTTP to an alias, and the proxy adds the login and the TLS.
        """
        return self.login is not None or is_loopback(self.target)

    @property
    def url(self) -> str:
        tls = self.tls and not self.is_relayed
        return f"{'https' if tls else 'http'}://{self.inside.in_url(tls)}{self.path}"

    def login_for(self, method: str, path: str) -> str | None:
        """Only to download, and only below the index: the login may open much more."""
        # A Python index keeps its files beside its pages.
        root = re.sub(r"/\+?simple$", "", self.path.rstrip("/")) + "/"
        decoded = unquote(path.partition("?")[0])
        climbs = re.search(r"[/\\]\.\.([/\\;]|$)|%", decoded)
        reads = method in ("GET", "HEAD") and path.startswith(root) and not climbs
        return self.login if reads else None


def basic_login(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def _login_in(url: SplitResult) -> str | None:
    if url.username is None:
        return None
    return basic_login(unquote(url.username), unquote(url.password or ""))
