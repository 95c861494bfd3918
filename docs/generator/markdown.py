"""The little Markdown that the reference needs."""

import re
from collections.abc import Iterable, Sequence


def code(*words: object) -> str:
    return ", ".join(f"`{word}`" for word in words)


def prose(text: str) -> str:
    """One line, in which what looks like markup outside code stays text."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.split()))
    return "".join(p if p.startswith("`") else re.sub(r"([<*])", r"\\\1", p) for p in parts)


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [[cell.replace("|", r"\|") for cell in row] for row in (heads, *rows)]
    head, *body = (f"| {' | '.join(row)} |" for row in cells)
    return "\n".join([head, "|---" * len(heads) + "|", *body])
