"""Model providers and gateway keys."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from hiclaw.api.context import Books, Parts, Who
from hiclaw.domain import access
from hiclaw.domain.fields import Body, Handle, Line, Text
from hiclaw.domain.records import Json
from hiclaw.gateway.provider import PRESETS
from hiclaw.operations import credentials

router = APIRouter(tags=["providers"])


class ProviderChoice(Body):
    base_url: Text
    model: Line = ""
    api_key: Annotated[str, Field(max_length=8192)] | None = None


class Consumer(Body):
    name: Handle


@router.get("/provider")
async def provider(actor: Who, parts: Parts) -> Json:
    """The key can be set, but never read."""
    access.require_admin(actor, "see the model provider")
    current = parts.providers.current
    return {
        "baseUrl": current and current.base_url,
        "model": current and current.model,
        "hasKey": bool(current and current.key),
        "presets": PRESETS,
    }


@router.put("/provider")
async def set_provider(body: ProviderChoice, actor: Who, parts: Parts) -> Json:
    await parts.providers.configure(actor, body.base_url, body.model, body.api_key)
    return await provider(actor, parts)


@router.post("/gateway/consumers", status_code=201)
async def issue_key(body: Consumer, actor: Who, ledger: Books) -> Json:
    return await ledger.write(credentials.issue_gateway_key, actor, body.name)


@router.delete("/gateway/consumers/{name}", status_code=204)
async def revoke_key(name: str, actor: Who, ledger: Books) -> None:
    await ledger.write(credentials.revoke_gateway_key, actor, name)
