"""The HTTP application: every route on one port, and one shape for errors."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from hiclaw import stopping
from hiclaw.api import (
    chat,
    egress,
    events,
    files,
    imports,
    machines,
    materials,
    matrix,
    mcp,
    memory,
    models,
    monitoring,
    notifications,
    overview,
    packages,
    personal,
    plans,
    providers,
    registries,
    repos,
    resources,
    rooms,
    runtimes,
    sessions,
    skills,
    store,
    system,
    tasks,
    usage,
)
from hiclaw.api import services as published_services
from hiclaw.api.context import API_PREFIX, Parts, Services, reader_of
from hiclaw.api.intake import GuardedApp
from hiclaw.domain.errors import LeaseLost, NeedsApproval, Refusal
from hiclaw.domain.fields import explain
from hiclaw.domain.text import storable
from hiclaw.domain.words import phrase, render
from hiclaw.files import space
from hiclaw.operations.authority import approvals
from hiclaw.operations.staff.resource_views import VERSION

MAX_BODY_BYTES = 2 << 20


def for_sandboxes(services: Services) -> FastAPI:
    """The gateway, and the API without logins, Matrix or the routes that take secrets."""
    app = GuardedApp(
        title="HiClaw",
        version=VERSION,
        openapi_url=None,
        max_body_size=MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.services = services
    app.include_router(models.router)
    app.direct = models.router.routes
    app.include_router(mcp.gateway_router)
    app.include_router(repos.gateway_router)
    app.include_router(repos.router, prefix=API_PREFIX)
    core = (rooms, events, tasks, files, resources, plans, system, usage, egress)
    for module in (*core, published_services, skills, registries, packages, materials, memory):
        app.include_router(module.router, prefix=API_PREFIX)
    app.add_exception_handler(NeedsApproval, _ask_a_person)
    app.add_exception_handler(OSError, _refuse_if_full)
    expected = (Refusal, LeaseLost, RequestValidationError, HTTPException, ClientDisconnect)
    for kind in (*expected, Exception):
        app.add_exception_handler(kind, _refuse)
    return app


def create(services: Services) -> FastAPI:
    app = for_sandboxes(services)
    app.include_router(matrix.callbacks)
    app.include_router(matrix.links_router)
    app.include_router(matrix.router)
    app.include_router(monitoring.router)
    app.include_router(repos.admin_router, prefix=API_PREFIX)
    for module in (chat, sessions, personal, overview, providers, mcp, store, imports):
        app.include_router(module.router, prefix=API_PREFIX)
    app.include_router(notifications.router, prefix=API_PREFIX)
    app.include_router(runtimes.router, prefix=API_PREFIX)
    app.include_router(machines.router, prefix=API_PREFIX)
    app.get("/healthz", include_in_schema=False)(_health)
    app.get("/readyz", include_in_schema=False)(_readiness)
    return app


async def _health() -> dict[str, str]:
    return {"status": "ok"}


async def _readiness(parts: Parts) -> Response:
    if stopping.asked.is_set():
        return JSONResponse({"message": "The server is stopping."}, 503)
    if parts.started and parts.homeserver.serving.is_set():
        return JSONResponse({"status": "ok"})
    return JSONResponse({"message": "The homeserver or the dispatcher is starting."}, 503)


async def _refuse(request: Request, error: Exception) -> Response:
    match error:
        case Refusal():
            status, message = error.status, str(error)
        case LeaseLost():
            status, message = 401, "No agent's turn is running in this sandbox."
        case RequestValidationError():
            status, message = 400, _validation_message(error)
        case HTTPException():
            status, message = error.status_code, str(error.detail)
        case ClientDisconnect():
            status, message = 400, "The request broke off."
        case _:
            status, message = 500, phrase("The server met an error; its log has the details.")
    return JSONResponse({"message": storable(render(message, reader_of(request)))}, status)


async def _refuse_if_full(request: Request, error: Exception) -> Response:
    if not space.is_full(error):
        raise error
    return await _refuse(request, space.DiskFull())


def _validation_message(error: RequestValidationError) -> str:
    faults = error.errors()
    is_no_object = faults[0]["loc"] == ("body",) and faults[0]["type"] != "value_error"
    if faults[0]["type"] == "json_invalid" or is_no_object:
        return "The body must be a JSON object, sent with `Content-Type: application/json`."
    return explain({**fault, "loc": fault["loc"][1:]} for fault in faults)


async def _ask_a_person(request: Request, need: Exception) -> Response:
    assert isinstance(need, NeedsApproval)
    ledger = request.app.state.services.ledger
    try:
        approval = await ledger.write(approvals.request, request.state.actor, need)
    except Refusal as refusal:
        return await _refuse(request, refusal)
    done = approval.state == "used"
    message = "Done in YOLO mode." if done else f"This waits for approval {approval.id}."
    return JSONResponse({"message": message, "approval": approvals.view(approval)}, 202)
