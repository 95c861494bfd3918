"""Custom resources flow into the ledger, and their status flows back."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from hiclaw.domain import specs
from hiclaw.domain.access import SERVER
from hiclaw.domain.cluster_records import Binding
from hiclaw.domain.errors import Conflict, Refusal
from hiclaw.domain.manifests import Document
from hiclaw.domain.records import DEFAULT_MANAGER, Account, Delivery, Json, Kind, Lease, Resource
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.staff import resource_views, resources
from hiclaw.operations.staff.reconcile import Name


@dataclass(frozen=True, slots=True)
class Wanted:
    binding: Binding
    document: Document


@dataclass(frozen=True, slots=True)
class Claims:
    """The Workers that custom resources name, refused ones too. They must keep their files."""

    declared: set[str]
    referred: set[str]


@dataclass(frozen=True, slots=True)
class Standing:
    bindings: dict[Name, Binding]
    # Differs once a name has been taken or freed, when a refused resource deserves another try.
    organisation: int


def standing(tx: Tx) -> Standing:
    versions = frozenset((r.kind, r.name, r.generation, r.owner) for r in tx.find(Resource))
    bindings = {(binding.kind, binding.name): binding for binding in tx.find(Binding)}
    return Standing(bindings, hash((versions, frozenset(bindings), tx.count(Account))))


def claims_of(found: Mapping[Name, Json]) -> Claims:
    """From specs that only the API server has checked."""
    claims = Claims({name for kind, name in found if kind == "Worker"}, set())
    for spec in (spec for (kind, _), spec in found.items() if kind == "Team"):
        inline = [spec.get("leader", {}), *spec.get("workers", ())]
        claims.declared.update(member.get("name") for member in inline)
        claims.referred.update(member.get("name") for member in spec.get("workerMembers", ()))
    return claims


def take_in(tx: Tx, wanted: list[Wanted], claims: Claims) -> dict[Name, str]:
    """Returns why some were refused. Those keep their last spec, and hold up no other."""
    if not _problem_with(tx, wanted, claims):
        return {}
    waiting = _by_shared_workers(tx, wanted)
    while True:
        tried = [(group, _problem_with(tx, group, claims)) for group in waiting]
        refused = [group for group, problem in tried if problem]
        if len(refused) == len(waiting):
            break
        waiting = refused
    # What could not go in together may in part, and each has a reason of its own.
    last = [(one, _problem_with(tx, [one], claims)) for group in refused for one in group]
    return {(one.binding.kind, one.binding.name): why for one, why in last if why}


def _by_shared_workers(tx: Tx, wanted: list[Wanted]) -> list[list[Wanted]]:
    """Teams that swap Workers can change only in one step."""
    groups: list[tuple[set[str], list[Wanted]]] = []
    for one in wanted:
        document, members = one.document, [one]
        claims = claims_of({(document.kind, document.name): document.spec})
        names = claims.declared | claims.referred
        names |= {member.name for member in tx.find(Resource, owner=document.name)}
        for group in [group for group in groups if group[0] & names]:
            groups.remove(group)
            names, members = names | group[0], group[1] + members
        groups.append((names, members))
    return [members for _, members in groups]


def _problem_with(tx: Tx, wanted: list[Wanted], claims: Claims) -> str:
    try:
        with tx.attempt():
            _apply(tx, wanted, claims)
    except Refusal as refusal:
        return str(refusal)
    return ""


def _spare(tx: Tx, team: str, spec: Json, claims: Claims) -> None:
    """A member that is on its way to another custom resource waits as an ordinary Worker."""
    staying = specs.inline_members(spec)
    for member in tx.find(Resource, owner=team):
        is_claimed = member.name in claims.declared or member.name in claims.referred
        if is_claimed and member.name not in staying:
            tx.change(member, owner=None)


def _apply(tx: Tx, wanted: list[Wanted], claims: Claims) -> None:
    for one in wanted:
        tx.remove(Binding, kind=one.binding.kind, name=one.binding.name)
        if one.binding.kind == "Team":
            _spare(tx, one.binding.name, one.document.spec, claims)
    outcomes = resources.apply(tx, SERVER, [one.document for one in wanted])
    for one, outcome in zip(wanted, outcomes, strict=True):
        resource = tx.one(Resource, kind=outcome.kind, name=outcome.name)
        if resource.owner:
            raise Conflict(f"{resource.name} is declared in Team {resource.owner} already.")
        tx.ensure(resource, applied=False)  # `hiclaw apply --prune` spares it
        tx.add(one.binding)
        if outcome.password:  # a status is no place for it, so the person is invited instead
            tx.change(tx.one(Account, name=outcome.name), password_hash="")


def remove(tx: Tx, kind: Kind, name: str, uid: str, claims: Claims) -> None:
    """For a custom resource that is being deleted. One that was never taken in removes nothing."""
    if not tx.remove(Binding, kind=kind, name=name, uid=uid):
        return
    if kind == "Worker" and name in claims.declared:
        return  # a Team is waiting to take it over
    if (kind, name) == ("Manager", DEFAULT_MANAGER):
        resources.put(tx, SERVER, Document(kind, name, {}, {}))
    elif tx.first(Resource, kind=kind, name=name, owner=None):
        if kind == "Team":
            _spare(tx, name, {}, claims)
        resources.delete(tx, SERVER, kind, name)


def release(tx: Tx, bindings: list[Binding]) -> None:
    """Their custom resources vanished past the finalizer, as when a backup is restored in a new
    cluster. Nobody asked for the agents' files to go, so they stay as ordinary resources."""
    for binding in bindings:
        if tx.remove(Binding, kind=binding.kind, name=binding.name, uid=binding.uid):
            tx.log(SERVER, f"{binding.kind.lower()}.released", binding.name)


def statuses(tx: Tx, kinds: Collection[Kind]) -> dict[Name, Json]:
    return {
        (kind, manifest["metadata"]["name"]): manifest["status"]
        for kind in kinds
        for manifest in resource_views.manifests(tx, SERVER, kind, None)
    }


def is_busy(tx: Tx) -> bool:
    """Whether a status may still change without an event: a turn ends, or a room is made."""
    return bool(tx.first(Lease) or tx.first(Delivery))
