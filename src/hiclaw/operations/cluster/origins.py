"""Where an agent's Pods come from: the custom resource that owns them, and the labels it gives."""

from dataclasses import dataclass, field

from hiclaw.domain.cluster_records import Binding
from hiclaw.domain.records import Resource
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.cluster import bindings


@dataclass(frozen=True, slots=True)
class Origin:
    owner: Binding | None = None
    labels: dict[str, str] = field(default_factory=dict)


def of(tx: Tx, agent: str) -> Origin:
    if not (resource := directory.resource_of(tx, agent)):
        return Origin()
    team = resource.owner and tx.one(Resource, kind="Team", name=resource.owner)
    return Origin(bindings.of(tx, resource), (team or resource).metadata.get("labels", {}))
