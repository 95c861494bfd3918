"""Saying something in a room, and what comes of it."""

import json
from dataclasses import replace
from functools import partial

from hiclaw.domain import chat, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Invalid, Refusal, TooLarge
from hiclaw.domain.records import Account, Conversation, Message, Room, Task
from hiclaw.domain.words import phrase, verbatim
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory, repeats
from hiclaw.operations.messaging import attachments, commands, hearing, messages
from hiclaw.operations.messaging.asked import Asked

MAX_MENTIONS = 50


def say(
    tx: Tx,
    actor: Actor,
    room_id: str,
    body: str,
    *,
    reply_to: int | None = None,
    thread: int | None = None,
    upload: attachments.Upload | None = None,
    mentions: tuple[str, ...] = (),
    matrix_id: str | None = None,
    more: bool = False,
    words_follow: bool = False,
) -> Message:
    """Once recorded, the message stays: whatever it fails to cause is answered in the room.

    With `words_follow`, a file that says nothing of what it is for waits for the next message.
    """
    room = directory.room(tx, actor, room_id)
    body = checked(chat.file_name(upload.name) if upload and not body.strip() else body)
    actor = replace(actor, room=room.id)
    named = named_in(tx, room, body, mentions, by_person=actor.account.is_person)
    message = messages.post(
        tx,
        actor,
        room.id,
        body,
        kind="file" if upload else "text",
        mentions=[account.name for account in named],
        reply_to=reply_to,
        thread=_thread(tx, actor, room, reply_to, thread),
        matrix_id=matrix_id,
        priority=messages.URGENT if actor.hops == 0 else messages.NORMAL,
    )
    if upload:
        message = attachments.attach(tx, actor, message, upload)
    is_bare = bool(upload) and not (attachments.caption(message) or named or reply_to)
    try:
        with tx.attempt():
            _act_on(tx, actor, room, message, named, more, words_follow and is_bare)
    except Refusal as refusal:
        messages.notice(tx, room.id, verbatim(refusal), to=actor.name, thread=message.thread)
    return message


def say_once(
    tx: Tx,
    actor: Actor,
    key: str | None,
    room_id: str,
    body: str,
    reply_to: int | None = None,
    thread: int | None = None,
    upload: attachments.Upload | None = None,
    more: bool = False,
) -> Message:
    """A repeat under one key says nothing, wakes nobody and runs no command."""
    file = [upload.name, upload.body.hash] if upload else None
    request = json.dumps([room_id, body, reply_to, thread, file, more])
    make = partial(
        say, room_id=room_id, body=body, reply_to=reply_to, thread=thread, upload=upload, more=more
    )
    return repeats.once(tx, actor, key, request, Message, make)


def checked(body: str) -> str:
    if len(body) > chat.MAX_MESSAGE_CHARS:
        raise TooLarge(
            phrase(
                "A message has at most {max_message_chars} characters.",
                max_message_chars=f"{chat.MAX_MESSAGE_CHARS:,}",
            )
        )
    if not body.strip():
        raise Invalid(phrase("The message is empty."))
    return text.storable(body)


def named_in(
    tx: Tx, room: Room, body: str, mentions: tuple[str, ...], by_person: bool = True
) -> list[Account]:
    handles = [*chat.mentioned_handles(body), *mentions]
    if by_person and chat.may_name_someone(body):
        members = tx.find(Account, name=tuple(room.members))
        names = {
            spelling: m.name for m in members for spelling in (m.display_name, m.handle, m.name)
        }
        handles += chat.typed_names(body, names)
    found = (directory.lookup(tx, handle) for handle in list(dict.fromkeys(handles))[:MAX_MENTIONS])
    return list({account.name: account for account in found if account}.values())


def _thread(
    tx: Tx, actor: Actor, room: Room, reply_to: int | None, thread: int | None
) -> int | None:
    """Threads do not nest. A reply stays in its thread, and an agent answers where it was asked."""
    replied = messages.in_room(tx, room, reply_to) if reply_to else None
    if thread:
        root = messages.in_room(tx, room, thread)
        return root.thread or root.seq
    if replied or not actor.conversation:
        return replied.thread if replied else None
    conversation = tx.first(Conversation, id=actor.conversation, room=room.id)
    return conversation.context.get("thread") if conversation else None


def _act_on(
    tx: Tx,
    actor: Actor,
    room: Room,
    message: Message,
    named: list[Account],
    more: bool,
    awaits_words: bool,
) -> None:
    replied = hearing.replied_to(tx, message)
    addressed = hearing.addressed(tx, actor, room, named, replied)
    if actor.account.is_person:
        if message.kind == "text" and (command := _command(tx, actor, room, message.body)):
            run = commands.COMMANDS[command.name]
            if answer := run(Asked(tx, actor, room, addressed, command.argument.strip())):
                messages.notice(
                    tx, room.id, verbatim(answer), reader=actor.name, thread=message.thread
                )
            return
        if replied and replied.task:
            task = directory.task(tx, actor, replied.task)
            if task.state == "review":
                raise Invalid(
                    phrase(
                        "Answer `/approve {task}`, or `/deny {task} <what to change>`.",
                        task=task.id,
                    )
                )
            task = hearing.steer(tx, actor, room, message, task)
            if task.work_room != room.id:
                passed = phrase(
                    "Passed on to {assignee}, as {task}.", assignee=task.assignee, task=task.id
                )
                messages.notice(tx, room.id, passed, reader=actor.name, thread=message.thread)
            return
    for agent in addressed:
        waits = (more or awaits_words) and not hearing.tasks_in_hand(tx, actor, room, agent)
        if waits and awaits_words:
            hearing.leave_file(tx, actor, room, message, agent)
        else:
            hearing.tell(tx, actor, room, message, agent, wakes=not waits)
    absent = [who.name for who in named if who.is_agent and who.name not in room.members]
    # A coordinator that names the agents it gave work to is only talking about them.
    absent = [
        name
        for name in absent
        if not (actor.conversation and tx.first(Task, origin=actor.conversation, assignee=name))
    ]
    if absent and not addressed:
        body = phrase("{absent} was not told: not a member of this room.", absent=", ".join(absent))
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
    raise Invalid(
        phrase("There is no command `/{command}`. `/help` lists them.", command=command.name)
    )
