"""`hiclaw mcp`."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from hiclaw.cli import inputs, output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format, Repeated, given
from hiclaw.cli.output import Json

mcp = typer.Typer(help="Give agents the tools of MCP servers and REST APIs.")

WAIT_SECONDS = 1000
Server = Annotated[str, typer.Argument(metavar="SERVER")]
Agents = Annotated[list[str], typer.Argument(metavar="AGENT...", help="Agents or consumers.")]


@mcp.command()
def add(
    name: Server,
    url: Annotated[str | None, typer.Option(help="A remote MCP server.")] = None,
    transport: Annotated[Literal["http", "sse"] | None, typer.Option(help="For --url.")] = None,
    command: Annotated[str | None, typer.Option(help="A stdio server, run in a sandbox.")] = None,
    template: Annotated[str | None, typer.Option(help="A YAML file in upstream's format.")] = None,
    openapi: Annotated[str | None, typer.Option(help="An OpenAPI 3 file.")] = None,
    preset: Annotated[str | None, typer.Option(help="A built-in template: github.")] = None,
    credential_file: Annotated[
        str | None, typer.Option(help="A file with the token or key; - reads standard input.")
    ] = None,
    header: Annotated[Repeated, typer.Option(help="'Name: value', or 'Name: @file'.")] = None,
    config: Annotated[Repeated, typer.Option(help="A template's key=value or key=@file.")] = None,
    api_url: Annotated[str | None, typer.Option(help="Where the REST API is instead.")] = None,
    env: Annotated[Repeated, typer.Option(help="NAME=value for --command.")] = None,
    secret: Annotated[
        Repeated, typer.Option(help="A variable of this shell to pass to --command, masked.")
    ] = None,
    files: Annotated[Path | None, typer.Option(help="A folder for --command to run in.")] = None,
    timeout: Annotated[str | None, typer.Option(help="For each call; 2m unless given.")] = None,
    idle_timeout: Annotated[str | None, typer.Option(help="5m unless given.")] = None,
    form: Format = None,
) -> None:
    """Register a server, or replace it, and list its tools. This grants it to nobody."""
    body = given(
        url=url,
        transport=transport,
        command=command,
        template=template and inputs.read_text(template),
        openapi=openapi and inputs.read_text(openapi),
        preset=preset,
        credential=credential_file and _secret_in(credential_file),
        headers=_pairs("--header", header, ":"),
        config=_pairs("--config", config, "="),
        apiUrl=api_url,
        env=_pairs("--env", env, "="),
        secrets=secret and {variable: _from_shell(variable) for variable in secret},
        files=files and _upload(files),
        timeout=timeout,
        idleTimeout=idle_timeout,
    )
    _show(rest.call("PUT", ("mcp-servers", name), body, timeout=WAIT_SECONDS), form)


def _secret_in(filename: str) -> str:
    if value := inputs.read_text(filename).strip():
        return value
    raise Failure(f"{'Standard input' if filename == '-' else filename} is empty.")


def _pairs(flag: str, entries: list[str] | None, sign: str) -> dict[str, str] | None:
    pairs = {}
    for entry in entries or ():
        key, found, value = (part.strip() for part in entry.partition(sign))
        if not (key and found):
            raise Failure(f"{flag} takes a name and a value, with {sign!r} between them.")
        from_file = value.startswith("@") and flag != "--env"
        pairs[key] = _secret_in(value[1:]) if from_file else value
    return pairs or None


def _from_shell(variable: str) -> str:
    if "=" in variable:
        raise Failure("--secret takes only a variable's name. Export its value first.")
    if not os.environ.get(variable):
        raise Failure(f"{variable} is not set. Export it first.")
    return os.environ[variable]


def _upload(folder: Path) -> str:
    import tarfile
    import tempfile

    if not folder.is_dir():
        raise Failure(f"{folder} is not a folder.")
    with tempfile.TemporaryFile() as packed:
        try:
            with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
                archive.add(folder.resolve(), ".")
        except OSError as error:
            raise Failure(f"Cannot pack {error.filename or folder}: {error.strerror}.") from None
        headers = {"Content-Length": str(packed.tell())}
        packed.seek(0)
        return str(rest.call("POST", ("mcp-files",), packed, headers=headers)["files"])


def _show(server: Json, form: str | None) -> None:
    if output.as_data(form, server):
        return
    output.say(f"mcp/{server['name']} ({server['kind']}, {server['address']})")
    output.records(server["tools"], ("TOOL=name", "description"))
    for note in server.get("notes", ()):
        output.warn(note)
    for agent, tools in server["grants"].items():
        output.say(f"Granted to {agent}: {_listed(tools)}")
    if not server["grants"]:
        output.say(f"Granted to nobody. Next: hiclaw mcp grant {server['name']} AGENT")


def _listed(tools: list[str]) -> str:
    return "every tool" if tools == ["*"] else ", ".join(tools) or "no tools"


@mcp.command("list")
def list_servers(form: Format = None) -> None:
    """List the servers, and who is granted each."""
    listing = rest.get("mcp-servers")
    if not output.as_data(form, listing):
        rows = (
            (s["name"], s["kind"], s["address"], s["toolCount"], list(s["grants"]))
            for s in listing["servers"]
        )
        output.table(("NAME", "KIND", "ADDRESS", "TOOLS", "GRANTED TO"), rows)


@mcp.command()
def get(name: Server, form: Format = None) -> None:
    """Show a server's tools and grants."""
    _show(rest.get("mcp-servers", name), form)


@mcp.command()
def refresh(name: Server, form: Format = None) -> None:
    """Ask a server for its tools again."""
    _show(rest.call("POST", ("mcp-servers", name, "refresh"), timeout=WAIT_SECONDS), form)


@mcp.command()
def remove(name: Server) -> None:
    """Remove a server, with its credentials and grants."""
    rest.delete("mcp-servers", name)
    output.say(f"mcp/{name} removed")


@mcp.command("revoke", help="Take a server, or only --tools, away from the next call on.")
@mcp.command("grant", help="Let agents use a server, or only --tools. Replaces what they had.")
def _change_grants(
    ctx: typer.Context,
    name: Server,
    agents: Agents,
    tools: Annotated[Repeated, inputs.names("Only these tools.")] = None,
) -> None:
    chosen = inputs.split(tools)
    if chosen == []:
        raise Failure("--tools is empty. Name some, or leave it out for all.")
    for agent in agents:
        path = ("mcp-servers", name, "grants", agent)
        if ctx.info_name == "grant":
            held = rest.put(*path, body=given(tools=chosen))
        else:
            held = rest.call("DELETE", path, query={"tool": chosen})
        output.say(f"{held['agent']} has {_listed(held['tools'])} of {held['server']}")
