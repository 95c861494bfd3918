"""What the server tells an agent unasked: its memories, the time and whom it can delegate to."""

from datetime import datetime

from hiclaw.domain import access, cron
from hiclaw.domain.access import Actor
from hiclaw.domain.records import Account, Conversation, Json
from hiclaw.domain.transcript import Heard
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.personal.preferences import language_of, timezone_of
from hiclaw.operations.remembering import memory
from hiclaw.operations.repos import registry
from hiclaw.operations.transcripts import conversations

MAX_ROSTER = 50
CLOCK_SECONDS = 900
_NOBODY = "No Worker is hired. To get work done, call create_worker and then delegate."
_LANGUAGES = {"en": "English", "zh": "Simplified Chinese"}


def tell_opening(tx: Tx, actor: Actor, conversation: Conversation) -> Conversation:
    for told in memory.opening(tx, actor, conversation):
        conversations.append(tx, conversation.id, Heard(text=told, kind="background"))
    return conversations.note(tx, conversation, opened=True)


def roster(tx: Tx, actor: Actor) -> dict[str, str]:
    """Whom the actor can give work to."""
    where: Json = {"team": actor.account.team} if actor.account.role == "leader" else {}
    entries = {}
    for agent in tx.find(Account, role=("worker", "leader"), order="name", **where):
        if not access.why_unassignable(actor, agent):
            name, kind = (agent.team, "Team") if agent.role == "leader" else (agent.name, "Worker")
            unavailable = "" if agent.can_work else ", unavailable"
            entries[name or agent.name] = f"{kind}{unavailable}. {agent.about}".strip()
    return entries


def tell_roster(tx: Tx, actor: Actor, conversation: Conversation) -> Conversation:
    conversation, clock = read_clock(tx, actor.person, conversation)
    changes = ""
    if actor.account.role != "worker":
        conversation, changes = _roster_changes(tx, actor, conversation)
    if told := " ".join(filter(None, [clock, changes])):
        conversations.append(tx, conversation.id, Heard(text=f"[server] {told}", kind="background"))
    return conversation


def read_clock(tx: Tx, person: Account, conversation: Conversation) -> tuple[Conversation, str]:
    """The person's time and language, if that is news. Appended, so the cached prefix holds."""
    zone, language = timezone_of(person, tx.settings), language_of(person, tx.settings)
    local = datetime.fromtimestamp(tx.now, cron.zone(zone))
    facts = f"{person.name} {language} {zone} {local:%F}"
    last = conversation.context.get("clock")
    if last and last["facts"] == facts and 0 <= tx.now - last["at"] < CLOCK_SECONDS:
        return conversation, ""
    told = (
        f"It is {local:%A %Y-%m-%d %H:%M} for {person.name} ({zone}). Write to them in "
        f"{_LANGUAGES[language]}, unless they use or ask for another language."
    )
    return conversations.note(tx, conversation, clock={"facts": facts, "at": tx.now}), told


def _roster_changes(tx: Tx, actor: Actor, conversation: Conversation) -> tuple[Conversation, str]:
    everyone = roster(tx, actor)
    listed = dict(list(everyone.items())[:MAX_ROSTER])
    known: dict[str, str] = conversation.roster.get("listed", {})
    now = {"listed": listed, "total": len(everyone)}
    if repositories := registry.roster(tx, actor):
        now["repos"] = repositories
    if now == conversation.roster:
        return conversation, ""
    lines = [f"- {name}: {about}" for name, about in listed.items() if known.get(name) != about]
    lines += [f"- {name}: no longer available" for name in known if name not in everyone]
    if len(everyone) > len(listed):
        lines.append(f"There are {len(everyone)} in all; `status` can search them.")
    told = ""
    if lines or not everyone:
        heading = "Changes to whom you can delegate to" if known else "You can delegate to"
        told = "\n".join([f"{heading}:", *lines]) if lines else _NOBODY
    if repositories != conversation.roster.get("repos", ""):
        told += f"\n{repositories or '[server] No repository is left.'}"
    return tx.change(conversation, roster=now), told
