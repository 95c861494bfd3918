"""Seeding an agent's SOUL.md, IDENTITY.md and AGENTS.md without overwriting what people wrote."""

import re
from functools import cache
from importlib.resources import files as package_files

from hiclaw.domain import keys
from hiclaw.domain.records import SYSTEM, Account
from hiclaw.domain.specs import AgentSpec
from hiclaw.files.store import digest
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import files

_START, _END = "<!-- hiclaw-builtin-start -->", "<!-- hiclaw-builtin-end -->"
_BLOCK = re.compile(f"{_START}\n(.*?){_END}\n?", re.DOTALL)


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
        current = files.text_of(tx, f"{home}AGENTS.md")
        block = _BLOCK.search(current or "")
        rules = block[1] if block else "" if agent.seeded and current is not None else None
        if untouched("builtin-agents", rules):
            rules = wanted["builtin-agents"]
        own = spec.agents if "agents" in changed else _BLOCK.sub("", current or "", 1).lstrip("\n")
        files.write_text(tx, SYSTEM, f"{home}AGENTS.md", f"{_START}\n{rules}{_END}\n\n{own}")
    return tx.ensure(agent, seeded=hashes)


def without_markers(markdown: str) -> str:
    return markdown.replace(f"{_START}\n", "").replace(_END, "").strip()


def _hash(text: str) -> str:
    return digest(text.encode())[:16]
