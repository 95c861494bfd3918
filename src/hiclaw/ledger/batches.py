"""Writes that share one commit."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from hiclaw.ledger.transaction import Tx

OnEntries = Callable[[Tx, list[Any]], list[Any]]


@dataclass(slots=True)
class Write:
    run: Callable[[Tx], Any]
    future: asyncio.Future[Any]
    along: OnEntries | None = None  # what runs it together with its neighbours
    entry: Any = None
    result: Any = None
    error: Exception | None = None


def run_all(tx: Tx, batch: list[Write], ruins_all: Callable[[Exception], bool]) -> None:
    """If this raises, the caller rolls back. Otherwise a write that failed has left no trace."""
    for operation, neighbours in groupby(batch, lambda write: write.along):
        writes = list(neighbours)
        if operation and len(writes) > 1 and _ran_together(tx, operation, writes, ruins_all):
            continue
        for write in writes:
            write.error = None
            try:
                with tx.attempt() if len(batch) > 1 else nullcontext():
                    write.result = write.run(tx)
            except Exception as error:
                if len(batch) == 1 or ruins_all(error):
                    raise
                write.error = error


def _ran_together(
    tx: Tx, operation: OnEntries, writes: list[Write], ruins_all: Callable[[Exception], bool]
) -> bool:
    try:
        with tx.attempt():
            results = operation(tx, [write.entry for write in writes])
    except Exception as error:
        if ruins_all(error):
            raise
        return False
    for write, result in zip(writes, results, strict=True):
        write.result, write.error = result, None
    return True


def fail_all(batch: list[Write], error: Exception) -> None:
    for write in batch:
        write.error = error
