"""One turn of a native agent: take in messages, ask the model, run its calls, and repeat.

A turn keeps nothing that the ledger lacks, so another holder can take it up after any step.
"""

import asyncio
import time

import orjson

from hiclaw.agents import prompts
from hiclaw.agents.calls import Calls, describe
from hiclaw.agents.model import Models
from hiclaw.agents.tools.catalogue import tools_for
from hiclaw.agents.tools.tool import Tool
from hiclaw.agents.workspace import Surroundings, Workspace
from hiclaw.domain import guards, transcript
from hiclaw.domain.budgets import OverBudget
from hiclaw.domain.records import Lease
from hiclaw.domain.text import storable
from hiclaw.domain.transcript import Item, Reply
from hiclaw.gateway.gateway import Caller
from hiclaw.gateway.provider import ProviderError
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.signals import Signal
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import turns
from hiclaw.operations.turns import Step

DRAFT_INTERVAL = 0.08


class Turn:
    def __init__(self, surroundings: Surroundings, models: Models, lease: Lease) -> None:
        self._ledger, self._models, self._lease = surroundings.ledger, models, lease
        self._workspace = Workspace(surroundings, lease)
        self._calls = Calls(surroundings, lease, self._workspace)
        self._history: list[Item] = []
        self._seen = 0
        self._prompt: str | None = None
        self._model_switched = asyncio.Event()

    async def run(self) -> None:
        try:
            with self._ledger.signals.listening(self._on_signal, "model", "files"):
                await self._steps()
        except OverBudget as error:
            await self._ledger.write(turns.fail, self._lease, "budget", str(error), error.retry_at)
        except ProviderError as error:
            failure: turns.Failure = "outage" if error.transient else "provider"
            await self._ledger.write(turns.fail, self._lease, failure, str(error))
        finally:
            self._workspace.close()

    async def _steps(self) -> None:
        unprompted = 0
        while True:
            step, prompt, tools = await self._begin()
            agent, conversation = step.actor.account, step.conversation
            if conversation.unanswered:
                last = next(item for item in reversed(self._history) if isinstance(item, Reply))
                calls = [call for call in last.calls if call.id in conversation.unanswered]
                await self._calls.run(step.actor, tools, last, calls, resumed=True)
                continue
            # A task has a budget to end it. A chat has this.
            unprompted = 0 if step.addressed else unprompted + 1
            if conversation.kind == "room" and unprompted >= guards.MAX_CHAT_STEPS:
                detail = f"A chat has at most {unprompted} steps in a row. Write to go on."
                await self._ledger.write(turns.fail, self._lease, "stuck", detail)
                return
            reply = await self._ask(step, prompt, tools)
            if reply is None:
                continue
            doing = list(map(describe, reply.calls)) if agent.role == "worker" else []
            if not await self._ledger.write(
                turns.record_reply, self._lease, reply, step.addressed, doing
            ):
                return
            await self._calls.run(step.actor, tools, reply, reply.calls, resumed=False)

    async def _begin(self) -> tuple[Step, str, list[Tool]]:
        def begin(tx: Tx, prompt: str | None) -> tuple[Step, str, list[Tool]]:
            step = turns.begin_step(tx, self._lease, self._seen)
            agent, conversation = step.actor.account, step.conversation
            prompt = prompt or prompts.system_prompt(tx, agent, conversation)
            return step, prompt, tools_for(tx, agent, conversation)

        self._model_switched.clear()
        step, self._prompt, tools = await self._ledger.write(begin, self._prompt)
        self._history += [transcript.loaded(entry.content) for entry in step.entries]
        self._seen = step.entries[-1].seq if step.entries else self._seen
        return step, self._prompt, tools

    async def _ask(self, step: Step, prompt: str, tools: list[Tool]) -> Reply | None:
        """None if the model was switched meanwhile, which abandons the call."""
        draft = _Draft(self._ledger, step)
        caller = Caller(step.actor, self._lease)
        asking = asyncio.create_task(
            self._models.ask(caller, step.model, prompt, self._history, tools, draft.add)
        )
        switched = asyncio.create_task(self._model_switched.wait())
        try:
            await asyncio.wait([asking, switched], return_when=asyncio.FIRST_COMPLETED)
            return asking.result() if asking.done() else None
        finally:
            asking.cancel()
            switched.cancel()
            draft.clear()

    def _on_signal(self, signal: Signal) -> None:
        if signal.topic == "model":
            if signal.key in ("", self._lease.agent):
                self._model_switched.set()
            return
        if signal.key.endswith(prompts.PROMPT_FILES):
            self._prompt = None
        self._workspace.on_files_changed(signal)


class _Draft:
    """A reply as it is being written, for whoever is watching the room."""

    def __init__(self, ledger: Ledger, step: Step) -> None:
        self._signals, self._step = ledger.signals, step
        self._parts: list[str] = []
        self._shown_at = 0.0

    def add(self, words: str) -> None:
        self._parts.append(words)
        if time.monotonic() - self._shown_at >= DRAFT_INTERVAL:
            self._shown_at = time.monotonic()
            self._show(storable("".join(self._parts)))

    def clear(self) -> None:
        if self._parts:
            self._show("")

    def _show(self, body: str) -> None:
        room = self._step.conversation.room
        draft = {"room": room, "sender": self._step.actor.name, "body": body}
        self._signals.publish(Signal("draft", room, orjson.dumps(draft).decode()))
