"""Reading manifests, with the file and line of every fault."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import ValidationError

from hiclaw.domain.errors import Invalid, TooLarge
from hiclaw.domain.fields import Body, Line, Name, any_case, describe
from hiclaw.domain.records import Json, Kind
from hiclaw.domain.specs import SPECS, Scalar, Spec

API_VERSION = "hiclaw.io/v1beta1"
MAX_BYTES = 2 << 20
MAX_DEPTH = 32
MAX_VALUES = 200_000
MAX_FAULTS = 10

_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")
_STRING = "tag:yaml.org,2002:str"
_WEIGHTS = {yaml.ScalarNode: 0.01, yaml.SequenceNode: 1, yaml.MappingNode: 2}
# What a cluster adds to `kubectl get -o yaml`. Like `status`, it is not desired state.
_CLUSTER_METADATA = (
    "creationTimestamp",
    "finalizers",
    "generation",
    "managedFields",
    "resourceVersion",
    "uid",
)
_SLIPS = {
    r" *\t": "indent with spaces, not tabs",
    r"```": "remove the Markdown fence",
    r"[ -]*(\w+:)?[\xa0\u3000]": "replace the non-breaking or wide space with a plain one",
    r"[ -]*\w+：": "replace the wide colon with a plain one and a space",
}

B = TypeVar("B", bound=Body)


class Metadata(Spec):
    name: Name
    namespace: Line = ""
    labels: dict[Line, Scalar] = {}
    annotations: dict[Line, Scalar] = {}


class Envelope(Spec):
    api_version: Literal["hiclaw.io/v1beta1", "agentteams.io/v1beta1"] = "hiclaw.io/v1beta1"
    kind: Annotated[Kind, any_case(*SPECS)]
    metadata: Metadata
    spec: Json = {}
    status: Json = {}  # as `get -o yaml` prints it; the server works it out


@dataclass(frozen=True, slots=True)
class Document:
    kind: Kind
    name: str
    spec: Json
    metadata: Json | None = None  # None leaves it as it is
    where: str = ""


class _Loader(yaml.CSafeLoader):
    """Reads every plain scalar as text, so that `name: no` and `version: 1.10` stay as typed.

    The field's own type then says whether "2" is a number or "true" a switch.
    """

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)
        return _STRING if kind is yaml.ScalarNode and tag not in _KEPT_TAGS else tag


def parse(filename: str, content: bytes) -> list[Document]:
    if len(content) > MAX_BYTES:
        raise TooLarge(f"{filename}: a manifest has at most {MAX_BYTES >> 20} MiB.")
    # Files that were joined into one each bring their own byte-order mark.
    content = content.replace(b"\n" + BOM_UTF8, b"\n")
    try:
        _require_small(filename, content)
        return list(_documents(filename, _Loader(content)))
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise Invalid(
            f"{filename}:{line}: this is not text ({error.reason}). Save the file as UTF-8."
        ) from None
    except yaml.MarkedYAMLError as error:
        line, problem = _cause(content, error)
        raise Invalid(f"{filename}:{line}: not valid YAML: {problem}") from None


def _cause(content: bytes, error: yaml.MarkedYAMLError) -> tuple[int, str | None]:
    """The parser notices a slip on its line or the next, and in words that do not name it."""
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    lines = content.decode("utf-8-sig", "replace").split("\n")
    for number in (line, line - 1):
        for pattern, advice in _SLIPS.items():
            if 0 < number <= len(lines) and re.match(pattern, lines[number - 1]):
                return number, advice
    return line, error.problem


def _require_small(filename: str, content: bytes) -> None:
    """Before any tree is built, because building one recurses."""
    depth = values = 0
    for event in yaml.parse(content, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        values += isinstance(event, yaml.NodeEvent)
        _require_within(filename, depth, MAX_VALUES - values)


def _require_within(filename: str, depth: int, budget: int) -> None:
    if depth > MAX_DEPTH:
        raise TooLarge(f"{filename}: a manifest nests at most {MAX_DEPTH} levels deep.")
    if budget < 0:
        raise TooLarge(f"{filename}: a manifest unfolds to at most {MAX_VALUES:,} values.")


def _documents(filename: str, loader: _Loader) -> Iterator[Document]:
    budget = MAX_VALUES
    while loader.check_node():
        node = loader.get_node()
        assert node is not None
        budget = _inspect(filename, node, budget)
        data = loader.construct_document(node)
        if isinstance(data, dict) and data.get("kind") == "List":
            items = next((value for key, value in node.value if key.value == "items"), None)
            if not isinstance(items, yaml.SequenceNode):
                raise Invalid(f"{filename}:{_line(node, ())}: a List needs `items`.")
            for item, resource in zip(items.value, data["items"], strict=True):
                yield _document(filename, item, resource)
        elif data not in (None, "", {}):
            yield _document(filename, node, data)


def _document(filename: str, node: yaml.Node, data: object) -> Document:
    where = f"{filename}:{_line(node, ())}"
    if not isinstance(data, dict):
        raise Invalid(f"{where}: expected a resource, with `kind`, `metadata` and `spec`.")
    if isinstance(written := data.get("metadata"), dict):
        data = data | {"metadata": {k: v for k, v in written.items() if k not in _CLUSTER_METADATA}}
    envelope = _validated(Envelope, data, filename, node, ())
    spec = _validated(SPECS[envelope.kind], envelope.spec, filename, node, ("spec",))
    metadata = envelope.metadata.given()
    return Document(envelope.kind, metadata.pop("name"), spec.given(), metadata, where)


def _inspect(filename: str, root: yaml.Node, budget: int) -> int:
    """Refuse repeated keys, and anchors that unfold into too much. Returns the budget left."""
    stack = [(root, 0)]
    while stack:
        node, depth = stack.pop()
        # A collection pays for its children at once, so that the stack stays small too.
        budget -= int(len(node.value) * _WEIGHTS[type(node)])
        _require_within(filename, depth, budget)
        if not node.tag.endswith((":str", ":null", ":map", ":seq", ":merge")):
            raise Invalid(f"{filename}:{node.start_mark.line + 1}: remove the tag {node.tag}.")
        if isinstance(node, yaml.SequenceNode):
            stack += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                where = f"{filename}:{key.start_mark.line + 1}"
                if not isinstance(key, yaml.ScalarNode) or key.tag.endswith(":null"):
                    raise Invalid(f"{where}: a field's name must be plain text.")
                if key.value in seen:
                    raise Invalid(f"{where}: {key.value!r} is given twice. Is a `---` missing?")
                seen.add(key.value)
                stack += [(key, depth + 1), (value, depth + 1)]
    return budget


def _validated(
    model: type[B], data: Json, filename: str, node: yaml.Node, prefix: tuple[str, ...]
) -> B:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = [{**fault, "loc": prefix + fault["loc"]} for fault in error.errors()[:MAX_FAULTS]]
        lines = [f"{filename}:{_line(node, fault['loc'])}: {describe(fault)}" for fault in faults]
        raise Invalid("\n".join(lines)) from None


def _line(node: yaml.Node, path: Sequence[Any] | Any) -> int:
    """The line of the deepest part of `path` that the file has."""
    mark = node.start_mark
    for part in path:
        if isinstance(node, yaml.MappingNode):
            pair = next((pair for pair in node.value if pair[0].value == part), None)
            if pair is None:
                break
            mark, node = pair[0].start_mark, pair[1]
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
            node = node.value[part]
            mark = node.start_mark
    return int(mark.line) + 1
