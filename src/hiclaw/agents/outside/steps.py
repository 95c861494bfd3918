"""The books of an outside runtime's steps. They are kept as a native agent's are."""

import asyncio

from hiclaw.agents import calls
from hiclaw.agents.calls import Calls, Outcome
from hiclaw.agents.loop import Draft
from hiclaw.agents.outside import names
from hiclaw.agents.outside.desk import Desk, Stray, ToolResult
from hiclaw.agents.outside.home import Home
from hiclaw.agents.outside.own_calls import OwnCall, new_call, request_of
from hiclaw.agents.outside.program import Broken, part
from hiclaw.agents.tools.catalogue import usable_by
from hiclaw.agents.tools.tool import Tool
from hiclaw.domain import specs, text, transcript
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import LeaseLost
from hiclaw.domain.records import Entry, Json, Lease
from hiclaw.domain.transcript import Call, Image, Reply, Result
from hiclaw.domain.words import phrase
from hiclaw.ledger.database import Ledger
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.transcripts import conversations, holders, turns
from hiclaw.operations.transcripts.turns import Step

MAX_OPEN_CALLS, MAX_OPEN_BYTES = 256, 64 << 20
MAX_REPLY_CHARS = 1_000_000
_DEEDS = ("execute", "edit", "delete", "move")
_STILL_RUNS = "[still running]"


class Steps:
    """For one prompt. The transcript has one open call at a time, as every provider requires."""

    def __init__(
        self,
        ledger: Ledger,
        lease: Lease,
        home: Home,
        calls: Calls,
        step: Step,
        desk: Desk,
        addressed: bool,
    ) -> None:
        self._ledger, self._lease, self._home, self._calls = ledger, lease, home, calls
        self._step, self._desk, self._has_own_tools = step, desk, desk.has_own_tools
        self.addressed = addressed  # a person waits for its next words
        self.has_recorded = False
        self._draft = Draft(ledger, step)
        self._own: dict[str, OwnCall] = {}
        self._has_acted = False  # since its last model call
        self._uses = 0  # of our tools
        self._announced: dict[str, tuple[OwnCall, int]] = {}  # calls to ours, with `_uses` then

    @property
    def is_busy(self) -> bool:
        """Whether one of its own tools is running."""
        return bool(self._own)

    def begins_step(self) -> bool:
        """Whether a model call is its next step, and not one of many that a command makes."""
        has_acted, self._has_acted = self._has_acted, False
        return has_acted or not self.is_busy

    async def take(self, update: Json) -> None:
        kind = update.get("sessionUpdate")
        if kind == "agent_message_chunk":
            if isinstance(words := part(update, "content").get("text"), str):
                self._draft.add(words)
            if self._draft.length > MAX_REPLY_CHARS:
                most = f"{MAX_REPLY_CHARS:,}"
                raise Broken(phrase("it wrote over {most} characters in one reply", most=most))
        elif kind in ("tool_call", "tool_call_update"):
            await self._take_call(update, begins=kind == "tool_call")
            held = [*self._own.values(), *(call for call, _ in self._announced.values())]
            if len(held) > MAX_OPEN_CALLS or sum(call.size for call in held) > MAX_OPEN_BYTES:
                raise Broken(phrase("its open calls were too many or too large"))

    async def _take_call(self, update: Json, begins: bool) -> None:
        key = _key(update)
        if key in self._announced or (begins and key not in self._own and self._is_ours(update)):
            await self._follow_ours(key, update)
            return
        if key not in self._own:
            if not begins:
                return
            if not self._has_own_tools:
                title = text.one_line(text.storable(str(update.get("title"))), 80)
                raise Broken(
                    phrase("it used a tool that is withheld from this agent ({title})", title=title)
                )
            self._desk.note_movement()
            self._own[key], self._has_acted = OwnCall(self._home.runtime.name), True
        self._own[key].take(update)
        if self._is_ours(self._own[key].report) and not self._own[key].recorded:
            del self._own[key]  # some name their tool only in an update
        await self._catch_up(key)

    async def _follow_ours(self, key: str, update: Json) -> None:
        """A call to our tools is recorded when it arrives. One that never does is a step too."""
        call, uses = self._announced.setdefault(key, (OwnCall(self._home.runtime.name), self._uses))
        call.take(update)
        if call.has_ended or len(self._announced) > MAX_OPEN_CALLS // 2:
            del self._announced[key]
        if call.has_failed and uses == self._uses:
            recorded = await self._open(call.as_call())
            await self._ledger.write(_answer, self._lease, recorded, call.output)

    async def _catch_up(self, key: str) -> None:
        if (own := self._own.get(key)) and own.has_ended:
            del self._own[key]
            await self._close(own, own.output, own.has_failed)
            self._desk.note_movement()
        if not any(own.recorded for own in self._own.values()):
            begun = (own for own in self._own.values() if own.is_known)
            if first := next(begun, None):
                first.recorded = await self._open(first.as_call())

    def _is_ours(self, report: Json, kinds: tuple[str, ...] = ("execute",)) -> bool:
        """The title of its own call of these kinds is a command or a path, and may read like
        anything. Where it has no tools, OpenClaw gives such kinds to our `bash` and `write`."""
        may_pose = self._has_own_tools and report.get("kind") in kinds
        return not may_pose and names.is_ours(report.get("title"), self._desk.tools)

    async def _open(self, call: Call) -> Call:
        await self._set_aside()
        await self._record([call])
        return call

    async def _set_aside(self) -> None:
        for own in self._own.values():
            if call := own.recorded:
                own.recorded = None
                await self._ledger.write(_answer, self._lease, call, _STILL_RUNS)

    async def _close(self, own: OwnCall, output: str, failed: bool) -> None:
        call = own.recorded or await self._open(own.as_call())
        await self._save(Outcome(call, output, failed))
        await self._ledger.write(_pass_on_remarks, self._lease, call, output)

    async def _record(self, made: list[Call], cut_off: bool = False) -> bool:
        words, addressed = self._draft.take(), self.addressed
        reply = Reply(model=self._step.model, text=words, calls=made, cut_off=cut_off)
        doing = list(map(calls.describe, made)) if self._step.actor.account.role == "worker" else []
        self.addressed, self.has_recorded = False, True
        return await self._ledger.write(turns.record_reply, self._lease, reply, addressed, doing)

    async def save(self) -> None:
        """Store what its programs have written, and bring in what others have."""
        if self._has_own_tools:
            await self._save()
            await self._home.catch_up(self._step.actor)

    async def _save(self, *outcomes: Outcome) -> None:
        if self._has_own_tools:
            self._home.require_alive()
            await self._home.keep_memory()
            await self._calls.save(list(outcomes))

    async def use(self, name: str, arguments: Json) -> ToolResult:
        self._uses, self._has_acted = self._uses + 1, True
        await self._save()
        call = await self._open(new_call(text.storable(name[:64]), arguments))
        actor, tools = await self._ledger.read(_rights, self._lease)
        await self._calls.run(actor, tools, Reply(model=self._step.model), [call], resumed=False)
        result = await self._ledger.read(_result_of, self._lease, call)
        picture = await picture_of(self._ledger, result.image) if result.image else None
        return ToolResult(result.text, result.failed, picture)

    async def refuse(self, stray: Stray) -> None:
        name = stray.name[:80]
        call = await self._open(new_call("withheld", {"name": name}))
        refusal = f"You have no tool {name!r} here. Yours are: {', '.join(stray.offered)}."
        await self._ledger.write(_answer, self._lease, call, text.storable(refusal))

    async def permit(self, report: Json) -> bool:
        """A call to one of our tools is ruled when it arrives."""
        known = self._own.get(_key(report))
        report = (known.report if known else {}) | {k: v for k, v in report.items() if v}
        # CoPaw asks before each MCP call, under another id and title than the call's.
        only_ours = not self._has_own_tools or (self._announced and not self._own)
        if self._is_ours(report, _DEEDS) or (only_ours and report.get("kind") in (None, "other")):
            return True
        await self._save()
        call = new_call(specs.PERMISSION, request_of(report))
        return self._has_own_tools and await self._ledger.write(calls.permit, self._lease, call)

    async def settle(self, why: str) -> None:
        """Answer its calls that will never report their end."""
        while self._own:
            await self._close(self._own.pop(next(iter(self._own))), why, True)

    async def finish(self, cut_off: bool) -> bool:
        """Record its last words. Returns whether the turn goes on."""
        await self._save()
        return await self._record([], cut_off)

    def abandon(self) -> None:
        self._draft.take()


async def picture_of(ledger: Ledger, image: Image) -> tuple[str, bytes]:
    return image.media_type, await asyncio.to_thread(ledger.bodies.read, image.hash)


def _key(report: Json) -> str:
    return str(report.get("toolCallId"))[:500]


def _rights(tx: Tx, lease: Lease) -> tuple[Actor, list[Tool]]:
    actor, conversation = holders.held(tx, lease)
    return actor, usable_by(tx, actor.account, conversation)


def _answer(tx: Tx, lease: Lease, call: Call, output: str) -> None:
    holders.held(tx, lease)
    if turns.take_call(tx, lease.scope, call):
        turns.record_result(tx, lease.scope, call, output, False)


def _result_of(tx: Tx, lease: Lease, call: Call) -> Result:
    holders.held(tx, lease)
    for entry in tx.find(Entry, conversation=lease.scope, order="-seq", limit=20):
        if isinstance(item := transcript.loaded(entry.content), Result) and item.call == call.id:
            return item
    raise LeaseLost(lease.scope)


def _pass_on_remarks(tx: Tx, lease: Lease, call: Call, output: str) -> None:
    """The runtime gave its model this result itself, without what the server had to add."""
    if remarks := _result_of(tx, lease, call).text.removeprefix(output).strip():
        _, conversation = holders.held(tx, lease)
        conversations.deliver(
            tx, conversation, remarks, conversation.person, hops=conversation.hops
        )
