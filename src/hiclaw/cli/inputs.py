"""Turning flags and files into request fields."""

import codecs
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from hiclaw.cli.failures import Failure
from hiclaw.cli.output import Json

Format = Annotated[
    Literal["table", "json", "yaml"] | None, typer.Option("--output", "-o", help="How to print it.")
]
Name = Annotated[str | None, typer.Argument(metavar="NAME", show_default=False)]
NameFlag = Annotated[str | None, typer.Option("--name", help="The same as NAME.")]
Repeated = list[str] | None
Model = Annotated[str | None, typer.Option(help="As `hiclaw model list` shows.")]
Runtime = Annotated[str | None, typer.Option(help="native, or one in `hiclaw runtime list`.")]
TaskId = Annotated[str, typer.Argument(metavar="TASK")]
Note = Annotated[str, typer.Option("--note", "-m", help="Why, or what to do differently.")]
IdempotencyKey = Annotated[
    str | None, typer.Option(help="Repeating the command with this key makes nothing twice.")
]


def key_header(key: str | None) -> dict[str, str]:
    if key is None:
        return {}
    if not (key.strip() and key.isprintable()):
        raise Failure("--idempotency-key must be one line of text, and not empty.")
    return {"Idempotency-Key": key.encode().decode("latin-1")}


def names(about: str) -> Any:
    """An option that `split` reads."""
    return typer.Option(metavar="A,B", help=about)


def optional_name(positional: str | None, flag: str | None) -> str | None:
    if None not in (positional, flag) and positional != flag:
        raise Failure(f"Two names were given, {positional!r} and {flag!r}. Give one.")
    return flag if positional is None else positional


def required_name(positional: str | None, flag: str | None) -> str:
    if name := optional_name(positional, flag):
        return name
    raise Failure("A name is needed. Give it after the command, or with --name.")


def read_bytes(filename: str) -> bytes:
    try:
        if filename == "-":
            return sys.stdin.buffer.read()
        return Path(filename).expanduser().read_bytes()
    except OSError as error:
        raise Failure(f"Cannot read {filename}: {error.strerror}. Check the path.") from None


def read_text(filename: str) -> str:
    """As editors save it: with or without a byte-order mark, and with any line ending."""
    content = read_bytes(filename)
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise Failure(f"{filename}: byte {error.start} is not UTF-8. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def text_or_file(flag: str, text: str | None, filename: str | None) -> str | None:
    if text is not None and filename is not None:
        raise Failure(f"Give --{flag} or --{flag}-file, not both.")
    return text if filename is None else read_text(filename)


def split(values: list[str] | None) -> list[str] | None:
    """A list flag may be repeated, comma-separated, or empty for an empty list."""
    if not values:
        return None
    return [item.strip() for value in values for item in value.split(",") if item.strip()]


def given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def changes(fields: Json) -> Json:
    if not fields:
        raise Failure("Nothing to change. Give at least one flag; --help lists them.")
    return fields


def duration(text: str) -> float:
    """Seconds, from a number or from `90s`, `3m` or `1h30m`."""
    if text.replace(".", "", 1).isdecimal():
        seconds = float(text)
    else:
        from hiclaw.domain import fields  # slow to import, so a bare number does without

        try:
            seconds = fields.seconds(text)
        except ValueError as error:
            raise Failure(f"{error}.") from None
    if not seconds:
        raise Failure("A duration must be more than zero, such as 90s or 3m.")
    return seconds
