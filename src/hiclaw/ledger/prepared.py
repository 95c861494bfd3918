"""Statements that SQLAlchemy compiles once and the driver then runs.

Going through SQLAlchemy each time costs several times what SQLite takes.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.sql.compiler import SQLCompiler

Statement = sa.Select[Any] | sa.Insert | sa.Update | sa.Delete
_ROWS_AT_ONCE = 64
_Conversions = list[tuple[int, Callable[[Any], Any]]]


class Prepared:
    def __init__(self, statement: Statement, dialect: sa.Dialect, names: tuple[str, ...]) -> None:
        compiled = statement.compile(dialect=dialect, column_keys=list(names))
        assert isinstance(compiled, SQLCompiler) and not compiled.post_compile_params
        self._sql, self._names = compiled.string, compiled.positiontup or []
        binds = [compiled.binds[name] for name in self._names]
        self._fixed = [bind.value for bind in binds]
        self._writers: _Conversions = [
            (number, write)
            for number, bind in enumerate(binds)
            if (write := _writer(bind.type, dialect))
        ]
        # psycopg decodes every type by itself.
        is_raw = isinstance(statement, sa.Select) and dialect.name == "sqlite"
        self._readers: _Conversions = [
            (number, read)
            for number, column in enumerate(statement.exported_columns if is_raw else ())
            if (read := _reader(column.type, dialect))
        ]

    def run(self, cursor: DBAPICursor, values: Mapping[str, object]) -> DBAPICursor:
        cursor.execute(self._sql, self._arguments(values))
        return cursor

    def rows(self, cursor: DBAPICursor, values: Mapping[str, object]) -> Sequence[Sequence[Any]]:
        cursor.execute(self._sql, self._arguments(values))
        rows = cursor.fetchall()
        if not (rows and self._readers):
            return rows
        return [_converted(list(row), self._readers) for row in rows]

    def _arguments(self, values: Mapping[str, object]) -> list[Any]:
        return _converted(list(map(values.get, self._names, self._fixed)), self._writers)


class Adding(Prepared):
    """An insert, which takes its values from the fields of records."""

    def __init__(self, statement: sa.Insert, dialect: sa.Dialect) -> None:
        names = tuple(column.name for column in statement.table.columns if column.name != "seq")
        super().__init__(statement, dialect, names)
        self._fields, self._on_sqlite = attrgetter(*self._names), dialect.name == "sqlite"

    def add(self, cursor: DBAPICursor, record: object) -> None:
        cursor.execute(self._sql, self._row(record))

    def add_all(self, cursor: DBAPICursor, records: Sequence[object]) -> None:
        rows = list(map(self._row, records))
        if not self._on_sqlite or len(rows) > _ROWS_AT_ONCE:
            cursor.executemany(self._sql, rows)
            return
        # After each row of `executemany`, this thread may have to wait for the interpreter's lock.
        marks = f"({', '.join('?' * len(self._names))})"
        sql = self._sql.replace(marks, ", ".join([marks] * len(rows)))
        cursor.execute(sql, list(chain.from_iterable(rows)))

    def _row(self, record: object) -> list[Any]:
        return _converted(list(self._fields(record)), self._writers)


def _converted(values: list[Any], conversions: _Conversions) -> list[Any]:
    for number, convert in conversions:
        if (value := values[number]) is not None:
            values[number] = convert(value)
    return values


def to_json(value: object) -> str:
    return orjson.dumps(value).decode()


def _writer(kind: sa.types.TypeEngine[Any], dialect: sa.Dialect) -> Callable[[Any], Any] | None:
    if dialect.name == "sqlite" and isinstance(kind, sa.JSON):
        return to_json
    return kind.dialect_impl(dialect).bind_processor(dialect)


def _reader(kind: sa.types.TypeEngine[Any], dialect: sa.Dialect) -> Callable[[Any], Any] | None:
    if isinstance(kind, sa.JSON):
        return orjson.loads  # no column holds a bare number, which SQLite would not keep as text
    return kind.dialect_impl(dialect).result_processor(dialect, None)


@cache
def prepared(statement: Statement, dialect: sa.Dialect, names: tuple[str, ...]) -> Prepared:
    """Only for statements that are built once, and have no list of varying length."""
    return Prepared(statement, dialect, names)
