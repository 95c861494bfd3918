"""Which skills an agent has, and loading one into a conversation."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache, lru_cache

from hiclaw.domain import access, keys, skills, text
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Forbidden, Invalid, NotFound, choices
from hiclaw.domain.mounts import Mount
from hiclaw.domain.records import (
    AGENT_ROLES,
    MANAGER,
    Account,
    Conversation,
    File,
    Json,
    Resource,
)
from hiclaw.domain.skills import ASSIGNED_SKILLS, MAX_SKILL_BYTES, SKILL_FILE, Skill
from hiclaw.domain.transcript import Heard
from hiclaw.files.store import BodyStore, digest
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.library import builtin_skills
from hiclaw.operations.storage import files
from hiclaw.operations.transcripts import conversations

MAX_INDEX_CHARS = 8_000
MAX_BODY_CHARS = 24_000
MAX_FILES_LISTED = 40
Stock = Callable[[str], list[File]]  # the files under a prefix


@dataclass(frozen=True, slots=True)
class Held:
    """A skill as an agent has it. Its `name` is its folder's."""

    name: str
    skill: Skill
    scope: str
    folder: str = ""  # a built-in has none
    files: dict[str, str] = field(default_factory=dict)  # the hash of each path


@dataclass(slots=True)
class _Shelf:
    held: dict[str, Held] = field(default_factory=dict)
    broken: list[str] = field(default_factory=list)


def available(tx: Tx, agent: Account) -> dict[str, Held]:
    return _shelf(tx, agent).held


def assignable(tx: Tx) -> dict[str, Held]:
    """What a Worker's `skills` can add."""
    built_in = builtin_skills.of_role("worker").items()
    shelf = _Shelf({name: Held(name, s, "built-in") for name, s in built_in if s.assign_when})
    _stock(tx, shelf, "assigned", ASSIGNED_SKILLS, files.live(tx, ASSIGNED_SKILLS))
    return shelf.held


def index(tx: Tx, agent: Account) -> str:
    """The part of the system prompt that lists skills."""
    own = {name: held.skill.description for name, held in available(tx, agent).items()}
    parts = ["# Skills", "Before work that one covers, call `load_skill` for its steps and tools."]
    parts += _lines(own)
    if agent.role != "worker":
        parts.append("To put in a new Worker's `skills`, assign when:")
        offered = assignable(tx).items()
        parts += _lines({n: h.skill.assign_when or h.skill.description for n, h in offered})
    return "\n".join(parts)


def _lines(described: dict[str, str]) -> list[str]:
    """Descriptions shrink as skills multiply, so that every name stays."""
    lines = [f"- {name}: {about}" for name, about in described.items()]
    if sum(map(len, lines)) <= MAX_INDEX_CHARS:
        return lines
    share = MAX_INDEX_CHARS // len(lines)
    if share >= 80:
        return [text.one_line(line, share) for line in lines]
    return [text.one_line(", ".join(described), MAX_INDEX_CHARS)]


def mounts(tx: Tx, agent: Account) -> list[Mount]:
    """Read-only. The agent's own skills are in its home."""
    return [Mount(prefix) for scope, _, prefix in _folders(tx, agent) if scope != "agent"]


def listing(tx: Tx, actor: Actor, name: str = "") -> Json:
    """An agent's skills. Without a name the caller's own, or for a person the Manager's."""
    agent = directory.lookup(tx, name or (actor.name if actor.account.is_agent else MANAGER))
    if agent is None or not agent.is_agent:
        seen = (a.name for a in tx.find(Account, role=AGENT_ROLES) if access.sees_agent(actor, a))
        raise NotFound(f"There is no agent {name!r}. Valid names: {choices(name, seen)}.")
    if agent.name != actor.name and not access.sees_agent(actor, agent):
        raise Forbidden(f"{actor.name} has no access to {agent.name}.")
    shelf = _shelf(tx, agent)
    found = [
        {
            "name": held.name,
            "description": held.skill.description,
            "assignWhen": held.skill.assign_when,
            "scope": held.scope,
            "folder": held.folder,
        }
        for held in shelf.held.values()
    ]
    return {"agent": agent.name, "skills": found, "total": len(found), "problems": shelf.broken}


def stock_of(tx: Tx, agents: list[Account]) -> Stock:
    """For these agents: most of their folders are empty, and the rest are shared."""
    held = files.occupied(tx, {prefix for agent in agents for *_, prefix in _folders(tx, agent)})
    return cache(lambda prefix: files.live(tx, prefix) if prefix in held else [])


def notes_on(tx: Tx, resource: Resource, stock: Stock | None = None) -> Iterator[str]:
    agent = tx.one(Account, name=directory.account_name(resource.kind, resource.name))
    shelf = _shelf(tx, agent, stock)
    yield from shelf.broken
    for wanted in agent.skills:
        if wanted not in shelf.held:
            yield f"skills: {wanted} {_why_missing(tx, wanted, shelf)}"


def _why_missing(tx: Tx, name: str, shelf: _Shelf) -> str:
    if name in builtin_skills.RETIRED:
        return builtin_skills.RETIRED[name]
    for role in AGENT_ROLES:
        if name in builtin_skills.of_role(role):
            return f"has no effect: it is for a {role.capitalize()}"
    nearest = get_close_matches(name, [*shelf.held, *assignable(tx)], 1)
    return "is not installed" + (f" (nearest: {nearest[0]})" if nearest else "")


def load(tx: Tx, actor: Actor, name: str) -> str:
    """The skill's instructions. The conversation has its tools from now on."""
    held = _named(tx, actor.account, name)
    conversation = tx.one(Conversation, id=actor.conversation)
    _remember(tx, conversation, _editions(conversation) | {held.name: _edition(held)})
    tx.log(actor, "skill.loaded", held.name, task=actor.task, scope=held.scope)
    return _instructions(actor.account, held)


def file_of(tx: Tx, actor: Actor, name: str, path: str, most: int) -> bytes:
    held = _named(tx, actor.account, name)
    if (body := held.files.get(path.removeprefix("./"))) is None:
        raise NotFound(f"{name} has no file {path!r}. It has: {choices(path, held.files)}.")
    return tx.bodies.read(body, most)


def loaded(tx: Tx, agent: Account, conversation: Conversation) -> list[Held]:
    held = available(tx, agent) if conversation.skills else {}
    return [held[name] for name in _editions(conversation) if name in held]


def follow_edits(tx: Tx, agent: Account, conversation: Conversation) -> Conversation:
    """Tell a conversation about changes to the skills that it has loaded."""
    before = _editions(conversation)
    now = {held.name: held for held in loaded(tx, agent, conversation)}
    for name, edition in before.items():
        if name not in now:
            news = f"You no longer have the skill {name}. Stop following it."
        elif edition != _edition(now[name]):
            news = f"The skill {name} has changed. It is now:\n\n{_instructions(agent, now[name])}"
        else:
            continue
        conversations.append(tx, conversation.id, Heard(text=f"[server] {news}", kind="news"))
    return _remember(tx, conversation, {name: _edition(held) for name, held in now.items()})


def _editions(conversation: Conversation) -> dict[str, str]:
    return dict(entry.rpartition("@")[::2] for entry in conversation.skills)


def _remember(tx: Tx, conversation: Conversation, editions: dict[str, str]) -> Conversation:
    return tx.ensure(conversation, skills=[f"{name}@{mark}" for name, mark in editions.items()])


def _edition(held: Held) -> str:
    return digest(f"{held.folder}\n{held.skill.body}".encode())[:12]


def _instructions(agent: Account, held: Held) -> str:
    parts = [held.skill.body[:MAX_BODY_CHARS] or held.skill.description]
    if len(held.skill.body) > MAX_BODY_CHARS:
        parts.append(f"[It goes on. Read the rest with `file` set to {SKILL_FILE}.]")
    if others := [path for path in held.files if path != SKILL_FILE]:
        more = len(others) - MAX_FILES_LISTED
        listed = ", ".join(others[:MAX_FILES_LISTED]) + f" and {more} more" * (more > 0)
        where = f" in {keys.SANDBOX_ROOT}/{held.folder}" * (agent.role == "worker")
        parts.append(f"Its files{where}, which `load_skill` reads with `file`: {listed}")
    return "\n\n".join(parts)


def _named(tx: Tx, agent: Account, name: str) -> Held:
    held = available(tx, agent)
    if name not in held:
        why = builtin_skills.RETIRED.get(name, "is not a skill of yours")
        raise NotFound(f"{name} {why}. Yours are: {choices(name, held)}.")
    return held[name]


def _folders(tx: Tx, agent: Account) -> Iterator[tuple[str, str, str]]:
    """Each scope with its folder and the part of it that the agent has, the nearest last."""
    wide = {"shared": skills.SHARED_SKILLS, "runtime": skills.runtime_skills(agent.runtime)}
    if agent.team:
        wide["team"] = skills.team_skills(agent.team)
    yield from ((scope, folder, folder) for scope, folder in wide.items())
    for name in dict.fromkeys(filter(skills.is_name, agent.skills)):
        yield "assigned", ASSIGNED_SKILLS, f"{ASSIGNED_SKILLS}{name}/"
    yield "agent", skills.agent_skills(agent), skills.agent_skills(agent)


def _shelf(tx: Tx, agent: Account, stock: Stock | None = None) -> _Shelf:
    shelf = _Shelf()
    for name, skill in builtin_skills.of_role(agent.role).items():
        if not skill.assign_when or name in agent.skills:
            shelf.held[name] = Held(name, skill, "built-in")
    for scope, folder, prefix in _folders(tx, agent):
        _stock(tx, shelf, scope, folder, stock(prefix) if stock else files.live(tx, prefix))
    return shelf


def _stock(tx: Tx, shelf: _Shelf, scope: str, folder: str, stored: list[File]) -> None:
    by_skill: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for file in stored:
        name, _, path = file.key.removeprefix(folder).partition("/")
        if path and file.hash and not name.startswith((".", "_")):
            by_skill[name][SKILL_FILE if path.lower() == SKILL_FILE.lower() else path] = file.hash
    for name, hashes in by_skill.items():
        if not skills.is_name(name):
            found: Skill | str = f"Its folder's name must be {skills.NAME_RULE}."
        elif SKILL_FILE not in hashes:
            found = f"It has no {SKILL_FILE}."
        else:
            found = _parsed(tx.bodies, hashes[SKILL_FILE])
        if isinstance(found, Skill):
            shelf.held[name] = Held(name, found, scope, f"{folder}{name}/", hashes)
        else:
            shelf.broken.append(f"the skill {folder}{name} is skipped: {found.rstrip('.')}")


@lru_cache(maxsize=1024)
def _parsed(bodies: BodyStore, body: str) -> Skill | str:
    """The skill, or what is wrong with it."""
    try:
        return skills.parse_skill(bodies.read(body, MAX_SKILL_BYTES + 1))
    except Invalid as fault:
        return str(fault)
