"""Connections to PostgreSQL that behave as SQLite's do. This needs the extra `postgres`."""

import re
from functools import cached_property
from typing import Any, Self, cast

import psycopg
import sqlalchemy as sa
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict

from hiclaw.domain.errors import CannotStart
from hiclaw.domain.text import one_line
from hiclaw.ledger.express import Express, IndexFull, without_nul
from hiclaw.settings import Settings

OLDEST_VERSION = 14
# The URL may override these. Together they notice a silent network within ten seconds.
_DEFAULTS = {
    "application_name": "hiclaw",
    "connect_timeout": "5",
    "keepalives_idle": "4",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
    "target_session_attrs": "read-write",
}
# A plan is kept, so one that was made while a table was small must still use its index.
_SESSION = """
SET enable_seqscan = off; SET jit = off; SET idle_session_timeout = 0;
SET idle_in_transaction_session_timeout = 0; SET statement_timeout = 0; SET lock_timeout = 0;
SELECT set_config('synchronous_commit', 'on', false)
WHERE current_setting('synchronous_commit') = 'off'
"""


class Driver(psycopg.Connection[Any]):
    @cached_property
    def express(self) -> Express:
        return Express(self)

    def commit(self) -> None:
        try:
            self.express.catch_up()
        except Exception:
            self.rollback()  # SQLAlchemy takes a commit that failed to have ended the transaction
            raise
        super().commit()

    def rollback(self) -> None:
        self.express.abandon()
        super().rollback()


class _Cursor(psycopg.Cursor[Any]):
    def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
        cast(Driver, self.connection).express.catch_up()
        try:
            return super().execute(query, params, **options)
        except psycopg.errors.ProgramLimitExceeded:
            raise IndexFull from None
        except psycopg.DataError as error:
            if error.sqlstate or not params:  # without a code, nothing was sent
                raise
        return super().execute(query, without_nul(params), **options)


class _Number(Loader):
    """A sum of integers is an integer, not a Decimal."""

    def load(self, data: Buffer) -> int | float:
        digits = bytes(data)
        return int(digits) if digits.lstrip(b"-").isdigit() else float(digits)


def connect(settings: Settings, **options: Any) -> Driver:
    given: dict[str, Any] = _DEFAULTS | _parameters(settings) | options
    given["client_encoding"] = "UTF8"
    driver = Driver.connect(**given, autocommit=True, cursor_factory=_Cursor)
    driver.adapters.register_loader("numeric", _Number)
    return driver


def open_engine(settings: Settings, options: dict[str, Any]) -> sa.Engine:
    _require_usable(settings)
    engine = sa.create_engine(
        "postgresql+psycopg://",
        paramstyle="format",
        isolation_level="AUTOCOMMIT",
        use_native_hstore=False,
        pool_size=8,
        **options,
    )

    @sa.event.listens_for(engine, "do_connect")
    def open_session(_: object, __: object, ___: object, parameters: dict[str, Any]) -> Driver:
        # If psycopg prepared statements too, it would drop `Express`'s with its own.
        driver = connect(settings, context=parameters.get("context"), prepare_threshold=None)
        driver.execute(_SESSION)
        return driver

    return engine


def is_outage(error: BaseException) -> bool:
    """Whether the same statement may well succeed on a new connection."""
    cause = error.orig if isinstance(error, sa.exc.DBAPIError) else error
    if not isinstance(cause, psycopg.Error):
        return False
    if cause.sqlstate is None:
        return isinstance(cause, psycopg.OperationalError | psycopg.InterfaceError)
    # A broken connection, a shutdown, a session that was ended as idle, or a deadlock.
    return cause.sqlstate.startswith(("08", "57P", "25P03", "40P01"))


def _parameters(settings: Settings) -> dict[str, Any]:
    url = re.sub(r"^postgresql\+psycopg:", "postgresql:", settings.database_url.get_secret_value())
    try:
        if url.startswith(("postgresql://", "postgres://")):
            parameters = conninfo_to_dict(url)
            # What follows a bare @ or / in a password is taken for the host, which errors quote.
            if "@" not in f"{parameters.get('host')}{parameters.get('dbname')}":
                return parameters
    except psycopg.Error:
        pass  # its message would quote the password
    raise CannotStart(
        "HICLAW_DATABASE_URL must look like postgresql://user:password@host:5432/database, with "
        "any of @ : / ? # % in the password percent-encoded."
    )


def _require_usable(settings: Settings) -> None:
    try:
        with connect(settings) as driver:
            version = driver.info.server_version // 10000
            encoding = driver.info.parameter_status("server_encoding")
            may = driver.execute("SELECT has_schema_privilege(current_schema(), 'CREATE')")
            may_create = may.fetchall()[0][0]
    except psycopg.Error as error:
        raise CannotStart(
            f"Cannot reach the database ({one_line(str(error))}). Check HICLAW_DATABASE_URL."
        ) from None
    if version < OLDEST_VERSION:
        raise CannotStart(f"This is PostgreSQL {version}. HiClaw needs {OLDEST_VERSION} or newer.")
    if encoding != "UTF8":
        raise CannotStart(f"The database's encoding is {encoding}. Create one with UTF8.")
    if not may_create:
        raise CannotStart("The database's user may not create tables. Make it the owner.")
