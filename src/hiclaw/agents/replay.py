"""Putting a conversation into a provider's form one step at a time.

Every request repeats all earlier steps, and converting one costs many times what sending it does.
A step is a reply with what followed it, and its form is final once another reply has come.
"""

from dataclasses import dataclass, field

from pydantic_ai.messages import ModelMessage, ThinkingPart

from hiclaw.agents import wire
from hiclaw.agents.model import Question
from hiclaw.domain.records import Json
from hiclaw.domain.transcript import Item
from hiclaw.gateway.routing import Target


@dataclass(frozen=True, slots=True)
class Converted:
    history: list[Item] = field(default_factory=list)  # up to the first reply that is not final
    messages: list[Json] = field(default_factory=list)
    call_ids: frozenset[str] = frozenset()
    # The first step with each kind of reasoning, since that affects the form of others.
    precedents: dict[object, list[ModelMessage]] = field(default_factory=dict)


class Replay:
    """One request. Have `abridged` converted, then `complete` the result."""

    def __init__(self, question: Question, pool: list[Target], api: str) -> None:
        self._memo, self._history = question.memo, list(question.history)
        short_ids = any(target.provider.profile.short_call_ids for target in pool)
        self._terms = (api, short_ids, *(target.model for target in pool), *question.images)
        known: Converted = self._memo.get(self._terms) or Converted()
        if self._history[: len(known.history)] != known.history:
            known = Converted()
        rest = self._history
        if known.history:
            first = next(place for place, item in enumerate(rest) if wire.is_spoken(item))
            rest = rest[:first] + rest[len(known.history) - 1 :]
        self._known, self._ids = known, wire.CallIds(pool, known.call_ids)
        opening, *fresh = wire.to_wire(question.prompt, rest, pool, api, question.images, self._ids)
        self._steps = [fresh[start : start + 2] for start in range(0, len(fresh), 2)]
        precedents = (message for step in known.precedents.values() for message in step)
        self.abridged = [opening, *precedents, *fresh]

    def complete(self, converted: list[Json]) -> list[Json]:
        known = self._known
        starts = [n for n, message in enumerate(converted) if message["role"] == "assistant"]
        assert len(starts) == len(known.precedents) + len(self._steps), "a reply is one message"
        if not starts:
            return converted
        fresh, last = starts[len(known.precedents)], starts[-1]
        final = known.messages + [_unfilled(message) for message in converted[fresh:last]]
        self._remember(final)
        whole = converted[: starts[0]] + final + converted[last:]
        used = {name for n in starts for name in wire.REASONING_FIELDS if name in converted[n]}
        return _filled(whole, *used) if len(used) == 1 else whole

    def _remember(self, final: list[Json]) -> None:
        history, precedents = self._history, dict(self._known.precedents)
        *ended, (last_reply, _) = self._steps
        for step in ended:
            thoughts = [part for part in step[0].parts if isinstance(part, ThinkingPart)]
            if kind := frozenset(part.id for part in thoughts):
                precedents.setdefault(kind, step)
        end = next(n for n in range(len(history), 0, -1) if wire.is_spoken(history[n - 1]))
        open_ids = {getattr(part, "tool_call_id", "") for part in last_reply.parts}
        self._memo.clear()
        self._memo[self._terms] = Converted(
            history[:end], final, frozenset(self._ids.used - open_ids), precedents
        )


def _filled(messages: list[Json], name: str) -> list[Json]:
    """As pydantic-ai does for DeepSeek: calls since the user last spoke all have this field."""
    for place in reversed(range(len(messages))):
        if (message := messages[place])["role"] == "user":
            break
        if "tool_calls" in message and name not in message:
            messages[place] = message | {name: ""}
    return messages


def _unfilled(message: Json) -> Json:
    return {k: v for k, v in message.items() if v or k not in wire.REASONING_FIELDS}
