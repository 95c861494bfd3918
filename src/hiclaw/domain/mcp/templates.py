"""A bounded subset of Go's templates. Output says where it came from, so callers can escape it."""

import json
import re
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from hiclaw.domain.errors import Invalid
from hiclaw.domain.mcp import values
from hiclaw.domain.mcp.functions import FUNCTIONS, MAX_CHARS

MAX_DEPTH = 20
MAX_STEPS = 100_000

_STRING = r'"(?:\\.|[^"\\])*"|`[^`]*`'
_ACTION = re.compile(rf'\{{\{{(-\s)?(\s*/\*.*?\*/\s*?|(?:{_STRING}|[^"`])*?)(\s-)?\}}\}}', re.S)
_TOKEN = re.compile(rf'{_STRING}|:=|[()|,=]|[^\s()|,="`:]+|\S')
_FAULTS = (ValueError, TypeError, LookupError, ArithmeticError, RecursionError)


class Piece(NamedTuple):
    text: str
    # `author`: the template's own text or its `.config`. `quoted`: it came from `urlquery`.
    source: Literal["author", "value", "quoted"]


@dataclass(frozen=True, slots=True)
class _Constant:
    value: Any


@dataclass(frozen=True, slots=True)
class _Field:
    variable: str  # "." for the current value
    path: list[str]


@dataclass(frozen=True, slots=True)
class _Call:
    name: str
    arguments: list["_Expression"]


_Expression = _Constant | _Field | _Call


@dataclass(slots=True)
class _Action:
    kind: str  # if, with, range, print, := or =
    value: _Expression
    variables: list[str]
    body: list["_Action | str"] = field(default_factory=list)
    otherwise: list["_Action | str"] = field(default_factory=list)


class Template:
    """Raises ValueError for a source that it cannot read."""

    def __init__(self, source: str) -> None:
        self._nodes = _parse(source)

    def pieces(self, data: Any) -> list[Piece]:
        return _render(self._nodes, data)

    def render(self, data: Any) -> str:
        return "".join(piece.text for piece in self.pieces(data))

    def fixed_start(self, data: Any) -> tuple[str, bool]:
        """The output before anything that an argument can affect, and whether that is all."""
        count = next((n for n, node in enumerate(self._nodes) if not _is_fixed(node)), None)
        return "".join(piece.text for piece in _render(self._nodes[:count], data)), count is None


def _scan(source: str) -> Iterator[str | list[str]]:
    """Text, and the tokens of each action."""
    at, trims = 0, False
    while True:
        start = source.find("{{", at)
        action = _ACTION.match(source, start) if start >= 0 else None
        if start >= 0 and not action:
            raise ValueError("an action has no closing }}")
        text = source[at : start if action else None]
        text = text.lstrip() if trims else text
        yield text.rstrip() if action and action[1] else text
        if not action:
            return
        if not action[2].lstrip().startswith("/*"):
            yield _TOKEN.findall(action[2])
        at, trims = action.end(), bool(action[3])


def _parse(source: str) -> list[_Action | str]:
    top: list[_Action | str] = []
    nodes = top
    # Each open block, with the list that its `end` returns to.
    blocks: list[tuple[_Action, list[_Action | str]]] = []
    depth = [0]
    for part in _scan(source):
        if isinstance(part, str):
            nodes.append(part)
        elif part[:1] in (["end"], ["else"]):
            if not blocks or (part[0] == "else" and nodes is blocks[-1][0].otherwise):
                raise ValueError(f"{{{{{part[0]}}}}} belongs to no if, with or range")
            if part == ["end"]:
                nodes = blocks.pop()[1]
                depth.pop()
            elif part == ["else"]:
                nodes = blocks[-1][0].otherwise
            elif part[:2] in (["else", "if"], ["else", "with"]):
                chained = _action(part[1:])
                blocks[-1][0].otherwise.append(chained)
                blocks[-1], nodes = (chained, blocks[-1][1]), chained.body
                depth[-1] += 1
            else:
                raise ValueError(f"unexpected {part[1]!r} after {part[0]}")
        else:
            nodes.append(action := _action(part))
            if action.kind in ("if", "with", "range"):
                blocks.append((action, nodes))
                depth.append(depth[-1] + 1)
                nodes = action.body
        if depth[-1] > MAX_DEPTH:
            raise ValueError(f"it nests more than {MAX_DEPTH} levels deep")
    if blocks:
        raise ValueError(f"{{{{{blocks[-1][0].kind}}}}} has no {{{{end}}}}")
    return top


def _action(tokens: list[str]) -> _Action:
    kind = tokens.pop(0) if tokens[:1] in (["if"], ["with"], ["range"]) else "print"
    variables = []
    if sign := next((token for token in tokens[:4] if token in (":=", "=")), None):
        variables, tokens = tokens[: tokens.index(sign) : 2], tokens[tokens.index(sign) + 1 :]
        if not variables or not all(re.fullmatch(r"\$\w+", name) for name in variables):
            raise ValueError(f"{sign} must follow a variable such as $item")
        kind = sign if kind == "print" else kind
    if tokens.count("(") + tokens.count("|") > 5 * MAX_DEPTH:
        raise ValueError("an action has too many parts")
    value = _pipeline(tokens)
    if tokens:
        raise ValueError(f"unexpected {tokens[0]!r}")
    return _Action(kind, value, variables)


def _pipeline(tokens: list[str]) -> _Expression:
    value = _command(tokens, [])
    while tokens[:1] == ["|"]:
        tokens.pop(0)
        value = _command(tokens, [value])
    return value


def _command(tokens: list[str], piped: list[_Expression]) -> _Expression:
    name = tokens.pop(0) if tokens and tokens[0] in (*FUNCTIONS, "gjson") else None
    operands = []
    while tokens and tokens[0] not in ("|", ")"):
        operands.append(_operand(tokens))
    operands += piped
    if name == "gjson" and operands and isinstance(operands[0], _Constant):
        values.steps(str(operands[0].value))
    if name:
        return _Call(name, operands)
    if len(operands) != 1 or piped:
        raise ValueError("expected one value, or a function and its arguments")
    return operands[0]


def _operand(tokens: list[str]) -> _Expression:
    token = tokens.pop(0)
    if token == "(":
        inner = _pipeline(tokens)
        if not tokens:
            raise ValueError("a bracket is not closed")
        tokens.pop(0)
        return inner
    if token[0] in ".$":
        variable, _, path = token.partition(".")
        return _Field(variable or ".", values.steps(path))
    if token[0] == "`":
        return _Constant(token[1:-1])
    try:
        return _Constant(None if token == "nil" else json.loads(token))
    except (ValueError, RecursionError):
        raise ValueError(f"{token[:40]!r} is not a value or a supported function") from None


def _is_fixed(node: _Action | _Expression | str) -> bool:
    """For a node outside any block, where `.config` is the server's own."""
    match node:
        case _Action():
            return node.kind == "print" and _is_fixed(node.value)
        case _Field():
            return node.variable in (".", "$") and node.path[:1] == ["config"]
        case _Call():
            return node.name != "gjson" and all(map(_is_fixed, node.arguments))
    return True


def _render(nodes: list[_Action | str], data: Any) -> list[Piece]:
    rendering = _Rendering()
    try:
        rendering.run(nodes, ChainMap({"$": data, ".": data}), outermost=True)
    except _FAULTS as fault:
        # Python's own message could quote a value, and so a credential.
        raise Invalid(f"The template failed at {rendering.at}: {type(fault).__name__}.") from None
    return rendering.pieces


class _Rendering:
    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self.at = "its start"
        self._steps = self._chars = 0

    def run(self, nodes: list[_Action | str], scope: ChainMap[str, Any], outermost: bool) -> None:
        self._spend(0)
        for node in nodes:
            if isinstance(node, str):
                self._write(Piece(node, "author"))
                continue
            value = self._evaluate(node.value, scope)
            if node.kind == "print":
                text = values.to_text(value)
                if outermost and _is_fixed(node):
                    self._write(Piece(text, "author"))
                elif isinstance(node.value, _Call) and node.value.name == "urlquery":
                    self._write(Piece(text, "quoted"))
                else:
                    self._write(Piece(text, "value"))
            elif node.kind in (":=", "="):
                name = node.variables[0]
                owners = [known for known in scope.maps if name in known and node.kind == "="]
                (owners[0] if owners else scope)[name] = value
            else:
                self._block(node, value, scope)

    def _block(self, node: _Action, value: Any, scope: ChainMap[str, Any]) -> None:
        if not value:
            self.run(node.otherwise, scope.new_child(), False)
            return
        self.at = node.kind
        entries: Any = [(0, value)]
        if node.kind == "range":
            entries = sorted(value.items()) if isinstance(value, dict) else enumerate(value)
        for key, item in entries:
            bound = dict(zip(reversed(node.variables), (item, key), strict=False))
            moved = {} if node.kind == "if" else {".": item}
            self.run(node.body, scope.new_child(bound | moved), False)

    def _evaluate(self, expression: _Expression, scope: ChainMap[str, Any]) -> Any:
        self._spend(0)
        if isinstance(expression, _Constant):
            return expression.value
        if isinstance(expression, _Field):
            self.at = expression.variable
            return values.select(scope[expression.variable], expression.path)
        arguments = [self._evaluate(argument, scope) for argument in expression.arguments]
        self.at = expression.name
        if expression.name == "gjson":
            (path,) = arguments
            return values.select(scope["$"], values.steps(path))
        result = FUNCTIONS[expression.name](*arguments)
        if isinstance(result, str) or expression.name in ("list", "dict", "mul"):
            self._spend(len(values.to_text(result)))
        return result

    def _write(self, piece: Piece) -> None:
        self._spend(len(piece.text))
        self.pieces.append(piece)

    def _spend(self, chars: int) -> None:
        self._steps, self._chars = self._steps + 1, self._chars + chars
        if self._steps > MAX_STEPS or self._chars > 4 * MAX_CHARS:
            raise Invalid("The template takes too many steps, or makes too much text.")
