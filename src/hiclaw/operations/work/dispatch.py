"""Claiming work under a lease, and putting back what a dead holder left."""

from typing import Any

import sqlalchemy as sa

from hiclaw.domain import access, fairness
from hiclaw.domain.access import SERVER
from hiclaw.domain.fairness import Party
from hiclaw.domain.records import Account, Conversation, Lease, Task
from hiclaw.domain.rota_records import Rota
from hiclaw.domain.transcript import Heard
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import Tx, below
from hiclaw.operations import directory
from hiclaw.operations.transcripts import background, conversations
from hiclaw.operations.upkeep import switches
from hiclaw.operations.work import leases, placement, reports, transitions

_tasks = TABLES[Task]
_AWAITED = (
    sa.select(_tasks.c.assignee)
    .where(_tasks.c.state == "queued")
    .group_by(_tasks.c.assignee)
    .order_by(sa.func.max(_tasks.c.priority).desc(), sa.func.min(_tasks.c.seq))
)


def backlog(tx: Tx) -> tuple[list[str], list[str]]:
    """The agents that have work, and the tasks that need a check."""
    agents = [conversation.agent for conversation in tx.find(Conversation, due=True)]
    agents += [name for (name,) in tx.rows(_AWAITED, {})]
    checks = [task.id for task in tx.find(Task, state="checking", order="seq")]
    return list(dict.fromkeys(agents)), checks


def claim_turns(tx: Tx, holder: str, name: str, with_task: bool) -> list[Lease]:
    """Every chat that the agent owes a turn, and its next task unless it is running one."""
    agent = tx.first(Account, name=name)
    if not (agent and agent.can_work):
        return []
    if switches.is_on(tx, "paused") or placement.is_elsewhere(tx, agent, holder):
        return []
    due = _due(tx, name)
    if with_task and (firsts := _next_of_each_person(tx, name)):
        due.append(_start(tx, agent, _in_turn(tx, name, firsts)))
    claimed = [leases.take(tx, owed.id, holder, name, owed.task) for owed in due]
    if any(claimed):
        tx.change(agent, asleep=False, active_at=tx.now)
    return [lease for lease in claimed if lease]


def short_of_slots(tx: Tx, names: list[str]) -> list[tuple[Party, str]]:
    """Those of the agents that could start a task, once for each person who waits for it."""
    return [
        (Party(task.person, task.team), name)
        for name in names
        for task in _next_of_each_person(tx, name)
    ]


def _due(tx: Tx, name: str) -> list[Conversation]:
    """Reviews can pile up while their reviewer is stopped, and must not all start at once."""
    most = tx.settings.max_turns
    due = tx.find(Conversation, agent=name, due=True, limit=most + 1)
    if len(due) <= most:
        return due
    chats = tx.find(Conversation, agent=name, due=True, kind="room")
    reviews = tx.find(Conversation, agent=name, due=True, kind="review", order="id", limit=most)
    return chats + reviews


def _next_of_each_person(tx: Tx, name: str) -> list[Task]:
    """None while the agent runs a task. The cost does not grow with the length of its queue."""
    if tx.has(Task, assignee=name, state="running"):
        return []
    queued: dict[str, Any] = {"assignee": name, "state": "queued"}
    if len(few := tx.find(Task, limit=2, **queued)) < 2:
        return few
    firsts: list[Task] = []
    others = queued
    while top := tx.first(Task, order="-person -priority -seq", **others):
        firsts += tx.find(
            Task, person=top.person, priority=top.priority, order="seq", limit=1, **queued
        )
        others = queued | {"person": below(top.person)}
    return firsts


def _in_turn(tx: Tx, name: str, firsts: list[Task]) -> Task:
    if len(firsts) == 1:
        return firsts[0]
    rota = tx.first(Rota, agent=name) or tx.add(Rota(name))
    task, after = fairness.choose(rota, firsts)
    tx.change(rota, served=after.served, jumps=after.jumps)
    return task


def _start(tx: Tx, agent: Account, task: Task) -> Conversation:
    transitions.move(tx, access.acting_alone(agent), task, "running", keep_turn=True, briefed=True)
    conversation = conversations.for_task(tx, task)
    if not task.briefed:
        person = directory.account(tx, task.person)
        conversation, clock = background.read_clock(tx, person, conversation)
        brief = f"{reports.brief(tx, task)}\n\n{clock}".strip()
        conversations.append(tx, conversation.id, Heard(text=brief))
    return tx.ensure(conversation, in_turn=True, person=task.person, room=task.work_room)


def claim_check(tx: Tx, holder: str, task_id: str) -> list[Lease]:
    if switches.is_on(tx, "paused") or not tx.has(Task, id=task_id, state="checking"):
        return []
    lease = leases.take(tx, f"check/{task_id}", holder, None, task_id)
    return [lease] if lease else []


def put_back(tx: Tx, lease: Lease) -> None:
    """The next holder carries on from the last committed step."""
    if not tx.has(Lease, scope=lease.scope, token=lease.token):
        return
    task = tx.one(Task, id=lease.task) if lease.task else None
    if task and task.state == "running":
        transitions.move(tx, SERVER, task, "queued", keep_turn=True)
        return
    leases.revoke(tx, scope=lease.scope)
    if lease.agent:
        tx.signal("work", lease.agent)
    elif task:
        tx.signal("check", task.id)


def put_back_all(tx: Tx, **where: Any) -> None:
    for lease in tx.find(Lease, **where):
        put_back(tx, lease)


def put_back_expired(tx: Tx) -> None:
    put_back_all(tx, expires_at=below(tx.now))
