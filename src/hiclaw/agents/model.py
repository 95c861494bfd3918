"""Asking a model for its next reply."""

import asyncio
import importlib
from collections.abc import Callable, Sequence

from hiclaw.agents.tools.tool import Tool
from hiclaw.domain.transcript import Item, Reply
from hiclaw.gateway.gateway import Caller, Gateway

TRIES_WHEN_BROKEN = 2


class Models:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._loaded = asyncio.ensure_future(asyncio.to_thread(_load_dialect))

    async def ready(self) -> None:
        await asyncio.shield(self._loaded)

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
            try:
                return await dialect.ask(
                    self._gateway, caller, model or "unset", prompt, history, tools, on_text
                )
            except dialect.BrokenReply as error:
                tried += 1
                if tried == TRIES_WHEN_BROKEN or not error.transient:
                    raise


def _load_dialect() -> None:
    dialect = importlib.import_module("hiclaw.agents.dialect")
    # The SDK imports most of itself on first use.
    assert dialect.model_named("unset").client.chat.completions
