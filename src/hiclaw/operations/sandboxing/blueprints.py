"""From an agent's spec to the blueprint of its sandboxes."""

from dataclasses import replace

from hiclaw.domain import blueprints
from hiclaw.domain.blueprints import Blueprint, Needs
from hiclaw.domain.library_records import PackageUse
from hiclaw.domain.machine_records import Machine
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory


def for_turns(tx: Tx, agent: str) -> Blueprint:
    resource = directory.resource_of(tx, agent)
    blueprint = blueprints.from_spec(agent, resource.spec if resource else {})
    if machine := tx.first(Machine, agent=agent) if blueprint.remote else None:
        blueprint = replace(blueprint, machine=machine.key_hash[:12])
    use = tx.first(PackageUse, agent=agent) if resource and "package" in resource.spec else None
    declared = use.config.get("needs", {}) if use else {}
    return replace(blueprint, needs=Needs(**{tool: tuple(all_) for tool, all_ in declared.items()}))


def on_the_server(tx: Tx, agent: str) -> Blueprint:
    """For checks and services: the Worker's toolchain, but never its own machine."""
    return replace(for_turns(tx, agent), remote=False, machine="")
