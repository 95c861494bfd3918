"""Tokens, keys and passwords. The ledger holds only their hashes."""

import hashlib
import secrets
from typing import Literal

from argon2 import PasswordHasher

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict, NotFound, Unauthenticated
from hiclaw.domain.records import Account, Credential, Delivery, Json, Task
from hiclaw.domain.words import phrase
from hiclaw.ledger.transaction import Tx, below
from hiclaw.operations import directory
from hiclaw.operations.mcp import mcp_grants
from hiclaw.operations.spending import budget_rules
from hiclaw.operations.transcripts import conversations

SESSION_SECONDS = 30 * 86400
INVITATION_SECONDS = 7 * 86400

chosen_passwords = PasswordHasher()
# A generated password is too long to guess, so hashing it need not hold up the ledger.
_generated_passwords = PasswordHasher(time_cost=1, memory_cost=64, parallelism=1)


def fingerprint(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def new_password() -> str:
    return "-".join(secrets.token_hex(3) for _ in range(4))


def issue(
    tx: Tx,
    name: str,
    kind: Literal["token", "session", "key", "invitation", "files"],
    lifetime: float | None = None,
    scope: Json | None = None,
) -> str:
    secret = f"hc-{kind}-{secrets.token_urlsafe(32)}"
    tx.add(Credential(fingerprint(secret), name, kind, lifetime and tx.now + lifetime, scope))
    return secret


def authenticate(tx: Tx, secret: str) -> Actor:
    """An agent's key acts within the task it is running, and so for that task's person."""
    credential = valid(tx, fingerprint(secret))
    if credential is None or credential.kind == "invitation":
        raise Unauthenticated(phrase("The token is wrong, revoked or expired."))
    if credential.kind == "files":
        raise Unauthenticated(phrase("This token is for the files API only."))
    account = tx.one(Account, name=credential.account)
    if account.is_agent and (task := tx.first(Task, assignee=account.name, state="running")):
        person = directory.account(tx, task.person)
        return Actor(account, person, task.id, conversations.task_conversation_id(task))
    return access.acting_alone(account)


def open_session(tx: Tx, account: Account) -> str:
    if not tx.first(Account, name=account.name, password_hash=account.password_hash):
        raise Unauthenticated(phrase("The password has just changed. Log in again."))
    tx.remove(Credential, account=account.name, expires_at=below(tx.now))
    tx.log(access.acting_alone(account), "person.logged_in", account.name)
    return issue(tx, account.name, "session", SESSION_SECONDS)


def close_session(tx: Tx, secret: str) -> None:
    tx.remove(Credential, hash=fingerprint(secret), kind="session")
    tx.signal("service")  # published services hold connections open


def generate_password(tx: Tx, account: Account) -> str:
    password = new_password()
    tx.change(account, password_hash=_generated_passwords.hash(password))
    return password


def set_password(tx: Tx, actor: Actor, account: Account, password_hash: str) -> Account:
    """Whoever knew the old password is logged out, in Matrix too."""
    tx.remove(Credential, account=account.name, kind=("session", "invitation"))
    if account.password_hash:
        log_out_of_matrix(tx, account)
    tx.signal("service")
    tx.log(actor, "person.password_set", account.name)
    return tx.change(account, password_hash=password_hash)


def log_out_of_matrix(tx: Tx, account: Account) -> None:
    tx.add(Delivery(account.room, "logout", 0, handle=account.handle))
    tx.signal("outbox", account.room, "0")


def invite(tx: Tx, actor: Actor, name: str) -> str:
    """A link that lets its holder choose this person's password, once."""
    access.require_admin(actor, "invite people")
    if not tx.first(Account, name=name, role="person"):
        raise NotFound(phrase("There is no Human named {name}.", name=repr(name)))
    tx.remove(Credential, account=name, kind="invitation")
    tx.log(actor, "person.invited", name)
    return invitation_link(tx, name)


def invitation_link(tx: Tx, name: str, lifetime: float = INVITATION_SECONDS) -> str:
    return f"{tx.settings.url}/invite#{issue(tx, name, 'invitation', lifetime)}"


def withdraw_link(tx: Tx, link: str) -> None:
    tx.remove(Credential, hash=fingerprint(link.rpartition("#")[2]))


def welcome_again(tx: Tx, name: str) -> None:
    """A link that went to a former, perhaps mistyped, address must stop working."""
    tx.remove(Credential, account=name, kind="invitation")
    tx.ensure(tx.one(Account, name=name), email_sent=False)


def invited(tx: Tx, secret: str) -> Account:
    credential = valid(tx, fingerprint(secret))
    if credential is None or credential.kind != "invitation":
        raise Unauthenticated(
            phrase("This invitation is used or expired. Ask the admin for a new one.")
        )
    return tx.one(Account, name=credential.account)


def accept_invitation(tx: Tx, secret: str, password_hash: str) -> Account:
    account = invited(tx, secret)
    return set_password(tx, access.acting_alone(account), account, password_hash)


def issue_gateway_key(tx: Tx, actor: Actor, name: str) -> Json:
    """A key for the agent of that name, or for a new outside consumer. It replaces the last."""
    access.require_admin(actor, "issue gateway keys")
    account = directory.key_holder(tx, name)
    if account is None and not directory.is_taken(tx, name):
        account = tx.add(Account(name, name, "consumer"))
    if account is None or account.is_person:
        raise Conflict(phrase("The name {name} is taken.", name=repr(name)))
    tx.remove(Credential, account=account.name, kind="key")
    tx.log(actor, "key.issued", account.name)
    key = issue(tx, account.name, "key")
    return {"name": name, "consumer_id": account.name, "api_key": key, "status": "active"}


def revoke_gateway_key(tx: Tx, actor: Actor, name: str) -> None:
    access.require_admin(actor, "revoke gateway keys")
    account = directory.key_holder(tx, name)
    if account is None or not tx.remove(Credential, account=account.name, kind="key"):
        raise NotFound(phrase("There is no gateway key for {name}.", name=repr(name)))
    if tx.remove(Account, name=account.name, role="consumer"):
        mcp_grants.forget_account(tx, account.name)
        budget_rules.forget(tx, f"agent:{account.name}")
    tx.log(actor, "key.revoked", account.name)


def valid(tx: Tx, secret_hash: str) -> Credential | None:
    credential = tx.first(Credential, hash=secret_hash)
    if credential and credential.expires_at and credential.expires_at < tx.now:
        return None
    return credential
