"""From resources to accounts, rooms and prompt files.

This runs in the transaction that changed the resources, so a crash leaves all of it or none. It
reads only current state, so a second pass changes nothing. Matrix follows through the outbox.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

from hiclaw.domain import access, specs, text
from hiclaw.domain.access import SERVER
from hiclaw.domain.errors import Conflict
from hiclaw.domain.records import MANAGER, Account, Json, Kind, Resource, Room
from hiclaw.domain.runtime_profiles import canonical
from hiclaw.domain.skills import SKILL_FILE, agent_skills
from hiclaw.domain.specs import AgentSpec, HumanSpec, ManagerSpec, TeamSpec, WorkerSpec
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.library import packages, remote_skills
from hiclaw.operations.messaging import messages, rooms
from hiclaw.operations.network import services
from hiclaw.operations.sandboxing import machine_status
from hiclaw.operations.spending import models
from hiclaw.operations.staff import departures, prompt_files
from hiclaw.operations.work import dispatch, placement, projects

Name = tuple[Kind, str]

_ROLES: dict[Kind, tuple[str, ...]] = {
    "Manager": ("manager",),
    "Worker": ("worker", "leader"),
    "Human": ("person",),
}


class Clash(Conflict):
    """Resources that cannot both exist. `names` lets the caller point to the manifest."""

    def __init__(self, message: str, *names: str) -> None:
        super().__init__(message)
        self.names = names


def everything(tx: Tx) -> None:
    placement.record_runtimes(tx)
    reconcile(tx, [(resource.kind, resource.name) for resource in tx.find(Resource)])


def reconcile(tx: Tx, changed: Iterable[Name]) -> None:
    _Pass(tx).run(set(changed))


@dataclass
class _Reach:
    """What some person has gained or lost access to."""

    everything: bool = False
    teams: set[str] = field(default_factory=set)
    workers: set[str] = field(default_factory=set)

    def add(self, before: Account, after: Account) -> None:
        self.everything |= (before.level == 1) != (after.level == 1)
        self.teams |= set(before.teams) ^ set(after.teams)
        self.workers |= set(before.workers) ^ set(after.workers)

    def agents(self, tx: Tx) -> list[Account]:
        if self.everything:
            return tx.find(Account, role=_ROLES["Worker"])
        found = [agent for team in sorted(self.teams) for agent in tx.find(Account, team=team)]
        found += [agent for name in sorted(self.workers) for agent in tx.find(Account, name=name)]
        return [agent for agent in found if agent.role in _ROLES["Worker"]]


class _Pass:
    def __init__(self, tx: Tx) -> None:
        self.tx = tx
        self.teams = {team.name: team.spec for team in tx.find(Resource, kind="Team")}
        self._spec_of = cache(lambda team: TeamSpec.model_validate(self.teams[team]))
        self.team_of: dict[str, str] = {}
        for team, spec in self.teams.items():
            joined = (member["name"] for member in spec.get("workerMembers", ()))
            for member in (*specs.inline_members(spec), *joined):
                if (other := self.team_of.setdefault(member, team)) != team:
                    message = f"{member} cannot be in both Team {other} and Team {team}."
                    raise Clash(message, team, other)

    def run(self, changed: set[Name]) -> None:
        tx = self.tx
        named = {kind: {name for k, name in changed if k == kind} for kind in specs.SPECS}
        teams, workers = named["Team"], named["Worker"]
        teams |= {self.team_of[name] for name in workers if name in self.team_of}
        for team in teams:
            workers.update(member.name for member in tx.find(Account, team=team))
            workers.update(self._spec_of(team).member_names if team in self.teams else ())
        if named["Manager"] or teams:
            tx.signal("timer")
        present = self._remove_absent(named)
        for resource in present["Manager"]:
            self._manager(resource)
        agents = [self._worker(resource) for resource in present["Worker"]]
        for team in sorted(teams & self.teams.keys()):
            departures.disinherit_team(tx, team)
        for resource in present["Human"]:
            handle = resource.spec.get("username", resource.name)
            self._account(Account(resource.name, handle, "person"), "Human")
        if named["Human"]:
            tx.signal("people")
            # A Team names its people in ways that a newcomer or a departure can change.
            teams |= self._people_of.keys()
        reached = self._people({resource.name for resource in present["Human"]}, teams)
        teams |= {team for team in self.teams if reached.everything or team in reached.teams}
        everyone = rooms.people(tx)
        for agent in {agent.name: agent for agent in (*agents, *reached.agents(tx))}.values():
            rooms.ensure_worker_room(tx, agent, everyone)
        for team in sorted(teams):
            self._team(team, everyone)
        services.follow_resources(tx)
        packages.follow(tx, present["Manager"] + present["Worker"])
        remote_skills.follow(tx, present["Worker"])

    def _remove_absent(self, named: dict[Kind, set[str]]) -> dict[Kind, list[Resource]]:
        """Before anything is made, so that a name can pass on at once. Returns the rest."""
        present: dict[Kind, list[Resource]] = {kind: [] for kind in _ROLES}
        gone = []
        for kind, roles in _ROLES.items():
            for name in sorted(named[kind]):
                if resource := self.tx.first(Resource, kind=kind, name=name):
                    present[kind].append(resource)
                else:
                    gone += self.tx.find(
                        Account, name=directory.account_name(kind, name), role=roles
                    )
        departures.remove_accounts(self.tx, gone)
        return present

    def _people(self, named: set[str], teams: set[str]) -> _Reach:
        """Update the named people and those of these Teams. Returns where their rights changed."""
        tx, reached = self.tx, _Reach()
        seated = {name for team in teams for name in self._people_of.get(team, ())}
        updated = []
        for before in tx.find(Account, role="person", order="name") if named or teams else ():
            if before.name in named or before.name in seated or teams.intersection(before.teams):
                person = self._human(tx.one(Resource, kind="Human", name=before.name), before)
                reached.add(before, person)
                if before.name in named or person != before:
                    updated.append(person)
        if updated:
            projects.update_rooms(tx, updated)
        return reached

    @cached_property
    def _people_of(self) -> dict[str, list[str]]:
        """Each Team's admin and coordinators. Asked for only once every person has an account."""
        return {
            team: [
                person.name
                for named in self._spec_of(team).people
                if (person := directory.team_person(self.tx, named))
            ]
            for team, spec in self.teams.items()
            if spec.get("admin") or spec.get("humanMembers")
        }

    def _manager(self, resource: Resource) -> None:
        tx, name = self.tx, resource.name
        own_name = directory.account_name("Manager", name)
        wanted = Account(own_name, own_name, "manager", own_name.capitalize(), room=own_name)
        agent = self._agent(
            wanted,
            ManagerSpec.model_validate(packages.completed_spec(self.tx, resource)),
            "Manager",
        )
        admin = directory.admin(tx)
        members, alias = [admin.name, agent.name], f"hiclaw-manager-{name}"
        room = Room(agent.room, f"Manager: {name}", alias, "direct", members, agent.name)
        _greet_once(tx, rooms.ensure(tx, room), agent, admin)

    def _worker(self, resource: Resource) -> Account:
        name = resource.name
        spec = WorkerSpec.model_validate(packages.completed_spec(self.tx, resource))
        team_name = self.team_of.get(name)
        team = self._spec_of(team_name) if team_name else None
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
            "Worker",
            team=team_name,
            peer_mentions=team.peer_mentions if team else True,
            policy=self._policy(spec.channel_policy, team.channel_policy if team else None),
        )

    def _agent(self, wanted: Account, spec: AgentSpec, kind: Kind, **more: Any) -> Account:
        tx = self.tx
        before = self._account(wanted, kind)
        away = machine_status.obstacle(tx, before.name, spec.given())
        agent = tx.ensure(
            before,
            role=wanted.role,
            about=wanted.about,
            state=spec.state,
            runtime=canonical(spec.runtime),
            obstacle=placement.runtime_obstacle(tx, spec.given()) or away,
            model=f"{spec.model_provider}/{spec.model}" if spec.model_provider else spec.model,
            env={k: v for k, v in spec.env.items() if not specs.is_reserved_variable(k)},
            tool_rules=spec.tool_rules,
            skills=spec.skills,
            access_entries=[entry.given() for entry in spec.access_entries],
            **more,
        )
        if agent.skills != before.skills:
            tx.signal("files", agent_skills(agent) + SKILL_FILE)
        if agent.state != before.state:
            agent = tx.change(agent, asleep=agent.state == "Sleeping")
        if agent.model != before.model:
            agent = tx.change(agent, model_override="")
            models.try_again(tx, agent.name)
        recast = (agent.role, agent.runtime) != (before.role, before.runtime)
        if recast or not agent.can_work:
            dispatch.put_back_all(tx, agent=agent.name)
        if agent.role != before.role and agent.team:
            for room in tx.find(Room, id=rooms.team_room(agent.team)):
                rooms.refresh(tx, room)
        tx.signal("work", agent.name)
        return prompt_files.seed(tx, agent, spec)

    def _human(self, resource: Resource, before: Account) -> Account:
        tx, name, spec = self.tx, resource.name, HumanSpec.model_validate(resource.spec)
        teams = set(spec.accessible_teams if spec.permission_level == 2 else ())
        teams.update(team for team, people in self._people_of.items() if name in people)
        person = tx.ensure(
            before,
            display_name=spec.display_name,
            level=spec.permission_level,
            teams=sorted(teams),
            workers=spec.accessible_workers,
            room=before.room or self._unused_room(f"dm-{name}"),
        )
        alias, members = f"hiclaw-{person.room}", [name, MANAGER]
        wanted = Room(person.room, f"Manager: {name}", alias, "direct", members, MANAGER)
        room = rooms.ensure(tx, wanted)
        if before.room and person.display_name != before.display_name:
            rooms.refresh(tx, room)
        _greet_once(tx, room, tx.one(Account, name=MANAGER), person)
        return person

    def _team(self, name: str, everyone: list[Account]) -> None:
        if name not in self.teams:
            departures.remove_team(self.tx, name)
            return
        if directory.lookup(self.tx, name):
            raise Clash(f"The name {name!r} is taken, so a Team cannot have it.", name)
        alias_name, people = self._spec_of(name).team_name or name, self._people_of.get(name, [])
        rooms.ensure_team_rooms(self.tx, name, alias_name, people, everyone)

    def _account(self, wanted: Account, kind: Kind) -> Account:
        """The account as it is, made first if there is none."""
        tx, name = self.tx, wanted.name
        if existing := tx.first(Account, name=name, role=_ROLES[kind]):
            if existing.handle != wanted.handle:
                raise Clash(f"{name} is known as {existing.handle}, which cannot change.", name)
            return existing
        for spelling in {name, wanted.handle}:
            if directory.is_taken(tx, spelling):
                raise Clash(f"The name {spelling!r} is taken.", name)
        departures.disinherit(tx, name)
        tx.log(SERVER, "account.created", name, role=wanted.role)
        return tx.add(replace(wanted, active_at=tx.now))

    def _unused_room(self, room_id: str) -> str:
        """A person who takes a deleted one's name does not inherit their conversation."""
        candidate, number = room_id, 1
        while self.tx.first(Room, id=candidate):
            number += 1
            candidate = f"{room_id}_{number}"
        return candidate

    def _policy(self, *policies: specs.ChannelPolicy | None) -> Json:
        merged: dict[str, list[str]] = {}
        for policy in filter(None, policies):
            domain = directory.matrix_domain(self.tx)
            for name, entries in policy.given().items():
                local = (directory.local_name(entry, domain) for entry in entries)
                merged.setdefault(name, []).extend(filter(None, local))
        return merged


def _greet_once(tx: Tx, room: Room, manager: Account, person: Account) -> None:
    if not room.last_message:
        body = prompt_files.greeting(person)
        speaker = access.acting_alone(manager)
        messages.post(tx, speaker, room.id, body.strip(), priority=messages.URGENT)
