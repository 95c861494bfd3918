"""What a turn has in mind: its conversation since the last compaction, sized to its model."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import orjson

from hiclaw.agents import compaction
from hiclaw.agents.model import Models, Question
from hiclaw.agents.tools.tool import Tool
from hiclaw.agents.window import MESSAGE_BYTES, Window, images, request_size, shown, size
from hiclaw.domain import transcript
from hiclaw.domain.records import Json
from hiclaw.domain.transcript import Heard, Item, Reply, Stored, Summary
from hiclaw.gateway.gateway import Caller
from hiclaw.gateway.input_bounds import BYTES_PER_TOKEN
from hiclaw.ledger.database import Ledger
from hiclaw.operations.transcripts.turns import Step

LEAST_WINDOW = 2048


@dataclass(slots=True)
class _Shown:
    """The history as one window shows it. Each entry is fitted and measured once."""

    window: Window | None
    entries: int = 0
    items: list[Item] = field(default_factory=list)
    size: int = 0
    images: list[str] = field(default_factory=list)

    def add(self, entries: list[Stored], window: Window) -> None:
        items = shown(entries, window)
        self.entries += len(entries)
        self.items = self.items + items
        self.size += size(items)
        self.images += images(items)


class Recollection:
    def __init__(self, ledger: Ledger, models: Models) -> None:
        self._ledger, self._models = ledger, models
        self._history: list[Stored] = []
        self._images: dict[str, bytes] = {}
        self._start = self.seen = 0
        self._shown = _Shown(None)
        self._memo: dict[object, Any] = {}

    def take_in(self, caller: Caller, step: Step, prompt: str, tools: list[Tool]) -> None:
        """Comes first in each step."""
        if step.conversation.start != self._start:
            self._start, self._history, self._images = step.conversation.start, [], {}
            self._shown = _Shown(None)
        self._history += [transcript.loaded(entry.content) for entry in step.entries]
        self.seen = step.entries[-1].seq if step.entries else self.seen
        self._caller, self._step, self._prompt, self._tools = caller, step, prompt, tools
        stated = self._models.window(caller, step.model, self._ledger.settings)
        # What an overflow taught holds until the model or its stated window changes.
        self._window_name = f"{step.model} {stated.tokens}"
        self.windows: Json = step.conversation.context.get("windows", {})
        self.window = replace(stated, tokens=self.windows.get(self._window_name, stated.tokens))
        if self._shown.window != self.window:
            self._shown = _Shown(self.window)
        self._shown.add(self._history[self._shown.entries :], self.window)
        described = orjson.dumps([(tool.name, tool.description, tool.schema) for tool in tools])
        self._fixed = len(prompt.encode()) + len(described) + MESSAGE_BYTES * len(tools)
        self._size = request_size(self._fixed + self._shown.size, self.items)

    @property
    def items(self) -> list[Item]:
        return self._shown.items

    @property
    def last_reply(self) -> Reply:
        return next(item for item in reversed(self._history) if isinstance(item, Reply))

    def why_compact(self) -> str | None:
        if "compact" in self._step.conversation.context:
            return "asked"
        full = compaction.is_due(self._history, len(self._shown.images), self._size, self.window)
        return "full" if full else None

    def narrow(self) -> bool:
        """After an overflow, take the window to be smaller. False if compacting cannot help."""
        refused = min(self._size // BYTES_PER_TOKEN, self.window.tokens)
        tokens = min(max(refused * 3 // 4, LEAST_WINDOW), self.window.tokens)
        self.window = replace(self.window, tokens=tokens)
        self.windows = self.windows | {self._window_name: tokens}
        left = shown([self._plan().summary("")], self.window)
        return size(left) + self._background() < self._shown.size

    async def ask(self, on_text: Callable[[str], None]) -> Reply:
        for body in set(self._shown.images) - self._images.keys():
            with suppress(FileNotFoundError):  # its result still says what it was
                self._images[body] = await asyncio.to_thread(self._ledger.bodies.read, body)
        most = self.window.reply_after(self._size)
        question = Question(self._prompt, self.items, self._tools, most, self._images, self._memo)
        return await self._models.ask(self._caller, self._step.model, question, on_text)

    async def summarise(self) -> Summary:
        async def ask(prompt: str, record: str, most: int) -> str:
            question = Question(prompt, [Heard(text=record)], [], most)
            reply = await self._models.ask(self._caller, self._step.model, question, lambda _: None)
            return reply.text

        conversation = self._step.conversation
        instructions = conversation.context.get("compact", {}).get("instructions", "")
        return await compaction.write(
            self._plan(), self.window, conversation.agent, instructions, ask
        )

    def _plan(self) -> compaction.Plan:
        return compaction.plan(self._history, self.window, self._fixed + self._background())

    def _background(self) -> int:
        told = [e for e in self._history if isinstance(e, Heard) and e.kind == "background"]
        return size(shown(told, self.window))
