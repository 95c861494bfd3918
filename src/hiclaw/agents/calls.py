"""Carrying out the tool calls of one reply."""

import asyncio
import errno
import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from hiclaw.agents.tools import handing_in, hands
from hiclaw.agents.tools.tool import (
    Arguments,
    Bench,
    LedgerTool,
    RemoteTool,
    SandboxTool,
    Seen,
    Tool,
)
from hiclaw.agents.window import MAX_OUTPUT_BYTES, cut
from hiclaw.agents.workspace import Surroundings
from hiclaw.domain import keys, specs, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Invalid, NeedsApproval, Refusal
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import Account, Json, Lease
from hiclaw.domain.transcript import Call, Image, Reply
from hiclaw.domain.words import phrase
from hiclaw.files import space
from hiclaw.gateway.gateway import Caller
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.authority import approvals
from hiclaw.operations.storage import files
from hiclaw.operations.transcripts import holders, turns
from hiclaw.sandbox.stream import GuestError, SandboxLost
from hiclaw.telemetry import observing

_CONCURRENT = (hands.bash.name, hands.read.name)
_SUBJECTS = ("command", "path", "name", "query", "title")
_INTERRUPTED = (
    "Interrupted: the server or the runtime stopped while this ran. It was not run again, and "
    "its changes to files were not saved."
)
_READ_ONLY_HINT = "\n[server] Inputs are read-only, and so are copies of them until `chmod -R u+w`."
_MISSING_HINT = ". If it is yours to make, call write."
_AFTER_FAILURE = "Not run, because an earlier call in this reply failed."


@dataclass(slots=True)
class Outcome:
    call: Call
    output: str
    failed: bool = False
    image: Image | None = None


def describe(call: Call) -> str:
    """One line for the progress message."""
    try:
        arguments = json.loads(call.arguments)
        subject = next(arguments[key] for key in _SUBJECTS if key in arguments)
    except (ValueError, TypeError, StopIteration, RecursionError):
        return text.code(call.name[:60])
    return text.code(text.one_line(text.storable(f"{call.name} {subject}"), 120))


class Calls:
    def __init__(self, surroundings: Surroundings, lease: Lease, workspace: Bench) -> None:
        self._surroundings, self._lease, self._workspace = surroundings, lease, workspace
        self._ledger = surroundings.ledger
        self._unheard: list[str] = []  # notes on files, which wait for a result to join

    async def run(
        self, actor: Actor, tools: list[Tool], reply: Reply, calls: list[Call], resumed: bool
    ) -> bool:
        """In order, except that neighbouring commands run together, as do reads.

        Returns whether all of them succeeded.
        """
        by_name = {tool.name: tool for tool in tools}
        failed = False
        for group in _groups(calls, actor.account):
            if resumed and any(_cannot_repeat(by_name.get(call.name)) for call in group):
                outcomes = [Outcome(call, _INTERRUPTED, True) for call in group]
                await self._ledger.write(_record, self._lease, outcomes, [], [])
            elif failed and group[0].name == handing_in.submit.name:
                outcomes = [Outcome(group[0], _AFTER_FAILURE, True)]
                await self._ledger.write(_record, self._lease, outcomes, [], [])
            else:
                began = time.time_ns()
                outcomes = await self._run_group(actor, by_name, group, reply.cut_off)
                for done in outcomes:
                    name = done.call.name if done.call.name in by_name else "unknown"
                    observing.tool_call(self._lease, name, done.call.id, began, done.failed)
            failed |= any(outcome.failed for outcome in outcomes)
            resumed = False
        return not failed

    async def _run_group(
        self, actor: Actor, tools: dict[str, Tool], group: list[Call], cut_off: bool
    ) -> list[Outcome]:
        refused, runnable = [], []
        for call in group:
            try:
                tool = _tool_named(tools, call.name)
                arguments = tool.parse(call.arguments)
            except Refusal as refusal:
                hint = " Your reply was cut off at its output limit; use smaller steps." * cut_off
                refused.append(Outcome(call, f"{refusal}{hint}", True))
                continue
            if tool is handing_in.submit:
                await self._save_late_writes()
            if isinstance(tool, LedgerTool):
                return [await self._ledger.write(_operate, self._lease, tool, call, arguments)]
            needs_grant = actor.account.tool_rules.get(tool.name) == "ask"
            if needs_grant and (
                held := await self._ledger.write(_clear_to_run, self._lease, call, arguments)
            ):
                return [held]
            if isinstance(tool, RemoteTool):
                return [await self._use_remote(actor, call, tool, arguments)]
            assert isinstance(tool, SandboxTool)
            runnable.append((call, tool, arguments))
        outcomes, changes, notes = await self._in_sandbox(actor, runnable)
        if runnable:  # on a full disk its files may be cut short, and the model could not help it
            space.require_room(self._ledger.settings.data_dir)
        outcomes = sorted(outcomes + refused, key=lambda outcome: group.index(outcome.call))
        await self._commit(outcomes, changes, notes)
        return outcomes

    async def _in_sandbox(
        self, actor: Actor, runnable: list[tuple[Call, SandboxTool, Arguments]]
    ) -> tuple[list[Outcome], list[Change], list[str]]:
        if not runnable:
            return [], [], []
        workspace = self._workspace
        try:
            await workspace.prepare(actor)
            outcomes = await asyncio.gather(*(self._use(*item) for item in runnable))
            found = await workspace.copy.compare()
        except (SandboxLost, GuestError) as error:
            workspace.close()
            lost = (
                f"The sandbox was lost ({error}), and this call's changes with it. The next call "
                "gets a new one, with your files as they were before."
            )
            return [Outcome(call, lost, True) for call, _, _ in runnable], [], []
        workspace.outdated |= bool(found.read_only)
        return outcomes, found.changes, found.notes

    async def _use_remote(
        self, actor: Actor, call: Call, tool: RemoteTool, arguments: Arguments
    ) -> Outcome:
        try:
            output = await tool.run(self._surroundings, Caller(actor, self._lease), arguments)
            output = await self._set_aside(actor, call, text.storable(output))
            outcome = Outcome(call, text.disowned(output))
        except NeedsApproval as need:
            return await self._ledger.write(_hold_call, self._lease, call, need)
        except Refusal as refusal:
            problem = text.storable(f"{tool.name} failed: {refusal}")
            outcome = Outcome(
                call, text.disowned(await self._set_aside(actor, call, problem)), True
            )
        await self._ledger.write(_record, self._lease, [outcome], [], [])
        return outcome

    async def _set_aside(self, actor: Actor, call: Call, output: str) -> str:
        """Large output of a remote tool goes to a file too, for those who have a sandbox."""
        workspace = self._workspace
        if actor.account.role == "worker" and len(output.encode()) > workspace.window.output_bytes:
            with suppress(SandboxLost, GuestError):
                await workspace.prepare(actor)
                path = hands.output_path(call.name + call.arguments)
                return await hands.within_window(workspace, output, path)
        return cut(output, MAX_OUTPUT_BYTES)

    async def _use(self, call: Call, tool: SandboxTool, arguments: Arguments) -> Outcome:
        try:
            output = await tool.run(self._workspace, arguments)
            if isinstance(output, Seen):
                return Outcome(call, output.text, image=output.image)
            outcome = Outcome(call, text.disowned(output))
        except Refusal as refusal:
            outcome = Outcome(call, f"{tool.name} failed: {refusal}", True)
        except GuestError as error:
            path = getattr(arguments, "path", "")
            where = f" on {text.one_line(self._workspace.resolve(path), 300)}" if path else ""
            hint = _MISSING_HINT * (bool(path) and str(error) == os.strerror(errno.ENOENT))
            outcome = Outcome(call, f"{tool.name} failed{where}: {error}{hint}", True)
        if tool is not hands.read and "Permission denied" in outcome.output:
            outcome.output += _READ_ONLY_HINT
        return outcome

    async def _save_late_writes(self) -> None:
        """What a background job wrote after the last step belongs to the hand-in too."""
        with suppress(SandboxLost, GuestError):
            if self._workspace.is_open and (found := await self._workspace.copy.compare()).changes:
                await self._commit([], found.changes, [])

    async def save(self, outcomes: list[Outcome]) -> None:
        """For tools that are not ours: what they changed, with the results of any that ended."""
        found = await self._workspace.copy.compare()
        self._workspace.outdated |= bool(found.read_only)
        self._unheard += found.notes
        if outcomes or found.changes:
            await self._commit(outcomes, found.changes, [])

    async def _commit(
        self, outcomes: list[Outcome], changes: list[Change], notes: list[str]
    ) -> None:
        if outcomes:
            notes, self._unheard = [*self._unheard, *notes], []
        versions = await self._ledger.write(_record, self._lease, outcomes, changes, notes)
        if changes:
            self._workspace.copy.saved(changes, versions)
            self._workspace.outdated |= len(versions) < len(changes)


def _groups(calls: list[Call], agent: Account) -> Iterator[list[Call]]:
    def shares(call: Call) -> bool:
        return call.name in _CONCURRENT and agent.tool_rules.get(call.name) != "ask"

    group: list[Call] = []
    for call in calls:
        if group and not (shares(call) and call.name == group[0].name):
            yield group
            group = []
        group.append(call)
    if group:
        yield group


def _cannot_repeat(tool: Tool | None) -> bool:
    return tool is None or tool is hands.bash or isinstance(tool, RemoteTool)


def _tool_named(tools: dict[str, Tool], name: str) -> Tool:
    if name not in tools:
        raise Invalid(f"You have no tool {name[:80]!r} here. Yours are: {', '.join(tools)}.")
    return tools[name]


def _record(
    tx: Tx, lease: Lease, outcomes: list[Outcome], changes: list[Change], notes: list[str]
) -> dict[str, int]:
    """A step's files commit together with its results."""
    actor, conversation = holders.held(tx, lease)
    # A reviewer may build on the hand-in in its sandbox, but the stored files stay as they are.
    local = [c for c in changes if conversation.kind == "review" and c.key.startswith(keys.TASKS)]
    changes = [change for change in changes if not (local and change.key.startswith(keys.TASKS))]
    versions, conflicts = files.save_step(tx, actor, changes, lease.token)
    versions |= {change.key: change.base for change in local}
    for outcome in outcomes:
        remarks = [*notes, *conflicts][:10] if outcome is outcomes[-1] else []
        output = "\n[server] ".join([outcome.output, *remarks])
        if turns.take_call(tx, lease.scope, outcome.call):
            turns.record_result(
                tx, lease.scope, outcome.call, output, outcome.failed, outcome.image
            )
    return versions


def _operate(tx: Tx, lease: Lease, tool: LedgerTool, call: Call, arguments: Arguments) -> Outcome:
    actor, _ = holders.held(tx, lease)
    turns.take_call(tx, lease.scope, call)
    try:
        with tx.attempt():
            _require_grant(tx, actor, call.name, arguments.given())
            outcome = Outcome(call, tool.run(tx, actor, arguments))
    except NeedsApproval as need:
        outcome = _await_approval(tx, actor, call, need)
    except Refusal as refusal:
        outcome = Outcome(call, f"Refused: {refusal}", True)
    turns.record_result(tx, lease.scope, call, outcome.output, outcome.failed)
    return outcome


def _clear_to_run(tx: Tx, lease: Lease, call: Call, arguments: Arguments) -> Outcome | None:
    """None if a person has approved this very call; otherwise ask one, and answer the call."""
    actor, _ = holders.held(tx, lease)
    try:
        _require_grant(tx, actor, call.name, arguments.given())
    except NeedsApproval as need:
        return _hold_call(tx, lease, call, need)
    return None


def _hold_call(tx: Tx, lease: Lease, call: Call, need: NeedsApproval) -> Outcome:
    actor, _ = holders.held(tx, lease)
    turns.take_call(tx, lease.scope, call)
    outcome = _await_approval(tx, actor, call, need)
    turns.record_result(tx, lease.scope, call, outcome.output, outcome.failed)
    return outcome


def permit(tx: Tx, lease: Lease, call: Call) -> bool:
    """Whether the rule named like `call` lets a runtime do what it asks. It may ask a person."""
    actor, _ = holders.held(tx, lease)
    try:
        _require_grant(tx, actor, call.name, json.loads(call.arguments))
    except NeedsApproval as need:
        return not _await_approval(tx, actor, call, need).failed
    return actor.account.tool_rules.get(call.name) != "deny"


def _require_grant(tx: Tx, actor: Actor, tool: str, given: Json) -> None:
    if actor.account.tool_rules.get(tool) != "ask":
        return
    bound = {"tool": tool, "arguments": given}
    if not approvals.use_tool_grant(tx, actor, bound):
        shown = text.block(json.dumps(given, indent=1, ensure_ascii=False))
        deed = (
            phrase("let its runtime do this")
            if tool == specs.PERMISSION
            else phrase("call {tool} with", tool=tool)
        )
        summary = phrase("{deed}:\n\n{shown}", deed=deed, shown=shown)
        raise NeedsApproval(approvals.TOOL_CALL, bound, summary, admin_only=False)


def _await_approval(tx: Tx, actor: Actor, call: Call, need: NeedsApproval) -> Outcome:
    try:
        with tx.attempt():
            approval = approvals.request(tx, actor, need)
    except Refusal as refusal:
        return Outcome(call, f"Refused: {refusal}", True)
    if approval.state == "used":
        return Outcome(call, "Done.")
    waits = f"{turns.NOT_YET}: the server has asked a person to `/approve {approval.id}`."
    return Outcome(call, f"{waits} They see that, and you will be told their answer.", True)
