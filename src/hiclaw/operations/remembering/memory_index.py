"""One agent's full-text index, in a SQLite file beside either kind of ledger.

It is a cache, which each server builds for itself: deleting it loses nothing.
"""

import shutil
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from hiclaw.domain import memory_words
from hiclaw.domain.records import Account
from hiclaw.ledger.transaction import Tx
from hiclaw.settings import Settings

T = TypeVar("T")

_SCHEMA = """
PRAGMA secure_delete = ON;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sources (shelf, name, stamp, PRIMARY KEY (shelf, name));
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, shelf, source, line, text);
CREATE INDEX IF NOT EXISTS passages_source ON passages (shelf, source);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(body, tokenize = 'porter unicode61');
"""


@dataclass(frozen=True, slots=True)
class Passage:
    shelf: str
    source: str
    line: int
    text: str


class Index:
    """A source is a file or a task. A shelf holds those that the same people may read."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute

    def stamps(self, shelf: str) -> dict[str, object]:
        return dict(self._sql("SELECT name, stamp FROM sources WHERE shelf = ?", [shelf]))

    def put(
        self, shelf: str, source: str, stamp: object, passages: Iterable[tuple[int, str]] = ()
    ) -> None:
        self.remove(shelf, source)
        self._sql("INSERT INTO sources VALUES (?, ?, ?)", [shelf, source, stamp])
        for line, passage in passages:
            row = [shelf, source, line, passage]
            number = self._sql("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
            words = [number, memory_words.indexed(passage)]
            self._sql("INSERT INTO words (rowid, body) VALUES (?, ?)", words)

    def remove(self, shelf: str, source: str) -> None:
        which = [shelf, source]
        if self._sql("DELETE FROM sources WHERE shelf = ? AND name = ?", which).rowcount:
            old = "FROM passages WHERE shelf = ? AND source = ?"
            self._sql(f"DELETE FROM words WHERE rowid IN (SELECT id {old})", which)
            self._sql(f"DELETE {old}", which)

    def best(self, words: list[str], shelves: list[str], most: int) -> list[Passage]:
        """Passages with any of the words, ranked by BM25."""
        rows = self._sql(
            "SELECT shelf, source, line, text FROM words CROSS JOIN passages ON id = words.rowid "
            f"WHERE words MATCH ? AND shelf IN ({', '.join('?' * len(shelves))}) "
            "ORDER BY bm25(words), id DESC LIMIT ?",
            [" OR ".join(f'"{word}"' for word in words), *shelves, most],
        )
        return [Passage(*row) for row in rows]


def consult(settings: Settings, name: str, work: Callable[[Index], T]) -> T:
    """Run `work` in one transaction. An index that is damaged is begun again."""
    path = _path(settings, name)
    try:
        return _within(path, work)
    except sqlite3.DatabaseError:
        path.unlink(missing_ok=True)
        return _within(path, work)


def discard(tx: Tx, account: Account) -> None:
    """On every server. Any agent's index may hold what a person said."""
    name = account.name if account.is_agent else ""
    erase(tx.settings, name)
    tx.signal("forgotten", name)


def erase(settings: Settings, name: str) -> None:
    """Without a name, every index of this server."""
    path = _path(settings, name)
    if name:
        path.unlink(missing_ok=True)
    else:
        shutil.rmtree(path.parent, ignore_errors=True)


def _within(path: Path, work: Callable[[Index], T]) -> T:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
        connection.executescript(_SCHEMA)
        result = work(Index(connection))
        connection.commit()
        return result


def _path(settings: Settings, name: str) -> Path:
    return settings.data_dir / "memory-index" / f"{name}.db"
