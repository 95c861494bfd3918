"""From resources to accounts, rooms and prompt files.

This runs in the transaction that changed the resources, so a crash leaves all of it or none. It
reads only current state, so a second pass changes nothing. Matrix follows through the outbox.
"""

from collections.abc import Iterable
from typing import Any

from hiclaw.domain import access, keys, specs, text
from hiclaw.domain.access import SERVER
from hiclaw.domain.errors import Conflict
from hiclaw.domain.lifecycle import OPEN
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import (
    DEFAULT_MANAGER,
    MANAGER,
    SYSTEM,
    Account,
    Conversation,
    Credential,
    Json,
    Kind,
    Project,
    Resource,
    Room,
    Schedule,
    Task,
)
from hiclaw.domain.specs import AgentSpec, HumanSpec, ManagerSpec, TeamSpec, WorkerSpec
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import (
    conversations,
    credentials,
    directory,
    dispatch,
    files,
    messages,
    models,
    prompt_files,
    rooms,
    steering,
)

Name = tuple[Kind, str]


def account_name(kind: Kind, name: str) -> str:
    if kind != "Manager":
        return name
    return MANAGER if name == DEFAULT_MANAGER else f"{MANAGER}-{name}"


def everything(tx: Tx) -> None:
    reconcile(tx, [(resource.kind, resource.name) for resource in tx.find(Resource)])


def reconcile(tx: Tx, changed: Iterable[Name]) -> None:
    _Pass(tx).run(set(changed))


class _Pass:
    def __init__(self, tx: Tx) -> None:
        self.tx = tx
        self.teams = {
            team.name: TeamSpec.model_validate(team.spec) for team in tx.find(Resource, kind="Team")
        }
        self.team_of: dict[str, str] = {}
        for team, spec in self.teams.items():
            for member in spec.member_names:
                if (other := self.team_of.setdefault(member, team)) != team:
                    raise Conflict(f"{member} cannot be in both Team {other} and Team {team}.")

    def run(self, changed: set[Name]) -> None:
        tx = self.tx
        named = {kind: {name for k, name in changed if k == kind} for kind in specs.SPECS}
        teams, workers = named["Team"], named["Worker"]
        teams |= {self.team_of[name] for name in workers if name in self.team_of}
        for team in teams:
            workers.update(member.name for member in tx.find(Account, team=team))
            workers.update(self.teams[team].member_names if team in self.teams else ())
        if named["Manager"] or teams:
            tx.signal("timer")
        for name in sorted(named["Manager"]):
            self._manager(name)
        agents = [agent for name in sorted(workers) if (agent := self._worker(name))]
        if named["Human"] or teams:
            humans = {human.name for human in tx.find(Resource, kind="Human")} | named["Human"]
            for name in sorted(humans):
                self._human(name)
        everyone = rooms.people(tx)
        if named["Human"]:
            tx.signal("people")
            agents, teams = tx.find(Account, role=("worker", "leader")), teams | set(self.teams)
        for agent in agents:
            rooms.ensure_worker_room(tx, agent, everyone)
        for team in sorted(teams):
            self._team(team, everyone)

    def _manager(self, name: str) -> None:
        tx, own_name = self.tx, account_name("Manager", name)
        resource = tx.first(Resource, kind="Manager", name=name)
        if resource is None:
            self._remove(own_name, ("manager",))
            return
        wanted = Account(own_name, own_name, "manager", own_name.capitalize(), room=own_name)
        agent = self._agent(wanted, ManagerSpec.model_validate(resource.spec), ("manager",))
        admin = directory.admin(tx)
        members, alias = [admin.name, agent.name], f"hiclaw-manager-{name}"
        room = Room(agent.room, f"Manager: {name}", alias, "direct", members, agent.name)
        _greet_once(tx, rooms.ensure(tx, room), agent, admin)

    def _worker(self, name: str) -> Account | None:
        resource = self.tx.first(Resource, kind="Worker", name=name)
        if resource is None:
            self._remove(name, ("worker", "leader"))
            return None
        if name in self.teams:
            raise Conflict(f"{name} cannot name both a Team and a Worker.")
        spec = WorkerSpec.model_validate(resource.spec)
        team_name = self.team_of.get(name)
        team = self.teams.get(team_name or "")
        leads = team is not None and team.leader_name == name
        about = (leads and team and team.description) or spec.identity or spec.soul
        wanted = Account(
            name,
            spec.worker_name or name,
            "leader" if leads else "worker",
            name,
            text.one_line(about.replace("#", " "), 120),
            room=f"worker-{name}",
        )
        return self._agent(
            wanted,
            spec,
            ("worker", "leader"),
            team=team_name,
            peer_mentions=team.peer_mentions if team else True,
            policy=self._policy(spec.channel_policy, team.channel_policy if team else None),
        )

    def _agent(
        self, wanted: Account, spec: AgentSpec, roles: tuple[str, ...], **more: Any
    ) -> Account:
        tx = self.tx
        before = self._account(wanted, roles)
        agent = tx.ensure(
            before,
            role=wanted.role,
            about=wanted.about,
            state=spec.state,
            obstacle=specs.obstacle(spec.given()),
            model=spec.model,
            env={k: v for k, v in spec.env.items() if not specs.is_reserved_variable(k)},
            tool_rules=spec.tool_rules,
            **more,
        )
        if agent.state != before.state:
            agent = tx.change(agent, asleep=agent.state == "Sleeping")
        if agent.model != before.model:
            agent = tx.change(agent, model_override="")
            models.try_again(tx, agent.name)
        if agent.role != before.role or agent.obstacle or agent.state == "Stopped":
            dispatch.put_back_all(tx, agent=agent.name)
        tx.signal("work", agent.name)
        return prompt_files.seed(tx, agent, spec)

    def _human(self, name: str) -> None:
        tx = self.tx
        resource = tx.first(Resource, kind="Human", name=name)
        if resource is None:
            self._remove(name, ("person",))
            return
        spec = HumanSpec.model_validate(resource.spec)
        person = self._account(Account(name, spec.username or name, "person"), ("person",))
        teams = set(spec.accessible_teams if spec.permission_level == 2 else ())
        teams.update(team for team in self.teams if person.name in self._team_admins(team))
        person = tx.ensure(
            person,
            display_name=spec.display_name,
            level=spec.permission_level,
            teams=sorted(teams),
            workers=spec.accessible_workers,
            room=person.room or self._unused_room(f"dm-{name}"),
        )
        alias, members = f"hiclaw-{person.room}", [name, MANAGER]
        room = Room(person.room, f"Manager: {name}", alias, "direct", members, MANAGER)
        _greet_once(tx, rooms.ensure(tx, room), tx.one(Account, name=MANAGER), person)

    def _team(self, name: str, everyone: list[Account]) -> None:
        if name not in self.teams:
            for room in self.tx.find(Room, team=name, kind=("team", "direct")):
                rooms.close(self.tx, room)
            return
        if self.tx.first(Account, name=name):
            raise Conflict(f"The name {name!r} is taken, so a Team cannot have it.")
        alias_name = self.teams[name].team_name or name
        rooms.ensure_team_rooms(self.tx, name, alias_name, self._team_admins(name), everyone)

    def _team_admins(self, team: str) -> list[str]:
        found = (
            directory.lookup(self.tx, named.matrix_user_id) or directory.lookup(self.tx, named.name)
            for named in self.teams[team].people
        )
        return [person.name for person in found if person and person.is_person]

    def _account(self, wanted: Account, roles: tuple[str, ...]) -> Account:
        """The account as it is, made first if there is none."""
        tx = self.tx
        existing = tx.first(Account, name=wanted.name)
        if existing and existing.role in roles:
            if existing.handle != wanted.handle:
                raise Conflict(f"{wanted.name} is known as {existing.handle}, which cannot change.")
            return existing
        for name in {wanted.name, wanted.handle}:
            reserved = name in (SYSTEM, f"{SYSTEM}-bridge", "server") or name in self.teams
            if reserved or directory.lookup(tx, name):
                raise Conflict(f"The name {name!r} is taken.")
        tx.log(SERVER, "account.created", wanted.name, role=wanted.role)
        return tx.change(tx.add(wanted), active_at=tx.now)

    def _unused_room(self, room_id: str) -> str:
        """A person who takes a deleted one's name does not inherit their conversation."""
        candidate, number = room_id, 1
        while self.tx.first(Room, id=candidate):
            number += 1
            candidate = f"{room_id}_{number}"
        return candidate

    def _policy(self, *policies: specs.ChannelPolicy | None) -> Json:
        domain = directory.matrix_domain(self.tx)
        merged: dict[str, list[str]] = {}
        for policy in filter(None, policies):
            for name, entries in policy.given().items():
                local = (entry.removesuffix(f":{domain}").removeprefix("@") for entry in entries)
                merged.setdefault(name, []).extend(entry.lower() for entry in local)
        return merged

    def _remove(self, name: str, roles: tuple[str, ...]) -> None:
        tx = self.tx
        account = tx.first(Account, name=name, role=roles)
        if account is None:
            return
        tx.remove(Account, name=name)
        tx.remove(Credential, account=name)
        tx.log(SERVER, "account.removed", name)
        if account.is_person:
            _pass_to_admin(tx, account)
        steering.hand_back(tx, SERVER, name)
        conversations.withdraw_approvals(tx, agent=name)
        for conversation in tx.find(Conversation, agent=name, kind=("room", "review")):
            conversations.start_over(tx, conversation)
        if account.is_agent:
            for file in files.live(tx, keys.home(account)):
                files.write(tx, SYSTEM, Change(file.key, 0))
        rooms.remove_everywhere(tx, name)


def _pass_to_admin(tx: Tx, person: Account) -> None:
    """The admin takes over what was being done for a deleted person; their schedules stop."""
    admin = directory.admin(tx)
    credentials.log_out_of_matrix(tx, person)
    conversations.withdraw_approvals(tx, person=person.name)
    for conversation in tx.find(Conversation, person=person.name, kind="room"):
        conversations.silence(tx, conversation, f"{person.name} was deleted.")
    for task in tx.find(Task, person=person.name):
        requester = admin.name if task.requester == person.name else task.requester
        task = tx.change(task, person=admin.name, requester=requester)
        if task.report_room == person.room and task.state in (*OPEN, "failed"):
            tx.change(task, report_room=admin.room, origin=None)
    for project in tx.find(Project, person=person.name):
        tx.change(project, person=admin.name, report_room=admin.room, origin=None)
    for schedule in tx.find(Schedule, person=person.name):
        tx.change(schedule, person=admin.name, report_room=admin.room, next_at=None)


def _greet_once(tx: Tx, room: Room, manager: Account, person: Account) -> None:
    if not room.last_message:
        body = prompt_files.builtin("greeting.md").format(name=person.display_name or person.name)
        speaker = access.acting_alone(manager)
        messages.post(tx, speaker, room.id, body.strip(), priority=messages.URGENT)
