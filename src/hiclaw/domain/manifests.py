"""Reading manifests, with the file and line of every fault."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import yaml
from pydantic import ValidationError

from hiclaw.domain.errors import Invalid, TooLarge
from hiclaw.domain.fields import Body, Line, Name, any_case, describe
from hiclaw.domain.records import Json, Kind
from hiclaw.domain.specs import SPECS, Scalar

API_VERSION = "hiclaw.io/v1beta1"
MAX_BYTES = 2 << 20
MAX_DEPTH = 32
MAX_VALUES = 200_000
MAX_FAULTS = 10

_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")
_STRING = "tag:yaml.org,2002:str"


class Metadata(Body):
    name: Name
    namespace: Line = ""
    labels: dict[Line, Scalar] = {}
    annotations: dict[Line, Scalar] = {}


class Envelope(Body):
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
    try:
        _require_shallow(filename, content)
        return list(_documents(filename, _Loader(content)))
    except yaml.reader.ReaderError as error:
        raise Invalid(
            f"{filename}: byte {error.position} is not text ({error.reason}). Save it as UTF-8."
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        lines = content.splitlines()
        tabbed = line <= len(lines) and lines[line - 1].lstrip(b" ").startswith(b"\t")
        problem = "indent with spaces, not tabs" if tabbed else error.problem
        raise Invalid(f"{filename}:{line}: not valid YAML: {problem}") from None


def _require_shallow(filename: str, content: bytes) -> None:
    depth = 0
    for event in yaml.parse(content, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise TooLarge(f"{filename}: a manifest nests at most {MAX_DEPTH} levels deep.")


def _documents(filename: str, loader: _Loader) -> Iterator[Document]:
    budget = MAX_VALUES
    while loader.check_node():
        node = loader.get_node()
        assert node is not None
        budget = _inspect(filename, node, budget)
        data = loader.construct_document(node)
        if data is None or data == "":
            continue
        where = f"{filename}:{node.start_mark.line + 1}"
        if not isinstance(data, dict):
            raise Invalid(f"{where}: expected a resource, with `kind`, `metadata` and `spec`.")
        envelope = _validated(Envelope, data, filename, node, ())
        assert isinstance(envelope, Envelope)
        spec = _validated(SPECS[envelope.kind], envelope.spec, filename, node, ("spec",))
        metadata = envelope.metadata.given()
        yield Document(envelope.kind, metadata.pop("name"), spec.given(), metadata, where)


def _inspect(filename: str, root: yaml.Node, budget: int) -> int:
    """Refuse repeated keys, and anchors that unfold into too much. Returns the budget left."""
    stack = [(root, 0)]
    while stack:
        node, depth = stack.pop()
        budget -= 1 + (len(node.value) // 100 if isinstance(node, yaml.ScalarNode) else 0)
        if budget < 0 or depth > MAX_DEPTH:
            raise TooLarge(f"{filename}: a manifest unfolds to at most {MAX_VALUES:,} values.")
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
    model: type[Body], data: Json, filename: str, node: yaml.Node, prefix: tuple[str, ...]
) -> Body:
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
