"""The index of the knowledge folders, and searching what of it the caller may read."""

from functools import cache
from typing import Annotated

from pydantic import Field

from hiclaw.domain import keys, memory_words
from hiclaw.domain.access import Actor
from hiclaw.domain.fields import Body, Text, Title
from hiclaw.domain.material_records import IndexedFile
from hiclaw.domain.records import File, Json
from hiclaw.domain.shared_records import Passage
from hiclaw.ledger import text_search
from hiclaw.ledger.transaction import Tx
from hiclaw.operations.materials.knowledge_limits import folder_key
from hiclaw.operations.storage import file_rights, files

MOST_PROBLEMS_NAMED = 20
MOST_PASSAGES_APART = 1000
Passages = list[tuple[int, str]]
_SHELF = "knowledge:"
_LINES = 10_000_000  # a passage's place is its part's number times this, plus its line


class Search(Body):
    query: Title
    folder: Text = ""
    limit: Annotated[int, Field(ge=1, le=50)] = 8


def outdated(tx: Tx) -> tuple[list[File], list[str]]:
    """The files to read, and the keys that are gone."""
    known = {found.key: found.version for found in tx.find(IndexedFile)}
    unread = [f for f in files.live(tx, keys.KNOWLEDGE) if known.pop(f.key, None) != f.version]
    return unread, list(known)


def forget(tx: Tx, gone: list[str]) -> None:
    for key in gone:
        tx.remove(Passage, shelf=_shelf(key), source=key)
        tx.remove(IndexedFile, key=key)


def passages(parts: list[tuple[str, str]]) -> Passages:
    """In a long file short ones are joined, or a list of words would be a row for each."""
    found: Passages = []
    for number, (_, text) in enumerate(parts):
        first = len(found)
        for line, passage in memory_words.passages(text):
            may_join = len(found) > max(first, MOST_PASSAGES_APART)
            if may_join and len(found[-1][1] + passage) < memory_words.MAX_PASSAGE_CHARS:
                found[-1] = (found[-1][0], f"{found[-1][1]} {passage}")
            else:
                found.append((number * _LINES + line, passage))
    return found


def add(tx: Tx, key: str, some: Passages) -> None:
    text_search.add(tx, _shelf(key), key, some)


def note(tx: Tx, file: File, labels: list[str], problem: str) -> None:
    """A file's passages count once this names its current version."""
    tx.remove(IndexedFile, key=file.key)
    tx.add(IndexedFile(file.key, file.version, problem, labels))
    tx.signal("knowledge")


def search(tx: Tx, actor: Actor, request: Search) -> Json:
    """`pending` counts the files that are not read yet, and `unread` names those that cannot be."""
    readable = cache(lambda folder: file_rights.right_to(tx, actor, folder) != "none")
    versions = {
        file.key: file.version
        for file in files.live(tx, folder_key(request.folder))
        if readable(keys.parent(file.key))
    }
    known = {f.key: f for f in tx.find(IndexedFile) if versions.get(f.key) == f.version}
    shelves = sorted({_shelf(key) for key in known})
    found = text_search.best(tx, request.query, shelves, text_search.RANKED_CLOSELY)
    results = [_result(known[one.source], one) for one in found if one.source in known]
    unread = [{"key": f.key, "problem": f.problem} for f in known.values() if f.problem]
    return {
        "results": results[: request.limit],
        "pending": len(versions) - len(known),
        "unread": unread[:MOST_PROBLEMS_NAMED],
    }


def _result(file: IndexedFile, passage: Passage) -> Json:
    part, line = divmod(passage.place, _LINES)
    is_plain = not file.key.lower().endswith((".docx", ".docm", ".html", ".htm", ".xhtml"))
    place = file.labels[part] or (f"line {line}" if is_plain else "")
    return {"key": file.key, "place": place, "text": passage.text}


def _shelf(key: str) -> str:
    """Rights differ between folders, and never between the files of one."""
    return _SHELF + keys.parent(key)
