"""Where an agent's notes are kept, whose they are, and how much of them a model is given."""

from dataclasses import dataclass
from datetime import date

from hiclaw.domain import access, keys, text
from hiclaw.domain.access import Actor
from hiclaw.domain.records import Account, Task

LASTING, DAILY = "MEMORY.md", "memory/"
# SOUL.md comes last, so that it has the last word.
PROMPT_FILES = ("IDENTITY.md", "AGENTS.md", "SOUL.md")
MAX_NOTE_FILE_BYTES = 1 << 20
MAX_OUTCOME_CHARS = 300
_HOMES = ("agents/", "manager/")
_GAP = "\n> [… left out; `recall` searches it …]\n> "


@dataclass(frozen=True, slots=True)
class View:
    """An agent's memory as one audience may have it."""

    agent: Account
    confidant: Account | None  # the person in whose confidence this is
    readers: list[Account]  # everyone who would learn what the agent repeats

    @property
    def folder(self) -> str:
        """Where new notes go."""
        if self.confidant:
            return private_folder(self.confidant, self.agent)
        return keys.home(self.agent)

    @property
    def folders(self) -> list[str]:
        """Those that are read: the private one only if nobody else would learn what it holds."""
        home, owner = keys.home(self.agent), self.confidant
        if owner and all(who.role == "admin" or who.name == owner.name for who in self.readers):
            return [home, self.folder]
        return [home]

    @property
    def daily_folders(self) -> list[str]:
        """Shared notes come from rooms that only those who reach the agent are sure to be in."""
        agent, home = self.agent, keys.home(self.agent)
        reached = all(access.covers(reader, agent.name, agent.team) for reader in self.readers)
        return [folder for folder in self.folders if reached or folder != home]

    def shows(self, task: Task) -> bool:
        if task.private and not (self.confidant and confided_in(task) == self.confidant.room):
            return False
        return all(access.sees_task(access.acting_alone(who), task) for who in self.readers)


def private_folder(person: Account, agent: Account) -> str:
    return f"private/{person.room}/{agent.handle}/"


def daily_key(folder: str, day: date) -> str:
    return f"{folder}{DAILY}{day.isoformat()}.md"


def confided_in(task: Task) -> str:
    """The room of the person whose private task it is. Unlike a name, it is never used again."""
    return task.work_room.partition(".")[0] if task.private else ""


def may_instruct(actor: Actor) -> bool:
    """Whether an agent may change what it follows for everyone. People can only read that."""
    return actor.person.role not in ("person", "consumer")


def why_protected(actor: Actor, key: str) -> str | None:
    """Why an agent may not write this key of any agent's home now, or None if it may."""
    home = keys.folder_of(key)
    if not actor.account.is_agent or may_instruct(actor) or not key.startswith(_HOMES):
        return None
    guiding = (*PROMPT_FILES, LASTING, DAILY.rstrip("/"), "skills")
    if key.removeprefix(home).partition("/")[0] not in guiding:
        return None
    return (
        f"{key} guides an agent for everyone, so it changes only for the admin, "
        f"not for {actor.person.name}."
    )


def outcome(task: Task) -> str:
    verdict = f"{task.state} ({task.verified})" if task.verified else task.state
    why = task.summary if task.state == "done" else task.detail
    line = f"{task.id} by {task.assignee}, {verdict}: {text.one_line(task.title, 100)}. {why}"
    return text.one_line(line, MAX_OUTCOME_CHARS)


def fitted(bodies: list[str], most: int) -> list[str]:
    """The bodies as quotations of `most` bytes in all. What a short one leaves, the rest share."""
    quoted = [text.quote(text.storable(body)).encode() for body in bodies]
    kept = [""] * len(quoted)
    by_size = sorted(range(len(quoted)), key=lambda place: len(quoted[place]))
    for done, place in enumerate(by_size):
        kept[place] = _ends(quoted[place], most // (len(quoted) - done))
        most -= len(kept[place].encode())
    return kept


def _ends(quoted: bytes, most: int) -> str:
    """The end gets more, because the newest notes are there."""
    if len(quoted) <= most:
        return quoted.decode()
    third = (most - len(_GAP.encode())) // 3
    start, end = quoted[:third], quoted[-2 * third :]
    return start.decode(errors="ignore").rstrip("\n") + _GAP + end.decode(errors="ignore")
