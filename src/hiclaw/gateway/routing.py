"""From a model's name to the providers that serve it, and who may use it."""

import random
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from hiclaw.domain.errors import choices
from hiclaw.domain.records import Account
from hiclaw.gateway.provider import Provider, ProviderError


class Target(NamedTuple):
    provider: Provider
    model: str
    weight: int = 1

    @property
    def id(self) -> str:
        return f"{self.provider.name}/{self.model}"


@dataclass(frozen=True)
class Routes:
    providers: dict[str, Provider] = field(default_factory=dict)
    aliases: dict[str, list[Target]] = field(default_factory=dict)
    default_provider: Provider | None = None
    default_model: str = ""

    def resolve(self, name: str) -> list[Target]:
        default = self.default_provider
        if default is None:
            raise ProviderError(
                "No model provider is set. Choose one in the console, run `hiclaw provider add`, "
                "or start with HICLAW_OPENAI_BASE_URL and HICLAW_LLM_API_KEY.",
                503,
            )
        if pool := self.aliases.get(name):
            return pool
        # OpenRouter's names have slashes too. A provider added later must not capture them.
        if name == default.model:
            return [Target(default, name)]
        prefix, slash, model = name.partition("/")
        if slash and (named := self.providers.get(prefix)):
            return [Target(named, model or named.model)]
        if slash and not model:
            known = choices(prefix, self.providers)
            raise ProviderError(f"There is no provider {prefix!r}. Providers: {known}.", 404)
        everyone = (default, *self.providers.values())
        told = (p for p in everyone if name == p.model or name in p.profile.models)
        offering = (p for p in everyone if name in p.offered)
        return [Target(next(told, None) or next(offering, default), name)]

    def leads_to(self, provider: str, model: str, name: str) -> bool:
        """Whether a call for `name`, or else for the default, can go to this model or `*`."""
        with suppress(ProviderError):
            pool = self.resolve(name or self.default_model)
            return any(t.provider.name == provider and model in ("*", t.model) for t in pool)
        return False

    def grants(self, account: Account) -> list[str]:
        """An agent always has its own model. Anyone else has the default until granted others."""
        if account.role == "admin":
            return ["*"]
        if account.is_agent:
            return [account.model_override or account.model or self.default_model, *account.models]
        return account.models or [self.default_model]

    def allows(self, account: Account, name: str) -> bool:
        """A grant is a name or a pattern of `provider/model`, and covers its other names."""
        grants = self.grants(account)
        if name in grants or "*" in account.models or account.role == "admin":
            return True
        # An agent's own model is no pattern, as it is set without the admin.
        patterns = [grant for grant in account.models if "*" in grant]
        named: set[str] = set()
        for grant in grants:
            with suppress(ProviderError):  # its provider is gone
                named.update(target.id for target in self.resolve(grant))
        return all(
            target.id in named or any(fnmatchcase(target.id, pattern) for pattern in patterns)
            for target in self.resolve(name)
        )

    def names(self) -> list[str]:
        served = [
            f"{provider.name}/{model}"
            for provider in self.providers.values()
            for model in (provider.model, *provider.profile.models, *provider.offered)
        ]
        return list(dict.fromkeys(filter(None, [self.default_model, *self.aliases, *served])))


def in_order(pool: list[Target], conversation: str | None) -> list[Target]:
    """Drawn by weight. A conversation always gets the same draw, which keeps its cache warm."""

    def arrival(target: Target) -> float:
        if not target.weight:
            return float("inf")
        draw = random.Random(f"{conversation} {target.id}") if conversation else random
        return draw.expovariate(target.weight)

    return sorted(pool, key=arrival)
