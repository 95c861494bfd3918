"""Deleting old transcripts and events, one short step at a time. Open work keeps all of its own."""

from dataclasses import dataclass

from hiclaw.domain.access import SERVER
from hiclaw.domain.records import Approval, Conversation, Entry, Event, Project, Setting, Task
from hiclaw.ledger.transaction import Tx, above, below
from hiclaw.operations import audit
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.upkeep import switches

DAY = 86400
ROWS_PER_STEP, CONVERSATIONS_PER_STEP = 200, 50
_MARKS = "transcript-marks"
_FINAL = ("done", "cancelled")  # a failed task can be tried again
# Verdicts are part of a task's attempts. A removal hides a person's past from their namesake.
_LASTING = ("task.checked", "task.changes_requested", "task.done", "account.removed")
_OPEN_PROJECT = ("planning", "active", "paused")


@dataclass(frozen=True, slots=True)
class Progress:
    removed: int = 0
    conversation: str = ""  # the last one that needs nothing more
    event: int = 0  # likewise
    finished: bool = False


def mark_time(tx: Tx) -> int:
    """Entries carry no time, so each round notes how far they go. Returns the last old one."""
    stored = tx.first(Setting, name=_MARKS)
    newest = tx.first(Entry, order="-seq")
    marks = [*(stored.value["marks"] if stored else []), [tx.now, newest.seq if newest else 0]]
    cutoff = _cutoff(tx, tx.settings.transcript_days)
    old = [mark for mark in marks if mark[0] <= cutoff][-1:]
    # One a day is enough, however often the server starts.
    recent = {mark[0] // DAY: mark for mark in marks if mark[0] > cutoff}
    switches.store(tx, _MARKS, {"marks": [*old, *recent.values()]})
    return int(old[0][1]) if old else 0


def trim_transcripts(tx: Tx, last_old: int, so_far: Progress) -> Progress:
    cutoff, room = _cutoff(tx, tx.settings.transcript_days), ROWS_PER_STEP
    page = tx.find(
        Conversation, id=above(so_far.conversation), order="id", limit=CONVERSATIONS_PER_STEP
    )
    reached = so_far.conversation
    for conversation in page:
        through = _expendable(tx, conversation, cutoff, last_old)
        where = {"conversation": conversation.id}
        if old := tx.find(Entry, seq=below(through + 1), order="seq", limit=room, **where):
            room -= tx.remove(Entry, seq=below(old[-1].seq + 1), **where)
        if not room:
            break
        reached = conversation.id
    return Progress(so_far.removed + ROWS_PER_STEP - room, reached, finished=not page)


def _expendable(tx: Tx, conversation: Conversation, cutoff: float, last_old: int) -> int:
    """The last entry that may go."""
    if conversation.kind == "room" or not conversation.task:
        return min(conversation.start, last_old)  # only what the model no longer sees
    if conversation.in_turn or not _is_settled(tx, conversation.task, cutoff):
        return 0
    # All of it is set aside at once, so that a follow-up never inherits half a transcript.
    last = max(conversations.last_entry(tx, conversation.id), conversation.start)
    return tx.ensure(conversation, start=last, context={}).start


def trim_events(tx: Tx, so_far: Progress) -> Progress:
    cutoff = _cutoff(tx, tx.settings.event_days)
    end = audit.latest(tx) - 1  # the newest tells streams where the log ends
    page = tx.find(Event, seq=above(so_far.event), order="seq", limit=ROWS_PER_STEP)
    old = [event for event in page if event.at < cutoff and event.seq <= end]
    kept = {task for task in {e.task for e in old} if task and not _is_settled(tx, task, cutoff)}
    kept |= {project.id for project in tx.find(Project, state=_OPEN_PROJECT)}
    kept |= {approval.id for approval in tx.find(Approval, state=("pending", "approved"))}
    gone = tuple(e.seq for e in old if not {e.task, e.subject} & kept and e.type not in _LASTING)
    removed = so_far.removed + (tx.remove(Event, seq=gone) if gone else 0)
    return Progress(removed, event=page[-1].seq if page else 0, finished=not old)


def _is_settled(tx: Tx, task_id: str, cutoff: float) -> bool:
    """It ended for good before the cutoff, and nothing that it is a part of goes on."""
    task = tx.one(Task, id=task_id)
    if task.state not in _FINAL or (task.finished_at or tx.now) >= cutoff:
        return False
    wholes = [task, *(tx.one(Task, id=ancestor) for ancestor in task.ancestors)]
    return not any(
        whole.state not in _FINAL
        or (whole.project and tx.first(Project, id=whole.project, state=_OPEN_PROJECT))
        for whole in wholes
    )


def _cutoff(tx: Tx, days: int | None) -> float:
    return tx.now - days * DAY if days else 0


def record(tx: Tx, entries: int, events: int) -> None:
    tx.log(SERVER, "retention.applied", "ledger", entries=entries, events=events)
