"""Metrics for Prometheus, and findings for `hiclaw doctor`."""

import hmac
import time

from fastapi import APIRouter, Request, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hiclaw.api.context import API_PREFIX, Parts, Who, bearer_token, caller
from hiclaw.control.checkup import running
from hiclaw.domain import access
from hiclaw.domain.records import Json
from hiclaw.operations.upkeep import census
from hiclaw.telemetry import metrics
from hiclaw.telemetry.metrics import gauge

router = APIRouter()
_SURFACES = (
    (API_PREFIX, "api"),
    (("/v1/", "/mcp"), "gateway"),
    (("/_matrix", "/_synapse"), "matrix"),
    (("/healthz", "/readyz", "/metrics"), "probe"),
)


@router.get("/metrics", include_in_schema=False)
async def scrape(request: Request, parts: Parts) -> Response:
    own = parts.ledger.settings.metrics_token
    shown = bearer_token(request).encode()
    if not (own and hmac.compare_digest(shown, own.get_secret_value().strip().encode())):
        access.require_admin(await caller(request), "read the metrics")
    now = await parts.ledger.read(census.take)
    gauges = [
        gauge("tasks", "Tasks in the ledger.", now.tasks, "state"),
        gauge("agents", "Agents in the ledger.", now.agents, "role"),
        gauge("approvals_pending", "Approvals that wait for a person.", now.approvals),
        gauge("matrix_outbox", "What the homeserver has yet to be told.", now.outbox),
        gauge("paused", "Whether everything is paused.", now.paused),
        gauge("leases", "Turns and checks that this server runs.", now.leases),
        gauge("model_calls_open", "Model calls that this server has under way.", now.model_calls),
        gauge("homeserver_up", "Whether the homeserver serves.", parts.homeserver.serving.is_set()),
    ]
    return Response(metrics.exposition(gauges), media_type=metrics.CONTENT_TYPE)


@router.get(f"{API_PREFIX}/doctor", tags=["system"])
async def doctor(actor: Who, parts: Parts) -> Json:
    """Admin only. What the server finds wrong with itself and its machine, and the fixes."""
    checks = await running.examine(
        actor, parts.ledger, parts.sandboxes, parts.homeserver, parts.providers, parts.session
    )
    return {"checks": checks}


def in_front_of(app: ASGIApp) -> ASGIApp:
    async def timed(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        began, path = time.perf_counter(), scope["path"]

        async def noting(message: Message) -> None:
            if message["type"] == "http.response.start":
                surface = next((name for at, name in _SURFACES if path.startswith(at)), "other")
                status = f"{message['status'] // 100}xx"
                metrics.requests(surface, status).observe(time.perf_counter() - began)
            await send(message)

        return await app(scope, receive, noting)

    return timed
