"""What a tool is. Its name and description are those of the function that serves it."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_type_hints

import orjson
from pydantic import ConfigDict

from hiclaw.agents.window import Window
from hiclaw.agents.workspace import Surroundings, Workspace
from hiclaw.domain.access import Actor
from hiclaw.domain.errors import Invalid
from hiclaw.domain.fields import Body
from hiclaw.domain.records import Json
from hiclaw.domain.transcript import Image
from hiclaw.gateway.gateway import Caller
from hiclaw.ledger.transaction import Tx

_KEPT_KEYWORDS = ("type", "description", "enum", "required")


class Arguments(Body):
    model_config = ConfigDict(alias_generator=None)


@dataclass(frozen=True)
class Tool:
    run: Callable[..., Any]
    unshown: tuple[str, ...] = ()  # arguments that the model is not told of

    @property
    def name(self) -> str:
        return self.run.__name__

    @cached_property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.run) or "").split())

    @cached_property
    def arguments(self) -> type[Arguments]:
        shape: type[Arguments] = get_type_hints(self.run)["args"]
        return shape

    @cached_property
    def schema(self) -> Json:
        full = self.arguments.model_json_schema()
        for name in self.unshown:
            del full["properties"][name]
        return _plain(full, full.get("$defs", {}))

    def parse(self, written: str) -> Arguments:
        """Broken JSON is never guessed at."""
        try:
            data = orjson.loads(written.strip() or "{}")
        except ValueError as error:
            raise Invalid(f"The arguments are not valid JSON ({error}). Nothing ran.") from None
        try:
            return self.arguments.parse(data)
        except Invalid as error:
            needed = ", ".join(self.schema.get("required", ())) or "none"
            raise Invalid(
                f"Wrong arguments for {self.name}: {error}. Nothing ran. It needs: {needed}."
            ) from None


@dataclass(frozen=True)
class LedgerTool(Tool):
    """Commits together with its result, so it happens exactly once."""

    run: Callable[[Tx, Actor, Any], str]


class Bench(Workspace):
    """A workspace, with what the model that works there can take in."""

    window: Window

    async def keep(self, content: bytes) -> str:
        """Store a body that the transcript will name. Returns its hash."""
        return (await asyncio.to_thread(self._ledger.bodies.put, content)).hash


@dataclass(frozen=True, slots=True)
class Seen:
    text: str
    image: Image


@dataclass(frozen=True)
class SandboxTool(Tool):
    run: Callable[[Bench, Any], Awaitable[str | Seen]]


@dataclass(frozen=True)
class RemoteTool(Tool):
    """Acts outside the system, so like a command it is never run again after a crash."""

    run: Callable[[Surroundings, Caller, Any], Awaitable[str]]


def _plain(schema: Json, definitions: Json) -> Json:
    """Only what a model needs, in the subset that every provider takes. We validate the rest."""
    if "anyOf" in schema:
        schema = schema["anyOf"][0] | {k: v for k, v in schema.items() if k != "anyOf"}
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    plain = {keyword: schema[keyword] for keyword in _KEPT_KEYWORDS if keyword in schema}
    if "properties" in schema:
        plain["properties"] = {n: _plain(s, definitions) for n, s in schema["properties"].items()}
    for keyword in ("items", "additionalProperties"):
        if isinstance(schema.get(keyword), dict):
            plain[keyword] = _plain(schema[keyword], definitions)
    return plain
