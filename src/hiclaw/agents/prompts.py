"""An agent's system prompt: a few facts from code, then its own Markdown."""

from hiclaw.domain import keys
from hiclaw.domain.records import Account, Conversation
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import files, prompt_files

# SOUL.md comes last, so that it has the last word.
PROMPT_FILES = ("IDENTITY.md", "AGENTS.md", "SOUL.md")
MAX_FILE_BYTES = 400_000


def system_prompt(tx: Tx, agent: Account, conversation: Conversation) -> str:
    texts = (files.text_of(tx, keys.home(agent) + name, MAX_FILE_BYTES) for name in PROMPT_FILES)
    own = [prompt_files.without_markers(text) for text in texts if text]
    return "\n\n".join([_situation(agent, conversation), *filter(None, own)])


def _situation(agent: Account, conversation: Conversation) -> str:
    title = {"manager": "the Manager", "leader": "the Leader", "worker": "a Worker"}[agent.role]
    team = f" of Team {agent.team}" if agent.team else ""
    facts = [f"You are {agent.name}, {title}{team} in HiClaw."]
    if agent.role == "worker":
        facts.append(f"Your home folder, {keys.SANDBOX_ROOT}/{keys.home(agent)}, lasts.")
        facts.append(f"Shared knowledge is in {keys.SANDBOX_ROOT}/{keys.KNOWLEDGE}.")
    if conversation.kind == "room":
        facts.append(
            f"You are chatting in the room {conversation.room}, outside any task; what you write "
            "is posted there. Writing @name wakes an agent in that room, so do it only to ask "
            "for something. Answer NO_REPLY if there is nothing to say."
        )
    return " ".join(facts)
