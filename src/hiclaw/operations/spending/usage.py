"""What model calls have used, added up by the database."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import Field

from hiclaw.domain import access
from hiclaw.domain.access import Actor
from hiclaw.domain.budgets import NANO
from hiclaw.domain.errors import Forbidden, Invalid
from hiclaw.domain.fields import Body, Line
from hiclaw.domain.records import Json, ModelCall, Resource, Task
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory

_calls, _tasks = TABLES[ModelCall], TABLES[Task]
_TOKENS = _calls.c.input_tokens + _calls.c.output_tokens
_SUMS = {
    "calls": sa.func.count(),
    "inputTokens": sa.func.sum(_calls.c.input_tokens),
    "outputTokens": sa.func.sum(_calls.c.output_tokens),
    "money": sa.func.sum(_calls.c.money),
    "unpricedTokens": sa.func.sum(_TOKENS).filter(_calls.c.money.is_(None)),
    "estimatedTokens": sa.func.sum(_TOKENS).filter(_calls.c.estimated),
}


class UsageQuery(Body):
    by: Literal["task", "agent", "model", "day", "team", "person"] = "day"
    task: Line = ""  # with its subtasks
    agent: Line = ""
    team: Line = ""
    person: Line = ""
    model: Line = ""
    since: date | None = None
    until: date | None = None
    limit: Annotated[int, Field(ge=1, le=10_000)] = 100


def report(tx: Tx, actor: Actor, query: UsageQuery) -> Json:
    """The newest days, or else the largest users, first. The total covers rows left off too."""
    key = _calls.c[query.by]
    statement = (
        sa.select(key, *_SUMS.values())
        .where(*_visible(tx, actor, query), *_asked(tx, actor, query))
        # Not `open = false`, for which SQLite would walk the index on `open`.
        .where(_calls.c.open.is_not(True), _TOKENS > 0)
        .group_by(key)
    )
    groups = {
        name: [int(value or 0) for value in sums]
        for name, *sums in tx.connection.execute(statement).all()
    }
    rows = [{query.by: name} | _figures(sums) for name, sums in groups.items()]
    rows.sort(key=lambda row: row["day" if query.by == "day" else "tokens"], reverse=True)
    rows = rows[: query.limit]
    if query.by == "task":
        _add_titles(tx, actor, rows)
    total = [sum(sums[column] for sums in groups.values()) for column in range(len(_SUMS))]
    return {"by": query.by, "usage": rows, "total": len(groups), "sum": _figures(total)}


def _visible(tx: Tx, actor: Actor, query: UsageQuery) -> Iterator[sa.ColumnElement[bool]]:
    if access.is_admin(actor):
        return
    if query.person not in ("", actor.person.name):
        raise Forbidden("Only the admin can see what others have used.")
    yield _calls.c.person == actor.person.name
    if actor.account.is_agent:
        yield _calls.c.agent == actor.name
    if human := tx.first(Resource, kind="Human", name=actor.person.name):
        yield _calls.c.at >= human.created_at  # not a deleted person's who had the same name


def _asked(tx: Tx, actor: Actor, query: UsageQuery) -> Iterator[sa.ColumnElement[bool]]:
    for name in ("agent", "team", "person", "model"):
        if value := getattr(query, name):
            yield _calls.c[name] == value
    if query.since and query.until and query.since > query.until:
        raise Invalid(f"since ({query.since}) is after until ({query.until}).")
    if query.since:
        yield _calls.c.day >= query.since.isoformat()
    if query.until:
        yield _calls.c.day <= query.until.isoformat()
    if query.task:
        top = directory.task(tx, actor, query.task)
        tree = sa.select(_tasks.c.id).where(_tasks.c.id == top.id).cte(recursive=True)
        tree = tree.union_all(sa.select(_tasks.c.id).where(_tasks.c.parent == tree.c.id))
        yield _calls.c.task.in_(sa.select(tree.c.id))


def _figures(sums: Sequence[int]) -> dict[str, Any]:
    """`usd` is null, never zero, if any call had no known price."""
    figures = dict(zip(_SUMS, sums, strict=True))
    priced = figures.pop("money") / NANO
    return {
        "tokens": figures["inputTokens"] + figures["outputTokens"],
        "usd": None if figures["unpricedTokens"] else priced,
        "pricedUsd": priced,
        **figures,
    }


def _add_titles(tx: Tx, actor: Actor, rows: list[Json]) -> None:
    found = tx.find(Task, id=tuple(row["task"] for row in rows))
    titles = {task.id: task.title for task in found if access.sees_task(actor, task)}
    for row in rows:
        row["title"] = titles.get(row["task"])
