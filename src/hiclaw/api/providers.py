"""Model providers, aliases, prices and gateway keys. A provider's key is set, but never read."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from hiclaw.api.context import Books, Parts, Who
from hiclaw.domain.budgets import NANO
from hiclaw.domain.errors import Conflict
from hiclaw.domain.fields import Body, Handle, Line, Text
from hiclaw.domain.records import Json
from hiclaw.gateway import prices
from hiclaw.gateway.providers import Providers
from hiclaw.gateway.routing import Target
from hiclaw.operations.authority import credentials
from hiclaw.operations.spending import key_grants, providers
from hiclaw.operations.spending.provider_profiles import PRESET_URLS, ModelName, Price, Profile

router = APIRouter(tags=["providers"])

Key = Annotated[str, Field(max_length=8192)]
Grants = Annotated[list[ModelName], Field(max_length=200)]


class ProviderChoice(Body):
    base_url: Text
    model: Line = ""
    api_key: Key | None = None


class ProviderChange(Profile):
    api_key: Key | None = None

    @property
    def profile(self) -> Json:
        return {
            name: value for name, value in self.given().items() if name not in ("name", "apiKey")
        }


class NewProvider(ProviderChange):
    name: Handle


class ModelChoice(Body):
    model: ModelName


class Pricing(Body):
    provider: Handle
    model: ModelName
    price: Price | None = None


class Consumer(Body):
    name: Handle
    credential_key: Annotated[str, Field(pattern=r"^([!-~]{16,512})?$")] | None = None
    models: Grants | None = None


class Binding(Body):
    """Upstream binds a consumer to every model. Its two ids are for its cloud gateway."""

    models: Grants = ["*"]
    model_api_id: Line = ""
    env_id: Line = ""


@router.get("/provider")
async def provider(actor: Who, parts: Parts) -> Json:
    """Admin only. The default provider."""
    providers.require_admin(actor)
    current = parts.providers.current
    return {
        "baseUrl": current and current.base_url,
        "model": current and current.model,
        "hasKey": bool(current and current.has_key),
        "presets": PRESET_URLS,
    }


@router.put("/provider")
async def set_provider(body: ProviderChoice, actor: Who, parts: Parts) -> Json:
    """Admin only. Tests and sets the default provider."""
    await parts.providers.configure(actor, body.base_url, body.model, body.api_key)
    return await provider(actor, parts)


@router.get("/providers")
async def list_providers(actor: Who, parts: Parts) -> Json:
    """Admin only. The providers, without their keys."""
    providers.require_admin(actor)
    listed = [_provider(parts.providers, name) for name in parts.providers.routes.providers]
    return {"providers": listed, "total": len(listed)}


@router.post("/providers", status_code=201)
async def add_provider(body: NewProvider, actor: Who, parts: Parts) -> Json:
    """Admin only. Tests and adds a provider."""
    await parts.providers.add(actor, body.name, body.profile, body.api_key)
    return _provider(parts.providers, body.name)


@router.get("/providers/{name}")
async def get_provider(name: str, actor: Who, parts: Parts) -> Json:
    """Admin only. One provider."""
    providers.require_admin(actor)
    return _provider(parts.providers, name)


@router.patch("/providers/{name}")
async def update_provider(name: str, body: ProviderChange, actor: Who, parts: Parts) -> Json:
    """Admin only. Tests it with the fields that are given, and saves them."""
    await parts.providers.update(actor, name, body.profile, body.api_key)
    return _provider(parts.providers, name)


@router.delete("/providers/{name}", status_code=204)
async def remove_provider(name: str, actor: Who, parts: Parts) -> None:
    """Admin only. Refused while an agent uses it."""
    await parts.providers.change(providers.remove, actor, name)


@router.get("/models")
async def list_models(actor: Who, parts: Parts) -> Json:
    """Admin only. Models, aliases and prices."""
    providers.require_admin(actor)
    routes = parts.providers.routes
    listed = [
        {
            "name": name,
            "alias": name in routes.aliases,
            "targets": list(map(_target, routes.resolve(name))),
        }
        for name in routes.names()
    ]
    return {"default": routes.default_model or None, "models": listed, "total": len(listed)}


@router.put("/models/default")
async def set_default(body: ModelChoice, actor: Who, parts: Parts) -> Json:
    """Admin only. Sets the default model."""
    providers.require_admin(actor)
    if parts.providers.routes.default_provider is None:
        raise Conflict("There is no provider yet. Add one with `hiclaw provider add`.")
    name = parts.providers.routes.resolve(body.model)[0].provider.name
    await parts.providers.change(providers.set_default, actor, name, body.model)
    return {"model": body.model, "provider": name}


@router.put("/models/aliases", status_code=204)
async def set_alias(body: providers.Pool, actor: Who, parts: Parts) -> None:
    """Admin only. `targets` are `{provider, model, weight}`."""
    await parts.providers.change(providers.set_alias, actor, body)


@router.delete("/models/aliases", status_code=204)
async def remove_alias(name: Annotated[ModelName, Query()], actor: Who, parts: Parts) -> None:
    """Admin only. Refused while an agent uses it."""
    await parts.providers.change(providers.remove_alias, actor, name)


@router.put("/models/prices", status_code=204)
async def set_price(body: Pricing, actor: Who, parts: Parts) -> None:
    """Admin only. `price` is `{input, output, cacheRead, cacheWrite}`. Without it, the price that
    was set is cleared."""
    leads_there = partial(parts.providers.routes.leads_to, body.provider, body.model)
    await parts.providers.change(
        providers.set_price, actor, body.provider, body.model, body.price, leads_there
    )


@router.get("/gateway/consumers")
async def list_keys(actor: Who, ledger: Books) -> Json:
    """Admin only. Who has a gateway key."""
    listed = await ledger.read(key_grants.listed, actor)
    return {"consumers": listed, "total": len(listed)}


@router.post("/gateway/consumers", status_code=201)
async def issue_key(body: Consumer, actor: Who, ledger: Books) -> Json:
    """Admin only. Issues a key, which is shown once."""
    return await ledger.write(key_grants.issue, actor, body.name, body.credential_key, body.models)


@router.post("/gateway/consumers/{name}/rotate")
async def rotate_key(name: str, actor: Who, ledger: Books) -> Json:
    """Admin only. Replaces the key."""
    return await ledger.write(key_grants.rotate, actor, name)


@router.post("/gateway/consumers/{name}/bind", status_code=204)
async def bind(name: str, actor: Who, ledger: Books, body: Binding | None = None) -> None:
    """Admin only. `models` replaces the grants. Without it, all models."""
    await ledger.write(key_grants.grant, actor, name, (body or Binding()).models)


@router.delete("/gateway/consumers/{name}", status_code=204)
async def revoke_key(name: str, actor: Who, ledger: Books) -> None:
    """Admin only. Revokes the key."""
    await ledger.write(credentials.revoke_gateway_key, actor, name)


def _provider(known: Providers, name: str) -> Json:
    found = known.named(name)
    return {
        "name": name,
        "default": found is known.routes.default_provider,
        "hasKey": bool(found.key),
        **found.profile.model_dump(by_alias=True),
        "offered": found.offered,
        "prices": {model: price.given() for model, price in found.prices.items()},
    }


def _target(target: Target) -> Json:
    """Its price is that of its dearest tier, in dollars per million tokens, or null."""
    price = None
    if tariff := prices.tariff(target):
        rates = {"input": tariff.highest.input, "output": tariff.highest.output}
        price = {kind: round(rate * 1e6 / NANO, 6) for kind, rate in rates.items()}
    name = target.provider.name
    return {"provider": name, "model": target.model, "weight": target.weight, "price": price}
