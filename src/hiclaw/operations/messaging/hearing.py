"""Which agents hear a message, and what they are told with it."""

from hiclaw.domain import access, guards, keys, text
from hiclaw.domain.access import Actor
from hiclaw.domain.lifecycle import OPEN
from hiclaw.domain.records import AGENT_ROLES, PERSON_ROLES, Account, Message, Pending, Room, Task
from hiclaw.domain.words import phrase, term
from hiclaw.ledger.transaction import IS_SET, Tx, above
from hiclaw.operations import directory
from hiclaw.operations.messaging import attachments, messages
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.upkeep import switches
from hiclaw.operations.work import reports, steering

MAX_CONTEXT_MESSAGES = 50
MAX_CONTEXT_CHARS = 15_000
MAX_IMAGES_AT_ONCE = 4
REPEAT_NOTICE_SECONDS = 600


def replied_to(tx: Tx, message: Message) -> Message | None:
    """In a thread, that is its task's message, or else what an agent last said there."""
    if message.reply_to:
        return tx.one(Message, seq=message.reply_to)
    if not message.thread:
        return None
    root = tx.one(Message, seq=message.thread)
    members = tuple(tx.one(Room, id=message.room).members)
    agents = tuple(agent.name for agent in tx.find(Account, name=members, role=AGENT_ROLES))
    last = None if root.task else tx.first(Message, thread=root.seq, sender=agents, order="-seq")
    return last or root


def addressed(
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


def tell(
    tx: Tx, actor: Actor, room: Room, message: Message, agent: Account, wakes: bool = True
) -> None:
    if refused := access.why_refused(agent, actor.account, room.is_direct):
        body = phrase("{agent} was not told: {refused}.", agent=agent.name, refused=refused)
        messages.notice(tx, room.id, body, to=actor.name, thread=message.thread)
        return
    hops = 0 if actor.account.is_person else actor.hops + 1
    if hops >= guards.MAX_MENTION_TURNS:
        _break_loop(tx, actor, room, agent)
        return
    if wakes and actor.account.is_person and (tasks := tasks_in_hand(tx, actor, room, agent)):
        _steer_likeliest(tx, actor, room, message, tasks)
    else:
        _converse(tx, actor, room, message, agent, hops, wakes)
    if wakes and actor.account.is_person:
        say_if_silent(tx, room.id, agent, actor.name)


def say_if_silent(tx: Tx, room_id: str, agent: Account, reader: str) -> None:
    if why := _why_silent(tx, agent):
        body = phrase("{agent} will read this later: {why}.", agent=agent.name, why=why)
        last = tx.first(Message, room=room_id, kind="notice", order="-seq")
        if not _is_recent(tx, last, body):
            messages.notice(tx, room_id, body, reader=reader)


def leave_file(tx: Tx, actor: Actor, room: Room, message: Message, agent: Account) -> None:
    """A file without words starts no turn, but it joins one that its sender has asked for."""
    conversation = conversations.for_room(tx, room, agent.name)
    is_asked = (conversation.in_turn and conversation.person == actor.name) or bool(
        tx.first(Pending, conversation=conversation.id, person=actor.name, wakes=True)
    )
    tell(tx, actor, room, message, agent, wakes=is_asked)
    if is_asked or access.why_refused(agent, actor.account, room.is_direct):
        return
    body = phrase("{agent} will look at your files when you write.", agent=agent.name)
    last = tx.first(Message, room=room.id, kind=("text", "notice"), order="-seq")
    if not _is_recent(tx, last, body):
        messages.notice(tx, room.id, body, reader=actor.name, thread=message.thread)


def _is_recent(tx: Tx, last: Message | None, notice: str) -> bool:
    return bool(
        last and (last.english or last.body) == notice and tx.now - last.at < REPEAT_NOTICE_SECONDS
    )


def _converse(
    tx: Tx, actor: Actor, room: Room, message: Message, agent: Account, hops: int, wakes: bool
) -> None:
    conversation = conversations.for_room(tx, room, agent.name)
    meanwhile = [] if room.is_direct else _unheard(tx, message, agent, conversation.heard)
    quoted = tx.first(Message, seq=message.reply_to or message.thread or 0)
    said = f"[{actor.name}] {attachments.described(message)}"
    if not wakes:  # it may be read in a turn that has another person's rights
        said = _context([_line(message, MAX_CONTEXT_CHARS)])
    elif quoted and (message.reply_to or conversation.context.get("thread") != quoted.seq):
        said = f"[server] In reply to this:\n{_line(quoted, 1000)}\n\n{said}"
    if meanwhile:
        said = f"{_context([_line(other, _share(meanwhile)) for other in meanwhile])}\n\n{said}"
    conversation = tx.change(conversation, heard=max(message.seq, conversation.heard))
    if wakes:
        conversation = conversations.note(tx, conversation, thread=message.thread)
    person = actor.person.name
    for shown in filter(attachments.key_of, [*filter(None, [quoted]), *meanwhile[::-1]]):
        if shown.seq == message.reply_to or shown is not quoted:
            _show(tx, conversation.id, person, shown)
    conversations.deliver(
        tx, conversation, said, person, wakes=wakes, hops=hops, from_person=wakes and not hops
    )
    if not message.edited_at:
        _show(tx, conversation.id, person, message, is_asked=wakes)
    if attachments.key_of(message):
        tx.signal("files", keys.home(agent))  # a sandbox that is open has more to hold


def _show(tx: Tx, conversation: str, person: str, message: Message, is_asked: bool = False) -> None:
    """Only a few images join one step. The others are files like any."""
    if not (message.attachment and (image := message.attachment.get("image"))):
        return
    shown = tx.count(Pending, conversation=conversation, image=IS_SET)
    if shown < MAX_IMAGES_AT_ONCE - (not is_asked):
        about = f"[server] This is {text.code(message.attachment['name'])} from {message.sender}."
        tx.add(Pending(conversation, about, person, is_asked, 0, is_asked, image))


def steer(tx: Tx, actor: Actor, room: Room, message: Message, task: Task) -> Task:
    """The task gets the words, and any file as one of its inputs."""
    words = attachments.described(message, attachments.input_path(message))
    task = steering.message(tx, actor, task.id, words, in_room=task.work_room != room.id)
    attachments.give_to(tx, task, message)
    if attachments.key_of(message) and not message.edited_at:
        _show(tx, conversations.for_task(tx, task).id, task.person, message, is_asked=True)
    return task


def _steer_likeliest(
    tx: Tx, actor: Actor, room: Room, message: Message, candidates: list[Task]
) -> None:
    if room.host != candidates[0].assignee:
        _catch_up(tx, room, message, candidates[0])
    task = steer(tx, actor, room, message, candidates[0])
    noted = phrase("That goes to {task}", task=reports.label(task))
    if task.state == "blocked":
        body = phrase(
            "{noted}, which is blocked ({reason}). {advice}",
            noted=noted,
            reason=term(task.reason),
            advice=reports.advice(task),
        )
        messages.notice(tx, room.id, body, reader=actor.name, thread=message.thread)
    elif len(candidates) > 1:
        body = phrase("{noted}. `/answer <task> <text>` reaches another task.", noted=noted)
        messages.notice(tx, room.id, body, reader=actor.name, thread=message.thread)


def _catch_up(tx: Tx, room: Room, message: Message, task: Task) -> None:
    """Give a task what people said to nobody in particular while it was open."""
    conversation, agent = conversations.for_task(tx, task), directory.account(tx, task.assignee)
    people = tx.find(Account, name=tuple(room.members), role=PERSON_ROLES)
    names = {person.name for person in people}
    meanwhile = [
        other
        for other in _unheard(tx, message, agent, conversation.heard)
        if other.sender in names and not other.mentions and other.at >= task.created_at
    ]
    conversation = tx.change(conversation, heard=message.seq)
    for other in meanwhile:
        attachments.give_to(tx, task, other)
    if lines := [_line(m, _share(meanwhile), attachments.input_path(m)) for m in meanwhile]:
        conversations.deliver(tx, conversation, _context(lines), task.person, wakes=False)


def _unheard(tx: Tx, message: Message, agent: Account, after: int) -> list[Message]:
    """Without what the agent may not be told, or its channel policy would mean little."""
    recent = tx.find(
        Message,
        room=message.room,
        seq=above(after),
        kind=("text", "notice", "file"),
        order="-seq",
        limit=MAX_CONTEXT_MESSAGES + 1,
    )
    denied = agent.policy.get("groupDenyExtra", ())
    return [
        other
        for other in reversed(recent)
        if other.seq != message.seq
        and other.sender not in (agent.name, *denied)
        and (other.kind != "file" or attachments.key_of(other))
    ]


def _share(meanwhile: list[Message]) -> int:
    return MAX_CONTEXT_CHARS // len(meanwhile)


def _line(message: Message, most: int, path: str = "") -> str:
    words, _, file = attachments.described(message, path).rpartition("[attached: ")
    if not attachments.key_of(message):
        # What the server reports is long, and the tools have the rest.
        most = most if message.kind == "text" else min(most, 300)
        return f"> {message.sender}: {text.one_line(message.english or message.body, most)}"
    return f"> {message.sender}: {text.one_line(words, most)} [attached: {file}"


def _context(lines: list[str]) -> str:
    return "\n".join(["[server] Said in this room meanwhile, for context only:", *lines])


def _break_loop(tx: Tx, actor: Actor, room: Room, agent: Account) -> None:
    """One notice for the whole loop, however many agents it had drawn in."""
    last = tx.first(Message, room=room.id, kind="notice", order="-seq")
    people = tuple(name for name in room.members if directory.account(tx, name).is_person)
    already_told = last and "keep mentioning each other" in (last.english or last.body)
    if (
        last
        and already_told
        and not tx.first(Message, room=room.id, sender=people, seq=above(last.seq))
    ):
        return
    tx.log(actor, "guard.mention_loop", agent.name, room=room.id)
    body = phrase(
        "{name} and {agent} keep mentioning each other, so I have stopped them.",
        name=actor.name,
        agent=agent.name,
    )
    messages.notice(tx, room.id, body, to=actor.person.name)


def tasks_in_hand(tx: Tx, actor: Actor, room: Room, agent: Account) -> list[Task]:
    """The tasks that a person's words to an agent may be about, the likeliest first."""

    def listens(task: Task) -> bool:
        if task.state == "running" or task.reason in ("question", "stuck"):
            return room.id in (task.work_room, task.report_room)
        return room.id == task.work_room and "review" not in (task.state, task.resume_state)

    begun = tx.find(Task, assignee=agent.name, state=OPEN, briefed=True, order="-updated_at")
    found = [task for task in begun if listens(task) and access.steers_task(actor, task)]
    return sorted(found, key=lambda task: (task.state != "running", task.reason != "question"))


def _why_silent(tx: Tx, agent: Account) -> str:
    if switches.is_on(tx, "paused"):
        return phrase("everything is paused until `/resume --all`")
    return phrase("its state is Stopped") if agent.state == "Stopped" else agent.obstacle
