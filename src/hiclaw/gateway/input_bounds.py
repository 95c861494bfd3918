"""How many tokens a request reads: at most, for budgets, and probably, for context windows."""

import secrets
from collections import OrderedDict
from typing import NamedTuple

import orjson

from hiclaw.gateway.dialects.base import Dialect, Request

MAX_IMAGE_TOKENS, USUAL_IMAGE_TOKENS = 50_000, 1000
# Chat templates add text of their own, such as instructions on calling tools.
TEMPLATE_TOKENS = 512
# Prose has about four bytes to a token; code and Chinese have about three.
BYTES_PER_TOKEN = 3
REMEMBERED_CONVERSATIONS = 4096
# `hash` is SipHash, whose own key is no secret where PYTHONHASHSEED is set.
_SALT = secrets.token_bytes(16)


class _Known(NamedTuple):
    turns: int = 0
    fingerprint: int = 0
    size: int = 0
    images: int = 0
    tokens: int = 0


class InputBounds:
    """No token is shorter than a byte. A request that extends a counted one is bound tighter."""

    def __init__(self) -> None:
        self._known: OrderedDict[str, _Known] = OrderedDict()

    def of(self, conversation: str, dialect: Dialect, request: Request) -> tuple[int, int]:
        """The bound and the estimate."""
        known = self._known.get(conversation)
        if not known or known.fingerprint != _fingerprint(dialect, request, known.turns):
            known = _Known(tokens=request.hidden_tokens)
        added, images = max(0, request.size - known.size), request.images - known.images
        return (
            known.tokens + added + images * MAX_IMAGE_TOKENS + TEMPLATE_TOKENS,
            known.tokens + added // BYTES_PER_TOKEN + images * USUAL_IMAGE_TOKENS,
        )

    def learn(self, conversation: str, dialect: Dialect, request: Request, tokens: int) -> None:
        if not (turns := len(request.turns)):
            return
        fingerprint = _fingerprint(dialect, request, turns)
        self._known[conversation] = _Known(turns, fingerprint, request.size, request.images, tokens)
        self._known.move_to_end(conversation)
        if len(self._known) > REMEMBERED_CONVERSATIONS:
            self._known.popitem(last=False)


def _fingerprint(dialect: Dialect, request: Request, turns: int) -> int:
    """Of the request as it was with only its first turns. hashlib would cost a thread switch."""
    earlier = request.body | {dialect.turns_field: request.turns[:turns]}
    return hash(_SALT + orjson.dumps(earlier))
