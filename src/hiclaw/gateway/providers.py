"""Choosing the provider, from the environment or the console."""

import aiohttp
import orjson

from hiclaw.domain import access
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.errors import CannotStart, Invalid, choices
from hiclaw.gateway.provider import PRESETS, Provider, ProviderError
from hiclaw.gateway.vault import Vault
from hiclaw.ledger.database import Ledger
from hiclaw.operations import models

UPSTREAM_PROVIDER, UPSTREAM_MODEL = "qwen", "qwen3.5-plus"
_LISTING_TIMEOUT = aiohttp.ClientTimeout(total=3)
_TRIAL_TIMEOUT = aiohttp.ClientTimeout(total=120)


class Providers:
    def __init__(self, ledger: Ledger, session: aiohttp.ClientSession) -> None:
        self._ledger, self._session = ledger, session
        self._vault = Vault(ledger.settings.data_dir)
        self.current: Provider | None = None

    async def load(self) -> str | None:
        """The environment overrides what is stored. Returns a warning, if there is one."""
        settings = self._ledger.settings
        stored = await self._ledger.read(models.provider) or {}
        key = settings.llm_api_key.get_secret_value()
        address = settings.openai_base_url or self._preset() or stored.get("baseUrl")
        if not address and not key:
            return None
        try:
            provider = Provider.from_input(address or PRESETS[UPSTREAM_PROVIDER], "", key)
        except Invalid as error:
            raise CannotStart(f"{error} Check HICLAW_OPENAI_BASE_URL and the key.") from None
        # A stored key goes only to the address that it was given for.
        same = provider.base_url == stored.get("baseUrl")
        key = provider.key or (self._vault.open(stored["sealedKey"]) if same else "")
        model = settings.default_model or (stored["model"] if same else "")
        offered, warning = await self._offered(Provider(provider.base_url, model, key))
        if not model:
            model = offered[0] if len(offered) == 1 else UPSTREAM_MODEL
            if offered and model not in offered:
                warning = f"Set HICLAW_DEFAULT_MODEL to one of: {choices(model, offered)}."
        await self._use(SERVER, Provider(provider.base_url, model, key))
        return warning

    async def configure(self, actor: Actor, base_url: str, model: str, key: str | None) -> None:
        """Try the provider with one small call, then use it. Without `key`, the old one stays."""
        access.require_admin(actor, "set the model provider")
        provider = Provider.from_input(base_url, model, key or "")
        if key is None and self.current and self.current.base_url == provider.base_url:
            provider = Provider(provider.base_url, provider.model, self.current.key)
        if not provider.model:
            offered, warning = await self._offered(provider)
            if len(offered) != 1:
                listed = f" This provider has: {choices('', offered)}." if offered else ""
                raise Invalid(warning or f"Name the model to use.{listed}")
            provider = Provider(provider.base_url, offered[0], provider.key)
        await self._try(provider)
        await self._use(actor, provider)

    def _preset(self) -> str | None:
        name = self._ledger.settings.llm_provider.lower()
        if name and name not in PRESETS:
            raise CannotStart(
                f"HICLAW_LLM_PROVIDER must be one of {', '.join(PRESETS)}; for any other, set "
                "HICLAW_OPENAI_BASE_URL."
            )
        return PRESETS.get(name)

    async def _use(self, actor: Actor, provider: Provider) -> None:
        # Set first: the commit wakes the turns that were waiting for a provider.
        self.current = provider
        sealed = self._vault.seal(provider.key)
        await self._ledger.write(
            models.set_provider, actor, provider.base_url, provider.model, sealed
        )

    async def _offered(self, provider: Provider) -> tuple[list[str], str | None]:
        """The provider's models. Listing them is free, and shows a wrong key or address early."""
        try:
            async with self._session.get(
                f"{provider.base_url}/models", timeout=_LISTING_TIMEOUT, **provider.request_options
            ) as response:
                if response.status == 401:
                    return [], str(await provider.error_from(response))
                return [
                    str(item["id"]) for item in orjson.loads(await response.read())["data"]
                ], None
        except (aiohttp.ClientError, TimeoutError) as error:
            return [], f"{provider.unreachable(error)} Check that address."
        except (ValueError, LookupError, TypeError):
            return [], None  # not every provider lists its models

    async def _try(self, provider: Provider) -> None:
        hello = [{"role": "user", "content": "Say OK."}]
        body = orjson.dumps({"model": provider.model, "messages": hello, provider.limit_field: 16})
        url = f"{provider.base_url}/chat/completions"
        try:
            async with self._session.post(
                url, data=body, timeout=_TRIAL_TIMEOUT, **provider.request_options
            ) as response:
                if response.status != 200:
                    raise await provider.error_from(response)
                if b"choices" not in await response.read():
                    raise Invalid(f"{url} did not answer like a model. Is `/v1` missing?")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Invalid(str(provider.unreachable(error))) from None
        except ProviderError as error:
            raise Invalid(str(error)) from None
