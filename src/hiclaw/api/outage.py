"""Refusing requests while the database is away or the disk is full, so that none piles up."""

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from hiclaw.domain.errors import DatabaseUnavailable
from hiclaw.ledger.database import Ledger, waits_for_room


def in_front_of(app: ASGIApp, ledger: Ledger) -> ASGIApp:
    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        # A machine's link waits, since its end must be recorded.
        waits_for_room.set(scope["type"] != "http")
        if ledger.presence.online or scope["path"] == "/healthz":
            return await app(scope, receive, send)
        refusal = DatabaseUnavailable()
        answer = JSONResponse({"message": str(refusal)}, refusal.status, {"Retry-After": "2"})
        return await answer(scope, receive, send)

    return route
