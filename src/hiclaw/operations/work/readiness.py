"""What a task waits for: its dependencies, its subtasks, its shares and its project."""

from typing import get_args

import sqlalchemy as sa

from hiclaw.domain.lifecycle import (
    COORDINATOR_REASONS,
    MOVING,
    OPEN,
    Reason,
    State,
)
from hiclaw.domain.records import Dependency, Pending, Project, Task
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.materials import shares
from hiclaw.operations.transcripts import conversations

_OTHERS_REASONS = tuple(reason for reason in get_args(Reason) if reason not in COORDINATOR_REASONS)
_tasks, _edges = TABLES[Task], TABLES[Dependency]
_UNMET = (
    sa.select(_tasks.c.id, _tasks.c.state)
    .join(_edges, _edges.c.needs == _tasks.c.id)
    .where(_edges.c.task == sa.bindparam("task"), _tasks.c.state != "done")
)
# The newest dependency tends to end last, so the search seldom passes over those that are done.
_NEEDED_STATE = sa.select(_tasks.c.state).where(_tasks.c.id == _edges.c.needs).scalar_subquery()
_ANY_UNMET = (
    sa.select(_edges.c.needs)
    .where(_edges.c.task == sa.bindparam("task"), sa.literal_column("'done'") != _NEEDED_STATE)
    .order_by(_edges.c.needs.desc())
    .limit(sa.literal_column("1"))
)


def unmet(tx: Tx, task: Task) -> list[tuple[str, State]]:
    return [(other, state) for other, state in tx.rows(_UNMET, {"task": task.id})]


def is_ready(tx: Tx, task: Task) -> bool:
    return not shares.is_awaited(tx, task) and not has_unmet(tx, task.id) and project_runs(tx, task)


def has_unmet(tx: Tx, task_id: str) -> bool:
    return bool(tx.rows(_ANY_UNMET, {"task": task_id}))


def dependants(tx: Tx, task: Task) -> list[Task]:
    return [tx.one(Task, id=edge.task) for edge in tx.find(Dependency, needs=task.id)]


def has_moving_subtasks(tx: Tx, task: Task) -> bool:
    """Whether any subtask can get further without a decision by the one who delegated it."""
    if not tx.has(Task, parent=task.id, state=OPEN):
        return False
    if tx.has(Task, parent=task.id, state=MOVING):
        return True
    if not tx.has(Task, parent=task.id, state="blocked"):
        return True
    # Those that wait may be waiting for one that needs the decision.
    return tx.has(Task, parent=task.id, state="blocked", reason=_OTHERS_REASONS)


def is_owed(tx: Tx, task: Task) -> bool:
    """Whether something that calls for a turn waits for its assignee."""
    conversation = conversations.task_conversation_id(task)
    return tx.has(Pending, conversation=conversation, wakes=True)


def project_runs(tx: Tx, task: Task) -> bool:
    return not task.project or tx.one(Project, id=task.project).state in ("active", "completed")
