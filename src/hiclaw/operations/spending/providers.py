"""Providers, aliases and prices. Each change returns the catalogue that the gateway routes by."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from hiclaw.domain import access
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import Conflict, Invalid, NotFound, choices
from hiclaw.domain.fields import Body, Handle
from hiclaw.domain.gateway_records import ModelAlias, ProviderEntry
from hiclaw.domain.records import Json, Setting, Task
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.authority.credentials import fingerprint
from hiclaw.operations.spending import models
from hiclaw.operations.spending.provider_profiles import ModelName, Price, completed
from hiclaw.operations.upkeep import switches
from hiclaw.operations.work import transitions

MAX_PROVIDERS, MAX_ALIASES, MAX_POOL = 100, 1000, 16
_GIVEN_KEY = "provider-key-given"


class Member(Body):
    provider: Handle
    model: ModelName
    weight: Annotated[int, Field(ge=0, le=1_000_000)] = 1  # 0: only when the others fail


class Pool(Body):
    """An alias. With several targets, calls are spread over them and fail over among them."""

    name: ModelName
    targets: Annotated[list[Member], Field(min_length=1, max_length=MAX_POOL)]


@dataclass(frozen=True, slots=True)
class Catalogue:
    providers: list[ProviderEntry]
    aliases: list[ModelAlias]
    default: Json | None


def catalogue(tx: Tx) -> Catalogue:
    entries = tx.find(ProviderEntry, order="name")
    return Catalogue(entries, tx.find(ModelAlias, order="name"), models.provider(tx))


def require_admin(actor: Actor) -> None:
    access.require_admin(actor, "see or change model providers")


def save(tx: Tx, actor: Actor, entry: ProviderEntry, default_model: str = "") -> Catalogue:
    """With `default_model`, it becomes the default provider."""
    require_admin(actor)
    if not tx.remove(ProviderEntry, name=entry.name) and tx.count(ProviderEntry) >= MAX_PROVIDERS:
        raise Conflict(f"There can be at most {MAX_PROVIDERS} providers.")
    tx.add(entry)
    tx.log(actor, "provider.set", entry.name, model=entry.config["profile"]["model"])
    if default_model:
        return set_default(tx, actor, entry.name, default_model)
    models.resume(tx)
    return catalogue(tx)


def set_default(tx: Tx, actor: Actor, provider: str, model: str) -> Catalogue:
    require_admin(actor)
    switches.store(tx, "provider", {"name": _entry(tx, provider).name, "model": model})
    tx.log(actor, "provider.made_default", provider, model=model)
    if actor == SERVER:  # a start, which must not break off the calls of other servers
        models.resume(tx)
    else:
        models.try_again(tx)
    return catalogue(tx)


def remove(tx: Tx, actor: Actor, name: str) -> Catalogue:
    require_admin(actor)
    _entry(tx, name)
    for alias in tx.find(ModelAlias):
        if any(member["provider"] == name for member in alias.config["targets"]):
            raise Conflict(f"The alias {alias.name!r} uses {name}. Change or remove it first.")
    _require_unused(tx, name, lambda model: model.startswith(f"{name}/"))
    if (models.provider(tx) or {}).get("name") == name:
        if tx.count(ProviderEntry) > 1:
            raise Conflict(f"{name} is the default. Choose another with `hiclaw model default`.")
        switches.store(tx, "provider", {})
    tx.remove(ProviderEntry, name=name)
    tx.log(actor, "provider.removed", name)
    return catalogue(tx)


def _require_unused(tx: Tx, name: str, is_meant: Callable[[str], bool]) -> None:
    """A name that is gone would be taken for a model of the default provider."""
    if users := models.agents_on(tx, is_meant):
        raise Conflict(f"{name} serves {choices('', users)}. Give them another model first.")


def set_price(
    tx: Tx,
    actor: Actor,
    provider: str,
    model: str,
    price: Price | None,
    leads_there: Callable[[str], bool],
) -> Catalogue:
    """The model `*` stands for all of the provider's. None returns to the published price.

    Tasks that a budget blocked are tried again, if their agent's model `leads_there`.
    """
    require_admin(actor)
    entry = _entry(tx, provider)
    prices = {name: old for name, old in entry.config["prices"].items() if name != model}
    if price:
        prices[model] = price.given()
    tx.change(entry, config=entry.config | {"prices": prices})
    tx.log(actor, "model.priced", f"{provider}/{model}", price=prices.get(model))
    repriced = models.agents_on(tx, leads_there)
    for task in tx.find(Task, state="blocked", reason="budget"):
        if (task.reviewer if task.resume_state == "review" else task.assignee) in repriced:
            transitions.unblock(tx, SERVER, task)
    return catalogue(tx)


def set_alias(tx: Tx, actor: Actor, pool: Pool) -> Catalogue:
    require_admin(actor)
    name, targets = pool.name, [member.model_dump() for member in pool.targets]
    profiles = [completed(_entry(tx, m.provider).config["profile"]) for m in pool.targets]
    if not set.intersection(*(set(profile.apis) for profile in profiles)):
        raise Invalid("A pool's providers must share an API, as the gateway does not translate.")
    if not tx.remove(ModelAlias, name=name) and tx.count(ModelAlias) >= MAX_ALIASES:
        raise Conflict(f"There can be at most {MAX_ALIASES} aliases.")
    tx.add(ModelAlias(name, {"targets": targets}))
    tx.log(actor, "model.alias_set", name, targets=targets)
    models.resume(tx)
    return catalogue(tx)


def remove_alias(tx: Tx, actor: Actor, name: str) -> Catalogue:
    require_admin(actor)
    if not tx.remove(ModelAlias, name=name):
        known = choices(name, [alias.name for alias in tx.find(ModelAlias)])
        raise NotFound(f"There is no alias {name!r}. Aliases: {known}.")
    _require_unused(tx, name, lambda model: model == name)
    if models.default_model(tx) == name:
        raise Conflict(f"{name} is the default. Choose another with `hiclaw model default`.")
    tx.log(actor, "model.alias_removed", name)
    return catalogue(tx)


def given_key_before(tx: Tx, key: str) -> str | None:
    """The address for which the environment gave this very key at an earlier start."""
    last = tx.first(Setting, name=_GIVEN_KEY)
    return last.value["address"] if last and last.value["key"] == fingerprint(key) else None


def note_given_key(tx: Tx, key: str, address: str) -> None:
    switches.store(tx, _GIVEN_KEY, {"key": fingerprint(key), "address": address})


def unknown(name: str, known: list[str]) -> NotFound:
    return NotFound(f"There is no provider {name!r}. Providers: {choices(name, known)}.")


def _entry(tx: Tx, name: str) -> ProviderEntry:
    if entry := tx.first(ProviderEntry, name=name):
        return entry
    raise unknown(name, [entry.name for entry in tx.find(ProviderEntry)])
