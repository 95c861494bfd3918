"""The base of every body that people and models write, and plain words for its faults."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from math import inf
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetCoreSchemaHandler,
    ModelWrapValidatorHandler,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema, InitErrorDetails, PydanticCustomError

from hiclaw.domain import keys
from hiclaw.domain.errors import Invalid
from hiclaw.domain.records import Json
from hiclaw.domain.text import storable
from hiclaw.domain.words import joined, phrase, term

_CHECKED_WHOLE = 500  # items of a list
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?) ?([smhd]) ?")


@cache
def _spellings(model: type[BaseModel]) -> dict[str, str]:
    """Each field's alias, by either of its names."""
    aliases = {name: field.alias or name for name, field in model.model_fields.items()}
    return aliases | {alias: alias for alias in aliases.values()}


def _stop_at_first_fault(schema: object) -> None:
    """In what can be long. Each fault takes a KiB, and a body could have a million."""
    if not isinstance(schema, dict):
        return
    kind, is_long = schema["type"], schema.get("max_length", inf) > _CHECKED_WHOLE
    if kind == "dict" or (kind == "list" and is_long):
        schema["fail_fast"] = True
    for inner in (
        schema.get("schema"),
        schema.get("values_schema"),
        *schema.get("fields", {}).values(),
    ):
        _stop_at_first_fault(inner)


class Body(BaseModel):
    """Takes camelCase or snake_case, reads null as absent, and refuses unknown fields."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: type[BaseModel], handler: GetCoreSchemaHandler, /
    ) -> CoreSchema:
        schema = handler(source)
        _stop_at_first_fault(handler.resolve_ref_schema(schema))
        return schema

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_unknown(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(data, dict):
            return handler(data)
        alias_of = _spellings(cls)
        if unknown := [key for key in data if key not in alias_of]:
            aliases = list(dict.fromkeys(alias_of.values()))
            faults = [_unknown_field(str(key), aliases) for key in unknown[:10]]
            raise ValidationError.from_exception_data(cls.__name__, faults)
        for name in data:
            if alias_of[name] != name and alias_of[name] in data:
                raise ValueError(f"{alias_of[name]} is given twice, also as {name}")
        return handler({key: value for key, value in data.items() if not cls._is_absent(value)})

    @staticmethod
    def _is_absent(value: object) -> bool:
        return value is None

    @classmethod
    def parse(cls, data: object) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise Invalid(explain(error.errors())) from None

    def given(self) -> Json:
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)


def _unknown_field(key: str, valid: list[str]) -> InitErrorDetails:
    nearest = get_close_matches(key, valid, 1, cutoff=0.5)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"the fields are {', '.join(valid)}"
    fault = PydanticCustomError("unknown_field", "unknown field; {hint}", {"hint": hint})
    return {"type": fault, "loc": (storable(key),), "input": None}


def describe(fault: Mapping[str, Any]) -> str:
    message = _message(fault)
    if fault.get("type") == "literal_error" and isinstance(fault.get("input"), str):
        message += f", not {fault['input'][:60]!r}"
    path = ".".join(map(str, fault["loc"]))
    return phrase("{field}: {problem}", field=path, problem=message) if path else message


def _message(fault: Mapping[str, Any]) -> str:
    """pydantic's own words, made translatable where forms commonly meet them."""
    message, facts = str(fault["msg"]).removeprefix("Value error, "), fault.get("ctx", {})
    if isinstance(facts.get("error"), ValueError):
        return str(facts["error"])
    if fault.get("type") == "too_short" and isinstance(fault.get("input"), str):  # a secret
        return phrase("String should have at least {limit} characters", limit=facts["min_length"])
    limit = next(iter(facts.values()), "")
    known = (
        phrase("Field required"),
        phrase("String should have at least 1 character"),
        phrase("String should have at least {limit} characters", limit=limit),
        phrase("String should have at most {limit} characters", limit=limit),
        phrase("Input should be greater than {limit}", limit=limit),
        phrase("Input should be greater than or equal to {limit}", limit=limit),
        phrase("Input should be less than or equal to {limit}", limit=limit),
    )
    return next((words for words in known if words == message), message)


def explain(faults: Iterable[Mapping[str, Any]]) -> str:
    return joined("; ", map(describe, list(faults)[:10]))


def any_case(*values: str) -> BeforeValidator:
    spelled = {value.lower(): value for value in values}
    return BeforeValidator(lambda v: spelled.get(v.strip().lower(), v) if isinstance(v, str) else v)


def seconds(duration: str) -> float:
    if not duration or _DURATION_PART.sub("", duration.lower()):
        raise ValueError(
            phrase("{value} is not a duration such as 90s, 30m, 12h or 1h30m", value=repr(duration))
        )
    return sum(float(n) * _SECONDS[unit] for n, unit in _DURATION_PART.findall(duration.lower()))


def _duration(duration: str) -> str:
    seconds(duration)
    return duration


def relative_path(path: str) -> str:
    try:
        return keys.checked(path)
    except Invalid as error:
        raise ValueError(str(error)) from None


def _matching(pattern: str, rule: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"{value!r} " + term(rule))
        return value

    return AfterValidator(check)


_NO_NUL = AfterValidator(storable)
Text = Annotated[str, StringConstraints(max_length=100_000), _NO_NUL]
Prose = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100_000), _NO_NUL
]
Line = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=200),
    AfterValidator(lambda value: " ".join(storable(value).split())),
]
Title = Annotated[Line, _matching(".+", "is empty")]
Name = Annotated[
    Line,
    _matching(
        r"[a-z0-9][a-z0-9-]{0,62}",
        "must be up to 63 lower-case letters, digits or hyphens, and not start with a hyphen",
    ),
]
Handle = Annotated[
    Line,
    _matching(
        r"[a-z0-9]([a-z0-9._-]{0,61}[a-z0-9])?",
        "must be up to 63 lower-case letters and digits, with '.', '_' or '-' between them",
    ),
]
Email = Annotated[Line, _matching(r"([\w.+%'=-]+@[\w.-]+)?", "is not an e-mail address")]
Variable = Annotated[Line, _matching(r"[A-Za-z_][A-Za-z0-9_]*", "is not a variable's name")]
Duration = Annotated[Line, AfterValidator(_duration)]
