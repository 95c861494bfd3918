"""The names that `get` and `delete` take for each kind of thing."""

from collections.abc import Sequence

from hiclaw.cli.failures import Failure

RESOURCES = ("workers", "teams", "humans", "managers")
_SHORT = {"wk": "workers", "tm": "teams", "hm": "humans", "mgr": "managers"}


def plural(word: str, valid: Sequence[str]) -> str:
    found = _SHORT.get(word.lower()) or word.lower().removesuffix("s") + "s"
    if found not in valid:
        raise Failure(f"{word!r} is not a kind that this command takes: {', '.join(valid)}.")
    return found
