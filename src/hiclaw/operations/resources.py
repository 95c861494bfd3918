"""Creating, changing and deleting Workers, Managers, Teams and Humans."""

from dataclasses import dataclass, field
from typing import Literal

import yaml
from pydantic.alias_generators import to_camel

from hiclaw.domain import access, specs, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import (
    Conflict,
    Forbidden,
    Invalid,
    NeedsApproval,
    NotFound,
    Refusal,
    TooLarge,
    choices,
)
from hiclaw.domain.manifests import Document, Metadata
from hiclaw.domain.records import DEFAULT_MANAGER, Account, Json, Kind, Resource
from hiclaw.domain.specs import SPECS, TeamSpec
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import credentials, reconcile

MAX_APPROVED_CHARS = 12_000
# Setting any other field can widen what an agent or a person may reach.
_HARMLESS = {"name", "model", "runtime", "identity", "soul", "agents", "skills", "state"}
_HARMLESS |= {"description", "heartbeat", "heartbeatEvery", "workerIdleTimeout", "idleTimeout"}
_LEADER_ONLY = ("heartbeat", "workerIdleTimeout")


@dataclass(slots=True)
class Outcome:
    kind: Kind
    name: str
    action: Literal["created", "configured", "unchanged", "deleted"]
    notes: list[str] = field(default_factory=list)
    password: str | None = None


class _DryRun(Exception):
    pass


def apply(
    tx: Tx, actor: Actor, documents: list[Document], prune: bool = False, dry_run: bool = False
) -> list[Outcome]:
    """All of the documents or none, in any order. Pruning spares what `apply` did not make."""
    access.require_admin(actor, "apply manifests")
    seen: dict[reconcile.Name, Document] = {}
    for document in documents:
        if (first := seen.setdefault((document.kind, document.name), document)) is not document:
            raise Invalid(f"{document.where}: {document.name} is already in {first.where}.")
    if not documents:
        raise Invalid("The files hold no resource.")
    stale = [
        resource
        for resource in (tx.find(Resource, applied=True, owner=None) if prune else [])
        if (resource.kind, resource.name) not in seen and not _is_the_manager(resource)
    ]
    try:
        with tx.attempt():
            outcomes = _change(tx, actor, documents, stale, applied=True)
            if dry_run:
                raise _DryRun
    except _DryRun:
        for outcome in outcomes:
            outcome.password = None
    return outcomes


def create(tx: Tx, actor: Actor, kind: Kind, body: Json) -> Outcome:
    fields = dict(body)
    name = Metadata.parse({"name": fields.pop("name", None)}).name
    if kind == "Worker" and any(fields.pop(key, None) for key in ("team", "teamLeader", "role")):
        raise Invalid("A Worker joins a Team through that Team's `workers` or `workerMembers`.")
    spec = SPECS[kind].parse(fields).given()
    if tx.first(Resource, kind=kind, name=name):
        raise Conflict(f"{kind} {name} exists already.")
    return put(tx, actor, Document(kind, name, spec))


def update(tx: Tx, actor: Actor, kind: Kind, name: str, body: Json) -> Outcome:
    """Omitted and empty fields stay as they are."""
    if actor.account.role != "leader":
        access.require_governing(actor, f"change a {kind}")
    if body.get("name", name) != name:
        raise Invalid(f"A {kind} cannot be renamed.")
    changes = {key: value for key, value in body.items() if key != "name"}
    spec = SPECS[kind].parse(_merged(existing(tx, kind, name).spec, changes)).given()
    return put(tx, actor, Document(kind, name, spec))


def put(tx: Tx, actor: Actor, document: Document) -> Outcome:
    _authorise(tx, actor, document)
    by_agent = actor.account.is_agent and document.kind == "Worker"
    if by_agent and (team := _through_team(tx, actor, document)):
        is_new = not tx.first(Resource, kind="Worker", name=document.name)
        action = _change(tx, actor, [team], [])[0].action
        notes = notes_on("Worker", document.spec)
        return Outcome("Worker", document.name, "created" if is_new else action, notes)
    return _change(tx, actor, [document], [])[0]


def delete(tx: Tx, actor: Actor, kind: Kind, name: str) -> Outcome:
    access.require_governing(actor, f"delete a {kind}")
    resource = existing(tx, kind, name)
    if _is_the_manager(resource):
        raise Conflict("Everyone's room needs the default Manager. Set `state: Stopped` instead.")
    if resource.owner:
        raise Conflict(f"{name} is declared in Team {resource.owner}. Remove it there.")
    if actor.account.is_agent and not actor.approved:
        arguments = {"kind": kind, "name": name}
        raise NeedsApproval("delete", arguments, f"delete {kind} {name}", routine=kind != "Human")
    return _change(tx, actor, [], [resource])[0]


def existing(tx: Tx, kind: Kind, name: str) -> Resource:
    resource = tx.first(Resource, kind=kind, name=name)
    if resource is None:
        names = choices(name, (other.name for other in tx.find(Resource, kind=kind)))
        raise NotFound(f"There is no {kind} named {name!r}. Valid names: {names}.")
    return resource


def _authorise(tx: Tx, actor: Actor, document: Document) -> None:
    if access.is_admin(actor):
        return
    kind, name = document.kind, document.name
    current = tx.first(Resource, kind=kind, name=name)
    leading = actor.account.role == "leader" and kind == "Worker"
    if leading:
        team = actor.account.team
        others = current and not tx.first(Account, name=name, team=team, role="worker")
        if others or not access.covers(actor.person, "", team):
            raise Forbidden("A Leader can add or change only the Workers of its own Team.")
    else:
        access.require_governing(actor, f"create or change a {kind}")
    before = current.spec if current else {}
    changed = {key: value for key, value in document.spec.items() if before.get(key) != value}
    harmless = kind != "Human" and _is_harmless(changed) and before.keys() <= document.spec.keys()
    hiring = harmless and not current and not leading and kind != "Manager"
    if hiring or actor.approved:
        return
    shown = yaml.safe_dump(changed, allow_unicode=True, sort_keys=False)
    if len(shown) > MAX_APPROVED_CHARS:
        raise TooLarge("This change is too long to be shown for approval. Make it in parts.")
    summary = f"{'change' if current else 'create'} {kind} {name}:\n\n{text.block(shown)}"
    arguments = {"kind": kind, "name": name, "spec": document.spec, "before": before}
    raise NeedsApproval("put", arguments, summary, routine=harmless)


def put_approved(tx: Tx, actor: Actor, arguments: Json) -> Outcome:
    current = tx.first(Resource, kind=arguments["kind"], name=arguments["name"])
    if (current.spec if current else {}) != arguments["before"]:
        raise Conflict(f"{arguments['name']} has changed since this was asked. Ask again.")
    return put(tx, actor, Document(arguments["kind"], arguments["name"], arguments["spec"]))


def _is_harmless(fields: Json) -> bool:
    members = [*filter(None, [fields.get("leader")]), *fields.get("workers", [])]
    own = fields.keys() - {"leader", "workers"}
    return own <= _HARMLESS and all(map(_is_harmless, members))


def _through_team(tx: Tx, actor: Actor, document: Document) -> Document | None:
    """For an agent, hiring into a Team or changing an inline member edits the Team."""
    current = tx.first(Resource, kind="Worker", name=document.name)
    team = current.owner if current else actor.account.team
    if team is None:
        return None
    spec = dict(existing(tx, "Team", team).spec)
    member = {"name": document.name, **document.spec}
    if spec.get("leader", {}).get("name") == document.name:
        kept = {key: value for key, value in spec["leader"].items() if key in _LEADER_ONLY}
        spec["leader"] = member | kept
    else:
        workers = {worker["name"]: worker for worker in spec.get("workers", [])}
        spec["workers"] = list((workers | {document.name: member}).values())
    return Document("Team", team, TeamSpec.parse(spec).given())


def _change(
    tx: Tx, actor: Actor, documents: list[Document], removed: list[Resource], applied: bool = False
) -> list[Outcome]:
    outcomes: dict[reconcile.Name, Outcome] = {}
    for resource in removed:
        tx.remove(Resource, kind=resource.kind, name=resource.name)
        tx.log(actor, f"{resource.kind.lower()}.deleted", resource.name)
        outcomes[resource.kind, resource.name] = Outcome(resource.kind, resource.name, "deleted")
    # Teams go first, so that they let go of the members that other documents take over.
    teams = [document for document in documents if document.kind == "Team"]
    for document in teams:
        outcomes["Team", document.name] = _store(tx, actor, document, applied)
    declared = {document.name for document in documents if document.kind == "Worker"}
    members = _sync_members(tx, actor, teams, removed, declared)
    for document in documents:
        if document.kind != "Team":
            outcomes[document.kind, document.name] = _store(tx, actor, document, applied)
    reconcile.reconcile(tx, [*outcomes, *(("Worker", name) for name in members)])
    for outcome in outcomes.values():
        if (outcome.kind, outcome.action) == ("Human", "created") and access.is_admin(actor):
            outcome.password = credentials.generate_password(tx, tx.one(Account, name=outcome.name))
    order = [(item.kind, item.name) for item in documents] + [(r.kind, r.name) for r in removed]
    return [outcomes[key] for key in order]


def _sync_members(
    tx: Tx, actor: Actor, teams: list[Document], removed: list[Resource], declared: set[str]
) -> set[str]:
    """Keep one Worker resource for each inline member. Returns the names touched."""
    parsed = {team.name: TeamSpec.model_validate(team.spec) for team in teams}
    inline = {m.name: (team, m) for team, spec in parsed.items() for m in spec.inline_members}
    kept = declared | {m.name for spec in parsed.values() for m in spec.worker_members}
    touched = set(inline)
    for team in [*parsed, *(resource.name for resource in removed if resource.kind == "Team")]:
        for former in tx.find(Resource, owner=team):
            touched.add(former.name)
            if former.name in inline:
                tx.change(former, owner=inline[former.name][0])
            elif former.name in kept:
                tx.change(former, owner=None)
            else:
                tx.remove(Resource, kind="Worker", name=former.name)
                tx.log(actor, "worker.deleted", former.name)
    for name, (team, member) in inline.items():
        current = tx.first(Resource, kind="Worker", name=name)
        if current and current.owner != team:
            raise Conflict(
                f"Team {team} declares {name}, but that Worker exists already"
                + (f" in Team {current.owner}." if current.owner else ". Use `workerMembers`.")
            )
        spec = {k: v for k, v in member.given().items() if k not in ("name", *_LEADER_ONLY)}
        _store(tx, actor, Document("Worker", name, spec), False, owner=team)
    return touched


def _store(
    tx: Tx, actor: Actor, document: Document, applied: bool, owner: str | None = None
) -> Outcome:
    kind, name, spec = document.kind, document.name, document.spec
    outcome = Outcome(kind, name, "unchanged", notes_on(kind, spec))
    current = tx.first(Resource, kind=kind, name=name)
    metadata = document.metadata
    if metadata is None:
        metadata = current.metadata if current else {}
    if current is None:
        tx.add(Resource(kind, name, spec, metadata, tx.now, owner=owner, applied=applied))
        outcome.action = "created"
    elif (current.spec, current.metadata) != (spec, metadata):
        if current.owner != owner:
            raise _located(
                document, f"{name} is declared in Team {current.owner}. Change it there."
            )
        tx.change(current, spec=spec, metadata=metadata, generation=current.generation + 1)
        outcome.action = "configured"
    if current and applied and not current.owner:
        tx.ensure(current, applied=True)
    if outcome.action != "unchanged":
        tx.log(actor, f"{kind.lower()}.{outcome.action}", name, fields=sorted(spec))
    return outcome


def notes_on(kind: Kind, spec: Json) -> list[str]:
    if kind == "Team":
        members = [*filter(None, [spec.get("leader")]), *spec.get("workers", [])]
        return [f"{m['name']}: {note}" for m in members for note in notes_on("Worker", m)]
    if kind == "Human":
        ignored = {1: ("accessibleTeams", "accessibleWorkers"), 3: ("accessibleTeams",)}
        level = spec["permissionLevel"]
        unused = [name for name in ignored.get(level, ()) if spec.get(name)]
        return [f"{name} has no effect at level {level}" for name in unused] + specs.notes_on(spec)
    return [*filter(None, [specs.obstacle(spec)]), *specs.notes_on(spec)]


def _located(document: Document, problem: str) -> Refusal:
    return Conflict(f"{document.where}: {problem}" if document.where else problem)


def _merged(current: Json, changes: Json) -> Json:
    merged = dict(current)
    for key, value in changes.items():
        camel = to_camel(key) if "_" in key else key
        if camel in ("leader", "heartbeat", "config") and isinstance(value, dict):
            merged[camel] = _merged(current.get(camel, {}), value)
        elif value is not None and value != "":
            merged[camel] = value
    return merged


def _is_the_manager(resource: Resource) -> bool:
    return (resource.kind, resource.name) == ("Manager", DEFAULT_MANAGER)
