"""Idempotency keys, with which a client may repeat a request whose answer it lost."""

from collections.abc import Callable
from typing import TypeVar

from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Conflict
from hiclaw.domain.fields import Body
from hiclaw.domain.records import Message, Project, Task
from hiclaw.domain.words import phrase
from hiclaw.files.store import digest
from hiclaw.ledger.transaction import Tx, under

Made = TypeVar("Made", Task, Project, Message)


def once(
    tx: Tx,
    actor: Actor,
    key: str | None,
    request: Body | str,
    kind: type[Made],
    make: Callable[[Tx, Actor], Made],
) -> Made:
    """What this caller's key has made of that kind, or else what `make` makes now.

    `request` holds all that a repeat must leave unchanged.
    """
    if not key:
        return make(tx, actor)
    key = f"{actor.name}/{key}"
    asked = digest((request if isinstance(request, str) else request.model_dump_json()).encode())
    earlier = tx.first(kind, idempotency_key=key)
    if earlier is None:
        return tx.change(make(tx, actor), idempotency_key=key, request_hash=asked)
    if earlier.request_hash != asked:
        raise Conflict(
            phrase(
                "This Idempotency-Key made {earlier}, from another request.", earlier=_name(earlier)
            )
        )
    return earlier


def _name(made: Task | Project | Message) -> str:
    if isinstance(made, Message):
        return phrase("message {number}", number=made.seq)
    return made.id


def forget_keys(tx: Tx, name: str) -> None:
    for kind in (Task, Project, Message):
        for made in tx.find(kind, idempotency_key=under(f"{name}/")):
            tx.change(made, idempotency_key=None)
