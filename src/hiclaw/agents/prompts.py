"""An agent's system prompt: a few facts from code, then its own Markdown."""

from hiclaw.domain import keys, memory
from hiclaw.domain.records import Account, Conversation
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.library import skills
from hiclaw.operations.staff import prompt_files
from hiclaw.operations.storage import files

PROMPT_FILES = memory.PROMPT_FILES
MAX_FILE_BYTES = 400_000
_SOUL_WINS = "Your SOUL.md follows. Where your other files, skills or notes differ, it wins."


def own_texts(tx: Tx, agent: Account, *names: str) -> list[str]:
    stored = files.texts_of(tx, [keys.home(agent) + name for name in names], MAX_FILE_BYTES)
    return [prompt_files.without_markers(text or "") for text in stored]


def system_prompt(
    tx: Tx,
    agent: Account,
    conversation: Conversation,
    *,
    with_soul: bool = True,
    with_skills: bool = True,
) -> str:
    """An outside runtime may read the soul and the skills from files of its own."""
    identity, rules, soul = own_texts(tx, agent, *PROMPT_FILES)
    soul, index = soul * with_soul, skills.index(tx, agent) if with_skills else ""
    parts = [_situation(agent, conversation), identity, rules, index]
    return "\n\n".join(filter(None, [*parts, soul and _SOUL_WINS, soul]))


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
