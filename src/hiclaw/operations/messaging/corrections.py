"""Changing what one has said."""

from dataclasses import replace

from hiclaw.domain import access, text
from hiclaw.domain import chat as syntax
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Forbidden, NotFound, Refusal
from hiclaw.domain.lifecycle import OPEN
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import Json, Message, Room, Task
from hiclaw.domain.words import phrase, render, term, verbatim
from hiclaw.ledger.transaction import Tx, above
from hiclaw.operations import directory
from hiclaw.operations.messaging import attachments, chat, commands, hearing, messages
from hiclaw.operations.personal import readers
from hiclaw.operations.storage import files
from hiclaw.operations.work import steering


def edit(
    tx: Tx,
    actor: Actor,
    room_id: str,
    seq: int,
    body: str,
    *,
    mentions: tuple[str, ...] = (),
    in_matrix: bool = False,
) -> Message:
    """Those whom the message addresses hear of the change. An edit never runs a command."""
    before = messages.readable(tx, actor, room_id, seq)
    if before.sender != actor.name or not actor.account.is_person or before.task:
        raise Forbidden(phrase("People can edit only what they typed themselves."))
    body = chat.checked(body)
    if body == before.body:
        return before
    room, actor = tx.one(Room, id=before.room), replace(actor, room=before.room)
    named = chat.named_in(tx, room, body, mentions)
    present = [account.name for account in named if account.name in room.members]
    after = tx.change(before, edited_at=tx.now, mentions=present)
    # The admin reads the audit log, but not every room.
    noted: Json = {"was": before.body} if directory.admin(tx).name in room.members else {}
    after = messages.edit(tx, actor, after, body, in_matrix=in_matrix, **noted)
    try:
        with tx.attempt():
            _pass_on(tx, actor, room, before, after)
    except Refusal as refusal:
        messages.notice(tx, room.id, verbatim(refusal), to=actor.name, thread=after.thread)
    return after


def delete_file(tx: Tx, actor: Actor, room_id: str, seq: int) -> Message:
    """The message stays, and so do the copies that tasks were given."""
    message = messages.readable(tx, actor, room_id, seq)
    if not (key := attachments.key_of(message)):
        raise NotFound(f"Message {seq} has no file that was sent in this room.")
    if not (actor.account.is_person and (message.sender == actor.name or access.is_admin(actor))):
        raise Forbidden("Only the person who sent a file, or the admin, can delete it.")
    files.write(tx, actor.name, Change(key, 0))
    name = text.code(key.rpartition("/")[2])
    reader = readers.in_room(tx, tx.one(Room, id=message.room), actor.name)
    deleted = render(phrase("{person} deleted {name}.", person=actor.name, name=name), reader)
    body = f"{attachments.caption(message)}\n\n{deleted}".lstrip()
    return messages.edit(tx, actor, tx.change(message, attachment=None, edited_at=tx.now), body)


def _pass_on(tx: Tx, actor: Actor, room: Room, before: Message, after: Message) -> None:
    if (command := syntax.parse_command(after.body)) and command.name in commands.COMMANDS:
        raise Refusal(phrase("An edit does not run a command. Send it as a new message."))
    was = text.one_line(before.body, 300)
    words = f'(edited an earlier message, which said "{was}") {after.body}'
    replied = hearing.replied_to(tx, after)
    if replied and replied.task:
        task = tx.one(Task, id=replied.task)
        if task.state not in OPEN:
            raise Refusal(
                phrase(
                    "{task} is {state}, so nobody read that edit. Reply to it anew.",
                    task=task.id,
                    state=term(task.state),
                )
            )
        steering.message(tx, actor, task.id, words, in_room=task.work_room != room.id)
        return
    # Mending a typing error in old talk should not cost a turn.
    is_latest = not tx.first(Message, room=room.id, sender=actor.name, seq=above(after.seq))
    named = chat.named_in(tx, room, "", tuple(after.mentions))
    for agent in hearing.addressed(tx, actor, room, named, replied):
        is_news = agent.name in after.mentions and agent.name not in before.mentions
        said = after if is_news else replace(after, body=words)
        hearing.tell(tx, actor, room, said, agent, wakes=is_latest or is_news)
