"""`hiclaw login` and `hiclaw human`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hiclaw.cli import inputs, output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Name, NameFlag
from hiclaw.files import private

human = typer.Typer(help="Invite people.")


def login(
    name: Name = None,
    flag: NameFlag = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Store it for HICLAW_AUTH_TOKEN_FILE.")
    ] = None,
) -> None:
    """Print or store a person's token. The password is asked for, or read from stdin."""
    name = inputs.required_name(name, flag)
    if sys.stdin.isatty():
        password = typer.prompt("Password", hide_input=True, err=True)
    else:
        password = inputs.read_text("-").removesuffix("\n")
    body = {"name": name, "password": password}
    token = rest.call("POST", ["login"], body, anonymous=True)["token"]
    if save is None:
        output.say(token)
        return
    save = save.expanduser().resolve()
    if save.exists() and not (save.is_file() and save.read_bytes()[:11] in (b"", b"hc-session-")):
        raise Failure(f"{save} holds something else than a login. Choose another file.")
    save.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    private.write(save, token + "\n")
    output.say(f"Logged in as {name}. To use it: export HICLAW_AUTH_TOKEN_FILE={save}")


@human.command()
def invite(name: Name = None, flag: NameFlag = None) -> None:
    """Print a link with which a Human chooses their password. It works once."""
    output.say(rest.post("humans", inputs.required_name(name, flag), "invite")["link"])
