"""`hiclaw matrix`."""

import os
import re
from typing import Annotated

import typer

from hiclaw.cli import output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format, given
from hiclaw.cli.server.serving import DataDir, Host, settings_from

matrix = typer.Typer(help="Use a homeserver that runs elsewhere.")
UserId = Annotated[str, typer.Argument(help="Such as @ada:example.org.")]
_CALLBACK = "Where the homeserver reaches HiClaw"


@matrix.command(help="Print the file by which an existing homeserver comes to know HiClaw.")
def registration(
    domain: Annotated[
        str | None, typer.Option(help="Its server name [HICLAW_MATRIX_DOMAIN].")
    ] = None,
    url: Annotated[str, typer.Option(help=f"{_CALLBACK} (default: its own address).")] = "",
    data_dir: DataDir = None,
) -> None:
    import yaml

    from hiclaw.matrix import homeserver
    from hiclaw.settings import MATRIX_PREFIX, load

    settings = load(**given(data_dir=data_dir, matrix_domain=domain or None))
    if not settings.matrix_domain:
        raise Failure("Give the homeserver's server name with --domain.")
    os.umask(0o077)
    url = _address("--url", url or settings.url)
    document = homeserver.registration(settings, settings.matrix_domain, url, MATRIX_PREFIX)
    output.say(yaml.safe_dump(document, sort_keys=False).rstrip())
    output.remark(
        "Keep this secret. Register it with the homeserver, then run `hiclaw up` with "
        f"HICLAW_MATRIX_URL and HICLAW_MATRIX_DOMAIN={settings.matrix_domain}."
    )


@matrix.command(help="Run HiClaw's own Synapse alone, in the foreground, for servers elsewhere.")
def homeserver(
    server: Annotated[str, typer.Option(help=f"{_CALLBACK}: a server or their load balancer.")],
    database: Annotated[
        str,
        typer.Option(
            envvar="HICLAW_MATRIX_DATABASE_URL", help="A postgresql:// address (default: SQLite)."
        ),
    ] = "",
    data_dir: DataDir = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="Where it listens.")] = 8008,
    host: Host = None,
) -> None:
    import asyncio

    from hiclaw.matrix import alone

    def announce(url: str) -> None:
        print(f"The homeserver is ready at {url}.", flush=True)

    settings = settings_from(data_dir, port, host)
    asyncio.run(alone.serve(settings, _address("--server", server), database, announce))


@matrix.command(help="Let an account of an existing homeserver act as a person, and invite it.")
def link(name: Annotated[str, typer.Argument(help="The person.")], user_id: UserId) -> None:
    linked = rest.post("matrix", "links", body={"name": name, "userId": user_id})
    output.say(f"{user_id} now acts as {linked['name']}, and is invited to their rooms.")


@matrix.command(help="Take a Matrix account's rights and rooms away.")
def unlink(user_id: UserId) -> None:
    rest.post("matrix", "links", "remove", body={"userId": user_id})
    output.say(f"{user_id} is unlinked.")


@matrix.command(help="List the linked Matrix accounts.")
def links(form: Format = None) -> None:
    output.show_list(form, rest.get("matrix", "links"), "links", ("name", "MATRIX ID=matrixUserID"))


def _address(flag: str, url: str) -> str:
    if not re.fullmatch(r"https?://[^/\s]+/?", url):
        raise Failure(f"{flag} takes an address such as http://hiclaw.example.org:18080.")
    return url
