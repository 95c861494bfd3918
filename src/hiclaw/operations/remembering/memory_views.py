"""Whose memory a conversation or a caller gets, and the task outcomes that belong to it."""

from dataclasses import fields
from datetime import date, datetime, time, timedelta

from hiclaw.domain import access, cron, memory
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Forbidden, NotFound
from hiclaw.domain.memory import View
from hiclaw.domain.records import MANAGER, Account, Conversation, Project, Room, Task
from hiclaw.ledger.transaction import Tx, above
from hiclaw.operations import directory
from hiclaw.operations.messaging import rooms

_WITHOUT_FILES = " ".join(field.name for field in fields(Task) if field.name != "files")


def of_conversation(tx: Tx, conversation: Conversation) -> View:
    """It follows the room and not the speaker, since all in a room read what the agent says."""
    room = tx.one(Room, id=conversation.room)
    names = list(room.members)
    if conversation.kind != "room" and (reviewer := tx.one(Task, id=conversation.task).reviewer):
        names.append(reviewer)  # who reads the task's log
    readers = tx.find(Account, name=tuple(names), role="person")
    agent = tx.one(Account, name=conversation.agent)
    return View(agent, confidant(tx, conversation), readers)


def of_agent(tx: Tx, actor: Actor) -> View:
    if actor.conversation:
        return of_conversation(tx, tx.one(Conversation, id=actor.conversation))
    return View(actor.account, None, [actor.person] if actor.person.is_person else [])


def of_caller(tx: Tx, actor: Actor, agent_name: str, person_name: str | None) -> View:
    """A person gets what the agent would recall for them in private. The admin may name anyone."""
    if person_name and person_name != actor.name:
        access.require_admin(actor, "read another person's notes")
    agent = directory.lookup(tx, agent_name)
    if actor.account.is_agent:
        if agent is None or agent.name != actor.name:
            raise Forbidden(f"{actor.name} can read only its own memory.")
        return of_agent(tx, actor)
    if not (
        agent and agent.is_agent and (agent.name == MANAGER or access.sees_agent(actor, agent))
    ):
        raise NotFound(f"There is no agent {agent_name!r}.")
    person = directory.lookup(tx, person_name or actor.name)
    if person is None or not person.is_person:
        raise NotFound(f"There is no person {person_name or actor.name!r}.")
    return View(agent, person, [actor.account])


def confidant(tx: Tx, conversation: Conversation) -> Account | None:
    """The person to whom a conversation is private. The admin inherits a deleted one's."""
    if conversation.kind != "room":
        task = tx.one(Task, id=conversation.task)
        return tx.one(Account, name=task.person) if task.private else None
    room = tx.one(Room, id=conversation.room)
    if room.kind == "project":
        project = tx.first(Project, id=rooms.project_id_of(room.id), private=True)
        return tx.one(Account, name=project.person) if project else None
    if room.kind not in ("direct", "private"):
        return None
    own_room, admin = room.id.partition(".")[0], directory.admin(tx)
    if person := tx.first(Account, role="person", room=own_room):
        return person
    return admin if room.kind == "private" or room.id == admin.room else None


def local_time(tx: Tx, at: float) -> datetime:
    return datetime.fromtimestamp(at, cron.zone(tx.settings.zone_name))


def midnight(tx: Tx, day: date, days_later: int = 0) -> float:
    zone = cron.zone(tx.settings.zone_name)
    return datetime.combine(day + timedelta(days_later), time(), zone).timestamp()


def ended_since(
    tx: Tx, agent: Account, since: float, most: int | None = None, **where: str
) -> list[Task]:
    """The tasks that an agent did or delegated, the latest to end coming last.

    Outcomes are read from the tasks themselves, so ending one costs nothing more. Their `files`
    are not read.
    """
    parts = {"worker": ["assignee"], "manager": ["requester"]}
    found = {
        task.id: task
        for part in parts.get(agent.role, ["assignee", "requester"])
        for task in tx.find(
            Task,
            order="-finished_at -seq",
            limit=most,
            only=_WITHOUT_FILES,
            finished_at=above(since),
            **{part: agent.name} | where,
        )
    }
    return sorted(found.values(), key=lambda task: (task.finished_at, task.seq))


def outcome_line(tx: Tx, task: Task) -> str:
    return f"- {local_time(tx, task.finished_at or 0):%Y-%m-%d %H:%M} {memory.outcome(task)}"
