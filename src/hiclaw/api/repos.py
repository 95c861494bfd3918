"""Repositories and their results, and the gateway that a sandbox's `git` talks to."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse, StreamingResponse

from hiclaw.api import intake
from hiclaw.api.context import Books, Parts, Who, gateway_caller
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Forbidden, Refusal
from hiclaw.domain.records import Json, Lease
from hiclaw.domain.repos import MAX_PUSH_BYTES, RepoChange, RepoRequest
from hiclaw.gateway.git import smart_http
from hiclaw.operations.authority import sandbox_callers
from hiclaw.operations.repos import branches, registry, results

router = APIRouter(tags=["repositories"])
admin_router = APIRouter(prefix="/repos", tags=["repositories"])
gateway_router = APIRouter(prefix="/git", include_in_schema=False)


@admin_router.post("", status_code=201)
async def add(body: RepoRequest, actor: Who, parts: Parts) -> Json:
    """Admin only. It is fetched first, so a wrong address or login is refused."""
    return registry.view(actor, await parts.repositories.add(actor, body))


@admin_router.patch("/{name}")
async def update(name: str, body: RepoChange, actor: Who, parts: Parts) -> Json:
    """Admin only. Changes the fields that are given."""
    return registry.view(actor, await parts.repositories.update(actor, name, body))


@admin_router.delete("/{name}", status_code=204)
async def remove(name: str, actor: Who, ledger: Books) -> None:
    """Admin only. Refused while a task or a delivery is unfinished."""
    await ledger.write(registry.remove, actor, name)


@router.get("/repos")
async def listing(actor: Who, ledger: Books) -> Json:
    """The repositories that the caller may use."""
    found = await ledger.read(registry.usable, actor)
    return {"repos": [registry.view(actor, repo) for repo in found], "total": len(found)}


@router.get("/repos/{name}")
async def get(name: str, actor: Who, ledger: Books) -> Json:
    """One repository, without its secrets."""
    return registry.view(actor, await ledger.read(registry.named, actor, name))


@router.get("/tasks/{owner_id}/diff")
@router.get("/projects/{owner_id}/diff")
async def diff(owner_id: str, actor: Who, parts: Parts) -> Json:
    """`{repo, branch, base, commit, files, totalFiles, patch, truncated, delivery}`, with the first
    2,000 files and 1 MB."""
    return await parts.repositories.diff(actor, owner_id)


@router.get("/repos/results/{owner_id}")
async def delivery(owner_id: str, actor: Who, ledger: Books) -> Json:
    """`{delivery: {state, problem, pullRequest, into}}` of a task or project. `state` is `none`,
    `pending`, `delivered`, `failed`, `merging` or `merged`."""
    return {"delivery": results.delivery(*await ledger.read(results.find, actor, owner_id))}


@router.post("/repos/results/{owner_id}/merge")
async def merge(owner_id: str, actor: Who, ledger: Books) -> Json:
    """Starts a merge into the default branch, whose outcome is posted in the room. Anyone but the
    admin waits for the admin's approval."""
    return {"delivery": await ledger.write(results.merge, actor, owner_id)}


@router.post("/repos/results/{owner_id}/deliver")
async def deliver(owner_id: str, actor: Who, ledger: Books) -> Json:
    """Pushes the branch again. The outcome is posted in the room."""
    return {"delivery": await ledger.write(results.deliver_again, actor, owner_id)}


async def _admitted(
    request: Request, parts: Parts, name: str
) -> tuple[Actor, Lease, branches.Grant]:
    if not (lease := (await gateway_caller(request)).lease):
        raise Forbidden("Only an agent's sandbox can use git here.")
    actor = await parts.ledger.read(sandbox_callers.admit, lease, None)
    return actor, lease, await parts.ledger.read(branches.grant, actor, name.removesuffix(".git"))


@gateway_router.get("/{name}/info/refs")
async def refs(
    name: str,
    service: Literal["git-upload-pack", "git-receive-pack"],
    request: Request,
    parts: Parts,
) -> Response:
    try:
        *_, granted = await _admitted(request, parts, name)
        await parts.repositories.fetched(granted.repo.name)
        *_, granted = await _admitted(request, parts, name)
    except Refusal as refusal:  # git shows plain text to its user, and at 401 asks for a password
        return PlainTextResponse(f"{refusal}\n", 403)
    listed = await smart_http.advertisement(parts.repositories, granted, service)
    return Response(listed, media_type=f"application/x-{service}-advertisement")


@gateway_router.post("/{name}/git-upload-pack", max_body_size=smart_http.MAX_FETCH_REQUEST_BYTES)
async def fetch(name: str, request: Request, parts: Parts) -> Response:
    *_, granted = await _admitted(request, parts, name)
    asked = await intake.read(request, is_json=False)
    if "gzip" in request.headers.get("Content-Encoding", ""):
        asked = smart_http.unzipped(asked)
    sent = smart_http.upload(parts.repositories, granted, asked)
    return StreamingResponse(sent, media_type="application/x-git-upload-pack-result")


@gateway_router.post("/{name}/git-receive-pack", max_body_size=4 * MAX_PUSH_BYTES)
async def push(name: str, request: Request, parts: Parts) -> Response:
    pushing = smart_http.Push(parts.repositories, *await _admitted(request, parts, name))
    report = await pushing.receive(request.stream())
    return Response(report, media_type="application/x-git-receive-pack-result")
