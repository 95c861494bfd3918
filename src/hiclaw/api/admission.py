"""How many requests one caller may have open, and which requests go first."""

import re
from collections import Counter

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from hiclaw.api.context import API_PREFIX
from hiclaw.ledger.write_queue import going_first

MAX_OPEN_REQUESTS = 512
_CREDENTIALS = (b"authorization", b"x-api-key", b"cookie")
_STEERING = re.compile(
    rf"{API_PREFIX}/(rooms/[^/]+/messages|approvals/.*|system/.*|login"
    r"|(tasks|projects)/[^/]+/(cancel|pause|message|review|confirm))"
)


def in_front_of(app: ASGIApp) -> ASGIApp:
    """Steering is counted apart, so that people can stop a flood of their own."""
    open_requests: Counter[tuple[object, bool]] = Counter()

    async def admit(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        steers = scope["method"] != "GET" and bool(_STEERING.fullmatch(scope["path"]))
        key = _caller(scope), steers
        if open_requests[key] >= MAX_OPEN_REQUESTS:
            message = f"One caller may have {MAX_OPEN_REQUESTS} requests open at once."
            refusal = JSONResponse({"message": message}, 429, {"Retry-After": "1"})
            return await refusal(scope, receive, send)
        open_requests[key] += 1
        try:
            with going_first(steers):
                return await app(scope, receive, send)
        finally:
            open_requests[key] -= 1
            if not open_requests[key]:
                del open_requests[key]

    return admit


def _caller(scope: Scope) -> object:
    """As they present themselves. Finding out who that is already takes a turn at the ledger."""
    if caller := scope.get("state", {}).get("caller"):  # every sandbox presents the same key
        return caller.actor.name, caller.actor.conversation
    for name, value in scope["headers"]:
        if name in _CREDENTIALS:
            return value
    return (scope.get("client") or ("",))[0]
