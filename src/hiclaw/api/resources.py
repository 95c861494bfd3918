"""Workers, Managers, Teams and Humans."""

import asyncio
import json
from typing import Annotated

from fastapi import APIRouter
from pydantic import Base64Bytes, Field

from hiclaw.api.context import Books, Who
from hiclaw.domain import access, manifests
from hiclaw.domain.errors import Invalid, TooLarge
from hiclaw.domain.fields import Body, Text
from hiclaw.domain.json_weight import MAX_WEIGHT, weight
from hiclaw.domain.records import Json, Kind
from hiclaw.domain.specs import SPECS
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.staff import resource_views, resources, worker_state
from hiclaw.operations.staff.resources import Outcome

router = APIRouter(tags=["resources"])


class ManifestFile(Body):
    name: Text
    content: Base64Bytes


class Apply(Body):
    files: Annotated[list[ManifestFile], Field(max_length=1000)]
    dry_run: bool = False
    prune: bool = False


@router.post("/apply", max_body_size=16 << 20)
async def apply(body: Apply, actor: Who, ledger: Books) -> Json:
    """Admin only. Applies manifests, all or none. `files` are `{name, content}`, with the content
    in base64."""
    access.require_admin(actor, "apply manifests")
    documents = await asyncio.to_thread(_documents, body)
    outcomes = await ledger.write(resources.apply, actor, documents, body.prune, body.dry_run)
    results = [
        {"kind": o.kind, "name": o.name, "action": o.action, "notes": o.notes} | _password(o)
        for o in outcomes
    ]
    return {"results": results, "dryRun": body.dry_run}


@router.get("/workers/{name}/status")
async def worker_status(name: str, actor: Who, ledger: Books) -> Json:
    """The Worker, as `GET /workers/{name}` gives it."""
    return await ledger.read(resource_views.get, actor, "Worker", name)


@router.post("/workers/{name}/{action}")
async def act_on_worker(name: str, action: worker_state.Action, actor: Who, ledger: Books) -> Json:
    """`sleep` is refused while it holds work, and only `wake` starts a `Stopped` Worker. `reset`
    gives it new sandboxes and chats, and revokes its key and a `/model` choice; files and tasks
    stay."""
    return await ledger.write(worker_state.act, actor, name, action)


def _documents(body: Apply) -> list[manifests.Document]:
    documents, total = [], 0
    for file in body.files:
        found = manifests.parse(file.name, file.content)
        if body.prune and not found:
            # More likely a failed export than a wish to delete what the file used to hold.
            raise Invalid(f"{file.name} holds no resource. Leave it out to prune without it.")
        documents += found
        total += sum(weight(json.dumps([one.spec, one.metadata]).encode()) for one in found)
        if total > MAX_WEIGHT:
            raise TooLarge(f"Together, manifests unfold to at most {MAX_WEIGHT >> 20} MiB.")
    return documents


def _password(outcome: Outcome) -> Json:
    return {"initialPassword": outcome.password} if outcome.password else {}


def _add_routes(kind: Kind) -> None:
    plural = f"{kind.lower()}s"

    def shown(tx: Tx, actor: access.Actor, outcome: Outcome) -> Json:
        return resource_views.get(tx, actor, kind, outcome.name) | _password(outcome)

    @router.post(f"/{plural}", status_code=201, name=f"create_{kind.lower()}")
    async def create(body: Json, actor: Who, ledger: Books) -> Json:
        """Creates one from `name` and the fields of its spec."""
        return await ledger.write(
            lambda tx: shown(tx, actor, resources.create(tx, actor, kind, body))
        )

    @router.get(f"/{plural}", name=f"list_{plural}")
    async def listing(actor: Who, ledger: Books, team: str | None = None) -> Json:
        """`{<plural>: [...], total}`. `team` narrows Workers."""
        found = await ledger.read(resource_views.listing, actor, kind, team or None)
        return {plural: found, "total": len(found)}

    @router.get(f"/{plural}/{{name}}", name=f"get_{kind.lower()}")
    async def get(name: str, actor: Who, ledger: Books) -> Json:
        """One resource, with its status."""
        return await ledger.read(resource_views.get, actor, kind, name)

    @router.put(f"/{plural}/{{name}}", name=f"update_{kind.lower()}")
    async def update(name: str, body: Json, actor: Who, ledger: Books) -> Json:
        """Takes fields of the spec. Omitted and empty ones stay, except that `[]` clears a list
        that grants access: `accessibleTeams`, `accessibleWorkers`, `humanMembers`, `expose`,
        `mcpServers` or `remoteSkills`. A Team's inline member gives 409."""
        return await ledger.write(
            lambda tx: shown(tx, actor, resources.update(tx, actor, kind, name, body))
        )

    @router.delete(f"/{plural}/{{name}}", status_code=204, name=f"delete_{kind.lower()}")
    async def delete(name: str, actor: Who, ledger: Books) -> None:
        """Deletes the resource."""
        await ledger.write(resources.delete, actor, kind, name)

    @router.get(f"/manifests/{plural}", name=f"manifests_of_{plural}")
    async def as_manifests(actor: Who, ledger: Books, name: str | None = None) -> Json:
        """`{items}`: manifests that apply back as `unchanged`."""
        return {"items": await ledger.read(resource_views.manifests, actor, kind, name)}


for _kind in SPECS:
    _add_routes(_kind)
