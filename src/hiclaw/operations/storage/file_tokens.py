"""Short-lived tokens for the files API. One holds no rights: it names whose to look up."""

from typing import Annotated

from pydantic import Field

from hiclaw.domain import text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import TooFast, Unauthenticated
from hiclaw.domain.fields import Body
from hiclaw.domain.records import Account, Credential, Json, Lease, Task
from hiclaw.ledger.transaction import Tx, below
from hiclaw.operations import directory
from hiclaw.operations.authority import credentials

PREFIX = "hc-files-"
MOST_SECONDS = 3600
MOST_LIVE = 200
_TURN_ENDED = "A sandbox's files token lasts only as long as the turn that asked for it."


class TokenRequest(Body):
    duration_seconds: Annotated[int, Field(ge=1, le=MOST_SECONDS)] = 900


def issue(tx: Tx, actor: Actor, request: TokenRequest, asked_with: str = "") -> Json:
    """`asked_with` is the caller's own secret, whose revocation ends this token too."""
    tx.remove(Credential, account=actor.name, kind="files", expires_at=below(tx.now))
    if tx.count(Credential, account=actor.name, kind="files") >= MOST_LIVE:
        raise TooFast(f"{actor.name} has {MOST_LIVE} files tokens. Use one until it expires.")
    parent = credentials.valid(tx, credentials.fingerprint(asked_with))
    scope = {
        "person": actor.person.name,
        "task": actor.task,
        "conversation": actor.conversation,
        "room": actor.room,
        "parent": parent and parent.hash,
        "turn": _turn(tx, actor.conversation) if actor.conversation and actor.room else None,
    }
    seconds = request.duration_seconds
    token = credentials.issue(tx, actor.name, "files", seconds, scope)
    tx.log(actor, "file.token_issued", actor.name, seconds=seconds)
    return {
        "security_token": token,
        "expiration": text.timestamp(tx.now + seconds),
        "expires_in_sec": seconds,
        "endpoint": f"{tx.settings.url}/api/v1/files",
    }


def authenticate(tx: Tx, secret: str) -> Actor:
    token = credentials.valid(tx, credentials.fingerprint(secret))
    if token is None or token.kind != "files" or token.scope is None:
        raise Unauthenticated("The files token is wrong, revoked or expired.")
    scope = token.scope
    if scope["parent"] and not credentials.valid(tx, scope["parent"]):
        raise Unauthenticated("The login or key that this files token came from has ended.")
    if scope.get("turn") and scope["turn"] != _turn(tx, scope["conversation"]):
        raise Unauthenticated(_TURN_ENDED)
    if scope["task"]:
        task = tx.one(Task, id=scope["task"])
        working = {"running": task.assignee, "review": task.reviewer}.get(task.state)
        if working != token.account:
            raise Unauthenticated(f"This files token was for work on {task.id}, which has stopped.")
    account, person = tx.one(Account, name=token.account), directory.account(tx, scope["person"])
    return Actor(account, person, scope["task"], scope["conversation"], scope["room"])


def _turn(tx: Tx, conversation: str) -> str:
    """What tells the turn under way from all later ones."""
    lease = tx.first(Lease, scope=conversation)
    if lease is None:
        raise Unauthenticated(_TURN_ENDED)
    return credentials.fingerprint(lease.token)
