"""One turn of an agent that is another program.

The program runs the loop. Each of its model calls passes through the turn first, and that is its
step: files are saved there, and waiting messages interrupt it there. It keeps nothing that the
ledger lacks, so every start of it begins from the transcript.
"""

import asyncio
import time
from itertools import takewhile
from typing import Any

from hiclaw import stopping
from hiclaw.agents.loop import Turn
from hiclaw.agents.model import Models
from hiclaw.agents.outside import recap
from hiclaw.agents.outside.desk import (
    OPEN_DESKS,
    Desk,
    Ended,
    ModelCall,
    Permission,
    Stray,
    Switched,
    ToolResult,
    ToolUse,
    Update,
)
from hiclaw.agents.outside.home import GATEWAY, Home, Host
from hiclaw.agents.outside.program import Broken, Program, last_words
from hiclaw.agents.outside.steps import Steps, picture_of
from hiclaw.agents.tools.tool import Tool
from hiclaw.agents.workspace import Surroundings
from hiclaw.domain import text, transcript
from hiclaw.domain.errors import Refusal
from hiclaw.domain.records import Account, Json, Lease
from hiclaw.domain.runtime_profiles import NATIVE
from hiclaw.domain.transcript import Heard
from hiclaw.domain.words import phrase, verbatim
from hiclaw.gateway.gateway import Caller
from hiclaw.gateway.provider import ContextOverflow, ProviderError
from hiclaw.ledger.signals import Signal
from hiclaw.operations import directory
from hiclaw.operations.runtimes import furnishing
from hiclaw.operations.transcripts import turns
from hiclaw.operations.transcripts.turns import Step
from hiclaw.runtimes.shelf import Runtime, Shelf
from hiclaw.sandbox.stream import GuestError, SandboxLost

MAX_FAULTS = 3
CANCEL_SECONDS = 20
# A program's reports and its model calls travel apart, so a tool's end may be told a little late.
REPORT_SECONDS, MOST_REPORT_SECONDS = 1, 10


class _Restart(Exception):
    """The program must make way for one with other settings, or on another server."""


async def run(surroundings: Surroundings, models: Models, lease: Lease) -> None:
    """A turn of any agent, on the runtime that it has now."""
    agent = await surroundings.ledger.peek(directory.account, lease.agent or "")
    if agent.runtime == NATIVE:
        await Turn(surroundings, models, lease).run()
    else:
        await OutsideTurn(surroundings, models, lease).run()


class OutsideTurn(Turn):
    bench = Host
    _workspace: Host

    def __init__(self, surroundings: Surroundings, models: Models, lease: Lease) -> None:
        super().__init__(surroundings, models, lease)
        self._surroundings = surroundings
        self._home: Home | None = None
        self._program: Program | None = None
        self._desk = Desk([], False)
        self._faults = self._unprompted = 0
        self._addressed = False  # a person has spoken, and nothing has been recorded since
        self._overflowed = self._must_compact = False

    async def _steps(self) -> None:
        try:
            while await self._step():
                pass
        except Refusal as refusal:
            if isinstance(refusal, self.halts):
                raise
            await self._ledger.write(turns.fail, self._lease, "stuck", _sentence(verbatim(refusal)))
        finally:
            await self._end_program()

    async def _step(self) -> bool:
        step, tools = await self._begin()
        if step.addressed:
            self._addressed, self._unprompted = True, 0
        if step.conversation.unanswered:
            await self._resume(step, tools)
            return True
        if self._must_compact:
            self._must_compact = False
            return await self._compact("overflow")
        # While the program runs, its context is its own to manage.
        if (why := self._recollection.why_compact()) and (why == "asked" or not self._program):
            await self._end_program()
            return await self._compact(why)
        try:
            words = _news(step) if self._program else await self._start(step, tools)
            return await self._converse(step, words)
        except _Restart:
            await self._end_program()
            return True
        except ContextOverflow:
            # The program could not shorten its own history. A new one begins from our summary.
            if self._overflowed:
                raise
            self._overflowed = self._must_compact = True
            await self._end_program()
            return True
        except (Broken, SandboxLost, GuestError) as fault:
            return await self._recover(step.actor.account, fault)

    async def _start(self, step: Step, tools: list[Tool]) -> str:
        """Returns its first prompt."""
        agent, shelf = step.actor.account, Shelf(self._ledger.settings.data_dir)
        runtime = await asyncio.to_thread(shelf.ready, agent.runtime)
        self._home = home = Home(self._surroundings, self._lease, self._workspace, runtime)
        self._desk = OPEN_DESKS[self._lease.token] = Desk(tools, furnishing.has_own_tools(agent))
        self._model = self._model_of(step, runtime)
        launch = await home.furnish(step.actor, self._model)
        self._program = program = Program(self._desk.take_update, self._desk.may)

        async def start() -> None:
            await program.start(home.sandbox, launch.command, launch.folder, launch.env)
            await program.open_session(launch.folder, launch.servers)

        await self._await_start(asyncio.create_task(start()), runtime.profile.start_seconds)
        told = recap.first_prompt(
            self._recollection.items, self._workspace.window.prompt_bytes // 2
        )
        return f"{launch.preface}\n{told}".lstrip()

    async def _await_start(self, starting: asyncio.Task[None], seconds: float) -> None:
        desk = self._desk
        starting.add_done_callback(lambda _: desk.tell(Ended()))
        try:
            async with asyncio.timeout(seconds):
                while not isinstance(event := await desk.next(), Ended):
                    match event:
                        case ModelCall():
                            event.reply(True)
                        case Permission():
                            event.reply(False)
                        case ToolUse():
                            event.reply(ToolResult("No turn has begun yet.", True))
                        case Switched():
                            raise _Restart
                        case Refusal():
                            raise event
            starting.result()
        except TimeoutError:
            raise Broken(
                phrase("it was not ready within {most} seconds", most=f"{seconds:g}")
            ) from None
        finally:
            _drop(starting)

    def _model_of(self, step: Step, runtime: Runtime) -> Json:
        """The profile's variables for it."""
        window = self._workspace.window
        served = self._models.apis(Caller(step.actor, self._lease), step.model)
        api = next((api for api in runtime.profile.apis if api in served), None)
        if api is None:
            raise ProviderError(
                phrase(
                    "{model} is served in the {api} API only, which the runtime "
                    "{runtime} does not speak. Choose another model or runtime.",
                    model=step.model,
                    api=served[0],
                    runtime=runtime.name,
                )
            )
        return {
            "model": step.model,
            "api": runtime.profile.apis[api],
            "base_url": GATEWAY + "/v1" * (api == "openai"),
            "context_window": window.tokens,
            "max_tokens": window.reply_tokens,
            "inputs": ["text", "image"] if window.vision else ["text"],
        }

    async def _converse(self, step: Step, words: str) -> bool:
        """One prompt, to its end or until it is interrupted. Returns whether the turn goes on."""
        assert self._program and self._home
        desk = self._desk
        if self._model_of(step, self._home.runtime) != self._model:
            raise _Restart
        steps = Steps(
            self._ledger, self._lease, self._home, self._calls, step, desk, self._addressed
        )
        prompt = asyncio.create_task(self._program.prompt(words, await self._pictures()))
        prompt.add_done_callback(lambda _: desk.tell(Ended()))
        try:
            interrupted = await self._attend(steps)
            if desk.failure and not interrupted:
                raise desk.failure  # whatever the program made of it
            stopped = prompt.result()
            await steps.settle("[it did not report how this ended]")
            if interrupted:
                return True
            return await steps.finish(cut_off=stopped == "max_tokens")
        finally:
            self._addressed = steps.addressed
            self._overflowed &= not steps.has_recorded
            steps.abandon()
            _drop(prompt)

    async def _pictures(self) -> list[tuple[str, bytes]]:
        """Those that came with what it has not answered yet, if its model takes any."""
        unanswered = takewhile(lambda i: isinstance(i, Heard), reversed(self._recollection.items))
        images = [item.image for item in unanswered if isinstance(item, Heard) and item.image]
        return [await picture_of(self._ledger, image) for image in reversed(images)]

    async def _attend(self, steps: Steps) -> bool:
        """Serve the program until its prompt ends. Returns whether we ended it."""
        assert self._program
        desk, settings = self._desk, self._ledger.settings
        silence = settings.command_timeout + settings.model_timeout
        held: list[ModelCall] = []  # kept back, because something should come first
        interrupted = False
        due = 0.0  # when the wait for a report, or for the prompt's end, is over
        desk.note_movement()
        try:
            while True:
                if held and not interrupted and not steps.is_busy:
                    if self._must_make_way():
                        raise _Restart
                    interrupted, due = True, time.monotonic() + CANCEL_SECONDS
                    await self._program.cancel()
                until = due if interrupted else desk.moved_at + silence
                if held and not interrupted:
                    until = min(due, time.monotonic() + REPORT_SECONDS)
                if (event := await desk.next_before(until)) is None:
                    if interrupted:
                        raise _Restart
                    if held or desk.calling:
                        desk.note_movement()
                    elif time.monotonic() >= desk.moved_at + silence:
                        most = f"{silence:g}"
                        raise Broken(phrase("it did nothing for {most} seconds", most=most))
                    while held:  # they come from a command that is still running
                        held.pop().reply(True)
                    continue
                match event:
                    case Ended():
                        return interrupted
                    case Update():
                        await steps.take(event.content)
                    case ToolUse():
                        event.reply(await steps.use(event.name, event.arguments))
                        desk.note_movement()
                    case Permission():
                        event.reply(await steps.permit(event.report))
                    case ModelCall():
                        held.append(event)
                        if not interrupted and await self._may_ask(steps):
                            held.pop().reply(True)
                            desk.note_movement()
                        elif not interrupted and len(held) == 1:
                            due = time.monotonic() + MOST_REPORT_SECONDS
                    case Stray():
                        await steps.refuse(event)
                        raise _Restart
                    case Switched() if not steps.is_busy:
                        raise _Restart
                    case Refusal():
                        raise event
        finally:
            for call in held:
                call.reply(False)

    async def _may_ask(self, steps: Steps) -> bool:
        await steps.save()
        actor, _, is_called = await self._ledger.read(furnishing.standing, self._lease)
        if furnishing.has_own_tools(actor.account) != self._desk.has_own_tools:
            raise _Restart
        if steps.begins_step():
            await self._count_step()
        return not is_called and not self._must_make_way()

    def _must_make_way(self) -> bool:
        return self._model_switched.is_set() or stopping.asked.is_set()

    async def _count_step(self) -> None:
        _, conversation, _ = await self._ledger.read(furnishing.standing, self._lease)
        await self._limit_chat(conversation, self._unprompted)
        self._unprompted += 1

    async def _recover(self, agent: Account, fault: Exception) -> bool:
        self._faults += 1
        said = await last_words(self._home.sandbox) if self._home and self._home.is_open else ""
        await self._end_program()
        if self._faults < MAX_FAULTS:
            return True
        detail = phrase(
            "The runtime {runtime} failed {max_faults} times; the last time, {fault}.",
            runtime=agent.runtime,
            max_faults=MAX_FAULTS,
            fault=fault,
        )
        detail += phrase(" It wrote:\n\n{said}", said=text.block(said)) if said else ""
        await self._ledger.write(turns.fail, self._lease, "stuck", detail)
        return False

    async def _end_program(self) -> None:
        """With its sandbox, so that nothing that it started lives on."""
        program, self._program = self._program, None
        OPEN_DESKS.pop(self._lease.token, None)
        if self._home:
            self._home.close()
        if program:
            await program.close()

    def _on_signal(self, signal: Signal) -> None:
        super()._on_signal(signal)
        if signal.topic == "model" and self._model_switched.is_set():
            self._desk.tell(Switched())


def _news(step: Step) -> str:
    items = (transcript.loaded(entry.content) for entry in step.entries)
    return "\n\n".join(item.text for item in items if isinstance(item, Heard)) or recap.GO_ON


def _sentence(words: str) -> str:
    return words if words.endswith(".") else words + "."


def _drop(task: asyncio.Task[Any]) -> None:
    if not task.cancel() and not task.cancelled():
        task.exception()  # or asyncio would log it as never seen
