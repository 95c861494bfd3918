"""Reading the content of other clients' events, which may hold anything."""

import html
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from hiclaw.domain.records import Json

MAX_DEPTH = 16
_FILE_TYPES = ("m.file", "m.image", "m.video", "m.audio")
_PILL = re.compile(
    r"""href=["'](?:https://matrix\.to/#/(?:@|%40)|matrix:u/)([^"'?<> ]{1,800}+)[^<>]{0,400}+>"""
    r"([^<]{0,300})"
)
_USER_ID = re.compile(r"(?<![\w@./-])@[a-z0-9._=-]{1,200}:[\w.-]{0,200}\w(?::\d+)?", re.ASCII)
_REPLY_FALLBACK = re.compile(r"\A> [<*].*\n(?:>.*\n)*\n")


@dataclass(frozen=True, slots=True)
class Relation:
    kind: str
    target: str
    key: str
    reply: str

    @property
    def thread(self) -> str:
        return self.target if self.kind == "m.thread" else ""


def relation(content: Json) -> Relation:
    related = as_object(content.get("m.relates_to"))
    kind, target, key = (as_text(related.get(name)) for name in ("rel_type", "event_id", "key"))
    reply = as_text(as_object(related.get("m.in_reply_to")).get("event_id"))
    # In a thread, this may be only a fallback that points at the thread's latest message.
    return Relation(kind, target, key, "" if related.get("is_falling_back") else reply)


def replacement(content: Json) -> Json:
    return as_object(content.get("m.new_content"))


def has_file(content: Json) -> bool:
    return content.get("msgtype") in _FILE_TYPES and relation(content).kind != "m.replace"


def is_voice(content: Json) -> bool:
    return "org.matrix.msc3245.voice" in content


def file_name(content: Json) -> str:
    """With a `filename`, the body is a caption."""
    return as_text(content.get("filename")) or typed_text(content) or "file"


def typed_text(content: Json) -> str:
    """What the person typed, without the quotation that older clients put before a reply."""
    body = as_text(content.get("body"))
    is_reply = "m.in_reply_to" in as_object(content.get("m.relates_to"))
    return _REPLY_FALLBACK.sub("", body) if is_reply else body


def mentioned_ids(content: Json) -> list[str]:
    listed = as_object(content.get("m.mentions")).get("user_ids")
    found = [
        *map(as_text, listed if isinstance(listed, list) else ()),
        *_pills(content),
        *_USER_ID.findall(typed_text(content)),
    ]
    return list(dict.fromkeys(found))


def with_names(content: Json, names: dict[str, str]) -> str:
    """The typed text, where each client's way of writing a mention becomes `@name`."""
    body, labels = typed_text(content), _pills(content)
    if has_file(content) and body == file_name(content):
        return ""
    for user_id, name in names.items():
        encoded = "(?:@|%40)" + re.escape(user_id[1:]).replace(":", "(?::|%3[Aa])")
        link = rf"\[(?:\\.|[^\[\]\n]){{0,300}}+\]\(https://matrix\.to/#/{encoded}\)"
        body, count = re.subn(rf"{link}|{re.escape(user_id)}(?![A-Za-z0-9-])", f"@{name}", body)
        if not count and (label := labels.get(user_id, "").strip().removeprefix("@")):
            shown = re.escape(label)
            spelled = rf"@\[{shown}\]|(?<![A-Za-z0-9_/.@-])@?{shown}(?![A-Za-z0-9_-])"
            body = re.sub(spelled, f"@{name}", body, count=1)
    return body


def _pills(content: Json) -> dict[str, str]:
    markup = as_text(content.get("formatted_body")).rpartition("</mx-reply>")[2]
    return {f"@{unquote(user)}": html.unescape(label) for user, label in _PILL.findall(markup)}


def shallow(value: Any, levels: int = MAX_DEPTH) -> Any:
    """Without what is nested too deep to mean anything, which the ledger could not store."""
    if isinstance(value, dict | list) and not levels:
        return None
    if isinstance(value, dict):
        return {key: shallow(inner, levels - 1) for key, inner in value.items()}
    return [shallow(inner, levels - 1) for inner in value] if isinstance(value, list) else value


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""
