"""Ledger messages as Matrix events, and back."""

import html
import re
from urllib.parse import quote, unquote

import orjson

from hiclaw.domain.markup import to_html
from hiclaw.domain.records import Json

# Every event of ours carries this, so that an echo is known and an uncertain send can be found.
MARK = "io.hiclaw.id"
MAX_CONTENT_BYTES = 60_000  # an event has 65,536, envelope included

_PILL = re.compile(r"https://matrix\.to/#/((?:@|%40)[^\"'?<> ]+)")
_REPLY_FALLBACK = re.compile(r"\A> [<*].*\n(?:>.*\n)*\n")
_TAG = re.compile(r"(<[^>]*>)")


def text_event(body: str, is_notice: bool, mentioned: dict[str, str]) -> Json:
    """`mentioned` maps each name that the body may use to its user id.

    A mention is sent in all three of upstream's forms: the id in the body, a link, and m.mentions.
    """
    user_ids = list(dict.fromkeys(mentioned.values()))
    if mentioned:
        body = _names(mentioned).sub(lambda match: mentioned[match[1].lower()], body)
    content: Json = {
        "msgtype": "m.notice" if is_notice else "m.text",
        "body": body,
        "m.mentions": {"user_ids": user_ids} if user_ids else {},
    }
    rich = {"format": "org.matrix.custom.html", "formatted_body": _linked(to_html(body), user_ids)}
    if len(orjson.dumps(content | rich)) <= MAX_CONTENT_BYTES:
        return content | rich
    while len(orjson.dumps(content)) > MAX_CONTENT_BYTES:
        body = body[: len(body) * 9 // 10]
        content["body"] = f"{body}\n[Too long for Matrix. The console has the rest.]"
    return content


def edit_event(event_id: str, content: Json) -> Json:
    relation = {"rel_type": "m.replace", "event_id": event_id}
    fallback = {"msgtype": content["msgtype"], "body": f"* {content['body']}", "m.mentions": {}}
    return fallback | {"m.new_content": content, "m.relates_to": relation}


def _names(mentioned: dict[str, str]) -> re.Pattern[str]:
    domain = re.escape(next(iter(mentioned.values())).partition(":")[2])
    names = "|".join(map(re.escape, sorted(mentioned, key=len, reverse=True)))
    return re.compile(rf"(?<![\w@./-])@({names})(?::{domain})?(?![\w-])", re.IGNORECASE | re.ASCII)


def _linked(markup: str, user_ids: list[str]) -> str:
    if not user_ids:
        return markup
    ids = re.compile("|".join(map(re.escape, user_ids)))

    def pill(match: re.Match[str]) -> str:
        target = f"https://matrix.to/#/{quote(match[0], safe='')}"
        return f'<a href="{target}">{html.escape(match[0])}</a>'

    parts = _TAG.split(markup)
    return "".join(part if part.startswith("<") else ids.sub(pill, part) for part in parts)


def replied_event(content: Json) -> str | None:
    relation = _object(content.get("m.relates_to"))
    # In a thread, this is only a fallback that points at the thread's latest message.
    if relation.get("is_falling_back"):
        return _text(relation.get("event_id")) or None
    return _text(_object(relation.get("m.in_reply_to")).get("event_id")) or None


def is_edit(content: Json) -> bool:
    return _object(content.get("m.relates_to")).get("rel_type") == "m.replace"


def typed_text(content: Json) -> str:
    """What the person typed, without the quotation that older clients put before a reply."""
    body = _text(content.get("body"))
    return _REPLY_FALLBACK.sub("", body) if replied_event(content) else body


def mentioned_ids(content: Json) -> list[str]:
    listed = _object(content.get("m.mentions")).get("user_ids")
    linked = _PILL.findall(_text(content.get("formatted_body")).rpartition("</mx-reply>")[2])
    return [*map(_text, listed if isinstance(listed, list) else ()), *map(unquote, linked)]


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
