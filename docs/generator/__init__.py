"""Writes the reference from the code, between the markers that the pages hold for it."""

import re
from pathlib import Path

from docs.generator import agents, commands, fields, routes

DOCS = Path(__file__).parents[1]
PARTS = {
    "commands": commands.reference,
    "routes": routes.reference,
    "settings": fields.settings,
    "upstream's variables": fields.upstream_variables,
    "manifests": fields.manifests,
    "tools": agents.tools,
    "built-in skills": agents.skills,
    "chat commands": agents.chat_commands,
}
_MARKED = re.compile(r"(<!-- scripts/reference writes: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def outdated() -> dict[Path, str]:
    """The pages that differ from the code, each with its new text."""
    pages = {page: page.read_text(encoding="utf-8") for page in sorted(DOCS.glob("*.md"))}
    marked = {found[2] for text in pages.values() for found in _MARKED.finditer(text)}
    if differing := marked ^ set(PARTS):
        raise LookupError(f"These have a marker or a writer, but not both: {sorted(differing)}")
    written = {page: _MARKED.sub(_filled, text) for page, text in pages.items()}
    return {page: text for page, text in written.items() if text != pages[page]}


def _filled(found: re.Match[str]) -> str:
    return "\n".join([found[1], *(f"{block}\n" for block in PARTS[found[2]]()), found[3]])
