"""Making records quickly.

A frozen dataclass sets each field through a call of `object.__setattr__`, which for a task takes
longer than the query. So a record is filled in as a plain class of the same layout, then frozen.
"""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

R = TypeVar("R")


def built(record: type, rows: Iterable[Sequence[object]]) -> list[Any]:
    draft, _ = _plain(record)
    records = [draft(*row) for row in rows]
    for each in records:
        each.__class__ = record
    return records


def changed(record: R, changes: Mapping[str, object]) -> R:
    """Like `dataclasses.replace`."""
    kind: type = type(record)
    draft, fields_of = _plain(kind)
    copy: R = draft(*fields_of(record))
    for name, value in changes.items():
        setattr(copy, name, value)
    copy.__class__ = kind
    return copy


@cache
def _plain(record: Any) -> tuple[Any, Any]:
    assert not hasattr(record, "__post_init__")
    names = [field.name for field in dataclasses.fields(record)]
    draft = dataclasses.make_dataclass(record.__name__, names, slots=True, repr=False, eq=False)
    return draft, attrgetter(*names)
