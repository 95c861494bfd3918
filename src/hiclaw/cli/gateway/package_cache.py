"""`hiclaw cache`."""

import typer

from hiclaw.cli import output, rest
from hiclaw.cli.inputs import Format

cache = typer.Typer(help="The package files that sandboxes have downloaded.")


@cache.command()
def status(form: Format = None) -> None:
    """Show its size, and its hits and downloads since the server started."""
    found = rest.get("package-cache")
    if not output.as_data(form, found):
        used, most = (output.size(found.pop(name)) for name in ("bytes", "maxBytes"))
        output.details({"size": f"{used} of {most}"} | found)


@cache.command()
def clear() -> None:
    """Remove every file. Each is downloaded again when it is next needed."""
    rest.delete("package-cache")
    output.say("package cache cleared")
