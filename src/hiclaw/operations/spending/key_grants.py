"""Gateway keys, and the models that each may use."""

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, NotFound
from hiclaw.domain.records import Account, Credential, Json
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.authority import credentials


def issue(tx: Tx, actor: Actor, name: str, chosen: str | None, models: list[str] | None) -> Json:
    """A key that replaces the name's last one. Without `models`, its grants stay."""
    issued = credentials.issue_gateway_key(tx, actor, name)
    holder = issued["consumer_id"]
    if chosen:
        tx.remove(Credential, account=holder, kind="key")
        if tx.first(Credential, hash=credentials.fingerprint(chosen)):
            raise Conflict("That credential_key cannot be used. Choose another, or leave it out.")
        tx.add(Credential(credentials.fingerprint(chosen), holder, "key", None))
        issued["api_key"] = chosen
    if models is not None:
        grant(tx, actor, holder, models)
    return issued


def rotate(tx: Tx, actor: Actor, name: str) -> Json:
    access.require_admin(actor, "issue gateway keys")
    if not tx.first(Credential, account=_holder(tx, name).name, kind="key"):
        raise NotFound(f"There is no gateway key for {name!r}.")
    return credentials.issue_gateway_key(tx, actor, name)


def grant(tx: Tx, actor: Actor, name: str, models: list[str]) -> None:
    """Replaces the list. An agent needs no key for it, as it holds for its sandboxes too."""
    access.require_admin(actor, "grant models")
    holder = tx.change(_holder(tx, name), models=list(dict.fromkeys(models)))
    tx.log(actor, "key.granted", holder.name, models=holder.models)


def listed(tx: Tx, actor: Actor) -> list[Json]:
    access.require_admin(actor, "list gateway keys")
    keyed = {credential.account for credential in tx.find(Credential, kind="key")}
    return [
        {
            "name": account.name,
            "consumer_id": account.name,
            "role": account.role,
            "status": "active" if account.name in keyed else "no key",
            "models": account.models,
        }
        for account in tx.find(Account, order="name")
        if account.name in keyed or account.models
    ]


def _holder(tx: Tx, name: str) -> Account:
    found = directory.key_holder(tx, name)
    if found is None:
        raise NotFound(f"There is no consumer, agent or person named {name!r}.")
    return found
