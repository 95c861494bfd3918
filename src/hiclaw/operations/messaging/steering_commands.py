"""The chat commands that stop, continue and steer work."""

from hiclaw.domain import access
from hiclaw.domain.errors import Conflict, Invalid
from hiclaw.domain.lifecycle import MOVING, OPEN, State
from hiclaw.domain.records import Account, Conversation, Task
from hiclaw.domain.words import counted, joined, phrase
from hiclaw.operations import directory
from hiclaw.operations.messaging import rooms
from hiclaw.operations.messaging.asked import MAX_STATUS_LINES, Asked
from hiclaw.operations.overview.task_search import Filter
from hiclaw.operations.transcripts import conversations
from hiclaw.operations.upkeep import switches, system
from hiclaw.operations.work import projects, reports, steering, task_views


def stop(asked: Asked) -> str | None:
    tx, actor = asked.tx, asked.actor
    if asked.target or _means_everything(asked):
        return pause(asked)
    stopped, paused = [], []
    for agent in asked.agents():
        if not agent.is_agent or access.why_refused(agent, actor.account, asked.room.is_direct):
            continue
        conversation = tx.first(Conversation, agent=agent.name, room=asked.room.id, kind="room")
        if conversation and conversations.silence(tx, conversation, f"Stopped by {actor.name}."):
            tx.log(actor, "agent.stopped", agent.name, room=asked.room.id)
            stopped.append(agent.name)
        for task in _in_hand(asked, agent, OPEN):
            # One that waits out an outage, or for midnight, would start again by itself.
            if (task := tx.one(Task, id=task.id)).state != "blocked" or task.retry_at:
                paused.append(steering.pause(tx, actor, task.id, quiet=True))
                stopped.append(agent.name)
    names = ", ".join(dict.fromkeys(stopped))
    lines: list[str] = [
        phrase("Stopped {names}.", names=names) if stopped else phrase("Nothing to stop here.")
    ]
    if paused:
        lines += [
            "",
            phrase("Paused {count}, until `/resume`:", count=counted(len(paused), "task")),
        ]
        lines += [
            phrase("- {task}", task=reports.label(task)) for task in paused[:MAX_STATUS_LINES]
        ]
    if elsewhere := asked.tasks(Filter((*MOVING, "waiting")))[0]:
        lines += [
            "",
            phrase("These go on. `/stop <task>` stops one, and `/pause --all` everything."),
        ]
        lines += [task_views.line(tx, task) for task in elsewhere]
    return joined("\n", lines)


def _in_hand(asked: Asked, agent: Account, states: tuple[State, ...]) -> list[Task]:
    """What the agent is working on or reviewing, as far as the asker may steer it from here."""
    tx = asked.tx
    own = tx.find(Task, assignee=agent.name, state=states, order="seq")
    reviewed = tx.find(Task, reviewer=agent.name, state=states, order="seq")

    def in_review(task: Task) -> bool:
        return "review" in (task.state, task.resume_state)

    found = [task for task in own if not in_review(task)] + list(filter(in_review, reviewed))
    return [
        task
        for task in found
        if access.steers_task(asked.actor, task)
        and (not task.private or asked.room.id in (task.work_room, task.report_room))
    ]


def _project_meant(asked: Asked) -> str | None:
    if asked.target.startswith("proj-"):
        return asked.target
    in_project = asked.room.kind == "project" and not asked.argument
    return rooms.project_id_of(asked.room.id) if in_project else None


def _means_everything(asked: Asked) -> bool:
    return asked.argument.strip().lower() in ("all", "--all", "—all", "–all")


def pause(asked: Asked) -> str | None:
    tx, actor = asked.tx, asked.actor
    if _means_everything(asked):
        system.set_paused(tx, actor, True)
        return None
    if project := _project_meant(asked):
        return phrase("{project} is paused.", project=projects.pause(tx, actor, project).id)
    asked.require_id()
    task = steering.pause(tx, actor, asked.the_task(phrase("can be paused"), *OPEN))
    return _unless_told(asked, task, phrase("is paused"))


def resume(asked: Asked) -> str | None:
    tx, actor = asked.tx, asked.actor
    if _means_everything(asked) or (not asked.argument and switches.is_on(tx, "paused")):
        if not switches.is_on(tx, "paused"):
            raise Conflict(
                phrase("The system is not paused. `/resume` alone continues tasks paused here.")
            )
        system.set_paused(tx, actor, False)
        return None
    if project := _project_meant(asked):
        return phrase("{task} goes on.", task=projects.resume(tx, actor, project).id)
    held = [task for agent in asked.agents() for task in _in_hand(asked, agent, ("blocked",))]
    if not asked.target and (paused := [task for task in held if task.reason == "paused"]):
        for task in paused:
            if tx.one(Task, id=task.id).reason == "paused":
                # Advice is for the task that was under way, which is the first.
                steering.resume(tx, actor, task.id, asked.rest if task is paused[0] else "")
        return phrase("Resumed {count}.", count=counted(len(paused), "task"))
    task_id = asked.the_task(phrase("is blocked"), "blocked")
    return phrase(
        "{task} goes on.", task=reports.label(steering.resume(tx, actor, task_id, asked.rest))
    )


def cancel(asked: Asked) -> str | None:
    tx, actor = asked.tx, asked.actor
    if asked.target.startswith("proj-"):
        return phrase(
            "{project} is cancelled.", project=projects.cancel(tx, actor, asked.target).id
        )
    asked.require_id()
    task = steering.cancel(tx, actor, asked.the_task(phrase("can be cancelled"), *OPEN), asked.rest)
    return _unless_told(asked, task, phrase("is cancelled"))


def _unless_told(asked: Asked, task: Task, outcome: str) -> str | None:
    told = asked.room.id in (task.work_room, task.report_room)
    return None if told else phrase("{task} {outcome}.", task=reports.label(task), outcome=outcome)


def retry(asked: Asked) -> str:
    task_id = asked.the_task(phrase("has failed"), "failed")
    task = steering.retry(asked.tx, asked.actor, task_id, asked.rest)
    return phrase("{task} gets new attempts.", task=reports.label(task))


def answer(asked: Asked) -> str:
    if not asked.rest:
        raise Invalid(phrase("Write `/answer [task] <text>`."))
    task_id = asked.the_task(phrase("has a question"), "blocked", reason="question")
    task = directory.task(asked.tx, asked.actor, task_id)
    elsewhere = task.work_room != asked.room.id
    task = steering.message(asked.tx, asked.actor, task.id, asked.rest, in_room=elsewhere)
    return phrase(
        "Passed on to {assignee}, for {task}", assignee=task.assignee, task=reports.label(task)
    )
