"""Running `Tx`'s statements on PostgreSQL in as few round trips as they allow.

Writes run one at a time, so round trips are what limits them. Savepoints and changes wait, and
travel with the next statement whose answer is needed; so that is where a change fails. A query that
a transaction repeats is answered from memory until its table changes.
"""

import itertools
import re
import select
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import psycopg
from psycopg import errors
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

from hiclaw.domain.errors import TooLarge

MOST_REMEMBERED = 256  # results of one statement, and rows of one result
MOST_WAITING = 256
_INT2, _INT4, _INT8 = 21, 23, 20
_Values = tuple[bytes | None, ...]
_CHANGE = re.compile(r'(?:INSERT INTO|UPDATE|DELETE FROM) "?(\w+)')


class IndexFull(TooLarge):
    def __init__(self) -> None:
        super().__init__("A name or key is too long for the database's index.")


@dataclass(slots=True)
class _Run:
    statement: bytes  # with `values`, the name under which it is prepared
    values: Any = None
    unless_one_row: Callable[[], Exception] | None = None


class Express:
    """The part of a cursor that `Tx` uses."""

    def __init__(self, driver: psycopg.Connection[Any]) -> None:
        self._link, self._codec = driver.pgconn, Transformer(driver)
        self._names: dict[tuple[str, tuple[int, ...]], bytes] = {}
        self._remembered: dict[str, dict[_Values, PGresult]] = {}
        # What has yet to be sent, in this order. No change waits across a savepoint.
        self._controls: list[_Run] = []
        self._changes: list[_Run] = []
        # Of a change that waited. Whoever caught it need not have made it, so it is raised again.
        self._failure: Exception | None = None
        self._result: PGresult | None = None

    def execute(self, sql: str, arguments: Sequence[object] | None = None) -> None:
        """A statement without `arguments` controls the transaction."""
        if arguments is None:
            if sql.startswith("ROLLBACK"):
                self._drop_changes()
            self.settle()
            self._controls.append(_Run(sql.encode()))
            return
        values = self._encoded(arguments)
        if not sql.startswith("SELECT"):
            run = _Run(self._named(sql), values)
            if len(self._changes) >= MOST_WAITING:
                self.settle()
            self._forget_what_changes(sql)
            self._changes.append(run)
            self._result = None
        elif (known := self._remembered.get(sql, {}).get(values)) is not None:
            self._result = known
        else:
            self._result = self._send(_Run(self._named(sql), values))
            if self._link.transaction_status == TransactionStatus.INTRANS:
                results = self._remembered.setdefault(sql, {})
                if max(len(results), self._result.ntuples) < MOST_REMEMBERED:
                    results[values] = self._result

    def executemany(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        for row in rows:
            self.execute(sql, row)

    def require_one_row(self, otherwise: Callable[[], Exception]) -> None:
        """Of the last change, once it is sent."""
        self._changes[-1].unless_one_row = otherwise

    @property
    def rowcount(self) -> int:
        return self._answer().command_tuples or 0

    @property
    def lastrowid(self) -> int:
        """The insert must return it."""
        return int(self._answer().get_value(0, 0) or 0)

    def fetchall(self) -> list[Any]:
        if not (result := self._answer()).ntuples:
            return []
        self._codec.set_pgresult(result)
        return self._codec.load_rows(0, result.ntuples, tuple)

    def settle(self) -> None:
        """Send the changes that wait, and raise the first one's failure."""
        if self._changes or self._failure:
            self._send()

    def check_rows(self) -> None:
        """Before a commit, which the database stops for any other failure by itself."""
        if any(change.unless_one_row for change in self._changes):
            self._send()

    def end(self, *statements: str) -> None:
        """Send these, which end the transaction, together with what waits."""
        self._remembered.clear()
        self._send(*(_Run(statement.encode()) for statement in statements))

    def catch_up(self) -> None:
        """Before a statement that goes another way."""
        self._remembered.clear()
        if self._controls or self._changes or self._failure:
            self._send()

    def abandon(self) -> None:
        """Before the whole transaction is rolled back."""
        self._controls.clear()
        self._drop_changes()

    def _drop_changes(self) -> None:
        self._changes, self._remembered, self._failure = [], {}, None

    def _answer(self) -> PGresult:
        if self._result is None:
            self._result = self._send()
        return self._result

    def _forget_what_changes(self, sql: str) -> None:
        changed = match[1] if (match := _CHANGE.match(sql)) else ""
        for query in [query for query in self._remembered if changed in query]:
            del self._remembered[query]

    def _encoded(self, arguments: Sequence[object]) -> _Values:
        formats = [PyFormat.TEXT] * len(arguments)
        try:
            values = self._codec.dump_sequence(arguments, formats)
        except psycopg.DataError:
            values = self._codec.dump_sequence(without_nul(arguments), formats)
        return tuple(value if value is None else bytes(value) for value in values)

    def _named(self, sql: str) -> bytes:
        """The statement as prepared for the types of the values that were last encoded."""
        types = _widened(self._codec.types or ())
        if not (name := self._names.get((sql, types))):
            self.catch_up()
            name = b"s%d" % len(self._names)
            _checked(self._link.prepare(name, _numbered(sql), types))
            self._names[sql, types] = name
        return name

    def _send(self, *more: _Run) -> PGresult:
        """What waits and then `more`, in one round trip. Returns the last one's result."""
        if self._failure:
            raise self._failure
        runs, has_changes = [*self._controls, *self._changes, *more], bool(self._changes)
        self._controls, self._changes = [], []
        try:
            for run, result in zip(runs, self._results(runs), strict=False):
                _checked(result)
                if run.unless_one_row and result.command_tuples != 1:
                    raise run.unless_one_row()
        except Exception as error:
            self._failure = error if has_changes else None
            raise
        return result

    def _results(self, runs: list[_Run]) -> list[PGresult]:
        link = self._link
        if len(runs) == 1 and runs[0].values is not None:
            return [link.exec_prepared(runs[0].statement, runs[0].values)]
        link.enter_pipeline_mode()
        for run in runs:
            send = link.send_query_params if run.values is None else link.send_query_prepared
            send(run.statement, run.values)
        link.pipeline_sync()
        return self._pipeline_results()

    def _pipeline_results(self) -> list[PGresult]:
        link, ready = self._link, select.poll()
        results: list[PGresult] = []
        while True:
            while (unsent := link.flush()) or link.is_busy():
                ready.register(link.socket, select.POLLIN | (select.POLLOUT if unsent else 0))
                ready.poll()
                link.consume_input()
            if (result := link.get_result()) is None:
                if link.transaction_status == TransactionStatus.UNKNOWN:
                    raise psycopg.OperationalError("the connection is lost")
            elif result.status == ExecStatus.PIPELINE_SYNC:
                link.exit_pipeline_mode()
                return results
            else:
                results.append(result)


def without_nul(value: Any) -> Any:
    """PostgreSQL's text cannot hold one."""
    if isinstance(value, Mapping):
        return {name: without_nul(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_nul(item) for item in value]
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value


def _checked(result: PGresult) -> PGresult:
    if result.status in (ExecStatus.TUPLES_OK, ExecStatus.COMMAND_OK):
        return result
    error = errors.error_from_result(result)
    if isinstance(error, errors.ProgramLimitExceeded):
        raise IndexFull
    # Without a code, it comes from the client's library, about the connection.
    raise error if error.sqlstate else psycopg.OperationalError(str(error))


@lru_cache(4096)
def _widened(types: tuple[int, ...]) -> tuple[int, ...]:
    """psycopg gives a number the smallest type that holds it."""
    return tuple(_INT8 if oid in (_INT2, _INT4) else oid for oid in types)


@cache
def _numbered(sql: str) -> bytes:
    numbers = itertools.count(1)
    return re.sub("%[s%]", lambda m: "%" if m[0] == "%%" else f"${next(numbers)}", sql).encode()
