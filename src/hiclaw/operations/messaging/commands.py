"""Chat commands. None of them waits for a model."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from hiclaw.domain import access, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Invalid
from hiclaw.domain.lifecycle import MOVING, OPEN, State
from hiclaw.domain.records import SYSTEM, Account, Conversation, Project, Room, Task
from hiclaw.domain.words import counted, joined, phrase, term
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.authority import approvals
from hiclaw.operations.messaging import rooms
from hiclaw.operations.overview import task_search
from hiclaw.operations.overview.task_search import Filter
from hiclaw.operations.spending import models
from hiclaw.operations.staff import resource_views
from hiclaw.operations.transcripts import compacting, conversations
from hiclaw.operations.upkeep import switches, system
from hiclaw.operations.work import hand_in, projects, reports, schedules, steering, task_views

MAX_STATUS_LINES = 30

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


@dataclass(frozen=True, slots=True)
class Asked:
    tx: Tx
    actor: Actor
    room: Room
    addressed: list[Account]
    argument: str

    @property
    def target(self) -> str:
        """The id that the argument starts with, if it starts with one."""
        first = self.argument.split(maxsplit=1)[0].strip("`[]") if self.argument else ""
        return first if first.startswith(("task-", "proj-", "ap-")) else ""

    @property
    def rest(self) -> str:
        return "".join(self.argument.split(maxsplit=1)[1:]) if self.target else self.argument

    def require_id(self) -> None:
        """For what cannot be undone, other words are never taken to mean the only candidate."""
        if self.argument and not self.target:
            raise Invalid(
                phrase(
                    "{argument} does not start with an id. `/status` lists them.",
                    argument=text.code(self.argument),
                )
            )

    def agent(self) -> Account:
        if len(self.addressed) != 1:
            raise Invalid(phrase("Mention one agent before the command."))
        return self.addressed[0]

    def agents(self) -> list[Account]:
        return self.addressed or self.tx.find(Account, name=tuple(self.room.members))

    def tasks(self, wanted: Filter, anywhere: bool = False) -> tuple[list[Task], int]:
        """The newest tasks that happen in this room or were asked for in it, and their total."""
        wanted = wanted if anywhere else replace(wanted, room=self.room.id)
        return task_search.page(self.tx, self.actor, wanted, MAX_STATUS_LINES)

    def the_task(self, what: str, *states: State, reason: str | None = None) -> str:
        found, _ = self.tasks(Filter(states, reason=reason))
        return self.target or _only([task.id for task in found], what)


def _only(ids: list[str], what: str) -> str:
    if not ids:
        raise Conflict(phrase("Nothing here {what}.", what=what))
    if len(ids) > 1:
        raise Invalid(phrase("Say which one: {ids}.", ids=", ".join(ids[:20])))
    return ids[0]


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


def _stop(asked: Asked) -> str | None:
    tx, actor = asked.tx, asked.actor
    if asked.target or _means_everything(asked):
        return _pause(asked)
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


def _pause(asked: Asked) -> str | None:
    tx, actor = asked.tx, asked.actor
    if _means_everything(asked):
        system.set_paused(tx, actor, True)
        return None
    if project := _project_meant(asked):
        return phrase("{project} is paused.", project=projects.pause(tx, actor, project).id)
    asked.require_id()
    task = steering.pause(tx, actor, asked.the_task(phrase("can be paused"), *OPEN))
    return _unless_told(asked, task, phrase("is paused"))


def _resume(asked: Asked) -> str | None:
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


def _cancel(asked: Asked) -> str | None:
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


def _retry(asked: Asked) -> str:
    task_id = asked.the_task(phrase("has failed"), "failed")
    task = steering.retry(asked.tx, asked.actor, task_id, asked.rest)
    return phrase("{task} gets new attempts.", task=reports.label(task))


def _answer(asked: Asked) -> str:
    if not asked.rest:
        raise Invalid(phrase("Write `/answer [task] <text>`."))
    task_id = asked.the_task(phrase("has a question"), "blocked", reason="question")
    task = directory.task(asked.tx, asked.actor, task_id)
    elsewhere = task.work_room != asked.room.id
    task = steering.message(asked.tx, asked.actor, task.id, asked.rest, in_room=elsewhere)
    return phrase(
        "Passed on to {assignee}, for {task}", assignee=task.assignee, task=reports.label(task)
    )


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
    target = asked.target or _only(_decisions(asked), phrase("waits for your decision"))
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
    "stop": _stop,
    "pause": _pause,
    "resume": _resume,
    "cancel": _cancel,
    "retry": _retry,
    "answer": _answer,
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
