"""One-time tickets, which carry a login from the console's host to a service's."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

from hiclaw.domain.errors import TooFast, Unauthenticated
from hiclaw.operations.network.services import Pass

LIFETIME_SECONDS = 60
MAX_UNUSED_PER_LOGIN = 50


@dataclass(frozen=True, slots=True)
class Ticket:
    service: str
    grants: Pass
    path: str
    expires_at: float


class Tickets:
    """Kept in memory: a browser that loses one to a restart is simply sent for another."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._unused: dict[str, Ticket] = {}

    def issue(self, service: str, grants: Pass, path: str) -> str:
        now = self._clock()
        self._unused = {key: t for key, t in self._unused.items() if t.expires_at > now}
        held = sum(ticket.grants.login == grants.login for ticket in self._unused.values())
        if held >= MAX_UNUSED_PER_LOGIN:
            raise TooFast(f"You hold {held} unused tickets. Try again in a minute.")
        secret = secrets.token_urlsafe(32)
        self._unused[secret] = Ticket(service, grants, path, now + LIFETIME_SECONDS)
        return secret

    def redeem(self, service: str, secret: str) -> Ticket:
        ticket = self._unused.pop(secret, None)
        if ticket is None or ticket.service != service or ticket.expires_at <= self._clock():
            raise Unauthenticated("This link is used or expired. Open the service's address again.")
        return ticket
