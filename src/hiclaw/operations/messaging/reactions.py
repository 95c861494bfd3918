"""Deciding an approval, a plan or a review with one tap."""

from hiclaw.domain.access import Actor
from hiclaw.domain.records import Event, Json, Message, Project, Task
from hiclaw.domain.words import phrase
from hiclaw.ledger.transaction import Tx, above
from hiclaw.operations.messaging import chat, messages

_ANSWERS = dict.fromkeys("👍✅✔☑", "approve") | dict.fromkeys("👎❌✖🚫", "deny")
_STYLES = "\ufe0f🏻🏼🏽🏾🏿"


def react(tx: Tx, actor: Actor, message: Message, key: str, matrix_id: str) -> None:
    """It stands for the command, with the same rights. Any other reaction means nothing."""
    answer = _ANSWERS.get(key.rstrip(_STYLES))
    if not (answer and message.asks):
        return
    if _is_outdated(tx, message):
        body = phrase(
            "That request is out of date. See how {subject} stands now, then write {command}.",
            subject=message.asks,
            command=f"`/{answer} {message.asks}`",
        )
        messages.notice(tx, message.room, body, to=actor.name)
    else:
        chat.say(tx, actor, message.room, f"/{answer} {message.asks}", matrix_id=matrix_id)


def _is_outdated(tx: Tx, request: Message) -> bool:
    """A reaction agrees to what its message shows, and to nothing that has changed since."""
    later: Json = {"seq": above(request.seq), "asks": request.asks}
    project = tx.first(Project, id=request.asks, state="planning")
    if not project:
        return bool(tx.first(Message, **later))
    # From the end of the log, so that only what has happened since is read.
    posted = tx.first(Event, type="message.posted", subject=str(request.seq), order="-seq")
    since: Json = {"seq": above(posted.seq if posted else 0), "at": above(request.at)}
    # A plan is put to two rooms at once, and its tasks can be changed one by one.
    return bool(
        tx.first(Message, room=request.room, **later)
        or tx.first(Event, type="project.replanned", subject=project.id, **since)
        or tx.first(Task, project=project.id, updated_at=above(request.at))
    )
