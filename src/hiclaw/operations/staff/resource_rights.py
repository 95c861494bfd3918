"""Who may create or change a resource, and when a person must approve it first."""

import yaml

from hiclaw.domain import access, specs, text, unseen_fields
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Forbidden, NeedsApproval, TooLarge
from hiclaw.domain.manifests import Document
from hiclaw.domain.records import Account, Json, Kind, Resource
from hiclaw.domain.words import phrase, term
from hiclaw.ledger.transaction import Tx

MAX_APPROVED_CHARS = 12_000
# Setting or dropping any other field can widen what an agent or a person may reach.
_HARMLESS = {"name", "model", "runtime", "identity", "soul", "agents", "skills", "state"}
_HARMLESS |= {"description", "heartbeat", "heartbeatEvery", "workerIdleTimeout", "idleTimeout"}


def require_standing(tx: Tx, actor: Actor, kind: Kind, name: str) -> None:
    """Asked first, so that a refusal tells an outsider nothing about what exists."""
    if actor.account.role != "leader" or kind != "Worker":
        access.require_governing(actor, f"create or change a {kind}")
        return
    team, holder = actor.account.team, tx.first(Account, name=name)
    is_own = holder is None or (holder.role, holder.team) == ("worker", team)
    if not (is_own and access.covers(actor.person, "", team)):
        raise Forbidden("A Leader can add or change only the Workers of its own Team.")


def authorise(tx: Tx, actor: Actor, document: Document) -> None:
    kind, name = document.kind, document.name
    require_standing(tx, actor, kind, name)
    if access.is_admin(actor) or actor.approved:
        return
    current = tx.first(Resource, kind=kind, name=name)
    before = current.spec if current else {}
    harmless = kind != "Human" and _is_harmless(before, document.spec)
    if harmless and not current and actor.account.role == "manager" and kind != "Manager":
        return
    changed = unseen_fields.changes(before, document.spec)
    if current and not changed:
        return
    shown = yaml.safe_dump(changed, allow_unicode=True, sort_keys=False)
    if len(shown) > MAX_APPROVED_CHARS:
        raise TooLarge(
            phrase("This change is too long to be shown for approval. Make it in parts.")
        )
    summary = phrase(
        "{verb} {kind} {name}:\n\n{shown}",
        verb=term("change" if current else "create"),
        kind=kind,
        name=name,
        shown=text.block(shown),
    )
    if dropped := specs.inline_members(before).keys() - specs.inline_members(document.spec).keys():
        summary += phrase("\n\nThis deletes {names}.", names=", ".join(sorted(dropped)))
    if lost := _lost_fields(before, document.spec):
        summary += phrase("\n\nThis clears {fields}.", fields=", ".join(map(text.code, lost)))
    arguments = {"kind": kind, "name": name, "spec": document.spec, "before": before}
    raise NeedsApproval("put", arguments, summary, routine=harmless)


def _lost_fields(before: Json, after: Json) -> list[str]:
    """The new values do not show what is no longer there, such as a member's `toolRules`."""
    former = specs.inline_members(before)
    return _lost_keys(before, after | {"leader": before.get("leader")}) + [
        f"{name}.{key}"
        for name, member in specs.inline_members(after).items()
        for key in _lost_keys(former.get(name, {}), member)
    ]


def _lost_keys(before: Json, after: Json) -> list[str]:
    """A map such as `env` is replaced whole, which its new entries do not show either."""
    lost = []
    for key, value in before.items():
        if value and key not in after:
            lost.append(key)
        elif isinstance(value, dict) and isinstance(after.get(key), dict):
            lost += [f"{key}.{inner}" for inner in _lost_keys(value, after[key])]
    return lost


def _is_harmless(before: Json, after: Json) -> bool:
    changed = {key for key in before | after if before.get(key) != after.get(key)}
    former = specs.inline_members(before)
    promotes = after.get("leader", {}).get("name") in (w["name"] for w in before.get("workers", ()))
    return (
        changed - {"leader", "workers"} <= _HARMLESS
        and not promotes
        and all(
            _is_harmless(former.get(name, {}), member)
            for name, member in specs.inline_members(after).items()
        )
    )
