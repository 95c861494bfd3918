"""Creating, changing and deleting Workers, Managers, Teams and Humans."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic.alias_generators import to_camel

from hiclaw.domain import access, specs, unseen_fields
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, Invalid, NeedsApproval, NotFound, choices
from hiclaw.domain.manifests import Document, Metadata
from hiclaw.domain.records import DEFAULT_MANAGER, Account, Json, Kind, Resource
from hiclaw.domain.specs import SPECS, TeamSpec
from hiclaw.domain.words import phrase
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.authority import credentials
from hiclaw.operations.cluster import bindings
from hiclaw.operations.library import package_logins
from hiclaw.operations.staff import reconcile, resource_notes, resource_rights

_LEADER_ONLY = ("heartbeat", "workerIdleTimeout")
# Ignoring an emptied list here would leave a person with access that was meant to end.
_CAN_BE_EMPTIED = (
    "accessibleTeams",
    "accessibleWorkers",
    "humanMembers",
    "expose",
    "mcpServers",
    "remoteSkills",
)

Action = Literal["created", "configured", "unchanged", "deleted"]


@dataclass(slots=True)
class Outcome:
    kind: Kind
    name: str
    action: Action
    notes: list[str] = field(default_factory=list)
    password: str | None = None


def apply(
    tx: Tx, actor: Actor, documents: list[Document], prune: bool = False, dry_run: bool = False
) -> list[Outcome]:
    """All of the documents or none, in any order. Pruning spares what `apply` did not make."""
    access.require_admin(actor, "apply manifests")
    seen: dict[reconcile.Name, Document] = {}
    for document in documents:
        if (first := seen.setdefault((document.kind, document.name), document)) is not document:
            raise Invalid(
                phrase(
                    "{where}: {document} is already in {other_where}.",
                    where=document.where,
                    document=document.name,
                    other_where=first.where,
                )
            )
    if not documents:
        raise Invalid(phrase("The files hold no resource."))
    inline = {("Worker", name): d for d in documents for name in specs.inline_members(d.spec)}
    wanted = {("Manager", DEFAULT_MANAGER), *seen, *inline}
    applied = tx.find(Resource, applied=True, owner=None, order="kind name") if prune else []
    stale = [resource for resource in applied if (resource.kind, resource.name) not in wanted]
    try:
        with tx.attempt(rehearsal=dry_run):
            documents = [package_logins.set_aside(tx, actor, document) for document in documents]
            outcomes = _Change(tx, actor, applying=True).make(documents, stale)
    except reconcile.Clash as clash:
        located = (d for (_, name), d in [*seen.items(), *inline.items()] if name in clash.names)
        raise _conflict(next(located, None), str(clash)) from None
    return [replace(outcome, password=None) for outcome in outcomes] if dry_run else outcomes


def create(tx: Tx, actor: Actor, kind: Kind, body: Json) -> Outcome:
    fields = dict(body)
    name = Metadata.parse({"name": fields.pop("name", None)}).name
    resource_rights.require_standing(tx, actor, kind, name)
    if kind == "Worker" and any(fields.pop(key, None) for key in ("team", "teamLeader", "role")):
        raise Invalid(
            phrase("A Worker joins a Team through that Team's `workers` or `workerMembers`.")
        )
    spec = SPECS[kind].parse(fields).given()
    if tx.first(Resource, kind=kind, name=name):
        raise Conflict(phrase("{kind} {name} exists already.", kind=kind, name=name))
    return put(tx, actor, Document(kind, name, spec))


def update(tx: Tx, actor: Actor, kind: Kind, name: str, body: Json) -> Outcome:
    """Omitted and empty fields stay as they are."""
    resource_rights.require_standing(tx, actor, kind, name)
    if (body.get("name") or name) != name:
        raise Invalid(phrase("A {kind} cannot be renamed.", kind=kind))
    current = existing(tx, kind, name)
    if current.owner and actor.account.is_person:
        bindings.require_unbound(tx, current)
        raise Conflict(f"{name} is declared in Team {current.owner}. Change it there.")
    changes = {key: value for key, value in body.items() if key != "name"}
    seen = unseen_fields.without(current.spec) if actor.account.is_agent else current.spec
    spec = SPECS[kind].parse(_merged(seen, changes)).given()
    if actor.account.is_agent:
        spec = unseen_fields.kept(current.spec, spec)
    return put(tx, actor, Document(kind, name, spec))


def put(tx: Tx, actor: Actor, document: Document) -> Outcome:
    document = package_logins.set_aside(tx, actor, document)
    resource_rights.require_standing(tx, actor, document.kind, document.name)
    current = tx.first(Resource, kind=document.kind, name=document.name)
    team = actor.account.team and tx.first(Resource, kind="Team", name=actor.account.team)
    if (changed := current or team) and changed.spec != document.spec:
        bindings.require_unbound(tx, changed)  # before a person is asked to approve in vain
    resource_rights.authorise(tx, actor, document)
    return _Change(tx, actor).make([document], [])[0]


def put_approved(tx: Tx, actor: Actor, arguments: Json) -> Outcome:
    current = tx.first(Resource, kind=arguments["kind"], name=arguments["name"])
    if (current.spec if current else {}) != arguments["before"]:
        raise Conflict(
            phrase("{name} has changed since this was asked. Ask again.", name=arguments["name"])
        )
    return put(tx, actor, Document(arguments["kind"], arguments["name"], arguments["spec"]))


def delete(tx: Tx, actor: Actor, kind: Kind, name: str) -> Outcome:
    access.require_governing(actor, f"delete a {kind}")
    resource = existing(tx, kind, name)
    bindings.require_unbound(tx, resource, "delete")
    if (kind, name) == ("Manager", DEFAULT_MANAGER):
        raise Conflict(
            phrase("Everyone's room needs the default Manager. Set `state: Stopped` instead.")
        )
    if resource.owner:
        raise Conflict(
            phrase(
                "{name} is declared in Team {owner}. Remove it there.",
                name=name,
                owner=resource.owner,
            )
        )
    if actor.lacks_approval:
        members = ", ".join(specs.inline_members(resource.spec))
        summary = phrase("delete {kind} {name}", kind=kind, name=name) + (
            phrase(", and with it {members}", members=members) if members else ""
        )
        raise NeedsApproval("delete", {"kind": kind, "name": name}, summary, kind != "Human")
    return _Change(tx, actor).make([], [resource])[0]


def existing(tx: Tx, kind: Kind, name: str) -> Resource:
    resource = tx.first(Resource, kind=kind, name=name)
    if resource is None:
        names = choices(name, (other.name for other in tx.find(Resource, kind=kind)))
        raise NotFound(
            phrase(
                "There is no {kind} named {name}. Valid names: {names}.",
                kind=kind,
                name=repr(name),
                names=names,
            )
        )
    return resource


class _Change:
    """One set of documents and removals. Each inline member of a Team is a Worker resource too."""

    def __init__(self, tx: Tx, actor: Actor, applying: bool = False) -> None:
        self.tx, self.actor, self.applying = tx, actor, applying
        self.actions: dict[reconcile.Name, Action] = {}
        self.side_effects: defaultdict[reconcile.Name, list[str]] = defaultdict(list)

    def make(self, documents: list[Document], removed: list[Resource]) -> list[Outcome]:
        for resource in removed:
            self._remove(resource)
        teams = {document.name: document for document in documents if document.kind == "Team"}
        workers = {document.name: document for document in documents if document.kind == "Worker"}
        for team in teams.values():
            self._store(team)
        gone = [resource.name for resource in removed if resource.kind == "Team"]
        self._release_members(teams, gone, set(workers))
        for team in teams.values():
            self._store_members(team, workers)
        for document in documents:
            if document.kind == "Worker":
                self._store_worker(document)
            elif document.kind != "Team":
                self._store(document)
        reconcile.reconcile(self.tx, self.actions)
        names = [(d.kind, d.name) for d in documents] + [(r.kind, r.name) for r in removed]
        return [self._outcome(*name) for name in names]

    def _outcome(self, kind: Kind, name: str) -> Outcome:
        tx = self.tx
        outcome = Outcome(kind, name, self.actions[kind, name], self.side_effects[kind, name])
        if outcome.action != "deleted":
            outcome.notes += resource_notes.of(tx, tx.one(Resource, kind=kind, name=name))
        if (kind, outcome.action) == ("Human", "created") and access.is_admin(self.actor):
            outcome.password = credentials.generate_password(tx, tx.one(Account, name=name))
        return outcome

    def _release_members(
        self, teams: dict[str, Document], gone: list[str], declared: set[str]
    ) -> None:
        """A member that its Team no longer declares is deleted, unless another document has it."""
        kept = declared.union(*(TeamSpec.parse(team.spec).member_names for team in teams.values()))
        for team in [*teams, *gone]:
            still = specs.inline_members(teams[team].spec) if team in teams else {}
            for member in self.tx.find(Resource, owner=team, order="name"):
                if member.name not in kept:
                    self._remove(member)
                    self.side_effects["Team", team].append(f"Worker {member.name} is deleted")
                elif member.name not in still:
                    self.tx.change(member, owner=None)

    def _store_members(self, team: Document, workers: dict[str, Document]) -> None:
        for name, member in specs.inline_members(team.spec).items():
            spec = {k: v for k, v in member.items() if k not in ("name", *_LEADER_ONLY)}
            if name in workers and workers[name].spec != spec:
                problem = f"{name} is declared differently in Team {team.name} ({team.where})."
                raise _conflict(workers[name], problem)
            current = self.tx.first(Resource, kind="Worker", name=name)
            if current and current.owner != team.name:
                self._adopt(team, current)
            self._store(Document("Worker", name, spec), owner=team.name)

    def _adopt(self, team: Document, worker: Resource) -> None:
        """Only a manifest, which says all that a Worker should be, replaces an existing one's."""
        if worker.owner or not self.applying:
            how = f" in Team {worker.owner}." if worker.owner else ". Use `workerMembers`."
            problem = f"Team {team.name} declares {worker.name}, but that Worker exists already"
            raise _conflict(team, problem + how)
        bindings.require_unbound(self.tx, worker, "delete")
        self.tx.change(worker, owner=team.name, applied=False)
        note = f"Worker {worker.name} existed; it keeps its files and takes this Team's spec for it"
        self.side_effects["Team", team.name].append(note)

    def _store_worker(self, document: Document) -> None:
        """A Leader's hire, and a change to an inline member, are written into the Team as well."""
        tx, name = self.tx, document.name
        current = tx.first(Resource, kind="Worker", name=name)
        owner = current.owner if current else self.actor.account.team
        if owner and not (current and current.spec == document.spec):
            team = tx.one(Resource, kind="Team", name=owner)
            if any(member["name"] == name for member in team.spec.get("workerMembers", ())):
                owner = None
            else:
                self._store(Document("Team", owner, _with_member(team.spec, document)), asked=False)
                self.side_effects["Worker", name].append(f"Team {owner} declares it, and follows")
        self._store(document, owner=owner)

    def _store(self, document: Document, owner: str | None = None, asked: bool = True) -> None:
        tx, kind, name, spec = self.tx, document.kind, document.name, document.spec
        current = tx.first(Resource, kind=kind, name=name)
        applied = self.applying and asked and not owner
        action: Action = "unchanged"
        if current is None:
            tx.add(Resource(kind, name, spec, document.metadata or {}, tx.now, 1, owner, applied))
            action = "created"
        else:
            metadata = current.metadata if document.metadata is None else document.metadata
            wanted = replace(current, spec=spec, metadata=metadata)
            if wanted != current:
                bindings.require_unbound(tx, current)
                tx.change(current, spec=spec, metadata=metadata, generation=current.generation + 1)
                action = "configured"
            if current.spec.get("email") != spec.get("email"):
                credentials.welcome_again(tx, name)
            tx.ensure(
                current, applied=current.applied or (applied and not bindings.of(tx, current))
            )
        if action != "unchanged":
            tx.log(self.actor, f"{kind.lower()}.{action}", name, fields=sorted(spec))
        if self.actions.get((kind, name), "unchanged") == "unchanged":
            self.actions[kind, name] = action

    def _remove(self, resource: Resource) -> None:
        bindings.require_unbound(self.tx, resource, "delete")
        self.tx.remove(Resource, kind=resource.kind, name=resource.name)
        self.tx.log(self.actor, f"{resource.kind.lower()}.deleted", resource.name)
        self.actions[resource.kind, resource.name] = "deleted"


def _with_member(team: Json, worker: Document) -> Json:
    spec, member = dict(team), {"name": worker.name, **worker.spec}
    if spec.get("leader", {}).get("name") == worker.name:
        spec["leader"] = member | {k: v for k, v in spec["leader"].items() if k in _LEADER_ONLY}
    else:
        workers = {other["name"]: other for other in spec.get("workers", [])}
        spec["workers"] = list((workers | {worker.name: member}).values())
    return TeamSpec.parse(spec).given()


def _conflict(document: Document | None, problem: str) -> Conflict:
    return Conflict(f"{document.where}: {problem}" if document and document.where else problem)


def _merged(current: Json, changes: Json) -> Json:
    merged = dict(current)
    for key, value in changes.items():
        camel = to_camel(key) if "_" in key else key
        if value in (None, "", [], {}) and not (value == [] and camel in _CAN_BE_EMPTIED):
            merged.setdefault(camel, None)  # so that a misspelt name is still refused
        elif camel in ("leader", "heartbeat", "config") and isinstance(value, dict):
            merged[camel] = _merged(current.get(camel, {}), value)
        else:
            merged[camel] = value
    return merged
