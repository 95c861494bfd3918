"""How far each person has read in each room."""

import sqlalchemy as sa

from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Forbidden
from hiclaw.domain.personal_records import ReadMark
from hiclaw.domain.records import Json, Message, Room
from hiclaw.ledger.schema import TABLES
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.messaging import rooms

# Counting stops here, so that a room nobody reads costs no more than any other.
MAX_COUNTED = 100

_messages, _rooms, _marks = TABLES[Message].c, TABLES[Room], TABLES[ReadMark]
_me = sa.bindparam("me", type_=sa.Text)
_read = sa.func.coalesce(_marks.c.message, 0)
_unread = (
    sa.select(sa.cast(_messages.mentions, sa.Text).label("mentions"))
    .where(_messages.room == _rooms.c.id, _messages.seq > _read)
    .where(_messages.sender != _me, _messages.kind != "progress")
    .order_by(_messages.seq.desc())
    .limit(MAX_COUNTED)
    .correlate(_rooms, _marks)
    .subquery()
)
_counted = sa.select(sa.func.count()).select_from(_unread)
_naming_me = sa.func.replace(_unread.c.mentions, sa.bindparam("quoted"), "") != _unread.c.mentions
_COUNTS = (
    sa.select(_rooms.c.id, _counted.scalar_subquery(), _counted.where(_naming_me).scalar_subquery())
    .add_columns(_read, _rooms.c.last_message)
    .outerjoin(_marks, (_marks.c.person == _me) & (_marks.c.room == _rooms.c.id))
    .where(_rooms.c.id.in_(sa.bindparam("rooms", expanding=True)))
)


def counts(tx: Tx, actor: Actor) -> Json:
    """For each room with a message. A client adds those that come after `last`."""
    spoken_in = tuple(room.id for room in rooms.readable(tx, actor) if room.last_message)
    asked = {"rooms": spoken_in, "me": actor.name, "quoted": f'"{actor.name}"'}
    return {
        room: {"count": count, "mentions": mentions, "read": read, "last": last}
        for room, count, mentions, read, last in tx.connection.execute(_COUNTS, asked)
    }


def mark(tx: Tx, actor: Actor, room_id: str, message: int) -> None:
    """A mark only moves forward, so a stale tab cannot make messages unread again."""
    room = directory.room(tx, _person(actor), room_id)
    earlier = tx.first(ReadMark, person=actor.name, room=room.id)
    reached = max(earlier.message if earlier else 0, min(message, room.last_message))
    tx.ensure(earlier or tx.add(ReadMark(actor.name, room.id, reached)), message=reached)


def mark_all(tx: Tx, actor: Actor) -> None:
    readable = rooms.readable(tx, _person(actor))
    tx.put([ReadMark(actor.name, room.id, room.last_message) for room in readable], "message")


def _person(actor: Actor) -> Actor:
    if not actor.account.is_person:
        raise Forbidden("Only people have read marks.")
    return actor
