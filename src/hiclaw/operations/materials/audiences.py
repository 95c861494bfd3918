"""The agents, Teams and people that a share or a knowledge folder is for."""

from collections.abc import Callable, Sequence
from functools import partial

from hiclaw.domain.errors import Invalid, choices
from hiclaw.domain.material_records import KnowledgeLimit, Share
from hiclaw.domain.records import AGENT_ROLES, PERSON_ROLES, Account, Resource
from hiclaw.domain.shares import Audience
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory


def checked(tx: Tx, audience: Audience) -> tuple[list[str], list[str], list[str]]:
    """Only names that exist, so that nobody who takes one later finds access waiting."""
    return (
        _among("agent", audience.agents, partial(tx.find, Account, role=AGENT_ROLES)),
        _among("Team", audience.teams, partial(tx.find, Resource, kind="Team")),
        _among("person", audience.people, partial(tx.find, Account, role=PERSON_ROLES)),
    )


def _among(
    kind: str, given: list[str], find: Callable[..., Sequence[Account | Resource]]
) -> list[str]:
    names = sorted({directory.bare_name(name) for name in given})
    for name in names:
        if not find(name=name):
            valid = choices(name, (each.name for each in find()))
            raise Invalid(f"There is no {kind} {name!r}. Valid names: {valid}.")
    return names


def names(record: Share | KnowledgeLimit, agent: Account) -> bool:
    return agent.name in record.agents or agent.team in record.teams


def forget(tx: Tx, account: str = "", team: str = "") -> None:
    """A namesake inherits nothing."""
    records: list[Share | KnowledgeLimit] = [*tx.find(Share), *tx.find(KnowledgeLimit)]
    for record in records:
        tx.ensure(
            record,
            agents=[name for name in record.agents if name != account],
            people=[name for name in record.people if name != account],
            teams=[name for name in record.teams if name != team],
        )
