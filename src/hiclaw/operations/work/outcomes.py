"""Telling rooms and conversations that a task or a project has ended or halted."""

from hiclaw.domain import guards
from hiclaw.domain.access import Actor
from hiclaw.domain.records import Account, Conversation, Project, Task
from hiclaw.domain.words import joined, phrase, term
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.messaging import messages
from hiclaw.operations.repos import branches
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.work import readiness, reports

MAX_PASSED_ON = 10  # questions of subtasks, in one report


def report_done(tx: Tx, task: Task) -> str:
    """Returns the report for its coordinator."""
    report = reports.completed(task)
    to = task.requester if task.parent else task.person
    messages.notice(
        tx, task.report_room, report, to=to, task=task.id, priority=messages.NORMAL, news="done"
    )
    if task.work_room != task.report_room:
        done = phrase(
            "{task} is done ({verified}).", task=reports.label(task), verified=term(task.verified)
        )
        messages.notice(tx, task.work_room, done, task=task.id, priority=messages.NORMAL)
    if not task.parent:
        reports.attach_files(tx, task, task.report_room)
    note = branches.result_note(tx, task) if task.repo else ""
    return f"{report}{note}"


def report_halt(tx: Tx, actor: Actor, task: Task) -> tuple[str, bool]:
    """Returns the report for its coordinator, and whether that calls for a decision."""
    report = reports.halted(task)
    if task.parent and task.state != "failed" and task.reason not in ("question", "stuck"):
        # Nobody but a person can help, and they watch the room where they asked.
        root = tx.one(Task, id=task.ancestors[0])
        silent = task.reason == "dependency" or root.state == "cancelled"
        audience = task.report_room if silent else root.report_room
    else:
        audience = task.report_room
    body = phrase("{report}\n\n{advice}", report=report, advice=reports.advice(task)).strip()
    # One cause can bring thousands of these, and replies to people must not wait behind them.
    in_bulk = task.state == "cancelled" or task.reason in ("dependency", "provider", "budget")
    for room_id in dict.fromkeys([task.work_room, audience]):
        asks = room_id == audience and actor.name != task.person and task.state != "cancelled"
        to = task.requester if task.parent and audience == task.report_room else task.person
        messages.notice(
            tx,
            room_id,
            body,
            to=to if asks else None,
            task=task.id,
            priority=messages.NORMAL if in_bulk else messages.URGENT,
            news="failed" if task.state == "failed" else "waiting",
        )
    decision = task.state == "failed" or task.reason in ("question", "stuck")
    if task.reason in ("provider", "budget", "stuck"):
        undecided = tx.find(
            Task, parent=task.id, state="blocked", reason=("question", "stuck"), limit=MAX_PASSED_ON
        )
        report = joined("\n\n", [report, *map(reports.halted, undecided)])
        decision |= bool(undecided)
    return report, decision


def tell_origin(tx: Tx, origin: str, person: str, report: str, hops: int, *, wakes: bool) -> None:
    conversation = tx.one(Conversation, id=origin)
    if not tx.first(Account, name=conversation.agent):
        return
    if wakes and hops >= guards.MAX_DELEGATION_ROUNDS:
        wakes = False
        body = phrase(
            "{agent} has gone {hops} rounds without a person. Write to go on.",
            agent=conversation.agent,
            hops=hops,
        )
        messages.notice(tx, conversation.room, body, to=person, news="waiting")
    conversations.deliver(tx, conversation, f"[server] {report}", person, wakes=wakes, hops=hops)


def report_project(tx: Tx, project: Project) -> None:
    done = tx.find(Task, project=project.id, parent=None, state="done", order="seq")
    revised = {task.revises for task in done}
    results = [task for task in done if task.id not in revised]
    lines = [
        phrase("- {task} ({verified})", task=reports.label(task), verified=term(task.verified))
        for task in results[:50]
    ]
    report = joined(
        "\n",
        [
            phrase(
                "[Project Completed] {project}: {title}", project=project.id, title=project.title
            ),
            "",
            *lines,
        ],
    )
    messages.notice(tx, project.report_room, report, to=project.person, news="done")
    for task in results:
        if not any(other.state == "done" for other in readiness.dependants(tx, task)):
            reports.attach_files(tx, task, project.report_room)
    if project.origin:
        hops = max((task.hops for task in done), default=0)
        tell_origin(tx, project.origin, project.person, report, hops, wakes=True)
