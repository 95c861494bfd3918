"""Reading and writing records inside one transaction.

Statements are built once for each shape of query, because building one costs several times
what SQLite takes to run it.
"""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine.interfaces import DBAPICursor

from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict
from hiclaw.domain.records import Event
from hiclaw.files.store import BodyStore
from hiclaw.ledger.building import built, changed
from hiclaw.ledger.prepared import Adding, Statement, prepared
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.signals import Signal, Topic
from hiclaw.settings import Settings

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

R = TypeVar("R", bound="DataclassInstance")
Operator = Literal["=", "null", "in", ">", "<", "prefix", "set"]
# A number stands for a list of that length.
Shape = tuple[tuple[str, Operator | int], ...]
# Short lists get a statement for each length, longer ones are padded, and the rest are not kept.
_SHORT_LIST, _LONG_LIST = 8, 64
_LAST_CHARACTER = "\U0010ffff"


@dataclasses.dataclass(frozen=True, slots=True)
class Match:
    operator: Operator
    value: object = None


def above(value: float | str) -> Match:
    return Match(">", value)


def below(value: float | str) -> Match:
    return Match("<", value)


def under(prefix: str) -> Match:
    return Match("prefix", prefix)


IS_SET = Match("set")


class Tx:
    """In a condition, a tuple means any of its values and None means unset.

    With `only`, just the fields that it names are read, and the others are None. A task's list of
    files can take megabytes, so what runs at every step names what it needs of a task.
    """

    def __init__(
        self,
        connection: sa.Connection,
        settings: Settings,
        bodies: BodyStore,
        now: float,
        server: str = "",
    ) -> None:
        self.connection = connection
        self.settings = settings
        self.bodies = bodies
        self.now = now
        self.server = server
        self._dialect = connection.dialect
        self._on_sqlite = self._dialect.name == "sqlite"
        self.signals: list[Signal] = []
        driver = connection.connection
        self._cursor: DBAPICursor = driver.cursor() if self._on_sqlite else driver.express

    def rows(self, statement: Statement, values: Mapping[str, object]) -> Sequence[Sequence[Any]]:
        """Run a query that was built once. `connection` runs any other."""
        if _has_list(values):
            return self.connection.execute(statement, values).all()
        return prepared(statement, self._dialect, ()).rows(self._cursor, values)

    def run(self, statement: Statement, values: Mapping[str, object]) -> int:
        """Like `rows`, for a change. Returns how many rows it touched."""
        if _has_list(values):
            return self.connection.execute(statement, values).rowcount
        return prepared(statement, self._dialect, tuple(values)).run(self._cursor, values).rowcount

    def find(
        self,
        record: type[R],
        /,
        *,
        order: str = "",
        limit: int | None = None,
        only: str = "",
        **where: object,
    ) -> list[R]:
        shape, values = _split(where)
        if limit is not None:
            values["_limit"] = limit
        statement = _select(TABLES[record], shape, order, limit is not None, self._on_sqlite, only)
        rows = self.rows(statement, values)
        return built(record, rows) if rows else []

    def first(
        self, record: type[R], /, *, order: str = "", only: str = "", **where: Any
    ) -> R | None:
        shape, values = _split(where)
        rows = self.rows(_first(TABLES[record], shape, order, self._on_sqlite, only), values)
        return built(record, rows)[0] if rows else None

    def one(self, record: type[R], /, **where: Any) -> R:
        """A record that the ledger's own references say must exist."""
        found = self.first(record, **where)
        if found is None:
            raise LookupError(f"no {record.__name__} with {where}")
        return found

    def has(self, record: type, /, **where: object) -> bool:
        shape, values = _split(where)
        return bool(self.rows(_any(TABLES[record], shape), values))

    def count(self, record: type, /, **where: object) -> int:
        shape, values = _split(where)
        return int(self.rows(_count(TABLES[record], shape), values)[0][0])

    def add(self, record: R) -> R:
        self.append(record)
        if hasattr(record, "seq"):
            object.__setattr__(record, "seq", self._cursor.lastrowid)
        return record

    def append(self, record: R) -> None:
        """Like `add`, but the record is not told its `seq`, so PostgreSQL is not waited for."""
        _insert(TABLES[type(record)], self._dialect).add(self._cursor, record)

    def put(self, records: Sequence[R], /, *fields: str) -> None:
        """Add records of one kind. Of those that are there already, write only these fields."""
        if records:
            _upsert(TABLES[type(records[0])], fields, self._dialect).add_all(self._cursor, records)

    def change(self, record: R, /, *, guard: tuple[str, ...] = (), **changes: object) -> R:
        """Write `changes`, provided that the `guard` fields still hold what `record` has."""
        table = TABLES[type(record)]
        shape, values = _split({name: getattr(record, name) for name in _key(table) + guard})
        ready = prepared(_update(table, shape), self._dialect, tuple(changes))
        ready.run(self._cursor, values | changes)
        if not self._on_sqlite:
            self._cursor.require_one_row(partial(_conflict, record))
        elif self._cursor.rowcount != 1:
            raise _conflict(record)
        return changed(record, changes)

    def ensure(self, record: R, /, **wanted: object) -> R:
        """Like `change`, but writes nothing if the record is as wanted already."""
        changes = {name: value for name, value in wanted.items() if getattr(record, name) != value}
        return self.change(record, guard=(), **changes) if changes else record

    def remove(self, record: type, /, **where: object) -> int:
        shape, values = _split(where)
        return self.run(_delete(TABLES[record], shape), values)

    def log(
        self,
        actor: Actor,
        event_type: str,
        subject: str,
        /,
        *,
        task: str | None = None,
        room: str | None = None,
        **data: object,
    ) -> None:
        """Record who did what, for whom."""
        self.append(
            Event(self.now, event_type, actor.name, actor.person.name, subject, task, room, data)
        )
        self.signal("event")

    def signal(self, topic: Topic, key: str = "", detail: str = "") -> None:
        """Wake listeners once this transaction has committed."""
        self.signals.append(Signal(topic, key, detail))

    @contextmanager
    def attempt(self, *, rehearsal: bool = False) -> Iterator[None]:
        """Undo the block's writes if it raises or is a rehearsal, and keep all earlier ones."""
        signalled, kept = len(self.signals), False
        self._cursor.execute("SAVEPOINT attempt")
        try:
            yield
            if not self._on_sqlite:
                self._cursor.settle()
            kept = not rehearsal
        finally:
            if kept:
                self._cursor.execute("RELEASE SAVEPOINT attempt")
            else:
                self._undo_attempt(signalled)

    def _undo_attempt(self, signalled: int) -> None:
        del self.signals[signalled:]
        # On a full disk SQLite may have undone the whole transaction, with its savepoints.
        if not self._on_sqlite or self._cursor.connection.in_transaction:
            self._cursor.execute("ROLLBACK TO SAVEPOINT attempt")
            self._cursor.execute("RELEASE SAVEPOINT attempt")


def _conflict(record: object) -> Conflict:
    return Conflict(f"This {type(record).__name__.lower()} changed meanwhile. Try again.")


def _has_list(values: Mapping[str, object]) -> bool:
    return tuple in map(type, values.values())


def _split(where: dict[str, Any]) -> tuple[Shape, dict[str, object]]:
    shape: list[tuple[str, Operator | int]] = []
    values: dict[str, object] = {}
    for name, value in where.items():
        operator: Operator | int = "="
        if value is None:
            operator = "null"
        elif type(value) is Match:
            operator, value = value.operator, value.value
            if operator == "prefix":
                values[f"_{name}_end"] = f"{value}{_LAST_CHARACTER}"
        elif isinstance(value, tuple):
            if (length := len(value)) > _LONG_LIST:
                operator = "in"
            else:
                operator = length if length <= _SHORT_LIST else 1 << (length - 1).bit_length()
                padded = value + value[-1:] * (operator - length)
                values.update(zip(_items(name, operator), padded, strict=True))
                value = None
        shape.append((name, operator))
        if value is not None:
            values["_" + name] = value
    return tuple(shape), values


@cache
def _items(name: str, length: int) -> list[str]:
    return [f"_{name}_{number}" for number in range(length)]


def _conditions(table: sa.Table, shape: Shape) -> Iterator[sa.ColumnElement[bool]]:
    for name, operator in shape:
        column = table.c[name]
        value: sa.BindParameter[Any] = sa.bindparam(f"_{name}", expanding=operator == "in")
        match operator:
            case 0:
                yield sa.false()
            case int(length):
                yield column.in_([sa.bindparam(n, type_=column.type) for n in _items(name, length)])
            case "=":
                yield column == value
            case "null":
                yield column.is_(None)
            case "set":
                yield column.is_not(None)
            case "in":
                yield column.in_(value)
            case ">":
                yield column > value
            case "<":
                yield column < value
            case "prefix":
                yield column.between(value, sa.bindparam(f"_{name}_end"))


@cache
def _select(
    table: sa.Table, shape: Shape, order: str, limited: bool, on_sqlite: bool, only: str
) -> sa.Select[Any]:
    """Where SQLite keeps to an index's order, PostgreSQL moves a row whenever it changes."""
    read = (c if not only or c.name in only.split() else sa.null().label(c.name) for c in table.c)
    statement = sa.select(*read).where(*_conditions(table, shape))
    for name in order.split():
        column, descends = table.c[name.removeprefix("-")], name.startswith("-")
        key = column.desc() if descends else column.asc()
        # Saying where unset values go keeps PostgreSQL from reading an index in order.
        if column.nullable and not on_sqlite and column.name not in dict(shape):
            key = key.nulls_last() if descends else key.nulls_first()
        statement = statement.order_by(key)
    if not on_sqlite and (order or not limited):
        named = order.replace("-", "").split()
        statement = statement.order_by(*(c for c in table.primary_key if c.name not in named))
    return statement.limit(sa.bindparam("_limit")) if limited else statement


@cache
def _first(table: sa.Table, shape: Shape, order: str, on_sqlite: bool, only: str) -> sa.Select[Any]:
    return _select(table, shape, order, True, on_sqlite, only).limit(sa.literal_column("1"))


@cache
def _any(table: sa.Table, shape: Shape) -> sa.Select[Any]:
    one: sa.ColumnElement[int] = sa.literal_column("1")
    return sa.select(one).select_from(table).where(*_conditions(table, shape)).limit(one)


@cache
def _count(table: sa.Table, shape: Shape) -> sa.Select[Any]:
    return sa.select(sa.func.count()).select_from(table).where(*_conditions(table, shape))


@cache
def _insert(table: sa.Table, dialect: sa.Dialect) -> Adding:
    tells_number = "seq" in table.c and dialect.name != "sqlite"
    insert = table.insert()
    return Adding(insert.returning(table.c.seq) if tells_number else insert, dialect)


@cache
def _upsert(table: sa.Table, fields: tuple[str, ...], dialect: sa.Dialect) -> Adding:
    insert = sqlite.insert(table) if dialect.name == "sqlite" else postgresql.insert(table)
    changes = {name: insert.excluded[name] for name in fields}
    return Adding(insert.on_conflict_do_update(index_elements=_key(table), set_=changes), dialect)


@cache
def _key(table: sa.Table) -> tuple[str, ...]:
    return tuple(table.primary_key.columns.keys())


@cache
def _update(table: sa.Table, shape: Shape) -> sa.Update:
    return table.update().where(*_conditions(table, shape))


@cache
def _delete(table: sa.Table, shape: Shape) -> sa.Delete:
    return table.delete().where(*_conditions(table, shape))
