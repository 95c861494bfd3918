"""Cutting notes into passages, and text into the words that a search compares."""

import re
import unicodedata
from collections.abc import Iterator

MAX_PASSAGE_CHARS = 500
MAX_QUERY_WORDS = 32
_OVERLAP_CHARS = 40
# Kana, Han and Hangul, where spaces do not tell words apart.
_UNSPACED = "\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af"
_RUN = re.compile(f"([{_UNSPACED}]+)|[^\\W_{_UNSPACED}]+")
_ITEM = re.compile(r"\s*([-*+]|\d+\.)\s|#")


def indexed(passage: str) -> str:
    """Unspaced text is indexed by characters and their pairs, which needs no dictionary."""
    words: list[str] = []
    for run in _runs(passage):
        words += [*run[0], *_pairs(run[0])] if run[1] else [run[0]]
    return " ".join(words)


def sought(query: str) -> list[str]:
    words: list[str] = []
    for run in _runs(query):
        words += (run[1] and _pairs(run[0])) or [run[0]]
    return list(dict.fromkeys(words))[:MAX_QUERY_WORDS]


def passages(markdown: str) -> Iterator[tuple[int, str]]:
    """Each list item or paragraph with its first line's number. Long ones come in pieces."""
    for number, lines in _blocks(markdown):
        block = " ".join(" ".join(lines).split())
        stride = MAX_PASSAGE_CHARS - _OVERLAP_CHARS
        for start in range(0, max(1, len(block) - _OVERLAP_CHARS), stride):
            yield number, block[start : start + MAX_PASSAGE_CHARS]


def _blocks(markdown: str) -> Iterator[tuple[int, list[str]]]:
    lines: list[str] = []
    for number, line in enumerate([*markdown.split("\n"), ""], 1):
        under_heading = len(lines) == 1 and lines[0].startswith("#")
        if lines and (not line.strip() or (_ITEM.match(line) and not under_heading)):
            yield number - len(lines), lines
            lines = []
        if line.strip():
            lines.append(line)


def _runs(written: str) -> Iterator[re.Match[str]]:
    return _RUN.finditer(unicodedata.normalize("NFKC", written).casefold())


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run) - 1)]
