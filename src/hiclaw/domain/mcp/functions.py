"""The functions of Go templates and Sprig that a template can call. A piped value comes last."""

import base64
import json
import math
import operator
from collections.abc import Callable
from typing import Any
from urllib.parse import quote_plus

from hiclaw.domain.mcp.values import child, to_json, to_text

MAX_CHARS = 4 << 20


def _whole(value: Any) -> int:
    return value if isinstance(value, int) else int(float(value or 0))


def _on_text(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values: function(*map(to_text, values))


def _ordered(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def compared(left: Any, right: Any) -> bool:
        if isinstance(left, str) and isinstance(right, str):
            return compare(left, right)
        return compare(float(left or 0), float(right or 0))

    return compared


def _index(value: Any, *keys: Any) -> Any:
    for key in keys:
        value = child(value, key)
    return value


def _join(separator: str, items: list[Any]) -> str:
    if len(separator) * len(items) > MAX_CHARS:
        raise ValueError("its result is too long")
    return separator.join(map(to_text, items))


def _replace(old: str, new: str, text: str) -> str:
    return _join(new, text.split(old))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "and": lambda *values: next((value for value in values if not value), values[-1]),
    "or": lambda *values: next((value for value in values if value), values[-1]),
    "not": operator.not_,
    "eq": lambda value, *others: value in others,
    "ne": operator.ne,
    **{name: _ordered(getattr(operator, name)) for name in ("lt", "le", "gt", "ge")},
    "len": lambda value: len(value or ""),
    "index": _index,
    "slice": lambda value, start=0, end=None: (value or [])[start:end],
    "first": lambda items: child(items, 0),
    "last": lambda items: items[-1] if items else None,
    "list": lambda *items: list(items),
    "dict": lambda *items: dict(zip(map(to_text, items[::2]), items[1::2], strict=True)),
    "hasKey": lambda mapping, key: key in (mapping or {}),
    "default": lambda fallback, value=None: value or fallback,
    "empty": operator.not_,
    "coalesce": lambda *values: next(filter(None, values), None),
    "ternary": lambda yes, no, condition: yes if condition else no,
    "add": lambda *numbers: sum(map(_whole, numbers)),
    "sub": lambda left, right: _whole(left) - _whole(right),
    "mul": lambda *numbers: math.prod(map(_whole, numbers)),
    "div": lambda left, right: int(_whole(left) / _whole(right)),
    "max": lambda *numbers: max(map(_whole, numbers)),
    "min": lambda *numbers: min(map(_whole, numbers)),
    "int": _whole,
    "upper": _on_text(str.upper),
    "lower": _on_text(str.lower),
    "title": _on_text(str.title),
    "trim": _on_text(str.strip),
    "trunc": lambda most, text: to_text(text)[:most] if most >= 0 else to_text(text)[most:],
    "replace": _on_text(_replace),
    "contains": _on_text(lambda part, text: part in text),
    "hasPrefix": _on_text(lambda start, text: text.startswith(start)),
    "join": lambda separator, items: _join(to_text(separator), items or []),
    "quote": _on_text(to_json),
    "toString": to_text,
    "toJson": to_json,
    "toRawJson": to_json,
    "toPrettyJson": lambda value: json.dumps(value, ensure_ascii=False, indent=2),
    "b64enc": _on_text(lambda text: base64.b64encode(text.encode()).decode()),
    "b64dec": _on_text(lambda text: base64.b64decode(text).decode(errors="replace")),
    "urlquery": _on_text(quote_plus),
}
