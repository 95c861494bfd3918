"""Saying something in a room, and who hears it."""

from dataclasses import replace

from hiclaw.domain import access, chat, guards, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Invalid, Refusal, TooLarge
from hiclaw.domain.lifecycle import OPEN
from hiclaw.domain.records import Account, Message, Room, Task
from hiclaw.ledger.transaction import Tx, above
from hiclaw.operations import (
    commands,
    conversations,
    directory,
    messages,
    reports,
    steering,
    switches,
)

MAX_CONTEXT_MESSAGES = 50
MAX_MENTIONS = 50
REPEAT_NOTICE_SECONDS = 600


def say(
    tx: Tx,
    actor: Actor,
    room_id: str,
    body: str,
    *,
    reply_to: int | None = None,
    mentions: tuple[str, ...] = (),
    matrix_id: str | None = None,
) -> Message:
    """Once recorded, the message stays: whatever it fails to cause is answered in the room."""
    room = directory.room(tx, actor, room_id)
    if len(body) > chat.MAX_MESSAGE_CHARS:
        raise TooLarge(f"A message has at most {chat.MAX_MESSAGE_CHARS:,} characters.")
    if not body.strip():
        raise Invalid("The message is empty.")
    replied = tx.first(Message, seq=reply_to, room=room.id) if reply_to else None
    if reply_to and not replied:
        raise Invalid(f"There is no message {reply_to} in {room.id}.")
    handles = list(dict.fromkeys([*chat.mentioned_handles(body), *mentions]))[:MAX_MENTIONS]
    named = [found for handle in handles if (found := directory.lookup(tx, handle))]
    actor = replace(actor, room=room.id)
    message = messages.post(
        tx,
        actor,
        room.id,
        text.storable(body),
        mentions=[account.name for account in named],
        reply_to=reply_to,
        matrix_id=matrix_id,
        priority=messages.URGENT if actor.hops == 0 else messages.NORMAL,
    )
    try:
        with tx.attempt():
            _act_on(tx, actor, room, message, named, replied)
    except Refusal as refusal:
        messages.notice(tx, room.id, str(refusal), to=actor.name)
    return message


def _act_on(
    tx: Tx,
    actor: Actor,
    room: Room,
    message: Message,
    named: list[Account],
    replied: Message | None,
) -> None:
    addressed = _addressed(tx, actor, room, named, replied)
    if actor.account.is_person:
        if command := _command(tx, actor, room, message.body):
            run = commands.COMMANDS[command.name]
            if answer := run(commands.Asked(tx, actor, room, addressed, command.argument.strip())):
                messages.notice(tx, room.id, answer)
            return
        if replied and replied.task:
            task = directory.task(tx, actor, replied.task)
            if task.state == "review":
                raise Invalid(
                    f"Answer `/approve {task.id}`, or `/deny {task.id} <what to change>`."
                )
            elsewhere = task.work_room != room.id
            task = steering.message(tx, actor, task.id, message.body, in_room=elsewhere)
            if task.work_room != room.id:
                messages.notice(tx, room.id, f"Passed on to {task.assignee}, as {task.id}.")
            return
    for agent in addressed:
        if refused := access.why_refused(agent, actor.account, room.kind == "direct"):
            messages.notice(tx, room.id, f"{agent.name} was not told: {refused}.", to=actor.name)
        else:
            _tell(tx, actor, room, message, agent)
    absent = [who.name for who in named if who.is_agent and who.name not in room.members]
    # A coordinator that names the agents it gave work to is only talking about them.
    absent = [
        name
        for name in absent
        if not (actor.conversation and tx.first(Task, origin=actor.conversation, assignee=name))
    ]
    if absent and not addressed:
        body = f"{', '.join(absent)} was not told: not a member of this room."
        messages.notice(tx, room.id, body, to=actor.name)


def _command(tx: Tx, actor: Actor, room: Room, body: str) -> chat.Command | None:
    if body.strip(" \n.!").lower() in ("confirm", "确认"):
        plans = commands.plans_to_confirm(tx, actor, room)
        return chat.Command("approve", plans[0] if len(plans) == 1 else "") if plans else None
    command = chat.parse_command(body)
    if command is None or command.name in commands.COMMANDS:
        return command
    if command.argument:
        return None  # more likely a sentence that starts with a path
    raise Invalid(f"There is no command `/{command.name}`. `/help` lists them.")


def _addressed(
    tx: Tx, actor: Actor, room: Room, named: list[Account], replied: Message | None
) -> list[Account]:
    """The members that it mentions or replies to; failing that, a person speaks to the host."""
    present = [who for who in named if who.name in room.members and who.name != actor.name]
    if not present and actor.account.is_person:
        author = replied and tx.first(Account, name=replied.sender)
        if author and author.is_agent and author.name in room.members:
            return [author]
        return tx.find(Account, name=room.host) if room.host else []
    return [who for who in present if who.is_agent]


def _tell(tx: Tx, actor: Actor, room: Room, message: Message, agent: Account) -> None:
    hops = 0 if actor.account.is_person else actor.hops + 1
    if hops >= guards.MAX_MENTION_TURNS:
        _break_loop(tx, actor, room, agent)
        return
    if actor.account.is_person and (candidates := _tasks_in_hand(tx, actor, room, agent)):
        _steer(tx, actor, room, message, candidates)
    else:
        conversation = conversations.for_room(tx, room, agent.name)
        said = f"[{actor.name}] {message.body}"
        if room.kind != "direct":
            said = _context(tx, room, agent, conversation.heard, message.seq) + said
        tx.change(conversation, heard=message.seq)
        conversations.deliver(
            tx, conversation, said, actor.person.name, hops=hops, from_person=not hops
        )
    if actor.account.is_person and (why := _why_silent(tx, agent)):
        body = f"{agent.name} will read this later: {why}."
        last = tx.first(Message, room=room.id, kind="notice", order="-seq")
        if not (last and last.body == body and tx.now - last.at < REPEAT_NOTICE_SECONDS):
            messages.notice(tx, room.id, body)


def _break_loop(tx: Tx, actor: Actor, room: Room, agent: Account) -> None:
    """One notice for the whole loop, however many agents it had drawn in."""
    last = tx.first(Message, room=room.id, kind="notice", order="-seq")
    people = tuple(name for name in room.members if directory.account(tx, name).is_person)
    already_told = last and "keep mentioning each other" in last.body
    if (
        last
        and already_told
        and not tx.first(Message, room=room.id, sender=people, seq=above(last.seq))
    ):
        return
    tx.log(actor, "guard.mention_loop", agent.name, room=room.id)
    body = f"{actor.name} and {agent.name} keep mentioning each other, so I have stopped them."
    messages.notice(tx, room.id, body, to=actor.person.name)


def _tasks_in_hand(tx: Tx, actor: Actor, room: Room, agent: Account) -> list[Task]:
    """The tasks that a person's words to an agent may be about, the likeliest first."""

    def listens(task: Task) -> bool:
        if task.state == "running" or task.reason in ("question", "stuck"):
            return room.id in (task.work_room, task.report_room)
        return room.id == task.work_room and "review" not in (task.state, task.resume_state)

    begun = tx.find(Task, assignee=agent.name, state=OPEN, briefed=True, order="-updated_at")
    found = [task for task in begun if listens(task) and access.steers_task(actor, task)]
    return sorted(found, key=lambda task: (task.state != "running", task.reason != "question"))


def _steer(tx: Tx, actor: Actor, room: Room, message: Message, candidates: list[Task]) -> None:
    task = candidates[0]
    task = steering.message(tx, actor, task.id, message.body, in_room=task.work_room != room.id)
    noted = f"That goes to {reports.label(task)}"
    if task.state == "blocked":
        messages.notice(
            tx, room.id, f"{noted}, which is blocked ({task.reason}). {reports.advice(task)}"
        )
    elif len(candidates) > 1:
        messages.notice(tx, room.id, f"{noted}. `/answer <task> <text>` reaches another task.")


def _context(tx: Tx, room: Room, agent: Account, after: int, before: int) -> str:
    recent = tx.find(
        Message,
        room=room.id,
        seq=above(after),
        kind=("text", "notice"),
        order="-seq",
        limit=MAX_CONTEXT_MESSAGES + 1,
    )
    lines = [
        f"> {other.sender}: {text.one_line(other.body, 300)}"
        for other in reversed(recent)
        if other.seq != before and other.sender != agent.name
    ]
    heading = "[server] Said in this room meanwhile, for context only:"
    return "\n".join([heading, *lines, "", ""]) if lines else ""


def _why_silent(tx: Tx, agent: Account) -> str:
    if switches.is_on(tx, "paused"):
        return "everything is paused until `/resume --all`"
    return "its state is Stopped" if agent.state == "Stopped" else agent.obstacle
