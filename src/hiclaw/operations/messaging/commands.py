"""Chat commands. None of them waits for a model."""

from collections.abc import Callable

from hiclaw.domain import access, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Invalid
from hiclaw.domain.lifecycle import OPEN
from hiclaw.domain.records import SYSTEM, Conversation, Project, Room
from hiclaw.domain.words import joined, phrase, term
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.authority import approvals
from hiclaw.operations.messaging import rooms, steering_commands
from hiclaw.operations.messaging.asked import MAX_STATUS_LINES, Asked, only
from hiclaw.operations.overview.task_search import Filter
from hiclaw.operations.spending import models
from hiclaw.operations.staff import resource_views
from hiclaw.operations.transcripts import compacting, conversations
from hiclaw.operations.upkeep import switches, system
from hiclaw.operations.work import hand_in, projects, reports, schedules, task_views

HELP = phrase("""\
Commands start with `/` or `!`. In a Team's room, put a mention first.

- `/status [task]`: who is doing what
- `/stop [task]`: stop this agent's turn and pause its tasks
- `/pause [task|project|--all]`, `/resume [task|project|--all] [advice]`
- `/cancel <task|project>`, `/retry <task> [advice]`
- `/answer [task] <text>`: answer a question, or steer a task
- `/approve [id]`, `/deny [id] [reason]`: an approval, a plan or a review
- `/approve <id> project|always`: allow a host beyond its task
- `/model [name|default]`: show or switch this agent's model
- `/new` or `/reset`: start this conversation afresh
- `/compact [instructions]`: have this conversation summarised, to free its window
- `/schedules`, `/schedule <run|enable|disable|delete> <name>`
- `/yolo [on|off]`: skip plan confirmations and routine approvals""")


def _status(asked: Asked) -> str:
    tx, actor = asked.tx, asked.actor
    if asked.target:
        return task_views.line(tx, directory.task(tx, actor, asked.target))
    lines: list[str] = []
    if switches.is_on(tx, "paused"):
        lines.append(phrase("Everything is paused. `/resume --all` starts it again."))
    for agent in asked.agents()[:MAX_STATUS_LINES]:
        if agent.is_agent:
            replying = tx.first(Conversation, agent=agent.name, room=asked.room.id, in_turn=True)
            doing = "working" if replying else resource_views.phase_of(agent).lower()
            doing = "ready" if doing == "running" else doing
            model = text.code(name) if (name := models.model_of(tx, agent)) else phrase("no model")
            lines.append(
                phrase(
                    "{agent} is {doing}, on {model}. {obstacle}",
                    agent=agent.name,
                    doing=term(doing),
                    model=model,
                    obstacle=agent.obstacle,
                ).strip()
            )
    # A direct room is the asker's own. In a shared one, only its own work is shown.
    own_room = asked.room.id == actor.account.room
    found, total = asked.tasks(Filter(OPEN), anywhere=own_room)
    lines += [
        "",
        phrase("Open tasks: {count}", count=total) if found else phrase("No open tasks."),
    ]
    lines += [task_views.line(tx, task) for task in found]
    if waiting := _decisions(asked):
        lines += [
            "",
            phrase(
                "Waiting for your `/approve`: {waiting}",
                waiting=", ".join(waiting[:MAX_STATUS_LINES]),
            ),
        ]
    return joined("\n", lines)


def _decisions(asked: Asked) -> list[str]:
    """What this person could decide from this room without naming it."""
    tx, actor, room = asked.tx, asked.actor, asked.room.id
    anywhere = room == actor.account.room
    reviews, _ = asked.tasks(Filter(("review",), reviewer=actor.name), anywhere)
    pending = [a for a in approvals.pending(tx, actor) if anywhere or a.room == room]
    # The server's own standing offer is meant only when nothing else could be.
    offers = [approval.id for approval in pending if approval.agent == SYSTEM]
    return [
        *(approval.id for approval in pending if approval.agent != SYSTEM),
        *plans_to_confirm(tx, actor, asked.room),
        *(task.id for task in reviews),
    ] or offers


def plans_to_confirm(tx: Tx, actor: Actor, room: Room) -> list[str]:
    return [
        project.id
        for project in tx.find(Project, state="planning")
        if room.id in (project.report_room, rooms.project_room(project.id))
        and access.owns_project(actor, project)
    ]


def _decide(asked: Asked, approved: bool) -> str | None:
    tx, actor = asked.tx, asked.actor
    if approved:
        asked.require_id()
    target = asked.target or only(_decisions(asked), phrase("waits for your decision"))
    if target.startswith("proj-"):
        if not approved and projects.visible(tx, actor, target).state != "planning":
            raise Conflict(
                phrase(
                    "{target} is past its confirmation. `/cancel {target}` ends it.", target=target
                )
            )
        project = (projects.confirm if approved else projects.cancel)(tx, actor, target)
        return phrase(
            "{project} is {state}. Its room is {project_room}.",
            project=project.id,
            state=term(project.state),
            project_room=rooms.project_room(project.id),
        )
    if target.startswith("task-"):
        task = hand_in.review(tx, actor, target, approved, asked.rest)
        return phrase("{task} is {state}.", task=reports.label(task), state=term(task.state))
    decided = approvals.decide(tx, actor, target, approved, asked.rest)
    return None if decided["room"] == asked.room.id else str(decided["outcome"])


def _model(asked: Asked) -> str:
    agent = asked.agent()
    if asked.argument in ("", "status", "list"):
        model = models.model_of(asked.tx, agent)
        return phrase(
            "{agent} uses {model}. `/model <name>` switches it.",
            agent=agent.name,
            model=text.code(model),
        )
    model = models.switch(asked.tx, asked.actor, agent, asked.argument)
    return phrase("{agent} now uses {model}.", agent=agent.name, model=text.code(model))


def _new(asked: Asked) -> str:
    tx, agent = asked.tx, asked.agent()
    access.require_heard(agent, asked.actor.account, asked.room.is_direct)
    conversations.start_over(tx, conversations.for_room(tx, asked.room, agent.name))
    tx.log(asked.actor, "conversation.reset", agent.name, room=asked.room.id)
    hint = phrase(" `/model <name>` switches its model.") if asked.argument else ""
    return phrase(
        "{agent} starts a new conversation here. Tasks and files stay.{hint}",
        agent=agent.name,
        hint=hint,
    )


def _compact(asked: Asked) -> str:
    return compacting.request(asked.tx, asked.actor, asked.agent(), asked.room, asked.argument)


def _yolo(asked: Asked) -> str | None:
    if asked.argument.lower() not in ("on", "off"):
        return (
            phrase("YOLO mode is on.")
            if switches.is_on(asked.tx, "yolo")
            else phrase("YOLO mode is off.")
        )
    system.set_yolo(asked.tx, asked.actor, asked.argument.lower() == "on")
    return None


def _schedule(asked: Asked) -> str:
    tx, actor = asked.tx, asked.actor
    match asked.argument.split():
        case []:
            return schedules.summary(tx, actor, asked.room.id)
        case ["run", name]:
            return phrase("Started {task}", task=reports.label(schedules.run_now(tx, actor, name)))
        case ["delete", name]:
            schedules.delete(tx, actor, name)
            return phrase("The schedule {name} is deleted.", name=name)
        case ["enable" | "disable" as verb, name]:
            schedules.set_enabled(tx, actor, name, verb == "enable")
            return phrase("The schedule {name} is {state}.", name=name, state=term(verb + "d"))
    raise Invalid(
        phrase(
            "Write `/schedule run|enable|disable|delete <name>`, or ask the Manager for a new one."
        )
    )


COMMANDS: dict[str, Callable[[Asked], str | None]] = {
    "help": lambda _: HELP,
    "commands": lambda _: HELP,
    "status": _status,
    "stop": steering_commands.stop,
    "pause": steering_commands.pause,
    "resume": steering_commands.resume,
    "cancel": steering_commands.cancel,
    "retry": steering_commands.retry,
    "answer": steering_commands.answer,
    "approve": lambda asked: _decide(asked, True),
    "deny": lambda asked: _decide(asked, False),
    "model": _model,
    "models": _model,
    "new": _new,
    "reset": _new,
    "clear": _new,
    "compact": _compact,
    "yolo": _yolo,
    "schedule": _schedule,
    "schedules": _schedule,
}
