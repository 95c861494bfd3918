"""`hiclaw worker token`, `join` and `revoke`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from hiclaw.cli import address, inputs, output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format, Name, NameFlag

machines = typer.Typer()


@machines.command()
def token(name: Name = None, flag: NameFlag = None, form: Format = None) -> None:
    """Make a one-time token with which a machine joins as a remote Worker."""
    issued = rest.post("machines", inputs.required_name(name, flag), "token")
    if output.as_data(form, issued):
        return
    output.remark(f"Run this on the Worker's machine, before {issued['expiresAt']}:")
    output.say(f"hiclaw worker join {issued['url']} --token {issued['token']}")
    if address.is_loopback(urlsplit(issued["url"]).hostname or ""):
        output.warn("only this machine can reach that address; HICLAW_PUBLIC_URL sets another")


@machines.command()
def revoke(name: Name = None, flag: NameFlag = None) -> None:
    """Dismiss a remote Worker's machine. Its tasks wait for another."""
    name = inputs.required_name(name, flag)
    rest.delete("machines", name)
    output.say(f"worker/{name} has no machine now")


@machines.command()
def join(
    url: Annotated[str, typer.Argument(help="The server's address.")],
    token: Annotated[
        str, typer.Option(envvar="HICLAW_JOIN_TOKEN", help="Needed the first time.")
    ] = "",
    data_dir: Annotated[Path | None, typer.Option(help="For its key and sandboxes.")] = None,
    allow_http: Annotated[
        bool, typer.Option("--allow-http", help="Do without TLS, on a network that you trust.")
    ] = False,
) -> None:
    """Offer this machine's sandboxes to a remote Worker, in the foreground."""
    url = _checked(url.strip().rstrip("/"), allow_http)
    from hiclaw import joining
    from hiclaw.cli.server.serving import run

    run(
        lambda settings: joining.run(settings, url, token.strip(), output.say), data_dir, None, None
    )


def _checked(url: str, allow_http: bool) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            if (
                parts.scheme == "http"
                and not allow_http
                and not address.is_loopback(parts.hostname)
            ):
                raise Failure(
                    "Over http, the network could read this machine's key and the Worker's files. "
                    "Use https, or --allow-http on a network that you trust."
                )
            return url
    raise Failure(f"{url!r} is not an address such as https://hiclaw.example.org.")
