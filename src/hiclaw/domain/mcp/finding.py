"""What a model reads: the tools that match its words, and a call's result, both bounded."""

import re

from hiclaw.domain import text
from hiclaw.domain.mcp.values import to_json
from hiclaw.domain.records import Json

MOST_DESCRIBED = 5
MOST_NAMED = 60
MAX_SCHEMA_CHARS = 4000
MAX_SHOWN_CHARS = 24_000


def describe(tools: dict[str, Json], query: str) -> str:
    """`tools` is keyed by `server/tool`. The best matches come in full, and the next by name."""
    if query.strip() in tools:
        return _in_full(query.strip(), tools[query.strip()], MAX_SHOWN_CHARS)
    wanted = _words(query)
    scores = {
        name: 3 * len(wanted & _words(name)) + len(wanted & _words(tool.get("description", "")))
        for name, tool in tools.items()
    }
    ranked = sorted(filter(scores.get, tools), key=lambda name: (-scores[name], len(name)))
    if not ranked:
        return f"{'Nothing matches. ' * bool(wanted)}Your tools: {_named(list(tools))}"
    lines = [_in_full(name, tools[name], MAX_SCHEMA_CHARS) for name in ranked[:MOST_DESCRIBED]]
    if rest := ranked[MOST_DESCRIBED:]:
        lines.append(f"Also: {_named(rest)}")
    return "\n\n".join(lines)


def shown(result: Json) -> str:
    parts = list(map(_part, result.get("content", ())))
    if not parts and "structuredContent" in result:
        parts = [to_json(result["structuredContent"])]
    return "\n".join(parts) or "Done, with no output."


def _part(block: Json) -> str:
    inner = block.get("resource", block)
    if "text" in inner:
        return str(inner["text"])
    if block["type"] == "resource_link":
        return f"[link: {block['uri']}]"
    return f"[{block['type']} ({inner.get('mimeType', 'binary')}) is not shown]"


def _words(phrase: str) -> set[str]:
    found = re.findall(r"[a-z]+|\d+|[^\W_]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", phrase).lower())
    return {re.sub(r"(ies|es|[sey])$", "", word) for word in found if word not in ("a", "the")}


def _in_full(name: str, tool: Json, most: int) -> str:
    about = text.one_line(tool.get("description", ""), most // 4)
    return f"{name}: {about}\narguments: {text.clipped(to_json(tool['inputSchema']), most)}"


def _named(names: list[str]) -> str:
    more = len(names) - MOST_NAMED
    return (", ".join(names[:MOST_NAMED]) or "none") + f" and {more} more" * (more > 0)
