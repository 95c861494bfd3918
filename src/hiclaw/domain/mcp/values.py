"""JSON values as templates see them, and the part of GJSON's paths that reaches into them."""

import json
import operator
import re
from collections.abc import Callable
from typing import Any

_QUERY = re.compile(
    r"#\(\s*([\w.-]*)\s*(?:(==|!=|<=|>=|=|<|>)\s*(\"[^\"]*\"|[^\s&|()]+))?\s*\)(#?)"
)
_STEP = re.compile(r'#\((?:"[^"]*"|[^"])*?\)#?(?=[.|]|$)|(?:\\.|[^.|\\])+')
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MODIFIERS: dict[str, Callable[[Any], Any]] = {
    "@this": lambda value: value,
    "@reverse": lambda value: value[::-1] if isinstance(value, list) else value,
    "@keys": lambda value: list(value) if isinstance(value, dict) else [],
    "@values": lambda value: list(value.values()) if isinstance(value, dict) else value,
}


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def to_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else to_json(value)


def child(value: Any, key: object) -> Any:
    if isinstance(value, list) and str(key).isdecimal():
        return value[int(str(key))] if int(str(key)) < len(value) else None
    return value.get(str(key)) if isinstance(value, dict) else None


def steps(path: str) -> list[str]:
    found: list[str] = _STEP.findall(path)
    for step in found:
        is_special = re.search(r"^[#@{\[]|(?<!\\)[*?]", step)
        if is_special and not (step == "#" or step in _MODIFIERS or _QUERY.fullmatch(step)):
            raise ValueError(f"the GJSON step {step!r} is not supported")
    return found


def select(value: Any, path: list[str]) -> Any:
    for at, step in enumerate(path):
        items, rest = value if isinstance(value, list) else [], path[at + 1 :]
        if step == "#":
            return _each(items, rest) if rest else len(items)
        if query := _QUERY.fullmatch(step):
            matching = [item for item in items if _matches(item, query)]
            if query[4]:
                return _each(matching, rest)
            value = child(matching, 0)
        elif step in _MODIFIERS:
            value = _MODIFIERS[step](value)
        else:
            value = child(value, re.sub(r"\\(.)", r"\1", step))
    return value


def _each(items: list[Any], path: list[str]) -> list[Any]:
    return [found for item in items if (found := select(item, path)) is not None]


def _matches(item: Any, query: re.Match[str]) -> bool:
    found = select(item, steps(query[1]))
    if not query[2]:
        return found is not None
    try:
        wanted = json.loads(query[3])
    except ValueError:
        wanted = query[3]
    try:
        return bool(_COMPARISONS[query[2]](found, wanted))
    except TypeError:
        return False
