"""Who may do what. An agent has only the rights that it and the person it acts for share."""

from dataclasses import dataclass

from hiclaw.domain.errors import Forbidden
from hiclaw.domain.records import SYSTEM, Account, Project, Room, Task
from hiclaw.domain.words import phrase, term


@dataclass(frozen=True, slots=True)
class Actor:
    account: Account
    person: Account
    task: str | None = None
    conversation: str | None = None
    room: str | None = None  # where the request was made, and where its results go
    hops: int = 0
    approved: bool = False

    @property
    def name(self) -> str:
        return self.account.name

    @property
    def both(self) -> tuple[Account, Account]:
        return self.account, self.person

    @property
    def lacks_approval(self) -> bool:
        """Whether this is an agent's own request, which no person has approved."""
        return self.account.is_agent and not self.approved


def acting_alone(account: Account, room: str | None = None) -> Actor:
    return Actor(account, account, room=room)


SERVER = acting_alone(Account(SYSTEM, SYSTEM, "admin", "HiClaw"))


def is_admin(actor: Actor) -> bool:
    return actor.account.role == "admin"


def governs(actor: Actor) -> bool:
    """Whether the actor may change the organisation itself."""
    return all(account.role in ("admin", "manager") for account in actor.both)


def require_admin(actor: Actor, what: str) -> None:
    if not is_admin(actor):
        raise Forbidden(phrase("Only the admin can {what}.", what=term(what)))


def require_governing(actor: Actor, what: str) -> None:
    if not governs(actor):
        raise Forbidden(
            phrase(
                "Only the admin, or the Manager acting for the admin, can {what}.", what=term(what)
            )
        )


def covers(viewer: Account, agent: str, team: str | None) -> bool:
    """Whether an agent's work is the viewer's business."""
    if viewer.role == "person":
        return viewer.level == 1 or agent in viewer.workers or team in viewer.teams
    if viewer.role == "leader":
        return team == viewer.team
    return viewer.role in ("admin", "manager") or viewer.name == agent


def sees_agent(actor: Actor, agent: Account) -> bool:
    return all(covers(viewer, agent.name, agent.team) for viewer in actor.both)


def commands(coordinator: Account, agent: Account) -> bool:
    """The chain of command: Manager to Leaders and standalone Workers, Leader to its Workers."""
    if coordinator.role == "manager":
        return agent.role == "leader" or (agent.role == "worker" and agent.team is None)
    return (
        coordinator.role == "leader" and agent.role == "worker" and agent.team == coordinator.team
    )


def why_refused(agent: Account, sender: Account, direct: bool = False) -> str | None:
    """Why `agent` takes no messages or work from `sender`, or None if it does."""
    channel = "dm" if direct else "group"
    names = {sender.name, sender.handle}
    if names.intersection(agent.policy.get(f"{channel}DenyExtra", ())):
        return phrase(
            "{agent}'s channelPolicy denies {sender}", agent=agent.name, sender=sender.name
        )
    if sender.role == "admin" or names.intersection(agent.policy.get(f"{channel}AllowExtra", ())):
        return None
    if sender.role == "person":
        if covers(sender, agent.name, agent.team) or (direct and agent.role == "manager"):
            return None
        return phrase(
            "{sender} has permission level {level}, without access to {agent}",
            sender=sender.name,
            level=sender.level,
            agent=agent.name,
        )
    if commands(sender, agent) or commands(agent, sender):
        return None
    if sender.role == agent.role == "worker" and agent.team and agent.team == sender.team:
        return (
            None
            if agent.peer_mentions
            else phrase("Team {team} has peerMentions off", team=agent.team)
        )
    if agent.role == "worker" and agent.team:
        return phrase(
            "{agent} is in Team {team} and is reached through its Leader",
            agent=agent.name,
            team=agent.team,
        )
    return phrase(
        "{sender} is outside {agent}'s chain of command", sender=sender.name, agent=agent.name
    )


def require_heard(agent: Account, sender: Account, direct: bool = False) -> None:
    if refused := why_refused(agent, sender, direct):
        raise Forbidden(phrase("{refused}.", refused=refused))


def why_unassignable(actor: Actor, agent: Account) -> str | None:
    if agent.role not in ("worker", "leader"):
        return phrase("{agent} is not a Worker or a Team", agent=agent.name)
    refused = why_refused(agent, actor.account) or why_refused(agent, actor.person)
    if not refused and actor.account.is_agent and not commands(actor.account, agent):
        return phrase("{name} cannot give work to {agent}", name=actor.name, agent=agent.name)
    return refused


def sees_task(actor: Actor, task: Task) -> bool:
    def sees(viewer: Account) -> bool:
        if viewer.name in (task.person, task.requester, task.assignee, task.reviewer):
            return True
        if task.private and viewer.role == "person":
            return False
        return covers(viewer, task.assignee, task.team)

    if task.private and actor.account.is_agent:
        at_work = actor.task in task.lineage or actor.room == task.work_room
        if not (at_work or _in_private(actor, task.person, task.project)):
            return False
    return all(map(sees, actor.both))


def sees_project(actor: Actor, project: Project, room: Room) -> bool:
    hidden = project.private and actor.account.is_agent
    return sees_room(actor, room) and (not hidden or _in_private(actor, project.person, project.id))


def _in_private(actor: Actor, owner: str, project: str | None) -> bool:
    """Whether only `owner` and the admin read what this agent says, whoever it acts for."""
    if actor.person.name != owner and actor.person.role != "admin":
        return False
    own_room = (actor.room or "").partition(".")[0] == actor.person.room
    return own_room or (project is not None and actor.room == f"project-{project}")


def steers_task(actor: Actor, task: Task) -> bool:
    """People steer what they can see; an agent only what it asked for or its Workers hold."""
    if not sees_task(actor, task):
        return False
    if actor.account.is_person:
        return True
    return actor.account.role in ("manager", "leader") and task.assignee != actor.name


def owns_project(actor: Actor, project: Project) -> bool:
    if actor.account.is_agent and actor.account.role != "manager":
        return actor.name == project.requester and actor.person.name == project.person
    return actor.person.role == "admin" or actor.person.name == project.person


def sees_room(actor: Actor, room: Room) -> bool:
    return all(viewer.name in room.members for viewer in actor.both)


def reads_room(actor: Actor, room: Room) -> bool:
    return sees_room(actor, room) and (
        room.kind in ("worker", "team") or may_repeat(actor, room.id)
    )


def may_repeat(actor: Actor, room_id: str) -> bool:
    """An agent repeats what it reads, so it takes nothing from a closed room into a shared one."""
    if not actor.account.is_agent or actor.room in (None, room_id):
        return True
    return _in_private(actor, actor.person.name, None)
