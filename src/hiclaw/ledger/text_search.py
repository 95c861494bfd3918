"""Full-text search inside the ledger, with the same results on both databases.

Words are cut and ranked here. The database only says which passages have a word, from an FTS5
table or a GIN index that it keeps in step with `passages`.
"""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from hiclaw.domain import memory_words
from hiclaw.domain.errors import Invalid
from hiclaw.domain.shared_records import Passage
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import Tx

MAX_PASSAGE_CHARS = 65_536  # of a longer one, the rest is not searched
MAX_WORD_CHARS = 64
# Of a word that is commoner than this, only the newest passages count towards a ranking.
MAX_MATCHES_PER_WORD = 20_000
RANKED_CLOSELY = 200
_SHORTEST_PREFIX = 3

WORD_TABLE = "passage_words"
_VECTOR = "array_to_tsvector(string_to_array(words, ' '))"
_INDEX = {
    "postgresql": [f"CREATE INDEX IF NOT EXISTS {WORD_TABLE} ON passages USING gin ({_VECTOR})"],
    "sqlite": [
        f"CREATE VIRTUAL TABLE IF NOT EXISTS {WORD_TABLE} USING fts5(words, content = passages, "
        "content_rowid = seq, tokenize = ascii, detail = none, columnsize = 0)",
        "CREATE TRIGGER IF NOT EXISTS passage_added AFTER INSERT ON passages BEGIN "
        f"INSERT INTO {WORD_TABLE} (rowid, words) VALUES (new.seq, new.words); END",
        "CREATE TRIGGER IF NOT EXISTS passage_removed AFTER DELETE ON passages BEGIN "
        f"INSERT INTO {WORD_TABLE} ({WORD_TABLE}, rowid, words) "
        "VALUES ('delete', old.seq, old.words); END",
    ],
}
_passages = TABLES[Passage]
_words = sa.table(WORD_TABLE, sa.column("rowid"))


def create_index(connection: sa.Connection) -> None:
    for statement in _INDEX[connection.dialect.name]:
        connection.exec_driver_sql(statement)


def add(
    tx: Tx, shelf: str, source: str, passages: Iterable[tuple[int, str]], *, keep_text: bool = True
) -> None:
    """Index each (place, text). To replace a source, first `tx.remove(Passage, ...)` it."""
    for place, text in passages:
        words = memory_words.indexed(text[:MAX_PASSAGE_CHARS]).split()
        cut = " ".join(word[:MAX_WORD_CHARS] for word in words)
        tx.append(Passage(shelf, source, place, text if keep_text else "", cut))


def newest(
    tx: Tx, query: str, shelves: Sequence[str], most: int, *, before: int | None = None
) -> list[Passage]:
    """Passages with every word, last added first. `before` is the `seq` that a page ended on."""
    statement, seq = _having(tx, _sought(query), shelves)
    if before is not None:
        statement = statement.where(seq < before)
    rows: Sequence[Sequence[Any]] = tx.connection.execute(statement.limit(most)).all()
    return [Passage(*row) for row in rows]


def best(tx: Tx, query: str, shelves: Sequence[str], most: int) -> list[Passage]:
    """Passages with any of the words, ranked by BM25."""
    words = _sought(query)
    count = sa.select(sa.func.count()).where(_passages.c.shelf.in_(shelves))
    total = tx.connection.execute(count).scalar_one()
    rarity: dict[str, float] = {}
    rough: dict[int, float] = {}
    for word in words:
        statement, _ = _having(tx, [word], shelves)
        statement = statement.with_only_columns(_passages.c.seq).limit(MAX_MATCHES_PER_WORD)
        matches = tx.connection.scalars(statement).all()
        holding = total if len(matches) == MAX_MATCHES_PER_WORD else len(matches)
        rarity[word] = math.log(1 + (total - holding + 0.5) / (holding + 0.5))
        for seq in matches:
            rough[seq] = rough.get(seq, 0) + rarity[word]
    chosen = heapq.nlargest(max(most, RANKED_CLOSELY), rough, key=lambda seq: (rough[seq], seq))
    found = tx.find(Passage, seq=tuple(chosen)) if chosen else []
    usual_length = sum(len(passage.words) for passage in found) / max(len(found), 1)

    def score(passage: Passage) -> tuple[float, int]:
        held = Counter(passage.words.split())
        damping = 1.2 * (0.25 + 0.75 * len(passage.words) / usual_length)
        times = {word: _occurrences(word, held) for word in words}
        return sum(rarity[word] * n / (n + damping) for word, n in times.items()), passage.seq

    return heapq.nlargest(most, found, key=score)


def _sought(query: str) -> list[str]:
    if not (words := memory_words.sought(query)):
        raise Invalid("The query needs a word or a number.")
    return [word[:MAX_WORD_CHARS] for word in words]


def _is_prefix(word: str) -> bool:
    """In place of a stemmer for each language, "deploy" also finds "deployment"."""
    return len(word) >= _SHORTEST_PREFIX and word.isalpha()


def _occurrences(word: str, held: Counter[str]) -> int:
    if not _is_prefix(word):
        return held[word]
    return sum(times for other, times in held.items() if other.startswith(word))


def _having(
    tx: Tx, words: list[str], shelves: Sequence[str]
) -> tuple[sa.Select[Any], sa.ColumnElement[int]]:
    """Words hold only letters and digits, so none can end its quotes."""
    statement = sa.select(_passages)
    if tx.connection.dialect.name == "sqlite":
        terms = " AND ".join(f'"{word}"' + "*" * _is_prefix(word) for word in words)
        matching, seq = f"{WORD_TABLE} MATCH :terms", _words.c.rowid
        statement = statement.join_from(_words, _passages, _passages.c.seq == seq)
        # An expression, or SQLite would walk the shelf and run the search for each passage.
        statement = statement.where((_passages.c.shelf + "").in_(shelves))
    else:
        terms = " & ".join(f"'{word}'" + ":*" * _is_prefix(word) for word in words)
        matching, seq = f"{_VECTOR} @@ CAST(:terms AS tsquery)", _passages.c.seq
        statement = statement.where(_passages.c.shelf.in_(shelves))
    return statement.where(sa.text(matching).bindparams(terms=terms)).order_by(seq.desc()), seq
