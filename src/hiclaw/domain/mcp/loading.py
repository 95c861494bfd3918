"""Reading a template or an OpenAPI file, whose size is judged before it is built."""

import json
from typing import Any

import yaml

from hiclaw.domain.errors import Invalid, TooLarge
from hiclaw.domain.json_weight import MAX_WEIGHT, VALUE_BYTES, weight
from hiclaw.domain.records import Json

MAX_VALUES = 1_000_000
MAX_DEPTH = 100
_TOO_MANY = f"A file unfolds to at most {MAX_VALUES:,} keys and values."
_TOO_DEEP = f"A file nests at most {MAX_DEPTH} levels deep."


def load(text: str) -> Json:
    """YAML or JSON, as plain JSON values."""
    try:
        document = _plain(_parsed(text), 0)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Invalid(f"Line {line} is not valid YAML: {error.problem}.") from None
    except RecursionError:
        raise TooLarge(_TOO_DEEP) from None
    except (yaml.YAMLError, ValueError):
        raise Invalid("The file is not valid YAML.") from None
    if not isinstance(document, dict):
        raise Invalid("The file must be a YAML or JSON mapping.")
    return document


def _parsed(text: str) -> Any:
    if weight(text.encode()) > MAX_WEIGHT:
        raise TooLarge(_TOO_MANY)
    try:
        return json.loads(text)
    except ValueError:
        _require_small(text)
        return yaml.load(text, yaml.CSafeLoader)


def _require_small(text: str) -> None:
    """An alias counts as all that it stands for, and a long text as several values."""
    values, sizes = 0, dict[str | None, int]()
    begun: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.AliasEvent):
            values += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value) // VALUE_BYTES
            values += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            begun.append((event.anchor, values))
            sizes[event.anchor] = MAX_VALUES  # it would hold itself
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = begun.pop()
            sizes[anchor] = values - before
        if values > MAX_VALUES or len(begun) > MAX_DEPTH:
            raise TooLarge(_TOO_MANY if values > MAX_VALUES else _TOO_DEEP)


def _plain(value: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise TooLarge(_TOO_DEEP)
    if isinstance(value, dict):
        return {str(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, depth + 1) for item in value]
    return value if isinstance(value, int | float | None) else str(value)
