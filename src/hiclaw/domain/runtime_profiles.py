"""A runtime's profile: how to install an ACP agent, which files it reads, and what to start."""

import re
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from hiclaw.domain import blueprints
from hiclaw.domain.errors import choices
from hiclaw.domain.fields import Body, Line, Text, Variable, relative_path
from hiclaw.domain.records import Json

NATIVE = "native"
PREFIX = "/opt/runtime"  # where a sandbox sees the install
MAX_DEPTH, MAX_VALUES = 32, 20_000
VARIABLES = (
    *("prefix", "name", "folder", "home", "notes", "tools_url", "instructions"),
    *("model", "api", "base_url", "key", "context_window", "max_tokens", "inputs"),
)
_ALIASES = {"qwenpaw": "copaw"}
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def canonical(name: str) -> str:
    return _ALIASES.get(name, name)


def _in_home(path: str) -> str:
    if not path.startswith("~/"):
        raise ValueError("must start with ~/")
    return f"/root/{relative_path(path[2:])}"


def _no_option(package: str) -> str:
    if not package or package.startswith("-"):
        raise ValueError("is not a package")
    return package


HomePath = Annotated[Line, AfterValidator(_in_home)]
Packages = list[Annotated[Line, AfterValidator(_no_option)]]


class Install(Body):
    conda: Packages = []
    pip: Packages = []
    npm: Packages = []
    run: list[Text] = []
    # For what these depend on. Many mirrors of PyPI give no dates, so pip's are pinned by name.
    before: Annotated[date, Field(strict=False)] | None = None
    constraints: Packages = []

    @property
    def interpreters(self) -> list[str]:
        """What comes from conda-forge. An install never rests on the host's Python or Node."""
        named = {re.split(r"[^\w.-]", spec)[0] for spec in self.conda}
        needed = ["python=3.11", "uv"] * bool(self.pip) + ["nodejs=24"] * bool(self.npm)
        return [*self.conda, *(spec for spec in needed if spec.partition("=")[0] not in named)]


class Config(Body):
    """A JSON or YAML file: `defaults`, then the user's settings, then `managed`."""

    path: HomePath
    stored: Annotated[Line, AfterValidator(relative_path)] | None = None  # in the agent's home
    defaults: Json = {}
    managed: Json = {}


class Profile(Body):
    about: Line = ""
    version: Line = ""
    install: Install | None = None
    start: Annotated[Text, Field(min_length=1)]
    start_seconds: Annotated[float, Field(gt=0, le=3600)] = 300
    limits: dict[Literal["memory", "ephemeral-storage", "pids", "cpu"], Line] = {}
    env: dict[Variable, Text] = {}
    # Each API that it speaks, with the name that `{{api}}` then has.
    apis: Annotated[dict[Literal["openai", "anthropic"], Line], Field(min_length=1)] = {
        "openai": "openai"
    }
    tools: Literal["session", "config"] = "session"  # how it learns of our MCP server
    instructions: HomePath | None = None
    soul: HomePath | None = None
    skills: HomePath | None = None
    memory: HomePath | None = None
    links: dict[HomePath, Line] = {}
    configs: list[Config] = []

    @property
    def needs(self) -> Json:
        """Its limits, as a Worker's spec would have them."""
        return {"resources": {"limits": self.limits}}

    @property
    def variables(self) -> set[str]:
        """Those that it uses."""
        templates = [self.start, self.env, self.links]
        templates += [part for config in self.configs for part in (config.defaults, config.managed)]
        return {name for text in texts_in(templates) for name in _VARIABLE.findall(text)}

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if faults := blueprints.notes_on(self.needs):
            raise ValueError(faults[0].removeprefix("resources."))
        for name in self.variables:
            if name not in VARIABLES:
                raise ValueError(f"there is no variable {name!r}; use {choices(name, VARIABLES)}")
        return self


def texts_in(document: Any) -> Iterator[str]:
    """Raises ValueError for what is too deep or, as YAML's aliases can make it, too large."""
    stack, seen = [(document, 0)], 0
    while stack:
        value, depth = stack.pop()
        seen += 1
        if depth > MAX_DEPTH or seen > MAX_VALUES:
            raise ValueError(f"it has over {MAX_VALUES:,} values or {MAX_DEPTH} levels")
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            inner = [*value, *value.values()] if isinstance(value, dict) else value
            stack += [(item, depth + 1) for item in inner]


def filled(template: Any, values: Mapping[str, Any]) -> Any:
    """A text that is one variable and nothing else takes that variable's type."""
    if isinstance(template, dict):
        return {filled(key, values): filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [filled(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if whole := _VARIABLE.fullmatch(template):
        return values[whole[1]]
    return _VARIABLE.sub(lambda found: str(values[found[1]]), template)


def merged(below: Any, above: Any) -> Any:
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    return below | {key: merged(below.get(key), value) for key, value in above.items()}
