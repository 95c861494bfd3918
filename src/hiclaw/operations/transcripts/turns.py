"""The ledger's side of an agent's turn. Every write here is fenced by the turn's lease."""

from dataclasses import dataclass
from typing import Literal

from hiclaw.domain import access, chat, guards, text
from hiclaw.domain.access import SERVER, Actor
from hiclaw.domain.records import Conversation, Entry, Lease, Message, Pending, Room, Task
from hiclaw.domain.transcript import Call, Heard, Image, Kind, Reply, Result
from hiclaw.domain.words import Words, joined, phrase
from hiclaw.files.store import digest
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.library import skills
from hiclaw.operations.messaging import chat as chatting
from hiclaw.operations.messaging import messages
from hiclaw.operations.spending import models
from hiclaw.operations.transcripts import background, compacting, conversations, holders
from hiclaw.operations.work import hand_in, leases, readiness, transitions

PROGRESS_LINES = 8
MAX_REPORTS, MAX_REPORT_CHARS = 50, 30_000
SILENCE = ("", "NO_REPLY", "HEARTBEAT_OK")
NOT_YET = "Not done yet"  # how the result of a call that awaits approval begins
_HAND_OUTS = ("delegate", "create_project", "steer_task")

Failure = Literal["provider", "outage", "budget", "stuck"]


@dataclass(frozen=True, slots=True)
class Step:
    actor: Actor
    conversation: Conversation
    entries: list[Entry]
    model: str
    addressed: bool  # a person has just spoken, and will want the answer in the room


def begin_step(tx: Tx, lease: Lease, seen: int) -> Step:
    """Take in what has arrived, unless calls of the last reply still await their results."""
    actor, conversation = holders.held(tx, lease)
    taken: list[Pending] = []
    if not conversation.unanswered:
        taken = tx.find(Pending, conversation=conversation.id, order="seq")
        if conversation.kind == "room":
            conversation, taken = _for_one_person(tx, conversation, taken)
            actor = holders.actor_of(tx, conversation)
        if not conversation.context.get("opened"):
            conversation = background.tell_opening(tx, actor, conversation)
        if taken or not conversation.roster:
            conversation = background.tell_roster(tx, actor, conversation)
        if any(pending.wakes for pending in taken):
            conversation = compacting.owe_reply(tx, conversation)
        for pending in taken:
            tx.remove(Pending, seq=pending.seq)
        for heard in _within_reason(conversation, taken):
            conversations.append(tx, conversation.id, heard)
        conversation = skills.follow_edits(tx, actor.account, conversation)
    addressed = any(pending.from_person for pending in taken)
    fresh = {"reminded": False, "recent_calls": []} if addressed else {}
    conversation = tx.ensure(conversation, in_turn=True, **fresh)
    entries = conversations.entries(tx, conversation.id, max(seen, conversation.start))
    return Step(actor, conversation, entries, models.model_of(tx, actor.account), addressed)


def _within_reason(conversation: Conversation, taken: list[Pending]) -> list[Heard]:
    """People's words are passed on whole. Reports that piled up share a fixed allowance."""
    reports = [pending for pending in taken if not (pending.from_person or pending.image)]
    kept = {p.seq for p in sorted(reports, key=lambda p: (p.wakes, p.seq))[-MAX_REPORTS:]}
    heard = []
    if left_out := len(reports) - len(kept):
        heard.append(Heard(text=f"[server] {left_out} earlier reports are left out.", kind="news"))
    for pending in taken:
        if pending.from_person or pending.image or pending.seq in kept:
            whole = pending.seq not in kept or len(reports) == 1
            most = len(pending.text) if whole else MAX_REPORT_CHARS // len(kept)
            words = text.clipped(pending.text, most)
            image = Image(**pending.image) if pending.image else None
            kind = "news" if image else _kind(conversation, pending)
            heard.append(Heard(text=words, kind=kind, image=image))
    return heard


def _kind(conversation: Conversation, pending: Pending) -> Kind:
    if conversation.kind == "review":
        return "words"  # the request for the review, above all
    if not pending.from_person:
        return "news"
    amends = conversation.kind == "task" and pending.text.startswith("[server]")
    return "brief" if amends else "words"


def _for_one_person(
    tx: Tx, conversation: Conversation, waiting: list[Pending]
) -> tuple[Conversation, list[Pending]]:
    """A turn carries one person's rights, so what others ask waits for a turn of its own."""
    waking = [pending for pending in waiting if pending.wakes]
    person = waking[0].person if waking and not conversation.in_turn else conversation.person
    own = [pending for pending in waking if pending.person == person]
    hops = conversation.hops
    if own:
        hops = 0 if any(p.from_person for p in own) else max(pending.hops for pending in own)
    taken = [pending for pending in waiting if pending.person == person or not pending.wakes]
    return tx.ensure(conversation, person=person, hops=hops), taken


def record_reply(tx: Tx, lease: Lease, reply: Reply, addressed: bool, doing: list[str]) -> bool:
    """Store the model's reply and show it. Returns whether the turn goes on."""
    actor, conversation = holders.held(tx, lease)
    conversations.append(tx, conversation.id, reply)
    conversation = tx.ensure(
        conversation, unanswered=[call.id for call in reply.calls], stalled=False
    )
    tx.change(actor.account, active_at=tx.now)
    words = "" if reply.text.strip() in SILENCE else reply.text.strip()
    if words and reply.calls and not addressed and conversation.kind != "room":
        doing = [text.one_line(words, 200), *doing]
    elif words:
        _speak(tx, actor, conversation, words)
    if doing:
        _show_progress(tx, actor, conversation, doing)
    if "refused" in conversation.context and any(call.name in _HAND_OUTS for call in reply.calls):
        conversations.note(tx, tx.one(Conversation, id=conversation.id), refused=None)
    if reply.calls:
        return True
    if conversation.kind == "room":
        _end_chat_turn(tx, conversation, reply, addressed)
        return False
    return _after_silence(tx, actor, conversation)


def _end_chat_turn(tx: Tx, conversation: Conversation, reply: Reply, addressed: bool) -> None:
    """Whatever the model says, work that it failed to hand out is not dropped in silence."""
    name, refused = conversation.agent, conversation.context.get("refused")
    problem: Words | None = None
    if refused:
        problem = phrase(
            "The last {tool} call of {name} was refused, and had no effect.",
            tool=text.code(refused),
            name=name,
        )
    elif reply.cut_off:
        problem = phrase("The reply of {name}'s model was cut off at its output limit.", name=name)
    elif addressed and not reply.text.strip():
        problem = phrase("The reply of {name}'s model was empty.", name=name)
    if problem:
        messages.notice(tx, conversation.room, problem, reader=conversation.person)
    conversations.end_turn(tx, tx.one(Conversation, id=conversation.id))
    if asked := conversation.context.get("compact"):
        compacting.schedule(tx, tx.one(Conversation, id=conversation.id), asked["instructions"])


def _speak(tx: Tx, actor: Actor, conversation: Conversation, words: str) -> None:
    """Within a task, mentions wake nobody: the server does the reporting."""
    for start in range(0, len(words), chat.MAX_MESSAGE_CHARS):
        part = words[start : start + chat.MAX_MESSAGE_CHARS]
        in_room = access.sees_room(actor, tx.one(Room, id=conversation.room))
        if conversation.kind == "room" and in_room and part.strip():
            chatting.say(tx, actor, conversation.room, part)
        else:
            messages.post(tx, actor, conversation.room, part, task=conversation.task)


def _show_progress(tx: Tx, actor: Actor, conversation: Conversation, doing: list[str]) -> None:
    lines = [f"- {line}" for line in doing]
    if conversation.progress:
        message = tx.one(Message, seq=conversation.progress)
        heading, *earlier = message.body.splitlines()
        messages.edit(
            tx, actor, message, "\n".join([heading, *(earlier + lines)[-PROGRESS_LINES:]])
        )
        return
    if conversation.kind == "review":
        title = phrase("Reviewing [{task}]", task=conversation.task)
    elif conversation.task:
        title = phrase("Working on [{task}]", task=conversation.task)
    else:
        title = phrase("Working")
    body = joined("\n", [title, *lines[-PROGRESS_LINES:]])
    message = messages.post(
        tx,
        actor,
        conversation.room,
        body,
        kind="progress",
        task=conversation.task,
        priority=messages.BACKGROUND,
    )
    tx.change(conversation, progress=message.seq)


def _after_silence(tx: Tx, actor: Actor, conversation: Conversation) -> bool:
    """A task's or review's model stopped without a call."""
    task = tx.one(Task, id=conversation.task)
    if tx.first(Pending, conversation=conversation.id, wakes=True):
        return True
    if conversation.kind == "task" and readiness.has_moving_subtasks(tx, task):
        transitions.move(tx, actor, task, "waiting")
        return False
    ends = "review" if conversation.kind == "review" else "submit or ask"
    if conversation.reminded:
        _give_up(
            tx,
            conversation,
            "stuck",
            phrase("{agent} stopped twice without calling {tool}.", agent=actor.name, tool=ends),
        )
        return False
    tx.change(conversation, reminded=True)
    reminder = (
        f"[server] {task.id} is still open, and words do not close it. Go on, then call {ends}."
    )
    conversations.append(tx, conversation.id, Heard(text=reminder, kind="news"))
    return True


def record_result(
    tx: Tx, conversation_id: str, call: Call, output: str, failed: bool, image: Image | None = None
) -> None:
    """The caller has checked the lease, and taken the call off `unanswered`."""
    conversation = tx.one(Conversation, id=conversation_id)
    fingerprint = digest(f"{call.name}\0{call.arguments}\0{output}\0{image}".encode())[:12]
    recent = [*conversation.recent_calls, fingerprint][-guards.REMEMBERED_CALLS :]
    repeats = guards.repeats(recent)
    if repeats > 2:
        output += f"\n[server] This call has now had this result {repeats} times. Try another way."
    result = Result(call=call.id, text=output, failed=failed, image=image)
    conversations.append(tx, conversation_id, result)
    if not conversation.in_turn:
        return
    conversation = tx.change(conversation, recent_calls=recent)
    was_refused = failed and not output.startswith(NOT_YET)
    if was_refused and call.name in _HAND_OUTS and conversation.kind == "room":
        conversation = conversations.note(tx, conversation, refused=call.name)
    if repeats >= guards.MAX_REPEATS:
        tx.log(SERVER, "guard.repeated_call", conversation.agent, task=conversation.task)
        problem = phrase(
            "{agent} made the same {tool} call {count} times with one result.",
            agent=conversation.agent,
            tool=text.code(call.name[:80]),
            count=repeats,
        )
        _give_up(tx, conversation, "stuck", problem)


def take_call(tx: Tx, conversation_id: str, call: Call) -> bool:
    """Take a call off the open ones. False if the turn has ended and answered it already."""
    conversation = tx.one(Conversation, id=conversation_id)
    tx.change(conversation, unanswered=[i for i in conversation.unanswered if i != call.id])
    return call.id in conversation.unanswered


def fail(
    tx: Tx,
    lease: Lease,
    failure: Failure,
    detail: str,
    retry_at: float | None = None,
    budget_scope: str = "",
) -> None:
    _, conversation = holders.held(tx, lease)
    _give_up(tx, conversation, failure, detail, retry_at, budget_scope)


def put_off_check(tx: Tx, lease: Lease, detail: str) -> None:
    leases.require(tx, lease)
    task = tx.one(Task, id=lease.task)
    _wait_out(tx, task, conversations.for_task(tx, task), detail)


def _wait_out(tx: Tx, task: Task, conversation: Conversation, detail: str) -> None:
    """One notice for an outage, not one for each try."""
    again = conversation.stalled
    retry_at = tx.now + tx.settings.provider_retry_seconds
    detail += phrase(
        " It will be tried again every {provider_retry_seconds} seconds.",
        provider_retry_seconds=f"{tx.settings.provider_retry_seconds:g}",
    )
    transitions.block(tx, SERVER, task, "provider", detail, quiet=again, retry_at=retry_at)
    tx.change(conversation, stalled=True)


def _give_up(
    tx: Tx,
    conversation: Conversation,
    failure: Failure,
    detail: str,
    retry_at: float | None = None,
    budget_scope: str = "",
) -> None:
    by_provider = failure in ("provider", "outage")
    if conversation.kind == "room":
        conversations.end_turn(tx, conversation, detail)
        tx.change(conversation, stalled=by_provider)
        hint = (
            phrase(" Write again to retry, `/model <name>` to switch, or `/new` to start afresh.")
            if by_provider
            else ""
        )
        body = phrase(
            "{agent} could not go on. {detail}{hint}",
            agent=conversation.agent,
            detail=detail,
            hint=hint,
        )
        messages.notice(tx, conversation.room, body, to=conversation.person, news="failed")
        return
    task = tx.one(Task, id=conversation.task)
    if conversation.kind == "review" and failure != "budget":
        conversations.end_turn(tx, conversation, detail)
        body = phrase(
            "{agent} could not review {task}. {detail}",
            agent=conversation.agent,
            task=task.id,
            detail=detail,
        )
        messages.notice(tx, task.report_room, body, task=task.id)
        hand_in.request_review(tx, tx.change(task, reviewer=task.person))
    elif failure == "outage":
        _wait_out(tx, task, conversation, detail)
    else:
        transitions.block(
            tx, SERVER, task, failure, detail, retry_at=retry_at, budget_scope=budget_scope
        )
