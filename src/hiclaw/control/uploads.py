"""Taking in the bytes of a file that is sent in a room."""

from collections.abc import AsyncIterable, AsyncIterator
from contextlib import suppress

from hiclaw.agents import images
from hiclaw.domain import chat
from hiclaw.domain.errors import Refusal
from hiclaw.domain.records import Json
from hiclaw.domain.transcript import Image
from hiclaw.files.bulky import one_at_a_time
from hiclaw.files.store import BodyStore, Stored
from hiclaw.operations.messaging.attachments import Upload


async def keep(bodies: BodyStore, name: str, chunks: AsyncIterable[bytes]) -> Upload:
    start = bytearray()

    async def within_limit() -> AsyncIterator[bytes]:
        size = 0
        async for chunk in chunks:
            size += len(chunk)
            chat.require_attachable(size)
            start.extend(chunk[: 16 - len(start)])
            yield chunk

    body = await bodies.put_stream(within_limit())
    if not images.is_image(bytes(start)):
        return Upload(name, body)
    return Upload(name, body, await one_at_a_time(_for_models, bodies, body))


def _for_models(bodies: BodyStore, body: Stored) -> Json | None:
    """An image that is damaged or too large is still a file."""
    with suppress(Refusal):
        scaled = images.scaled(bodies.read(body.hash, images.MAX_FILE_BYTES + 1))
        return Image(
            hash=bodies.put(scaled.content).hash, media_type=scaled.media_type
        ).model_dump()
    return None
