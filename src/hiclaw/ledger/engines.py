"""Opening either database, and beginning its transactions."""

from typing import Any

import orjson
import sqlalchemy as sa

from hiclaw.domain.errors import CannotStart
from hiclaw.domain.extras import install_hint
from hiclaw.ledger.prepared import to_json
from hiclaw.settings import Settings

# Operations assume that writes run one at a time. This lock makes it so across servers, and with
# that, sequence numbers commit in order.
WRITE_LOCK = "SELECT pg_advisory_xact_lock(1751740515, 1)"
BEGIN_WRITE = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": f"BEGIN ISOLATION LEVEL READ COMMITTED; {WRITE_LOCK}",
}
BEGIN_READ = {"sqlite": "BEGIN", "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}
_OPTIONS: dict[str, Any] = {
    "json_serializer": to_json,
    "json_deserializer": orjson.loads,
    "hide_parameters": True,
}


def open_engine(settings: Settings) -> sa.Engine:
    """Its connections begin no transaction by themselves: use `begin_write` or `begin_read`."""
    if settings.shares_ledger:
        try:
            from hiclaw.ledger import postgres
        except ImportError:
            raise CannotStart(
                f"PostgreSQL needs the extra postgres. {install_hint('postgres')}"
            ) from None
        return postgres.open_engine(settings, _OPTIONS)
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(settings.data_dir / "ledger.db")),
        connect_args={"isolation_level": None, "timeout": 30, "cached_statements": 512},
        **_OPTIONS,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA synchronous=FULL")

    return engine


def begin_write(connection: sa.Connection) -> None:
    connection.exec_driver_sql(BEGIN_WRITE[connection.dialect.name])


def begin_read(connection: sa.Connection) -> None:
    connection.exec_driver_sql(BEGIN_READ[connection.dialect.name])
