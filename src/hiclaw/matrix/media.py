"""Files, to and from the homeserver's media store."""

import asyncio
import io
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import IO, TYPE_CHECKING

from hiclaw.domain import chat
from hiclaw.domain.errors import Invalid
from hiclaw.domain.records import Json
from hiclaw.domain.words import phrase
from hiclaw.matrix.client import MatrixClient
from hiclaw.matrix.reading import as_object, as_text
from hiclaw.operations.messaging.attachments import media_type

if TYPE_CHECKING:
    from hiclaw.matrix.encryption import Encryption

_ADDRESS = re.compile(r"mxc://([A-Za-z0-9\[][A-Za-z0-9.:\[\]-]{0,254})/([A-Za-z0-9_-]{1,255})")
_PLAYED = {"audio": "m.audio", "video": "m.video"}


async def download(
    client: MatrixClient, said: Json, encryption: "Encryption | None"
) -> AsyncIterator[bytes]:
    sealed = as_object(said.get("file"))
    if not (address := _ADDRESS.fullmatch(as_text((sealed or said).get("url")))):
        raise Invalid(phrase("The attachment names no file on the homeserver."))
    if sealed and not encryption:
        raise Invalid(phrase("The file is encrypted, and this server has encryption off."))
    whole = bytearray()
    async with client.opened("GET", "download", *address.groups(), api="client/v1/media") as body:
        chat.require_attachable(body.content_length or 0)
        async for chunk in body.content.iter_any():
            if sealed:  # nothing of it counts before its hash has been checked
                whole += chunk
                chat.require_attachable(len(whole))
            else:
                yield chunk
    if sealed and encryption:
        yield await asyncio.to_thread(encryption.open_file, bytes(whole), sealed)


async def upload(
    client: MatrixClient, name: str, file: IO[bytes], encryption: "Encryption | None"
) -> Json:
    """The part of a message's content that names the file."""
    kind = media_type(name)
    info = {"mimetype": kind, "size": file.seek(0, 2)}
    shape = await asyncio.to_thread(_shape, file) if kind.startswith("image/") else {}
    msgtype = "m.image" if shape else _PLAYED.get(kind.partition("/")[0], "m.file")
    described = {"msgtype": msgtype, "filename": name, "info": info | shape}
    file.seek(0)
    if not encryption:
        return described | {"url": await _store(client, file, kind, {"filename": name})}
    ciphertext, keys = await asyncio.to_thread(encryption.seal_file, file)
    address = await _store(client, io.BytesIO(ciphertext), "application/octet-stream", {})
    return described | {"file": keys | {"url": address}}


async def _store(client: MatrixClient, file: IO[bytes], kind: str, query: dict[str, str]) -> str:
    stored = await client.call("POST", "upload", api="media/v3", query=query, upload=(file, kind))
    return str(stored["content_uri"])


def _shape(file: IO[bytes]) -> Json:
    """Empty unless it is an image that clients show. Only its header is read."""
    from PIL import Image

    file.seek(0)
    with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        image = Image.open(file, formats=("PNG", "JPEG", "GIF", "WEBP"))
        return {"w": image.width, "h": image.height}
    return {}
