"""Everything that is printed passes through here, and loses its power over the terminal."""

import json
import re
import sys
import threading
import time
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

Json = dict[str, Any]
Columns = Sequence[str]  # each a field's name, or "HEADING=name"

# Control characters but tab and newline, and the marks that reorder or break a line.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
MAX_CELL_CHARS = 80
QUIET_SECONDS = 1
_spinning = threading.Lock()


def safe(text: str) -> str:
    """The escapes are valid inside JSON's and YAML's quoted strings too."""
    return UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def say(text: str) -> None:
    print(safe(text), flush=True)


def remark(text: str) -> None:
    """For the person watching, and not for a program that reads the output."""
    print(safe(text), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    remark(f"warning: {one_line(text)}")


def error(text: str) -> None:
    for fault in text.split("\n"):
        remark(f"error: {fault}")


@contextmanager
def busy(label: str) -> Iterator[None]:
    """Show a terminal that slow work goes on. The block itself must print nothing."""
    if not (sys.stderr.isatty() and _spinning.acquire(blocking=False)):
        yield
        return
    began, over, terminal = time.monotonic(), threading.Event(), sys.stderr

    def spin() -> None:
        turns = 0
        while not over.wait(0.2 if turns else QUIET_SECONDS):
            turns += 1
            line = f"{'|/-'[turns % 3]} {safe(label)[:60]} ({time.monotonic() - began:.0f} s)"
            print(f"\r{line}\x1b[K", end="", file=terminal, flush=True)
        if turns:
            print("\r\x1b[K", end="", file=terminal, flush=True)

    spinner = threading.Thread(target=spin, daemon=True)
    spinner.start()
    try:
        yield
    finally:
        over.set()
        spinner.join()
        _spinning.release()


def one_line(text: str) -> str:
    return " ".join(text.split())


def labelled(label: str, text: str) -> str:
    """Further lines are indented, so that none can pass for another entry."""
    return label + text.strip().replace("\n", "\n    ")


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(char) in "WF") - bool(unicodedata.combining(char))
        for char in text
    )


def plain(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case list():
            return ", ".join(map(plain, value))
        case dict():
            return " ".join(f"{key}={text}" for key, item in value.items() if (text := plain(item)))
    return str(value)


def size(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 4)
    return f"{round(count / 1024**power, 1):g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(headings), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    lines = (
        "  ".join(cell + " " * (most - width(cell)) for cell, most in zip(row, widths, strict=True))
        for row in cells
    )
    say("\n".join(line.rstrip() for line in lines))


def records(items: Sequence[Json], columns: Columns, if_empty: str = "") -> None:
    if if_empty and not items:
        remark(if_empty)
        return
    pairs = [column.rpartition("=")[::2] for column in columns]
    headings = [heading or name.upper() for heading, name in pairs]
    table(headings, ([item.get(name) for _, name in pairs] for item in items))


def _cell(value: object) -> str:
    text = safe(one_line(plain(value))) or "-"
    return text if len(text) <= MAX_CELL_CHARS else text[: MAX_CELL_CHARS - 1] + "…"


def details(fields: Json) -> None:
    for name, value in fields.items():
        listed = isinstance(value, list) and len(value) > 1
        if text := "\n".join(f"- {plain(item)}" for item in value) if listed else plain(value):
            is_block = "\n" in text.strip()
            say(labelled(f"{name}:\n    " if is_block else f"{name + ':':17} ", text))


def as_data(form: str | None, document: Json) -> bool:
    """Print the document if `-o` asks for JSON or YAML. False leaves it to the caller."""
    if form == "json":
        say(json.dumps(document, indent=2, ensure_ascii=False))
    elif form == "yaml":
        from hiclaw.cli import yaml_files

        say(yaml_files.dumped([document]))
    return form in ("json", "yaml")


def show_list(form: str | None, page: Json, key: str, columns: Columns, if_empty: str = "") -> None:
    if not as_data(form, page):
        records(page[key], columns, if_empty)


def show_details(form: str | None, document: Json) -> None:
    if not as_data(form, document):
        details(document)
