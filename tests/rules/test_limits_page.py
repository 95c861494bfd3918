"""docs/limits.md states every limit that the source refuses past, with the value that it has."""

import ast
import re
from functools import cache
from pathlib import Path

from hiclaw.domain.requests import TaskRequest

ROOT = Path(__file__).parents[2]
LIMIT = re.compile(r"_?(MAX|MOST)_[A-Z_]+")
UNITS = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "minutes": 60, "hours": 3600}
BOUNDS = ("max_length", "le", "max_body_size")


@cache
def modules():
    found = {}
    for path in (ROOT / "src/hiclaw").rglob("*.py"):
        name = ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
        if LIMIT.search(text := path.read_text()) and not name.startswith("hiclaw.cli."):
            found[name] = ast.parse(text)
    return found


@cache
def constants():
    found = {}
    for module, tree in modules().items():
        for line in tree.body:
            if isinstance(line, ast.Assign):
                names, values = (getattr(n, "elts", [n]) for n in (line.targets[0], line.value))
                found |= {
                    f"{module}.{ast.unparse(n)}": v for n, v in zip(names, values, strict=False)
                }
    return found


def rows():
    """Each row that names its source: the numbers of its value, and the names."""
    for line in (ROOT / "docs/limits.md").read_text().splitlines():
        cells = line.split(" | ")
        if len(cells) == 4 and (names := re.findall(r"`([\w.]+)`", cells[3])):
            numbers = re.findall(rf"(\d[\d,]*) ?({'|'.join(filter(None, UNITS))}|)", cells[1])
            yield [int(digits.replace(",", "")) * UNITS[unit] for digits, unit in numbers], names


def in_full(name):
    matches = [known for known in constants() if known.endswith(f".{name}")]
    assert len(matches) == 1, f"docs/limits.md names {name}, and the source has {matches}"
    return matches[0]


def value_of(name):
    owner, _, field = name.partition(".")
    if owner == "TaskRequest":
        schema = TaskRequest.model_json_schema()["properties"][field]
        return next(bound for key, bound in schema.items() if key.startswith("max"))
    return eval(ast.unparse(constants()[in_full(name)]), {})


def refused_past(module, tree):
    """The constants that decide on a `raise`, or that bound a field or a body."""
    imported = {
        alias.asname or alias.name: f"{line.module}.{alias.name}"
        for line in tree.body
        if isinstance(line, ast.ImportFrom)
        for alias in line.names
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and any(isinstance(step, ast.Raise) for step in node.body):
            deciding = node.test
        elif isinstance(node, ast.keyword) and node.arg in BOUNDS:
            deciding = node.value
        else:
            continue
        for first, rest in re.findall(r"(\w+)(\.\w+|)", ast.unparse(deciding)):
            if LIMIT.fullmatch(rest[1:] or first):
                yield imported.get(first, f"{module}.{first}") + rest


def test_the_page_has_the_values_of_the_source():
    stated = list(rows())
    wrong = [names for numbers, names in stated if numbers != list(map(value_of, names))]
    assert len(stated) > 80 and not wrong, f"docs/limits.md has other values for {wrong}"


def test_the_page_has_every_limit_that_refuses():
    stated = {in_full(name) for _, names in rows() for name in names if name[0].islower()}
    enforced = {name for module, tree in modules().items() for name in refused_past(module, tree)}
    missing = sorted(enforced & constants().keys() - stated)
    assert len(enforced) > 60 and not missing, f"Give these a row in docs/limits.md: {missing}"
