"""The providers in use: set from the environment, the console or the command line."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Concatenate, ParamSpec

import aiohttp

from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import CannotStart, Conflict, Invalid, choices
from hiclaw.domain.gateway_records import ProviderEntry
from hiclaw.domain.records import Json
from hiclaw.files.vault import Vault
from hiclaw.gateway import trial
from hiclaw.gateway.provider import Provider, checked_address, checked_key, preset_at
from hiclaw.gateway.routing import Routes, Target
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.spending import providers
from hiclaw.operations.spending.provider_profiles import PRESET_URLS, PRESETS, Price
from hiclaw.operations.spending.providers import Catalogue

P = ParamSpec("P")
UPSTREAM_PROVIDER, UPSTREAM_MODEL = "qwen", "qwen3.5-plus"


@dataclass(frozen=True, slots=True)
class Default:
    base_url: str
    model: str
    has_key: bool


class Providers:
    """`routes` is the ledger's catalogue, kept in memory so that a call need not read it."""

    def __init__(self, ledger: Ledger, session: aiohttp.ClientSession) -> None:
        self._ledger, self._session = ledger, session
        self._vault = Vault(ledger.settings.data_dir)
        self._changing = asyncio.Lock()
        self._unreadable: dict[str, str] = {}  # why the vault cannot open a provider's key
        self.routes = Routes()

    @property
    def current(self) -> Default | None:
        provider = self.routes.default_provider
        if provider is None:
            return None
        return Default(provider.base_url, self.routes.default_model, bool(provider.key))

    async def load(self) -> str | None:
        """The environment overrides the stored default. Returns a warning, if there is one."""
        self._take(await self._ledger.read(providers.catalogue))
        settings, stored = self._ledger.settings, self.current
        key, preset = settings.llm_api_key.get_secret_value(), self._preset()
        address = settings.openai_base_url or PRESET_URLS.get(preset)
        if stored and not address:
            address = stored.base_url
            if await self._ledger.read(providers.given_key_before, key) not in (None, address):
                # The admin has chosen another provider since, which must not be sent this key.
                return next(iter(self._unreadable.values()), None)
        if not address and not key:
            return None
        try:
            provider = self._at(address or PRESET_URLS[UPSTREAM_PROVIDER], key or None, preset)
        except Invalid as error:
            raise CannotStart(f"{error} Check HICLAW_OPENAI_BASE_URL and the key.") from None
        kept = stored.model if stored and stored.base_url == provider.base_url else provider.model
        model = settings.default_model or kept
        offered, warning = await trial.offered(self._session, provider)
        if not model:
            model = offered[0] if len(offered) == 1 else UPSTREAM_MODEL
            if offered and model not in offered:
                warning = f"Set HICLAW_DEFAULT_MODEL to one of: {choices(model, offered)}."
        provider = replace(self._serving(provider, model), offered=offered or provider.offered)
        if provider.name in self._unreadable and not provider.key:
            # Saving would lose the key for good.
            raise CannotStart(f"{self._unreadable[provider.name]} HICLAW_LLM_API_KEY sets it.")
        await self._save(SERVER, provider, model)
        if key:
            await self._ledger.write(providers.note_given_key, key, provider.base_url)
        return warning or next(iter(self._unreadable.values()), None)

    async def configure(self, actor: Actor, base_url: str, model: str, key: str | None) -> None:
        """Test the provider at this address, then make it the default."""
        providers.require_admin(actor)
        async with self._changing:
            provider = self._serving(self._at(base_url, key), model)
            try:
                provider = await trial.tested(self._session, provider)
            except Invalid as refusal:  # whoever reads this has the key's field before them
                raise Invalid(str(refusal).removesuffix(provider.key_advice)) from None
            await self._save(actor, provider, model or provider.model)

    async def add(self, actor: Actor, name: str, given: Json, key: str | None) -> None:
        """Test it, then keep it. The first one becomes the default."""
        providers.require_admin(actor)
        async with self._changing:
            if name in self.routes.providers:
                raise Conflict(
                    f"The provider {name!r} exists. `hiclaw provider update` changes it."
                )
            preset = {"preset": name} if name in PRESETS else {}
            provider = await trial.tested(self._session, _built(name, preset | given, key))
            await self._save(actor, provider, "" if self.current else provider.model)

    async def update(self, actor: Actor, name: str, changes: Json, key: str | None) -> None:
        """Test it with the changes, which may be none, then keep them."""
        providers.require_admin(actor)
        async with self._changing:
            old = self.named(name)
            provider = await trial.tested(
                self._session, _built(name, old.given | changes, key, old)
            )
            was_default = old is self.routes.default_provider
            follows = was_default and self.routes.default_model == old.model != provider.model
            await self._save(actor, provider, provider.model if follows else "")

    async def change(
        self,
        operation: Callable[Concatenate[Tx, P], Catalogue],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        async with self._changing:
            await self._write(lambda tx: operation(tx, *args, **kwargs))

    async def run(self) -> None:
        """Follow the changes that any server makes."""
        with self._ledger.signals.flag("providers") as changed:
            while True:
                changed.clear()
                async with self._changing:
                    self._take(await self._ledger.read(providers.catalogue))
                await changed.wait()

    async def _write(self, operation: Callable[[Tx], Catalogue]) -> None:
        def announced(tx: Tx) -> Catalogue:
            if tx.settings.shares_ledger:
                tx.signal("providers")
            return operation(tx)

        self._take(await self._ledger.write(announced))

    def named(self, name: str) -> Provider:
        if name not in self.routes.providers:
            raise providers.unknown(name, list(self.routes.providers))
        return self.routes.providers[name]

    def _preset(self) -> str:
        name = self._ledger.settings.llm_provider.lower()
        if self._ledger.settings.openai_base_url:
            # Here `openai` often means compatible, and such a server may ignore OpenAI's limit.
            return name if name in PRESETS and name != "openai" else ""
        if name in PRESET_URLS or not name:
            return name
        raise CannotStart(
            f"HICLAW_LLM_PROVIDER must be one of {', '.join(PRESET_URLS)}; for any other, set "
            "HICLAW_OPENAI_BASE_URL."
        )

    def _at(self, pasted: str, key: str | None, preset: str = "") -> Provider:
        """The provider that has this address, or a new one that is named after its preset."""
        address, routes = checked_address(pasted), self.routes
        given = {"baseUrl": address} | ({"preset": preset} if preset else {})
        for old in (routes.default_provider, *routes.providers.values()):
            if old and old.base_url == address:
                return _built(old.name, old.given | given, key, old)
        name = preset or preset_at(address)
        return _built(name if name and name not in routes.providers else "default", given, key)

    def _serving(self, provider: Provider, model: str) -> Provider:
        """The default model may be an alias or `provider/model`, which no provider knows."""
        if pool := self.routes.aliases.get(model):
            own = (target.model for target in pool if target.provider.name == provider.name)
            model = next(own, provider.model)
        elif model == self.routes.default_model != provider.model and provider.model:
            model = provider.model
        return replace(provider, given=provider.given | {"model": model})

    async def _save(self, actor: Actor, provider: Provider, default_model: str) -> None:
        prices = {model: price.given() for model, price in provider.prices.items()}
        config = {"profile": provider.given, "prices": prices, "offered": provider.offered}
        entry = ProviderEntry(provider.name, config, self._vault.seal(provider.key))
        await self._write(lambda tx: providers.save(tx, actor, entry, default_model))

    def _take(self, catalogue: Catalogue) -> None:
        self._unreadable.clear()
        known = {entry.name: self._opened(entry) for entry in catalogue.providers}
        aliases = {
            alias.name: [
                Target(known[member["provider"]], member["model"], member["weight"])
                for member in alias.config["targets"]
            ]
            for alias in catalogue.aliases
        }
        default = catalogue.default or {}
        chosen = known.get(default.get("name", ""))
        self.routes = Routes(known, aliases, chosen, default.get("model", ""))

    def _opened(self, entry: ProviderEntry) -> Provider:
        try:
            key = self._vault.open(entry.sealed_key)
        except CannotStart as error:
            key = ""
            self._unreadable[entry.name] = f"The provider {entry.name} has no key: {error}"
        prices = {model: Price.parse(price) for model, price in entry.config["prices"].items()}
        return Provider(entry.name, entry.config["profile"], key, prices, entry.config["offered"])


def _built(name: str, given: Json, key: str | None, old: Provider | None = None) -> Provider:
    """Without `key` the old one stays, but only at the address that it was given for."""
    preset = given.get("preset", "")
    if preset and preset not in PRESETS:
        raise Invalid(f"There is no preset {preset!r}. Presets: {choices(preset, PRESETS)}.")
    if not (address := given.get("baseUrl") or PRESET_URLS.get(preset)):
        raise Invalid(f"Give the provider's address, or a preset: {', '.join(PRESET_URLS)}.")
    address = checked_address(address)
    given = given | {"baseUrl": address, "preset": preset or preset_at(address)}
    if old is None or old.base_url != address:
        return Provider(name, given, checked_key(key or ""))
    return replace(old, given=given, key=old.key if key is None else checked_key(key))
