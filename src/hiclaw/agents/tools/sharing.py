"""The tools with which a coordinator passes words and documents on."""

import re
from typing import Annotated

from pydantic import Field

from hiclaw.agents.tools import hands
from hiclaw.agents.tools.tool import Arguments, LedgerTool
from hiclaw.domain import keys
from hiclaw.domain.access import Actor
from hiclaw.domain.chat import MAX_MESSAGE_CHARS
from hiclaw.domain.errors import Invalid
from hiclaw.domain.fields import Line, Prose
from hiclaw.ledger.transaction import Tx
from hiclaw.operations import directory
from hiclaw.operations.messaging import messages
from hiclaw.operations.storage import file_access

# Not the folders of skills and prompts: what goes there is vetted or approved.
_COMMON_FOLDER = re.compile(f"{keys.KNOWLEDGE}|{keys.team_folder('[^/]+')}")


class Post(Arguments):
    room: Line
    text: Annotated[Prose, Field(max_length=MAX_MESSAGE_CHARS)]


@LedgerTool
def post(tx: Tx, actor: Actor, args: Post) -> str:
    """Say something in another room. It wakes no agent."""
    room = directory.room(tx, actor, args.room)
    messages.post(tx, actor, room.id, args.text)
    return f"Posted in {room.id}."


@LedgerTool
def share_file(tx: Tx, actor: Actor, args: hands.Write) -> str:
    """Write a text file under shared/knowledge/ or teams/<team>/shared/."""
    key = args.path.removeprefix(f"{keys.SANDBOX_ROOT}/")
    if not _COMMON_FOLDER.match(key):
        raise Invalid("The path must start with shared/knowledge/ or teams/<team>/shared/.")
    file_access.require_writable(tx, actor, key)
    stored = file_access.store(tx, actor, key, tx.bodies.put(args.content.encode()))
    return f"Wrote {key}, version {stored['version']}."
