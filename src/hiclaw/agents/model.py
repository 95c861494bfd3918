"""Asking a model for its next reply."""

import asyncio
import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hiclaw.agents.tools.tool import Tool
from hiclaw.agents.window import Window
from hiclaw.domain.transcript import Item, Reply
from hiclaw.gateway.gateway import Caller, Gateway
from hiclaw.gateway.routing import Target
from hiclaw.operations.spending.provider_profiles import Api
from hiclaw.settings import Settings

TRIES_WHEN_BROKEN = 2


@dataclass(frozen=True, slots=True)
class Question:
    prompt: str
    history: Sequence[Item]
    tools: Sequence[Tool]
    output_tokens: int
    images: Mapping[str, bytes] = field(default_factory=dict)  # by hash
    # What one request leaves for the next of its conversation. See `replay.py`.
    memo: dict[object, Any] = field(default_factory=dict)


class Models:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._loaded: dict[Api, asyncio.Future[None]] = {}
        self._load("openai")

    async def ready(self) -> None:
        await asyncio.shield(self._load("openai"))

    def window(self, caller: Caller, model: str, settings: Settings) -> Window:
        """What every model of the pool takes, since any of them may get the request."""
        pool = self._gateway.targets(caller, model or "unset")
        profiles = [target.provider.profile for target in pool]
        return Window(
            min(profile.context_window or settings.model_context_window for profile in profiles),
            settings.model_max_tokens,
            all(settings.model_vision if p.vision is None else p.vision for p in profiles),
        )

    def apis(self, caller: Caller, model: str) -> list[Api]:
        """Those in which some provider serves it."""
        pool = self._gateway.targets(caller, model or "unset")
        return [api for target in pool for api in target.provider.profile.apis]

    async def ask(
        self, caller: Caller, model: str, question: Question, on_text: Callable[[str], None]
    ) -> Reply:
        await self.ready()
        from hiclaw.agents import dialect

        tried = 0
        while True:
            api, pool = _within_one_api(self._gateway.targets(caller, model or "unset"))
            await asyncio.shield(self._load(api))
            try:
                return await dialect.ask(self._gateway, caller, api, pool, question, on_text)
            except dialect.BrokenReply as error:
                tried += 1
                if tried == TRIES_WHEN_BROKEN or not error.transient:
                    raise

    def _load(self, api: Api) -> asyncio.Future[None]:
        if api not in self._loaded:
            self._loaded[api] = asyncio.ensure_future(asyncio.to_thread(_import, api))
        return self._loaded[api]


def _import(api: Api) -> None:
    importlib.import_module("hiclaw.agents.dialect").builder(api)("unset")


def _within_one_api(pool: list[Target]) -> tuple[Api, list[Target]]:
    """Of the first target's APIs, the one that leaves the most to fail over to."""
    able = {
        api: [target for target in pool if api in target.provider.profile.apis]
        for api in pool[0].provider.profile.apis
    }
    return max(able.items(), key=lambda item: len(item[1]))
