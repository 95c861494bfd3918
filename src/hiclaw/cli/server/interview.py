"""The questions of `hiclaw setup`."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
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


@dataclass(frozen=True, slots=True)
class _Usual:
    """What Enter answers: the present provider, or the one that has just been tried."""

    name: str
    url: str
    key: str
    model: str
    is_bound: bool  # the key and the model were given for that address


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
        if self._asks and not (name or url):
            output.say(f"Providers: {', '.join(PRESETS)}.")
            output.say(f"`{OTHER}` is any with OpenAI's API, and `{LATER}` changes nothing.")
        usual = self._present_provider()
        while chosen := self._choose_provider(usual, name or (OTHER if url else None), url, key):
            chosen, is_settled = self._with_model(chosen, model)
            if is_settled:
                return {
                    "HICLAW_LLM_PROVIDER": chosen.given["preset"],
                    "HICLAW_OPENAI_BASE_URL": chosen.base_url,
                    "HICLAW_LLM_API_KEY": chosen.key,
                    "HICLAW_DEFAULT_MODEL": chosen.model,
                }
            usual = _Usual(chosen.name, chosen.base_url, chosen.key, chosen.model, is_bound=True)
            name = url = model = key = None
        return {}

    def _present_provider(self) -> _Usual:
        now = self._now
        key, name = now.llm_api_key.get_secret_value(), now.llm_provider.lower()
        if name not in PRESETS or (name == "openai" and now.openai_base_url):
            by_key = UPSTREAM_PROVIDER if key and self._is_new else LATER
            name = OTHER if now.openai_base_url else by_key
        url = now.openai_base_url or PRESET_URLS.get(name, "")
        is_bound = bool(now.llm_provider or now.openai_base_url)
        return _Usual(name, url, key, now.default_model, is_bound)

    def _choose_provider(self, usual: _Usual, name: Text, url: Text, key: Text) -> Provider | None:
        names = [*PRESETS, OTHER, LATER]

        def listed(said: str) -> str:
            if said.strip().lower() not in names:
                raise Invalid(f"The provider is one of: {', '.join(names)}.")
            return said.strip().lower()

        if (name := self._answer("Provider", name, usual.name, listed)) == LATER:
            return None
        usual_url = usual.url if name == usual.name else PRESET_URLS.get(name, "")
        url = self._answer("Address", url, usual_url, checked_address)
        # A key that we already hold goes only to the address that it was given for.
        applies = not usual.is_bound or bool(usual.url and url == checked_address(usual.url))
        kept, model = (usual.key, usual.model) if applies else ("", "")
        hint = "Enter keeps the present one" if kept else "Enter if it needs none"
        key = self._answer(f"API key ({hint})", key, kept, checked_key, secret=True)
        preset = preset_at(url) if name == OTHER else name
        return Provider(name, {"preset": preset, "baseUrl": url, "model": model}, key)

    def _with_model(self, chosen: Provider, flag: Text) -> tuple[Provider, bool]:
        """And whether it is settled: it answers, or the person keeps it though it does not."""
        lists = self._asks and flag is None
        offered, problem = _ask(trial.offered, chosen) if lists else ([], None)
        if problem and self._enters_again(chosen, problem):
            return chosen, False
        if offered:
            output.say(f"Models: {', '.join(offered[:20])}{', ...' if offered[20:] else '.'}")
        only = offered[0] if len(offered) == 1 else ""
        model = self._answer("Model", flag, chosen.model or only)
        chosen = replace(chosen, given=chosen.given | {"model": model})
        if problem:
            return chosen, True
        try:
            chosen = _ask(trial.tested, chosen)
        except Invalid as refusal:
            return chosen, not self._enters_again(chosen, str(refusal))
        output.remark(f"{chosen.model} answers.")
        return chosen, True

    def _enters_again(self, chosen: Provider, problem: str) -> bool:
        problem = problem.removesuffix(chosen.key_advice)  # which is for a running server
        if not self._asks:
            raise Failure(f"{problem.rstrip('.')}. Nothing was saved.")
        output.error(problem)
        return typer.confirm("Enter it again? (No keeps it, untested.)", default=True)

    def port(self, flag: int | None) -> dict[str, str]:
        def free(said: str) -> str:
            if not (said.strip().isdecimal() and 0 < int(said) < 65536):
                raise Invalid("A port is a number from 1 to 65535.")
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
