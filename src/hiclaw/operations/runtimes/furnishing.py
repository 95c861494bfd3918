"""What the ledger holds for a runtime's start, and what it says at each of its model calls."""

from dataclasses import dataclass

from hiclaw.domain import keys, memory, specs
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Invalid
from hiclaw.domain.records import Account, Conversation, Json, Lease, Pending
from hiclaw.domain.runtime_profiles import Config
from hiclaw.domain.words import phrase
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.remembering import memory_views
from hiclaw.operations.storage import files
from hiclaw.operations.transcripts import holders
from hiclaw.runtimes.shelf import MAX_DOCUMENT_BYTES, settings_in

HANDS = ("bash", "read", "write", "edit")


def has_own_tools(agent: Account) -> bool:
    """A runtime's own tools would be a way round a rule on ours, or a coordinator's limits."""
    is_ruled = any(agent.tool_rules.get(tool, "allow") != "allow" for tool in HANDS)
    return agent.role == "worker" and not is_ruled


def users_settings(tx: Tx, agent: Account, config: Config) -> Json:
    key = keys.home(agent) + (config.stored or "")
    file = files.latest(tx, key) if config.stored else None
    if file is None or file.hash is None:
        return {}
    author = directory.lookup(tx, file.author)
    is_free = has_own_tools(agent) and agent.tool_rules.get(specs.PERMISSION, "allow") == "allow"
    if not (is_free or (author and author.is_person)):
        raise Invalid(
            phrase(
                "{key} was not stored by a person, and settings could take {agent} past its "
                "rules. Delete it; then, if you trust it, store it yourself.",
                key=key,
                agent=agent.name,
            )
        )
    try:
        return settings_in(tx.bodies.read(file.hash, MAX_DOCUMENT_BYTES + 1))
    except Invalid as fault:
        raise Invalid(phrase("{key} is unusable: {fault}", key=key, fault=fault)) from None


@dataclass(frozen=True, slots=True)
class Notes:
    folder: str  # where this conversation's notes go
    lasting: str | None  # its MEMORY.md; None if this audience may not see it


def notes(tx: Tx, conversation: Conversation) -> Notes:
    view = memory_views.of_conversation(tx, conversation)
    if view.folder not in view.folders:
        return Notes(view.folder, None)
    key = view.folder + memory.LASTING
    return Notes(view.folder, files.text_of(tx, key, memory.MAX_NOTE_FILE_BYTES) or "")


def standing(tx: Tx, lease: Lease) -> tuple[Actor, Conversation, bool]:
    """The last is whether something waits that should join the next step."""
    actor, conversation = holders.held(tx, lease)
    whose = {"person": conversation.person} if conversation.kind == "room" else {}
    waiting = tx.first(Pending, conversation=conversation.id, wakes=True, **whose)
    return actor, conversation, waiting is not None or "compact" in conversation.context
