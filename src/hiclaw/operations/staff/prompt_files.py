"""Seeding an agent's SOUL.md, IDENTITY.md and AGENTS.md without overwriting what people wrote."""

import re
from functools import cache
from importlib.resources import files as package_files

from hiclaw.domain import keys
from hiclaw.domain.mounts import Change
from hiclaw.domain.records import SYSTEM, Account
from hiclaw.domain.specs import AgentSpec
from hiclaw.domain.words import phrase
from hiclaw.files.store import digest
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.storage import files

_START, _END = "<!-- hiclaw-builtin-start -->", "<!-- hiclaw-builtin-end -->"
_BLOCK = re.compile(f"{_START}\r?\n(.*?){_END}\n?".encode(), re.DOTALL)


@cache
def builtin(name: str) -> str:
    return package_files("hiclaw.builtin").joinpath(name).read_text(encoding="utf-8")


def seed(tx: Tx, agent: Account, spec: AgentSpec) -> Account:
    """A file follows its spec field when that field changes, and is otherwise left as edited.

    Built-in text follows a new release or role only while nobody has edited it.
    """
    wanted = {
        "soul": spec.soul,
        "identity": spec.identity,
        "agents": spec.agents,
        "builtin-soul": "" if spec.soul else builtin(f"{agent.role}-soul.md"),
        "builtin-agents": builtin(f"{agent.role}-agents.md"),
    }
    hashes = {part: _hash(text) for part, text in wanted.items()}
    changed = {part for part in wanted if agent.seeded.get(part) != hashes[part]}
    if not agent.seeded:
        # A file that was put there before the agent existed stays, unless the spec has its own.
        changed = {part for part in changed if wanted[part]}
    home = keys.home(agent)

    def untouched(part: str, text: str | None) -> bool:
        return text is None or _hash(text) == agent.seeded.get(part)

    if "soul" in changed or (
        "builtin-soul" in changed and untouched("builtin-soul", files.text_of(tx, f"{home}SOUL.md"))
    ):
        files.write_text(tx, SYSTEM, f"{home}SOUL.md", spec.soul or wanted["builtin-soul"])
    if "identity" in changed:
        files.write_text(tx, SYSTEM, f"{home}IDENTITY.md", spec.identity)
    if changed & {"agents", "builtin-agents"}:
        own = spec.agents if "agents" in changed else None
        _seed_rules(tx, agent, wanted["builtin-agents"], own)
    return tx.ensure(agent, seeded=hashes)


def _seed_rules(tx: Tx, agent: Account, rules: str, own: str | None) -> None:
    """Renew the built-in block of AGENTS.md where it stands, and keep every byte around it."""
    key = f"{keys.home(agent)}AGENTS.md"
    file = files.latest(tx, key)
    content = tx.bodies.read(file.hash) if file and file.hash else None
    if content is None or not (agent.seeded or _BLOCK.search(content)):
        content = f"{_START}\n{rules}{_END}\n\n".encode() + (content or b"")
    block = _BLOCK.search(content)
    present = block and block[1].decode(errors="replace").replace("\r\n", "\n")
    if block and _hash(present or "") == agent.seeded.get("builtin-agents"):
        content = content[: block.start(1)] + rules.encode() + content[block.end(1) :]
    if own is not None:
        block = _BLOCK.search(content)
        content = (block[0].rstrip() + b"\n\n" if block else b"") + own.encode()
    stored = tx.bodies.put(content)
    files.write(tx, SYSTEM, Change(key, 0, stored.hash, stored.size))


def greeting(person: Account) -> str:
    """The admin is also asked, this once, how the Manager should speak."""
    body = phrase(
        "Hello {name}, I am your Manager. Tell me what you need and I will hand "
        "it to a Worker. You can watch and step in from that Worker's room. The "
        "server checks the result, and the files arrive here.\n\nFor example: *hire"
        " a Python developer and have them write a CSV de-duplicator with "
        "tests*\n\n`/help` lists the commands that work at any time, even while a "
        "model hangs.",
        name=person.display_name or person.name,
    )
    question = phrase(
        "Whenever you like, tell me how to address you, which language you "
        "prefer, and what name and manner you want me to have. I will keep to it."
    )
    return body + "\n\n" + question if person.role == "admin" else body


def without_markers(markdown: str) -> str:
    return markdown.replace(f"{_START}\n", "").replace(_END, "").strip()


def _hash(text: str) -> str:
    return digest(text.encode())[:16]
