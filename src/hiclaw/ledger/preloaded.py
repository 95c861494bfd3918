"""Reading a long list with the code that reads one item, and without a query for each."""

from typing import Any

from hiclaw.ledger.transaction import Match, R, Tx


class Preloaded(Tx):
    """The same transaction, for reading only. `first` and `one` answer from what was loaded."""

    def __init__(self, tx: Tx) -> None:
        vars(self).update(vars(tx))
        self._loaded: dict[tuple[object, ...], tuple[dict[Any, Any], dict[str, set[Any]]]] = {}

    def load(self, record: type[R], key: str, /, **where: Any) -> list[R]:
        """`key` names the fields by which one will be asked for, in that order."""
        found, fields = self.find(record, **where), key.split()
        by_key = {tuple(getattr(each, name) for name in fields): each for each in found[::-1]}
        covered = {
            name: set(value if isinstance(value, tuple) else [value])
            for name, value in where.items()
        }
        self._loaded[record, *fields] = by_key, covered
        return found

    def first(self, record: type[R], /, *, order: str = "", **where: Any) -> R | None:
        key = tuple(where.values())
        if (
            (record, *where) in self._loaded
            and not order
            and not {Match, tuple} & {*map(type, key)}
        ):
            by_key, covered = self._loaded[record, *where]
            found: R | None = by_key.get(key)
            if found or all(name in where and where[name] in covered[name] for name in covered):
                return found
        return super().first(record, order=order, **where)
