"""Approvals. Code renders each one; it binds the exact arguments and works once."""

import secrets
import unicodedata
from collections.abc import Callable
from dataclasses import replace

import yaml

from hiclaw.domain import access, text, unseen_fields
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.egress import ACTION as EGRESS
from hiclaw.domain.errors import (
    Conflict,
    Forbidden,
    NeedsApproval,
    NotFound,
    Refusal,
    TooFast,
    TooLarge,
)
from hiclaw.domain.records import Approval, Conversation, Json, Room, Task
from hiclaw.domain.requests import Amendment, ScheduleRequest, TaskRequest
from hiclaw.domain.words import Reader, Words, phrase, plain, render, term, verbatim, with_each_text
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.authority import administration, premises
from hiclaw.operations.library import packages, skill_installs
from hiclaw.operations.materials import write_back
from hiclaw.operations.messaging import messages
from hiclaw.operations.network import egress, publishing
from hiclaw.operations.personal import readers
from hiclaw.operations.repos import results as repo_results
from hiclaw.operations.staff import resources
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.upkeep import switches
from hiclaw.operations.work import planning, projects, schedules, steering, tasks, transitions

# A tool call that a rule made wait. The agent repeats the call, which uses up the approval.
TOOL_CALL = "tool"
_CALL_AGAIN = " Make exactly the same call again to run it."
MAX_PENDING_PER_AGENT = 20
# What one Matrix event can carry, as both text and HTML.
MAX_SHOWN_BYTES = 24_000
# The summaries of these say all that they bind. Any other gets its arguments added.
_COMPLETE_SUMMARIES = (TOOL_CALL, EGRESS, "put", "delete", "delete_schedule", "write_back")

_ACTIONS: dict[str, Callable[[Tx, Actor, Json], object]] = {
    "put": resources.put_approved,
    "delete": lambda tx, actor, args: resources.delete(tx, actor, args["kind"], args["name"]),
    "create_task": lambda tx, actor, args: tasks.create(tx, actor, TaskRequest.parse(args)),
    "amend_task": lambda tx, actor, args: steering.amend(
        tx, actor, args["id"], Amendment.parse(args["amendment"])
    ),
    "replan": lambda tx, actor, args: planning.replan_approved(
        tx, actor, projects.owned(tx, actor, args["id"]), args
    ),
    "schedule": lambda tx, actor, args: schedules.put(tx, actor, ScheduleRequest.parse(args)),
    "install_skill": skill_installs.carry_out_approved,
    "use_package": packages.carry_out_approved,
    "administer": administration.carry_out_approved,
    repo_results.MERGE: repo_results.merge_approved,
    "write_back": write_back.carry_out,
    "publish": publishing.carry_out_approved,
    "delete_schedule": lambda tx, actor, args: schedules.delete(tx, actor, args["name"]),
}


def request(tx: Tx, actor: Actor, need: NeedsApproval) -> Approval:
    """Ask a person, and block the agent's task meanwhile. YOLO mode settles routine ones."""
    pending = tx.find(Approval, state="pending", agent=actor.name)
    assumed = premises.of(tx, need.action, need.arguments)
    for earlier in list(pending):
        same = (earlier.action, earlier.arguments) == (need.action, need.arguments)
        asker = (earlier.conversation, earlier.task, earlier.person)
        if same and asker == (actor.conversation, actor.task, actor.person.name):
            if earlier.premises in (None, assumed):
                return earlier
            tx.change(earlier, state="withdrawn")
            pending.remove(earlier)
    if len(pending) >= MAX_PENDING_PER_AGENT:
        raise TooFast(
            phrase("{count} of your requests already wait for approval.", count=len(pending))
        )
    shown = _shown(need)
    approval = tx.add(
        Approval(
            _new_id(tx),
            actor.name,
            actor.person.name,
            need.action,
            need.arguments,
            plain(shown),
            room_for(tx, actor),
            need.admin_only or not actor.person.is_person,
            tx.now,
            actor.conversation,
            actor.task,
            wording=shown.recipe,
            premises=assumed,
        )
    )
    tx.log(actor, "approval.requested", approval.id, task=actor.task, action=need.action)
    if need.routine and switches.is_on(tx, "yolo"):
        _ACTIONS[need.action](tx, replace(actor, approved=True), need.arguments)
        tx.log(SERVER, "approval.approved", approval.id, task=actor.task, yolo=True)
        messages.notice(
            tx,
            approval.room,
            phrase("YOLO mode let {name} {deed}", name=actor.name, deed=approval.deed),
        )
        return tx.change(approval, state="used", decided_by=SERVER.name)
    if need.action != EGRESS:  # there the connection waits, and its sandbox must live on
        _hold(tx, actor, approval)
    _announce(tx, approval)
    return approval


def _shown(need: NeedsApproval) -> Words:
    """Everything that the approval binds, with nothing clipped or invisible."""
    shown = verbatim(need.summary)
    if need.action not in _COMPLETE_SUMMARIES:
        bound = yaml.safe_dump(need.arguments, allow_unicode=True, sort_keys=False)
        shown += phrase(":\n\n{bound}", bound=text.block(bound))
    shown = with_each_text(shown, lambda part: "".join(map(_visible, part)))
    if len(shown.encode()) > MAX_SHOWN_BYTES:
        raise TooLarge(
            phrase("This is too long to be shown for approval. Ask for it in smaller parts.")
        )
    return shown


def _visible(char: str) -> str:
    hidden = unicodedata.category(char) in ("Cc", "Cf", "Zl", "Zp") and char not in "\n\t"
    return char.encode("unicode_escape").decode() if hidden else char


def _hold(tx: Tx, actor: Actor, approval: Approval) -> None:
    """A task or a review waits for the answer. A chat goes on."""
    if review := tx.first(Conversation, id=actor.conversation or "", kind="review"):
        conversations.end_turn(tx, review, f"An earlier call waits for approval {approval.id}.")
    elif task := tx.first(Task, id=actor.task or "", state="running"):
        transitions.block(
            tx,
            actor,
            task,
            "approval",
            phrase("Approval {approval}.", approval=approval.id),
            quiet=True,
        )


def _new_id(tx: Tx) -> str:
    while tx.first(Approval, id=(candidate := f"ap-{secrets.token_hex(3)}")):
        pass
    return candidate


def room_for(tx: Tx, actor: Actor) -> str:
    if actor.task:
        return directory.root_task(tx, actor.task).report_room
    return actor.room or directory.admin(tx).room


def _announce(tx: Tx, approval: Approval) -> None:
    decider = directory.admin(tx) if approval.admin_only else directory.account(tx, approval.person)
    body = phrase(
        "Approval {approval}: {agent}, for {person}, asks to {deed}\n\nAnswer "
        "`/approve {approval}` or `/deny {approval}`.",
        approval=approval.id,
        agent=approval.agent,
        person=approval.person,
        deed=approval.deed,
    )
    if approval.action == EGRESS:
        body += egress.wider_answers(tx, approval, decider)
    there = decider.name in tx.one(Room, id=approval.room).members
    messages.notice(
        tx,
        approval.room if there else decider.room,
        body,
        to=decider.name,
        asks=approval.id,
        news="waiting",
    )
    if not there:
        messages.notice(
            tx,
            approval.room,
            phrase(
                "Approval {approval} waits for {decider}.",
                approval=approval.id,
                decider=decider.name,
            ),
        )


def decide(tx: Tx, actor: Actor, approval_id: str, approved: bool, note: str = "") -> Json:
    approval = tx.first(Approval, id=approval_id)
    if approval is None:
        raise NotFound(phrase("There is no approval {approval_id}.", approval_id=repr(approval_id)))
    if not may_decide(actor, approval):
        alone = approval.admin_only or approval.person == directory.admin(tx).name
        who = (
            phrase("the admin")
            if alone
            else phrase("{person} or the admin", person=approval.person)
        )
        raise Forbidden(phrase("Only {who} can answer {approval}.", who=who, approval=approval.id))
    if approval.state != "pending":
        raise Conflict(
            phrase(
                "{approval} is {state} already.", approval=approval.id, state=term(approval.state)
            )
        )
    state = "used" if approved else "denied"
    approval = tx.change(approval, guard=("state",), state=state, decided_by=actor.name)
    verb = "approved" if approved else "denied"
    tx.log(
        actor, f"approval.{verb}", approval.id, task=approval.task, note=text.clipped(note, 4000)
    )
    if approval.action == EGRESS:
        return view(approval) | {"outcome": egress.answer(tx, actor, approval, approved, note)}
    task = tx.first(Task, id=approval.task or "", state="blocked", reason="approval")
    if task:
        transitions.unblock(tx, actor, task)
    outcome = phrase(
        "{name} {verb} {approval}.", name=actor.name, verb=term(verb), approval=approval.id
    )
    outcome += f" {note}" * bool(note)
    hint = ""
    if approved and approval.action == TOOL_CALL:
        approval = tx.change(approval, state="approved")
        hint = _CALL_AGAIN
    elif approved:
        outcome += _carry_out(tx, approval)
    messages.notice(tx, approval.room, outcome, reader=actor.name)
    if approval.conversation:
        conversation = tx.one(Conversation, id=approval.conversation)
        wakes = conversation.kind != "room" or approved
        asked = approval.summary.partition("\n")[0].rstrip(".:")
        told = f"[server] {outcome}{hint} The request was to {text.one_line(asked, 300)}."
        conversations.deliver(tx, conversation, told, approval.person, wakes=wakes)
    return view(approval) | {"outcome": outcome}


def _carry_out(tx: Tx, approval: Approval) -> str:
    """With the rights that the agent and its person have now."""
    conversation = tx.first(Conversation, id=approval.conversation or "")
    asker = Actor(
        directory.account(tx, approval.agent),
        directory.account(tx, approval.person),
        approval.task,
        approval.conversation,
        conversation.room if conversation else None,
        approved=True,
    )
    try:
        with tx.attempt():
            premises.require_unchanged(tx, approval)
            _ACTIONS[approval.action](tx, asker, approval.arguments)
    except Refusal as refusal:
        return phrase(" It could not be carried out: {refusal}", refusal=refusal)
    return phrase(" It has been carried out.")


def use_tool_grant(tx: Tx, actor: Actor, arguments: Json) -> bool:
    for approval in tx.find(Approval, conversation=actor.conversation, state="approved"):
        if approval.arguments == arguments and approval.person == actor.person.name:
            tx.change(approval, guard=("state",), state="used")
            return True
    return False


def may_decide(actor: Actor, approval: Approval) -> bool:
    if access.is_admin(actor):
        return True
    return actor.account.is_person and not approval.admin_only and actor.name == approval.person


def pending(tx: Tx, actor: Actor) -> list[Approval]:
    own: Json = {} if access.is_admin(actor) else {"person": actor.name}
    found = tx.find(Approval, state="pending", order="created_at", **own)
    return [approval for approval in found if may_decide(actor, approval)]


def _asked_for(approval: Approval) -> Json:
    """A change also binds the spec as it stood, which its asker may have no right to read."""
    if approval.action != "put":
        return approval.arguments
    asked = dict(approval.arguments)
    before = asked.pop("before", {})
    return asked | {"spec": unseen_fields.changes(before, asked["spec"])}


def view(approval: Approval, reader: Reader = readers.MODELS) -> Json:
    return {
        "id": approval.id,
        "state": approval.state,
        "agent": approval.agent,
        "person": approval.person,
        "summary": render(approval.deed, reader),
        "action": approval.action,
        "arguments": _asked_for(approval),
        "task": approval.task,
        "room": approval.room,
        "decidedBy": approval.decided_by,
        "createdAt": text.timestamp(approval.created_at),
    }
