"""`hiclaw export` and `hiclaw template`."""

from pathlib import Path
from typing import Annotated

import typer

from hiclaw.cli import inputs, output, rest
from hiclaw.cli.failures import Failure
from hiclaw.cli.inputs import Format, Name, NameFlag
from hiclaw.cli.organisation import package_files

export = typer.Typer(help="Write a Worker as a package.")
template = typer.Typer(help="Ready Teams, and the registry's Worker templates.")


@export.command()
def worker(
    name: Name = None,
    flag: NameFlag = None,
    target: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="NAME.zip unless given.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file.")] = False,
) -> None:
    """Its soul, skills and schedules, without memory or secrets. `apply worker --zip` reads it."""
    name = inputs.required_name(name, flag)
    with rest.opened("GET", ["workers", name, "export"]) as response:
        content, left_out = response.read(), response.headers["X-HiClaw-Left-Out"]
    target = (target or Path(f"{name}.zip")).expanduser()
    if target.exists() and not force:
        raise Failure(f"{target} exists. Choose another with -o, or replace it with --force.")
    target.write_bytes(content)
    output.say(f"worker/{name} exported to {target}")
    if left_out:
        output.warn(f"a package does not carry {left_out}; set that again after importing")


@template.command("list")
def list_templates(form: Format = None) -> None:
    """Every template."""
    search([], form)


@template.command()
def search(words: list[str], form: Format = None) -> None:
    """The templates that match."""
    found = rest.get("templates", q=" ".join(words))
    output.show_list(form, found, "templates", ("name", "kind", "source", "description"))
    if found["message"]:
        output.warn(found["message"])


@template.command()
def apply(
    chosen: Annotated[str, typer.Argument(metavar="TEMPLATE")],
    name: Annotated[str | None, typer.Option(help="TEMPLATE unless given.")] = None,
    model: inputs.Model = None,
    runtime: inputs.Runtime = None,
) -> None:
    """Create a Team or a Worker from a template."""
    body = inputs.given(template=chosen, name=name, model=model, runtime=runtime)
    made = rest.post("templates", "apply", body=body)
    label = f"{made['kind'].lower()}/{made['name']}"
    if made["kind"] == "Worker":
        made = package_files.wait_for(made["name"])
    output.say(f"{label} created")
    if made["message"]:
        output.warn(f"{label}: {made['message']}")
