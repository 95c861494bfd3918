"""Running `Tx`'s statements on PostgreSQL in as few round trips as they allow.

Writes run one at a time, so round trips are what limits them. A savepoint travels with the next
statement, and a query that a transaction repeats is answered from memory until its table changes.
"""

import itertools
import re
import select
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import psycopg
from psycopg import errors
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

from hiclaw.domain.errors import TooLarge

MOST_REMEMBERED = 256  # results of one statement, and rows of one result
_INT2, _INT4, _INT8 = 21, 23, 20
_Values = tuple[bytes | None, ...]
_CHANGE = re.compile(r'(?:INSERT INTO|UPDATE|DELETE FROM) "?(\w+)')


class IndexFull(TooLarge):
    def __init__(self) -> None:
        super().__init__("A name or key is too long for the database's index.")


class Express:
    """The part of a cursor that `Tx` uses."""

    def __init__(self, driver: psycopg.Connection[Any]) -> None:
        self._link, self._codec = driver.pgconn, Transformer(driver)
        self._names: dict[tuple[str, tuple[int, ...]], bytes] = {}
        self._remembered: dict[str, dict[_Values, PGresult]] = {}
        self._deferred: list[str] = []
        self._result: PGresult
        self.rowcount = 0

    def execute(self, sql: str, arguments: Sequence[object] | None = None) -> None:
        """A statement without `arguments` controls the transaction, and goes with the next."""
        if arguments is None:
            self._deferred.append(sql)
            if sql.startswith("ROLLBACK"):
                self._remembered.clear()
            return
        values = self._encoded(arguments)
        if not sql.startswith("SELECT"):
            self._forget_what_changes(sql)
            self._result = self._send([(self._named(sql), values)])
            self.rowcount = self._result.command_tuples or 0
        elif (known := self._remembered.get(sql, {}).get(values)) is not None:
            self._result = known
        else:
            self._result = self._send([(self._named(sql), values)])
            if self._link.transaction_status == TransactionStatus.INTRANS:
                results = self._remembered.setdefault(sql, {})
                if max(len(results), self._result.ntuples) < MOST_REMEMBERED:
                    results[values] = self._result

    def executemany(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        """In one round trip."""
        self._forget_what_changes(sql)
        if runs := [(self._named(sql), values) for values in map(self._encoded, rows)]:
            self._send(runs)

    def fetchall(self) -> list[Any]:
        self._codec.set_pgresult(self._result)
        return self._codec.load_rows(0, self._result.ntuples, tuple)

    def step_aside(self) -> str:
        """For statements that go another way. Returns what must be run before them."""
        self._remembered.clear()
        owed, self._deferred = self._deferred, []
        return "".join(f"{statement}; " for statement in owed)

    def catch_up(self) -> None:
        if owed := self.step_aside():
            _checked(self._link.exec_(owed.encode()))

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
        types = tuple(_INT8 if oid in (_INT2, _INT4) else oid for oid in self._codec.types or ())
        if not (name := self._names.get((sql, types))):
            self.catch_up()
            name = b"s%d" % len(self._names)
            _checked(self._link.prepare(name, _numbered(sql), types))
            self._names[sql, types] = name
        return name

    def _send(self, runs: list[tuple[bytes, Any]]) -> PGresult:
        link = self._link
        if len(runs) == 1 and not self._deferred:
            return _checked(link.exec_prepared(*runs[0]))
        owed, self._deferred = self._deferred, []
        link.enter_pipeline_mode()
        for statement in owed:
            link.send_query_params(statement.encode(), None)
        for name, values in runs:
            link.send_query_prepared(name, values)
        link.pipeline_sync()
        return list(map(_checked, self._pipeline_results()))[-1]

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


@cache
def _numbered(sql: str) -> bytes:
    numbers = itertools.count(1)
    return re.sub("%[s%]", lambda m: "%" if m[0] == "%%" else f"${next(numbers)}", sql).encode()
