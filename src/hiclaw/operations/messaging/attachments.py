"""Files that are sent in rooms, and how they reach those who work with them."""

import mimetypes
from dataclasses import dataclass
from urllib.parse import quote

from hiclaw.domain import chat, keys
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import NotFound
from hiclaw.domain.mounts import Change, Mount
from hiclaw.domain.records import SYSTEM, Attachment, Conversation, File, Json, Message, Task
from hiclaw.domain.words import phrase
from hiclaw.files.store import Stored
from hiclaw.ledger.transaction import IS_SET, Tx, under
from hiclaw.operations import directory
from hiclaw.operations.storage import file_quota, file_rights, files

# A sandbox copies what it holds, so it gets a room's newest files. `hiclaw fs` fetches the rest.
MOST_MOUNTED = 20


@dataclass(frozen=True, slots=True)
class Upload:
    name: str
    body: Stored
    image: Json | None = None  # a copy that models take, as the transcript names one


def admit(tx: Tx, actor: Actor, room_id: str, name: str, size: int) -> None:
    """Refuse what would be refused later, before its body is sent."""
    room = directory.room(tx, actor, room_id)
    chat.require_attachable(size)
    file_quota.require_room(tx, keys.room_folder(room.id) + chat.file_name(name), size)


def attach(tx: Tx, actor: Actor, message: Message, upload: Upload) -> Message:
    name, body = chat.file_name(upload.name), upload.body
    chat.require_attachable(body.size)
    key = f"{keys.room_folder(message.room)}{message.seq}/{name}"
    files.write(tx, actor.name, Change(key, 0, body.hash, body.size))
    url = f"/api/v1/files/{quote(key)}"
    attachment = Attachment(name=name, url=url, size=body.size, hash=body.hash, key=key)
    if upload.image:
        attachment["image"] = upload.image
    return tx.change(message, attachment=attachment)


def media_type(name: str) -> str:
    """By the name alone. What a sender claims is never passed on."""
    found, packing = mimetypes.guess_type(f"file.{name.partition('.')[2]}")
    return found if found and not packing else "application/octet-stream"


def key_of(message: Message) -> str | None:
    """None for a hand-in's file, which is in its task's folder."""
    return message.attachment.get("key") if message.attachment else None


def caption(message: Message) -> str:
    is_bare = message.attachment and message.body == message.attachment["name"]
    return "" if is_bare else message.body


def described(message: Message, path: str = "") -> str:
    """The message in words for an agent, which finds its file at `path` or else in the room's."""
    if not (message.attachment and (key := key_of(message))):
        return message.english or message.body
    where = path or f"{keys.SANDBOX_ROOT}/{key}"
    return f"{caption(message)}\n[attached: {where}, {message.attachment['size']:,} bytes]".lstrip()


def input_path(message: Message) -> str:
    name = message.attachment["name"] if message.attachment else ""
    return f"{keys.INPUTS}attachments/{message.seq}/{name}"


def give_to(tx: Tx, task: Task, message: Message) -> None:
    """As an input, the file is there for the task's checks, reviews and follow-ups too."""
    if message.attachment and key_of(message):
        body_hash, size = message.attachment["hash"], message.attachment["size"]
        key = keys.task_folder(task.id) + input_path(message)
        files.write(tx, SYSTEM, Change(key, 0, body_hash, size))


def copy_inputs(tx: Tx, actor: Actor, task: Task, paths: list[str]) -> None:
    """Put stored files that the requester can read into a new task's `base/`, by their names."""
    for path in dict.fromkeys(paths):
        key = path.removeprefix(f"{keys.SANDBOX_ROOT}/")
        file_rights.require(tx, actor, key, "read")
        file, name = files.latest(tx, key), key.rpartition("/")[2]
        if file is None or file.hash is None:
            raise NotFound(phrase("There is no stored file {key}.", key=key))
        inputs = keys.task_folder(task.id) + keys.INPUTS
        # Phones call every photograph the same.
        target = keys.conflict_copy(name, file.hash) if files.latest(tx, inputs + name) else name
        change = Change(inputs + target, 0, file.hash, file.size, file.executable)
        files.write(tx, actor.name, change)


def mounts(tx: Tx, conversation: Conversation) -> list[Mount]:
    if conversation.kind != "room":
        return []
    in_room = under(keys.room_folder(conversation.room))
    newest = tx.find(File, current=True, key=in_room, hash=IS_SET, order="-at", limit=MOST_MOUNTED)
    return [Mount(keys.parent(file.key)) for file in newest]
