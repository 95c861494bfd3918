"""Counting what SQLite is asked to do, which unlike time is the same on every machine."""

import sqlite3
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa


@dataclass
class Work:
    statements: int = 0
    rows: int = 0  # that queries returned
    steps: int = 0  # of SQLite's virtual machine, which show the rows that a query passed over
    characters: int = 0  # in the rows' texts


@contextmanager
def counted(steps_at_once=1000):
    """Yields the running totals of every SQLite connection that is opened meanwhile.

    Counting each step takes time. So does counting characters, which is only done along with it.
    """
    work = Work()

    class Cursor(sqlite3.Cursor):
        def execute(self, *arguments):
            work.statements += 1
            return super().execute(*arguments)

        def executemany(self, *arguments):
            work.statements += 1
            return super().executemany(*arguments)

    def count_steps():
        work.steps += steps_at_once

    def count_row(_, row):
        work.rows += 1
        if steps_at_once == 1:
            work.characters += sum(len(value) for value in row if isinstance(value, str))
        return row

    class Connection(sqlite3.Connection):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.set_progress_handler(count_steps, steps_at_once)
            self.row_factory = count_row

        def cursor(self):
            return super().cursor(Cursor)

    def connect(dialect, _record, _arguments, options):
        if dialect.name == "sqlite":
            options["factory"] = Connection

    sa.event.listen(sa.Engine, "do_connect", connect)
    try:
        yield work
    finally:
        sa.event.remove(sa.Engine, "do_connect", connect)
