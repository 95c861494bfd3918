"""Resources with their status, which is worked out from the ledger on each read."""

from collections import defaultdict
from functools import cached_property
from importlib.metadata import version

import orjson

from hiclaw.domain import access, package_uris, text, unseen_fields
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Forbidden, NotFound
from hiclaw.domain.library_records import PackageUse
from hiclaw.domain.machine_records import AWAY
from hiclaw.domain.manifests import API_VERSION
from hiclaw.domain.records import Account, Json, Kind, Lease, Resource, Room, Task
from hiclaw.domain.specs import TeamSpec
from hiclaw.files.store import digest
from hiclaw.ledger.preloaded import Preloaded
from hiclaw.ledger.transaction import IS_SET, Tx
from hiclaw.operations import directory
from hiclaw.operations.library import packages, skills
from hiclaw.operations.messaging import rooms
from hiclaw.operations.network import services
from hiclaw.operations.sandboxing import machine_status
from hiclaw.operations.spending import models
from hiclaw.operations.staff import resource_notes, resources

VERSION = version("hiclaw")


def listing(tx: Tx, actor: Actor, kind: Kind, team: str | None = None) -> list[Json]:
    views = _Views(tx, actor)
    found = [views.flat(resource) for resource in views.everything(kind) if views.sees(resource)]
    return [view for view in found if team is None or view.get("team") == team]


def get(tx: Tx, actor: Actor, kind: Kind, name: str) -> Json:
    views = _Views(tx, actor)
    return views.flat(views.visible(kind, name))


def manifests(tx: Tx, actor: Actor, kind: Kind, name: str | None) -> list[Json]:
    """Documents that `apply` takes back unchanged. A Team's holds its inline members."""
    access.require_governing(actor, "read manifests")
    views = _Views(tx, actor)
    found = (
        [views.visible(kind, name)] if name else [r for r in views.everything(kind) if not r.owner]
    )
    return [
        {
            "apiVersion": API_VERSION,
            "kind": kind,
            "metadata": {"name": resource.name, **resource.metadata},
            "spec": views.spec(resource),
            "status": views.status(resource),
        }
        for resource in found
    ]


def phase_of(agent: Account) -> str:
    if agent.obstacle in (package_uris.AWAITED, AWAY):
        return "Pending"
    return "Failed" if agent.obstacle else _state_of(agent)


def _state_of(agent: Account) -> str:
    return "Stopped" if agent.state == "Stopped" else "Sleeping" if agent.asleep else "Running"


class _Views:
    def __init__(self, tx: Tx, actor: Actor) -> None:
        self.tx, self.actor = Preloaded(tx), actor
        self.prefix, self.domain = tx.settings.matrix_prefix, directory.matrix_domain(tx)
        self.default_model = models.default_model(tx)
        self.stock: skills.Stock | None = None

    def everything(self, kind: Kind) -> list[Resource]:
        """All of a kind that the caller might see, by name, with what their views will ask for."""
        tx, person = self.tx, self.actor.person
        is_narrow = person.role == "person" and person.level != 1
        if kind == "Manager" or (kind == "Team" and is_narrow):
            return tx.find(Resource, kind=kind, order="name")
        if kind == "Human" and not access.governs(self.actor):
            return tx.find(Resource, kind=kind, name=person.name)
        only: Json = {}
        if is_narrow:
            in_teams = (agent.name for agent in tx.find(Account, team=tuple(person.teams)))
            only = {"name": (*person.workers, *in_teams)}
        agents = [who for who in tx.load(Account, "name", **only) if who.is_agent]
        if kind != "Human":
            own: Json = {"id": tuple(agent.room for agent in agents)} if only else {}
            tx.load(Room, "id", **own)
            tx.load(PackageUse, "agent")
            self.stock = skills.stock_of(tx, agents)
        found = tx.load(Resource, "kind name", **only)
        return sorted((each for each in found if each.kind == kind), key=lambda each: each.name)

    @cached_property
    def busy(self) -> set[str | None]:
        return {lease.agent for lease in self.tx.find(Lease, agent=IS_SET)}

    @cached_property
    def running(self) -> dict[str, str]:
        running = self.tx.find(Task, state="running")
        return {task.assignee: task.id for task in running if access.sees_task(self.actor, task)}

    @cached_property
    def joined(self) -> defaultdict[str, list[str | None]]:
        joined = defaultdict(list)
        for room in self.tx.find(Room, matrix_id=IS_SET, order="id"):
            for member in room.members:
                joined[member].append(room.matrix_id)
        return joined

    def own_account(self, resource: Resource) -> Account:
        account = self.tx.first(Account, name=directory.account_name(resource.kind, resource.name))
        assert account, "reconciling makes the account in the transaction that makes the resource"
        return account

    def room_id(self, room: str) -> str:
        found = self.tx.first(Room, id=room)
        return (found and found.matrix_id) or ""

    def visible(self, kind: Kind, name: str) -> Resource:
        if access.governs(self.actor):
            return resources.existing(self.tx, kind, name)
        resource = self.tx.first(Resource, kind=kind, name=name)
        if resource is None:
            raise NotFound(f"There is no {kind} named {name!r}.")
        if not self.sees(resource):
            raise Forbidden(f"{self.actor.name} has no access to {kind} {name}.")
        return resource

    def sees(self, resource: Resource) -> bool:
        actor = self.actor
        if access.governs(actor):
            return True
        if resource.kind == "Human":
            return resource.name == actor.person.name
        if resource.kind == "Team":
            return all(
                who.role == "leader" or access.covers(who, "", resource.name) for who in actor.both
            )
        return access.sees_agent(actor, self.own_account(resource))

    def spec(self, resource: Resource) -> Json:
        spec: Json = package_uris.without_logins(resource.spec)
        return unseen_fields.without(spec) if self.actor.account.is_agent else spec

    def flat(self, resource: Resource) -> Json:
        """Specs can hold private notes and variables, so only those who govern see them."""
        spec = self.spec(resource) if access.governs(self.actor) else {}
        return {"name": resource.name, **spec, **self._summary(resource), **self.status(resource)}

    def _summary(self, resource: Resource) -> Json:
        spec = resource.spec
        if resource.kind == "Human":
            return {key: spec[key] for key in ("displayName", "permissionLevel")}
        if resource.kind == "Team":
            team = TeamSpec.model_validate(spec)
            return {
                "description": team.description,
                "leaderName": team.leader_name,
                "leaderHeartbeat": spec.get("leader", {}).get("heartbeat"),
                "workerIdleTimeout": spec.get("leader", {}).get("workerIdleTimeout", ""),
                "workerNames": [name for name in team.member_names if name != team.leader_name],
                "workerExposedPorts": {
                    name: ports
                    for name in team.member_names
                    if (worker := self.tx.first(Resource, kind="Worker", name=name))
                    and (ports := services.exposed_ports(self.tx, worker))
                },
            }
        agent = self.own_account(resource)
        summary = {
            "state": _state_of(agent),
            "model": agent.model_override or agent.model or self.default_model,
            "runtime": packages.completed_spec(self.tx, resource).get("runtime", "native"),
            "image": spec.get("image", ""),
            "task": self.running.get(agent.name),
        }
        if resource.kind == "Worker":
            role = "team_leader" if agent.role == "leader" else "worker"
            summary |= {"team": agent.team or "", "role": role if agent.team else "standalone"}
        return summary

    def status(self, resource: Resource) -> Json:
        notes = resource_notes.of(self.tx, resource, self.stock)
        if resource.kind == "Team":
            status = self._team(resource)
        elif resource.kind == "Human":
            status = self._human(resource, notes)
        else:
            status = self._agent(resource)
        return status | {"message": "; ".join(notes), "observedGeneration": resource.generation}

    def _agent(self, resource: Resource) -> Json:
        agent = self.own_account(resource)
        status = {
            "phase": phase_of(agent),
            "matrixUserID": directory.user_id_of(agent, self.prefix, self.domain),
            "roomID": self.room_id(agent.room),
            "containerState": "running" if agent.name in self.busy else "idle",
        }
        if resource.kind == "Manager":
            greeted = bool(self.tx.one(Room, id=agent.room).last_message)
            return status | {"version": VERSION, "welcomeSent": greeted}
        return status | {
            "lastHeartbeat": text.timestamp(max(agent.active_at, agent.heartbeat_at)),
            "lastActiveAt": text.timestamp(agent.active_at),
            "specHash": digest(orjson.dumps(resource.spec, option=orjson.OPT_SORT_KEYS))[:16],
            "exposedPorts": services.exposed_ports(self.tx, resource),
            **machine_status.status(self.tx, agent.name, resource.spec),
        }

    def _team(self, resource: Resource) -> Json:
        spec = TeamSpec.model_validate(resource.spec)
        members = []
        for name in spec.member_names:
            role = "team_leader" if name == spec.leader_name else "worker"
            member: Json = {"name": name, "role": role, "observed": False, "ready": False}
            if worker := self.tx.first(Resource, kind="Worker", name=name):
                status = self._agent(worker)
                member |= status | {
                    "observed": True,
                    "ready": status["phase"] in ("Running", "Sleeping"),
                    "runtimeName": self.own_account(worker).handle,
                }
            members.append(member)
        leader = next(member for member in members if member["role"] == "team_leader")
        workers = [member for member in members if member is not leader]
        whole = all(member["ready"] for member in members)
        return {
            "phase": "Active" if whole else "Degraded" if leader["observed"] else "Pending",
            "teamRoomID": self.room_id(rooms.team_room(resource.name)),
            "leaderDMRoomID": self.room_id(rooms.leader_room(spec.leader_name)),
            "leaderReady": leader["ready"],
            "readyWorkers": sum(member["ready"] for member in workers),
            "totalWorkers": len(workers),
            "members": members,
        }

    def _human(self, resource: Resource, notes: list[str]) -> Json:
        person = self.own_account(resource)
        if not person.password_hash:
            notes.append(f"has no password yet; `hiclaw human invite {person.name}` gives a link")
        return {
            "phase": "Active",
            "matrixUserID": directory.user_id_of(person, self.prefix, self.domain),
            "rooms": self.joined[person.name],
            "emailSent": person.email_sent,
            "displayNameSyncedGeneration": resource.generation,
        }
