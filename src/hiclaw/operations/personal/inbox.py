"""Everything that waits on one person."""

from typing import Any

from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Forbidden
from hiclaw.domain.records import Approval, Json, Project, Task
from hiclaw.domain.words import Reader
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.authority import approvals
from hiclaw.operations.personal import readers
from hiclaw.operations.work import projects, task_views

MAX_OF_A_KIND = 50


def waiting(tx: Tx, actor: Actor) -> Json:
    """The newest of each kind, with what others wait for first. `total` counts them all."""
    if not actor.account.is_person:
        raise Forbidden("Only people have an inbox.")
    pending = approvals.pending(tx, actor)
    plans = tx.find(Project, state="planning", person=actor.name, order="-created_at")
    total = len(pending) + len(plans)
    reader = readers.of(actor.account, tx.settings)
    tasks: list[Task] = []
    for kind in _kinds_of_task(actor.name):
        total += tx.count(Task, **kind)
        tasks += tx.find(Task, order="-seq", limit=MAX_OF_A_KIND, **kind)
    return {
        "approvals": [_approval(tx, found, reader) for found in pending[::-1][:MAX_OF_A_KIND]],
        "plans": [projects.get(tx, actor, plan.id) for plan in plans[:MAX_OF_A_KIND]],
        "tasks": task_views.views(tx, tasks, reader),
        "total": total,
    }


def _approval(tx: Tx, approval: Approval, reader: Reader) -> Json:
    task = tx.first(Task, id=approval.task) if approval.task else None
    return approvals.view(approval, reader) | {"project": task.project if task else None}


def _kinds_of_task(me: str) -> list[dict[str, Any]]:
    return [
        {"state": "blocked", "reason": ("question", "budget"), "person": me},
        {"state": "review", "reviewer": me},
        {"state": "queued", "assignee": me},
        # Other trouble in a subtask is for its coordinator to settle.
        {"state": "blocked", "reason": "stuck", "person": me, "parent": None},
        {"state": "failed", "person": me, "parent": None},
    ]
