"""Keeping a server's credentials out of what it sends back."""

import base64
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote, quote_plus, urlsplit

T = TypeVar("T")
MASK = "[hidden]"
MIN_SECRET_CHARS = 6
_SECRET_NAME = re.compile(r"token|key|secret|pass|auth|credential|cookie|sig", re.IGNORECASE)


def named_as_secret(fields: Mapping[str, Any]) -> list[str]:
    return [str(value) for name, value in fields.items() if _SECRET_NAME.search(name)]


def in_headers(headers: Mapping[str, str]) -> list[str]:
    """Any long value too, since a key can travel under any name."""
    own = [v for name, v in headers.items() if name not in ("accept", "content-type", "user-agent")]
    return named_as_secret(headers) + [value for value in own if len(value) >= 16]


def in_url(url: str) -> list[str]:
    """Some hosts put the key in the path. Its parts alone may be ids that results need."""
    parts = urlsplit(url)
    may_hold_a_key = any(len(part) >= 16 for part in parts.path.split("/"))
    return in_headers(dict(parse_qsl(parts.query))) + [parts.path] * may_hold_a_key


class Mask:
    def __init__(self, secrets: Iterable[str]) -> None:
        forms = {form for secret in secrets for form in _forms(secret)}
        self._forms = sorted(forms, key=len, reverse=True)

    def __call__(self, value: T) -> T:
        masked: T = self._masked(value)
        return masked

    def _masked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._masked(key): self._masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._masked, value))
        if isinstance(value, str):
            for form in self._forms:
                value = value.replace(form, MASK)
        return value


def _forms(secret: str) -> list[str]:
    bare = re.sub(r"(?i)^(bearer|basic|token) +", "", secret.strip())
    if len(bare) < MIN_SECRET_CHARS:
        return []
    escaped = json.dumps(bare)[1:-1]
    encoded = base64.b64encode(bare.encode()).decode().rstrip("=")
    quoted = (quote(bare), quote(bare, safe=""), quote_plus(bare))
    return [bare, escaped, escaped.replace("/", "\\/"), encoded, *quoted]
