"""Asking a model for its next reply."""

import asyncio
import importlib
from collections.abc import Callable, Sequence

from hiclaw.agents.tools.tool import Tool
from hiclaw.domain.transcript import Item, Reply
from hiclaw.gateway.gateway import Caller, Gateway
from hiclaw.gateway.routing import Target
from hiclaw.operations.provider_profiles import Api

TRIES_WHEN_BROKEN = 2


class Models:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._loaded: dict[Api, asyncio.Future[None]] = {}
        self._load("openai")

    async def ready(self) -> None:
        await asyncio.shield(self._load("openai"))

    async def ask(
        self,
        caller: Caller,
        model: str,
        prompt: str,
        history: Sequence[Item],
        tools: Sequence[Tool],
        on_text: Callable[[str], None],
    ) -> Reply:
        await self.ready()
        from hiclaw.agents import dialect

        tried = 0
        while True:
            api, pool = _within_one_api(self._gateway.targets(caller, model or "unset"))
            await asyncio.shield(self._load(api))
            try:
                return await dialect.ask(
                    self._gateway, caller, api, pool, prompt, history, tools, on_text
                )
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
