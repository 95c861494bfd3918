"""The questions of `hiclaw setup`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import aiohttp
import typer

from hiclaw.cli import output
from hiclaw.cli.failures import Failure
from hiclaw.cli.server.saving import is_running
from hiclaw.control import process
from hiclaw.domain.errors import CannotStart, Invalid
from hiclaw.domain.records import MANAGER, SYSTEM
from hiclaw.gateway import trial
from hiclaw.gateway.provider import Provider, checked_address, checked_key, preset_at
from hiclaw.gateway.providers import UPSTREAM_PROVIDER
from hiclaw.operations.spending.provider_profiles import PRESET_URLS, PRESETS
from hiclaw.settings import Settings, load

T = TypeVar("T")
OTHER, LATER = "other", "later"
Text = str | None


class Interview:
    """A flag answers its question. Otherwise the setting as it is now is offered."""

    def __init__(self, settings: Settings, asks: bool) -> None:
        self._now, self._asks = settings, asks
        self._is_new = not (settings.data_dir / "cli-token").exists()

    def _answer(
        self,
        question: str,
        flag: Text,
        default: str,
        checked: Callable[[str], str] = str.strip,
        secret: bool = False,
    ) -> str:
        while True:
            is_asked = self._asks and flag is None
            said = default if flag is None else flag
            if is_asked:
                shown = bool(default) and not secret
                said = typer.prompt(question, default, hide_input=secret, show_default=shown)
            try:
                return checked(said)
            except (Invalid, CannotStart) as problem:
                if not is_asked:
                    raise
                output.error(str(problem))

    def provider(self, name: Text, url: Text, model: Text, key: Text) -> dict[str, str]:
        while True:
            chosen = self._choose_provider(name or (OTHER if url else None), url, model, key)
            if chosen is None:
                return {}
            try:
                chosen = _ask(trial.tested, chosen)
                output.remark(f"{chosen.model} answers.")
                break
            except Invalid as problem:
                if not self._asks:
                    raise Failure(f"{problem} Nothing was saved.") from None
                output.error(str(problem))
            if not typer.confirm("Enter it again? (No keeps it, untested.)", default=True):
                break
            name = url = model = key = None
        return {
            "HICLAW_LLM_PROVIDER": chosen.given["preset"],
            "HICLAW_OPENAI_BASE_URL": chosen.base_url,
            "HICLAW_LLM_API_KEY": chosen.key,
            "HICLAW_DEFAULT_MODEL": chosen.model,
        }

    def _choose_provider(self, name: Text, url: Text, model: Text, key: Text) -> Provider | None:
        now, names = self._now, [*PRESETS, OTHER, LATER]
        old_key, old_name = now.llm_api_key.get_secret_value(), now.llm_provider.lower()
        if old_name not in PRESETS or (old_name == "openai" and now.openai_base_url):
            by_key = UPSTREAM_PROVIDER if old_key and self._is_new else LATER
            old_name = OTHER if now.openai_base_url else by_key
        old_url = now.openai_base_url or PRESET_URLS.get(old_name, "")

        def listed(said: str) -> str:
            if said.strip().lower() not in names:
                raise Invalid(f"The provider is one of: {', '.join(names)}.")
            return said.strip().lower()

        if self._asks and name is None:
            output.say(f"Providers: {', '.join(PRESETS)}.")
            output.say(f"`{OTHER}` is any with OpenAI's API, and `{LATER}` changes nothing.")
        if (name := self._answer("Provider", name, old_name, listed)) == LATER:
            return None
        usual = old_url if name == old_name else PRESET_URLS.get(name, "")
        url = self._answer("Address", url, usual, checked_address)
        # A key that we already hold goes only to the address that it was given for.
        is_same = url == checked_address(old_url) if old_url else False
        is_named = bool(now.llm_provider or now.openai_base_url)
        kept = old_key if is_same or not is_named else ""
        hint = "Enter keeps the present one" if kept else "Enter if it needs none"
        key = self._answer(f"API key ({hint})", key, kept, checked_key, secret=True)
        given = {"preset": preset_at(url) if name == OTHER else name, "baseUrl": url}
        lists = self._asks and model is None
        offered = _ask(trial.offered, Provider(name, given, key))[0] if lists else []
        if offered:
            output.say(f"Models: {', '.join(offered[:20])}{', ...' if offered[20:] else '.'}")
        usual = now.default_model if is_same or not is_named else ""
        model = self._answer("Model", model, usual or (offered[0] if len(offered) == 1 else ""))
        return Provider(name, given | {"model": model}, key)

    def port(self, flag: int | None) -> dict[str, str]:
        def free(said: str) -> str:
            wanted = self._with(port_gateway=said.strip())
            if not is_running(wanted.data_dir):
                process.listen(wanted).close()
            return str(wanted.port_gateway)

        given = str(flag) if flag else None
        port = self._answer("Port", given, str(self._now.port_gateway), free)
        return {"HICLAW_PORT_GATEWAY": port}

    def admin(self, flag: Text) -> dict[str, str]:
        def usable(said: str) -> str:
            if said.strip() in (SYSTEM, MANAGER):
                raise Invalid(f"The name {said!r} is taken. Choose another.")
            return self._with(admin_user=said.strip()).admin_user

        def repeated(said: str) -> str:
            if said and said != present:
                self._with(admin_password=said)
                if typer.prompt("The same again", hide_input=True) != said:
                    raise Invalid("They differ.")
            return said

        answers = {}
        if self._is_new:
            name = self._answer("Admin's name", flag, self._now.admin_user, usable)
            # The default is not insisted on, as a shared ledger may have its admin already.
            if name != self._now.admin_user or "admin_user" in self._now.model_fields_set:
                answers["HICLAW_ADMIN_USER"] = name
        elif flag:
            raise Failure("The admin's name was fixed at the first start. Leave out --admin.")
        present = self._now.admin_password.get_secret_value() if self._now.admin_password else ""
        hint = "Enter makes one" if self._is_new and not present else "Enter keeps it"
        if password := self._answer(f"Admin's password ({hint})", None, present, repeated, True):
            answers["HICLAW_ADMIN_PASSWORD"] = password
        return answers

    def _with(self, **changes: str) -> Settings:
        return load(saved=False, data_dir=self._now.data_dir, **changes)


def _ask(call: Callable[[aiohttp.ClientSession, Provider], Awaitable[T]], provider: Provider) -> T:
    async def asking() -> T:
        async with aiohttp.ClientSession() as session:
            return await call(session, provider)

    with output.busy("Asking the provider"):
        return asyncio.run(asking())
