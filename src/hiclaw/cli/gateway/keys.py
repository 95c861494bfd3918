"""`hiclaw key`."""

from typing import Annotated

import typer

from hiclaw.cli import inputs, output, rest
from hiclaw.cli.inputs import Format, Name, NameFlag

key = typer.Typer(help="Issue, limit and revoke keys for the model gateway.")

Models = Annotated[
    list[str] | None,
    typer.Option(
        metavar="A,B", help="Names, or patterns such as 'ollama/*'. '' leaves the default."
    ),
]


@key.command()
def create(
    name: Name = None, flag: NameFlag = None, models: Models = None, form: Format = None
) -> None:
    """Print a new key for an agent or an outside program. It replaces that name's last key."""
    body = inputs.given(name=inputs.required_name(name, flag), models=inputs.split(models))
    _show_key(rest.post("gateway", "consumers", body=body), form)


@key.command()
def rotate(name: Name = None, flag: NameFlag = None, form: Format = None) -> None:
    """Replace that name's key, and print the new one. Its grants stay."""
    _show_key(rest.post("gateway", "consumers", inputs.required_name(name, flag), "rotate"), form)


def _show_key(issued: output.Json, form: str | None) -> None:
    if not output.as_data(form, issued):
        output.say(issued["api_key"])


@key.command()
def grant(name: Name = None, flag: NameFlag = None, models: Models = None) -> None:
    """Set the models that a key, or an agent's sandbox, may use."""
    name = inputs.required_name(name, flag)
    body = inputs.changes(inputs.given(models=inputs.split(models)))
    rest.post("gateway", "consumers", name, "bind", body=body)
    output.say(f"key/{name} configured")


@key.command("list")
def list_keys(form: Format = None) -> None:
    """List who has a key or a grant. A key is shown only when it is made."""
    columns = ("name", "role", "status", "models")
    output.show_list(form, rest.get("gateway", "consumers"), "consumers", columns)


@key.command()
def revoke(name: Name = None, flag: NameFlag = None) -> None:
    """Revoke that name's key."""
    name = inputs.required_name(name, flag)
    rest.delete("gateway", "consumers", name)
    output.say(f"key/{name} revoked")
