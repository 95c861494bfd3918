"""On whom something waits, and their one reminder of it."""

from collections import defaultdict

from hiclaw.domain.records import Account, Approval, Project, Task
from hiclaw.domain.words import Words, joined, phrase
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.messaging import messages
from hiclaw.operations.notifying import recording
from hiclaw.operations.work import task_views

MAX_LINES = 30


def on_whom(tx: Tx, subject: str) -> str | None:
    """None once the approval, plan or task no longer waits for anybody."""
    if approval := tx.first(Approval, id=subject, state="pending"):
        return directory.admin(tx).name if approval.admin_only else approval.person
    if project := tx.first(Project, id=subject, state="planning"):
        return project.person
    if not (task := tx.first(Task, id=subject)):
        return None
    if task.state == "blocked" and task.reason not in ("paused", "approval"):
        # Other trouble in a subtask is for its coordinator to settle.
        is_theirs = not task.parent or task.reason in ("question", "budget", "provider")
        return task.person if is_theirs else None
    return {"review": task.reviewer, "queued": task.assignee}.get(task.state)


def remind(tx: Tx, overdue: dict[str, Words], told: str) -> None:
    """`overdue` has a line for each subject. `told` has read those in the patrol's report."""
    lines: defaultdict[str, list[Words]] = defaultdict(list)
    for subject, line in overdue.items():
        if not (person := tx.first(Account, name=on_whom(tx, subject) or "")):
            continue
        if person.is_person:
            # The report leaves out what a private task is, and its owner may read that.
            task = tx.first(Task, id=subject)
            lines[person.name].append(task_views.line(tx, task) if task else line)
            recording.record(tx, person.name, "waiting", lines[person.name][-1], subject, None)
    for name in lines.keys() - {told}:
        more = len(lines[name]) - MAX_LINES
        rest = [phrase("- and {count} more", count=more)] if more > 0 else []
        body = joined("\n", [phrase("Still waiting for you:"), "", *lines[name][:MAX_LINES], *rest])
        messages.notice(tx, directory.account(tx, name).room, body, to=name)
