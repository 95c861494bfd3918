"""The rights of a program that calls the API from an agent's sandbox."""

from hiclaw.domain import keys
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Forbidden, LeaseLost, Unauthenticated
from hiclaw.domain.mounts import is_writable
from hiclaw.domain.records import Conversation, Lease
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.storage import file_mounts
from hiclaw.operations.transcripts import holders


def admit(tx: Tx, lease: Lease | None, changes: str | None) -> Actor:
    """Its agent, for the person of the turn under way. `changes` is a write's path in the API."""
    try:
        if lease is None:
            raise LeaseLost
        actor, conversation = holders.held(tx, lease)
    except LeaseLost:
        raise Unauthenticated("No agent's turn is running in this sandbox.") from None
    if changes is not None:
        _require_no_way_round(tx, actor, conversation, changes)
    return actor


def _require_no_way_round(tx: Tx, actor: Actor, conversation: Conversation, path: str) -> None:
    """What holds for the agent's tools and folders holds for its programs."""
    mounts = file_mounts.mounts_for(tx, conversation)
    if conversation.kind == "review" or not is_writable(mounts, keys.home(actor.account)):
        raise Forbidden("During a review or private work, the API can only be read.")
    if path.startswith(("files/", "file-leases", "credentials/sts")):
        return
    if path.startswith("tasks/") and path.endswith(("/submit", "/review")):
        raise Forbidden("Use your tool for that, so that this step's files are saved first.")
    if ruled := [tool for tool, rule in actor.account.tool_rules.items() if rule != "allow"]:
        raise Forbidden(f"toolRules limit {ruled[0]}, so make changes with your tools instead.")
