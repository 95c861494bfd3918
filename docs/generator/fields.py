"""Settings and the fields of manifests, from their models and the text under each field."""

import ast
import inspect
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import groupby, pairwise
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, SecretStr

from docs.generator.markdown import code, prose, table
from hiclaw import variables
from hiclaw.domain import specs
from hiclaw.settings import Settings

_BY_MACHINE = ("data_dir", "matrix_container")  # their text gives their defaults
_SPECS = {
    "Workers and Managers": specs.AgentSpec,
    "Workers only": specs.WorkerSpec,
    "Managers only": specs.ManagerSpec,
    "A Manager's config": specs.ManagerConfig,
    "Teams": specs.TeamSpec,
    "A Team's inline Leader, besides a Worker's fields": specs.TeamLeader,
    "Humans": specs.HumanSpec,
}


@cache
def _declared(model: type[BaseModel]) -> list[tuple[str, str, str]]:
    """Each field of the class itself, with the heading that it is under and its text."""
    source = inspect.getsource(model)
    lines, found, heading = source.splitlines(), [], ""
    for node, following in pairwise([*ast.parse(source).body[0].body, None]):
        if isinstance(node, ast.AnnAssign):
            above = lines[node.lineno - 2].strip()
            heading = above.removeprefix("# ") if above.startswith("# ") else heading
            name = node.target.id
            text = (
                following.value.value if isinstance(following, ast.Expr) else _unused(model, name)
            )
            found.append((heading, name, prose(text)))
    return found


def _unused(model: type[BaseModel], name: str) -> str:
    alias = model.model_fields[name].alias or name
    if not (notes := specs.notes_on({alias: True})):
        raise LookupError(f"{model.__name__}.{name} needs a docstring under it.")
    return f"No effect: {notes[0].partition(': ')[2]}."


def settings() -> Iterator[str]:
    for heading, fields in groupby(_declared(Settings), key=lambda field: field[0]):
        yield f"### {heading}"
        yield table(("Name", "Default", "Meaning"), [_setting(*field[1:]) for field in fields])


def _setting(name: str, text: str) -> tuple[str, str, str]:
    field = Settings.model_fields[name]
    if get_origin(field.annotation) is Literal:
        text += f" One of {code(*filter(None, get_args(field.annotation)))}."
    return code(name.upper()), "" if name in _BY_MACHINE else _default(field.default), text


def _default(value: Any) -> str:
    if isinstance(value, bool):
        return code(str(value).lower())
    if not value or isinstance(value, BaseModel | SecretStr):
        return ""
    for unit, size in (("GiB", 1 << 30), ("MiB", 1 << 20)):
        if isinstance(value, int) and value % size == 0:
            return f"{value // size} {unit}"
    return code(value)


def upstream_variables() -> Iterator[str]:
    names = defaultdict(list)
    for name, instead in variables.UPSTREAM.items():
        names[instead].append(name)
    yield table(("No effect", "Instead"), [(code(*n), prose(why)) for why, n in names.items()])


def manifests() -> Iterator[str]:
    for title, model in _SPECS.items():
        rows = []
        for _, name, text in _declared(model):
            field = model.model_fields[name]
            default = "Required" if field.is_required() else _default(field.default)
            rows.append((code(field.alias), _shape(field.annotation), default, text))
        yield f"## {title}"
        yield table(("Field", "Type", "Default", "Meaning"), rows)


def _shape(annotation: Any) -> str:
    shape = _type(annotation)
    return code(shape) if shape[0] in "[{" or "|" in shape else shape


def _type(annotation: Any) -> str:
    origin, parts = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Literal:
        return "|".join(parts)
    if origin is list:
        return f"[{_type(parts[0])}]"
    if origin is dict:
        return "map"
    if parts:  # annotated or optional
        return _type(parts[0])
    if issubclass(origin, specs.WorkerSpec | specs.ManagerConfig):  # these have tables
        return "object"
    if issubclass(origin, BaseModel):
        return f"{{{', '.join(map(_member, origin.model_fields.values()))}}}"
    return {str: "string", int: "integer", bool: "boolean"}[origin]


def _member(field: Any) -> str:
    inner = _type(field.annotation)
    return f"{field.alias}: {inner}" if "{" in inner else field.alias
