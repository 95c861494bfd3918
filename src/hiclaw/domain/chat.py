"""Reading mentions and commands out of a chat message."""

import re
from dataclasses import dataclass

MAX_MESSAGE_CHARS = 32_000

_MENTION = re.compile(r"(?<![A-Za-z0-9_@./-])@([a-z0-9](?:[a-z0-9._-]*[a-z0-9])?)", re.IGNORECASE)
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
# Clients put a mention first as "@name:server", "@name" or a display name and a colon.
_COMMAND = re.compile(
    r"(?:@\S+\s+|[\w.-]+(?: [\w.-]+)?[:：]\s+)?[/!]([a-z]+)(?:\s+(.*))?", re.IGNORECASE | re.DOTALL
)


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    argument: str


def mentioned_handles(body: str) -> list[str]:
    """The handles after an @, in order, leaving out code and e-mail addresses."""
    return list(dict.fromkeys(name.lower() for name in _MENTION.findall(_CODE.sub(" ", body))))


def parse_command(body: str) -> Command | None:
    match = _COMMAND.fullmatch(body.strip())
    return Command(match[1].lower(), match[2] or "") if match else None
