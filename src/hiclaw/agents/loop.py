"""One turn of a native agent: take in messages, ask the model, run its calls, and repeat.

A turn keeps nothing that the ledger lacks, so another holder can take it up after any step.
"""

import asyncio
import time
from collections.abc import Coroutine
from typing import Any, ClassVar, TypeVar

import orjson

from hiclaw import stopping
from hiclaw.agents import prompts
from hiclaw.agents.calls import Calls, describe
from hiclaw.agents.model import Models
from hiclaw.agents.recollection import Recollection
from hiclaw.agents.tools.catalogue import tools_for, usable_by
from hiclaw.agents.tools.coordinating import closing_words
from hiclaw.agents.tools.tool import Bench, Tool
from hiclaw.agents.workspace import Surroundings
from hiclaw.domain import guards
from hiclaw.domain.budgets import OverBudget
from hiclaw.domain.chat import MAX_MESSAGE_CHARS
from hiclaw.domain.errors import LeaseLost
from hiclaw.domain.records import Conversation, Json, Lease
from hiclaw.domain.text import storable
from hiclaw.domain.transcript import Reply, Summary
from hiclaw.domain.words import phrase
from hiclaw.files.store import StoreUnavailable
from hiclaw.gateway.gateway import Caller
from hiclaw.gateway.provider import ContextOverflow, ProviderError
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.signals import Signal
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.transcripts import compacting, holders, turns
from hiclaw.operations.transcripts.turns import Step

DRAFT_INTERVAL = 0.08
T = TypeVar("T")


class Turn:
    bench: ClassVar[type[Bench]] = Bench
    halts = (OverBudget, ProviderError, StoreUnavailable)  # what `run` puts in the books

    def __init__(self, surroundings: Surroundings, models: Models, lease: Lease) -> None:
        self._ledger, self._models, self._lease = surroundings.ledger, models, lease
        self._workspace = self.bench(surroundings, lease)
        self._calls = Calls(surroundings, lease, self._workspace)
        self._recollection = Recollection(self._ledger, models)
        self._prompt, self._prompt_outdated = "", True
        self._skills: list[str] = []  # the agent's, when the prompt was made
        self._model_switched = asyncio.Event()

    async def run(self) -> None:
        try:
            with self._ledger.signals.listening(self._on_signal, "model", "files"):
                await self._steps()
        except OverBudget as error:
            await self._ledger.write(
                turns.fail, self._lease, "budget", str(error), error.retry_at, error.scope
            )
        except ProviderError as error:
            failure: turns.Failure = "outage" if error.transient else "provider"
            await self._ledger.write(turns.fail, self._lease, failure, str(error))
        except StoreUnavailable as error:
            await self._ledger.write(turns.fail, self._lease, "outage", str(error))
        finally:
            self._workspace.close()

    async def _steps(self) -> None:
        recollection, unprompted = self._recollection, 0
        addressed = overflowed = False
        while True:
            step, tools = await self._begin()
            agent, conversation = step.actor.account, step.conversation
            addressed |= step.addressed
            if conversation.unanswered:
                await self._resume(step, tools)
                continue
            if why := recollection.why_compact():
                if not await self._compact(why):
                    return
                continue
            unprompted = 0 if addressed else unprompted + 1
            await self._limit_chat(conversation, unprompted)
            try:
                reply = await self._ask(step)
            except ContextOverflow:
                if overflowed or not recollection.narrow():
                    raise
                overflowed = True
                await self._compact("overflow")
                continue
            if reply is None:
                overflowed = False
                continue
            doing = list(map(describe, reply.calls)) if agent.role == "worker" else []
            if not await self._ledger.write(
                turns.record_reply, self._lease, reply, addressed, doing
            ):
                return
            addressed = overflowed = False
            succeeded = await self._calls.run(step.actor, tools, reply, reply.calls, resumed=False)
            if succeeded and conversation.kind == "room" and await self._close(reply):
                return

    async def _close(self, reply: Reply) -> bool:
        """End a chat's turn with the words that the model gave in advance, if it gave any."""
        if not (words := storable(closing_words(reply)).strip()):
            return False
        closing = Reply(model=reply.model, text=words, input_tokens=reply.input_tokens)
        return not await self._ledger.write(turns.record_reply, self._lease, closing, False, [])

    async def _resume(self, step: Step, tools: list[Tool]) -> None:
        """Answer the calls that the last holder left open."""
        last = self._recollection.last_reply
        calls = [call for call in last.calls if call.id in step.conversation.unanswered]
        await self._calls.run(step.actor, tools, last, calls, resumed=True)

    async def _limit_chat(self, conversation: Conversation, unprompted: int) -> None:
        """A task has a budget to end it. A chat has this."""
        if conversation.kind == "room" and unprompted >= guards.MAX_CHAT_STEPS:
            detail = phrase(
                "A chat has at most {unprompted} steps in a row. Write to go on.",
                unprompted=unprompted,
            )
            await self._ledger.write(turns.fail, self._lease, "stuck", detail)
            raise LeaseLost(self._lease.scope)

    async def _begin(self) -> tuple[Step, list[Tool]]:
        def begin(tx: Tx, outdated: bool) -> tuple[Step, str, list[Tool], list[Tool]]:
            step = turns.begin_step(tx, self._lease, self._recollection.seen)
            agent, conversation, prompt = step.actor.account, step.conversation, self._prompt
            if outdated or agent.skills != self._skills:
                prompt = prompts.system_prompt(tx, agent, conversation)
            return (
                step,
                prompt,
                tools_for(tx, agent, conversation),
                usable_by(tx, agent, conversation),
            )

        if stopping.asked.is_set():
            raise LeaseLost(self._lease.scope)  # the dispatcher hands it back
        self._model_switched.clear()
        outdated, self._prompt_outdated = self._prompt_outdated, False
        step, self._prompt, offered, usable = await self._ledger.write(begin, outdated)
        self._skills = step.actor.account.skills
        self._recollection.take_in(Caller(step.actor, self._lease), step, self._prompt, offered)
        self._workspace.window = self._recollection.window
        return step, usable

    async def _compact(self, why: str) -> bool:
        """Nothing is written until the summary is whole. Returns whether the turn goes on."""

        def record(tx: Tx, summary: Summary, windows: Json) -> bool:
            return compacting.record(tx, *holders.held(tx, self._lease), summary, windows, why)

        summary = await self._unless_switched(self._recollection.summarise())
        return not summary or await self._ledger.write(record, summary, self._recollection.windows)

    async def _ask(self, step: Step) -> Reply | None:
        draft = Draft(self._ledger, step)
        try:
            return await self._unless_switched(self._recollection.ask(draft.add))
        finally:
            draft.take()

    async def _unless_switched(self, call: Coroutine[Any, Any, T]) -> T | None:
        """None if the model was switched meanwhile, which abandons the call."""
        asking = asyncio.create_task(call)
        switched = asyncio.create_task(self._model_switched.wait())
        try:
            await asyncio.wait([asking, switched], return_when=asyncio.FIRST_COMPLETED)
            return asking.result() if asking.done() else None
        finally:
            asking.cancel()
            switched.cancel()

    def _on_signal(self, signal: Signal) -> None:
        if signal.topic == "model":
            if signal.key in ("", self._lease.agent):
                self._model_switched.set()
            return
        if signal.key.endswith(prompts.PROMPT_FILES) or signal.key.lower().endswith("/skill.md"):
            self._prompt_outdated = True
        self._workspace.on_files_changed(signal)


class Draft:
    """A reply as it is being written, for whoever is watching the room."""

    def __init__(self, ledger: Ledger, step: Step) -> None:
        self._signals, self._step = ledger.signals, step
        self._parts: list[str] = []
        self._shown_at = 0.0
        self.length = 0

    def add(self, words: str) -> None:
        self._parts.append(words)
        self.length += len(words)
        if self.length <= MAX_MESSAGE_CHARS and time.monotonic() - self._shown_at >= DRAFT_INTERVAL:
            self._shown_at = time.monotonic()
            self._show(storable("".join(self._parts)))

    def take(self) -> str:
        """Clear it, and return what it held."""
        parts, self._parts, self.length = self._parts, [], 0
        if parts:
            self._show("")
        return storable("".join(parts))

    def _show(self, body: str) -> None:
        room = self._step.conversation.room
        draft = {"room": room, "sender": self._step.actor.name, "body": body}
        self._signals.publish(Signal("draft", room, orjson.dumps(draft).decode()))
